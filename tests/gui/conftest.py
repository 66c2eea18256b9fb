import pytest
from bench import Bench
from npe2 import PluginManifest

from structured_edges.gui.session import recovery


@pytest.fixture(autouse=True)
def _keep_recovery_apart(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("recovery")
    monkeypatch.setattr(recovery, "recovery_root", lambda: folder)


@pytest.fixture
def plugins(npe2pm):
    for distribution in ("napari", "napari-structured-edges"):
        npe2pm.register(PluginManifest.from_distribution(distribution))


@pytest.fixture
def bench(make_napari_viewer, plugins, qtbot, monkeypatch):
    bench = Bench(make_napari_viewer(show=True), qtbot, monkeypatch)
    yield bench
    bench.session.training.set_live(False)
    bench.runner.cancel_all()
    bench.settle()
    assert not bench.answers, "a question that was expected has not been asked"
