import os
from pathlib import Path

import numpy as np
import pytest
from scenes import SMALL, SMALL_PAPER

import structured_edges as se
from structured_edges import synthetic


@pytest.fixture(scope="session")
def nuclei():
    return synthetic.nuclei((160, 190), 22)


@pytest.fixture(scope="session")
def tissue():
    return synthetic.tissue((160, 190), 26)


@pytest.fixture(scope="session")
def forest(nuclei):
    return se.train(*nuclei, unpainted="background", **SMALL)


@pytest.fixture(scope="session")
def paper_forest(nuclei):
    return se.train(*nuclei, unpainted="background", **SMALL_PAPER)


@pytest.fixture(scope="session")
def fibres():
    return synthetic.fibres((256, 256), seed=1)


@pytest.fixture(scope="session")
def fibre_forest():
    return se.train(*synthetic.fibres((320, 320)), unpainted="background", **SMALL)


@pytest.fixture(params=["forest", "paper_forest"])
def any_forest(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("STRUCTURED_EDGES_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("set STRUCTURED_EDGES_DATA to the folder of the public data sets")
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(nuclei, forest):
    image, labels = nuclei
    complete = np.indices(labels.shape)[0] < 90
    entry = se.Entry("ünï <b>", image[..., None], labels, se.Meaning("unlabelled"), complete, (0.5, 0.5))
    return se.Project([entry], "quick", {"patches": 2000}, forest)
