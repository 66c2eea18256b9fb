"""Objects tile by tile. The tiles are made small here, so that small images have many seams."""

import csv

import dask.array as da
import numpy as np
import pytest
import zarr
from scenes import SMALL, object_f1

import structured_edges as se
from structured_edges import synthetic
from structured_edges.api import segmentation
from structured_edges.segmentation import table
from structured_edges.segmentation.tiled import grid

IMAGE, LABELS = synthetic.nuclei((700, 650), 22, seed=2)


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    monkeypatch.setattr(grid, "BLOCKS", {2: (128, 128), 3: (16, 16, 16)})
    monkeypatch.setattr(grid, "WINDOW_PIXELS", {2: 200_000, 3: 300_000})
    monkeypatch.setattr(grid, "FEWEST_HALOS", {2: 2, 3: 2})
    monkeypatch.setattr(segmentation, "LAZY_PIXELS", 100_000)
    monkeypatch.setattr(table, "WHOLE_PIXELS", 100_000)


def read_csv(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_tiles_give_the_objects_of_the_whole_whatever_the_chunks(forest):
    whole = se.find_objects(IMAGE, forest)
    first, second = (se.find_objects(da.from_array(IMAGE, chunks), forest) for chunks in (100, (333, 650)))
    labels = first.labels.compute()
    np.testing.assert_array_equal(labels, second.labels)
    assert object_f1(labels, whole.labels) > 0.999
    assert np.unique(labels).tolist() == list(range(len(first.confidence)))
    assert np.nanmean(np.abs(first.confidence[labels] - whole.confidence[whole.labels])) < 0.005


def test_a_mosaic_has_no_seams(tissue):
    forest = se.train(*tissue, unpainted="background", **SMALL)
    image = synthetic.tissue((700, 650), 26, seed=2)[0]
    tiled = se.segment(image, forest, tiled=True).compute()
    assert tiled.all()
    assert object_f1(tiled, se.segment(image, forest)) > 0.997


@pytest.mark.parametrize("link", [False, True])
def test_a_volume(forest, link):
    image = synthetic.nuclei((40, 130, 120), 20)[0]
    options = {"volume": True, "link": link}
    assert (
        object_f1(se.segment(image, forest, tiled=True, **options).compute(), se.segment(image, forest, **options))
        > 0.97
    )


def test_a_film_keeps_its_axes_and_uses_no_number_twice(forest):
    film = se.Image(da.from_array(np.dstack([IMAGE[:200, :200]] * 3)), "YXT")
    labels = se.segment(film, forest).compute()
    assert labels.shape == (200, 200, 3)
    assert labels.max() == 3 * (len(np.unique(labels[..., 0])) - 1)


def test_a_region_is_not_tiled(forest):
    assert isinstance(se.segment(da.from_array(IMAGE), forest, region=np.s_[:600, :600]), np.ndarray)
    with pytest.raises(se.InputError, match="region"):
        se.segment(IMAGE, forest, region=np.s_[:600, :600], tiled=True)


@pytest.mark.parametrize("options", [{}, {"filters": {"min_size": 300}, "review": True, "rois": True}])
def test_from_zarr_to_zarr_with_a_table(forest, here, options):
    zarr.create_array("in.zarr", data=IMAGE, chunks=(256, 256))
    report = se.process("in.zarr", forest, "out", objects=True, table=True, counts=True, format="zarr", **options)
    assert not report.failed
    labels = np.asarray(se.read_image(report.written[0]).data)
    sizes = np.bincount(labels.ravel())[1:]
    assert sizes[sizes > 0].min() >= (300 if options else 1)
    rows = sorted(read_csv("out/in_objects.csv"), key=lambda row: int(row["label"]))
    assert [float(row["area_px2"]) for row in rows] == sizes[sizes > 0].tolist()
    assert int(read_csv("out/in_objects_counts.csv")[0]["count"]) == len(rows) > 100


def test_painting_is_kept_in_a_result_from_tiles(forest, here):
    zarr.create_array("in.zarr", data=IMAGE, chunks=(256, 256))
    painted = np.zeros_like(LABELS)
    painted[240:270, 100:400] = 5
    painted[600:640, 600:640] = 1
    entry = se.Entry("in", IMAGE, painted, se.Meaning("unlabelled", background_label=1))
    report = se.process("in.zarr", forest, "out", objects=True, table=True, corrections=[entry])
    labels = np.asarray(se.read_image(report.written[0]).data)
    np.testing.assert_array_equal(labels == labels[250, 200], painted == 5)
    assert not labels[painted == 1].any()
    assert {int(row["label"]): row["confidence"] for row in read_csv("out/in_objects.csv")}[labels[250, 200]] == "1"
