"""Each format is read back by a program other than ours."""

import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import roifile
import tifffile

import structured_edges as se
from structured_edges.api import line_export

Y, X = np.mgrid[:60, :80]
RING = np.exp(-((np.hypot(Y - 30, X - 45) - 20) ** 2) / 4)


@pytest.fixture(scope="module")
def lines():
    film = np.stack([RING, 0 * RING, np.exp(-((Y - 10.3) ** 2) / 4)])
    return se.trace(se.Image(film, "TYX", {"T": 2.0, "Y": 0.5, "X": 0.5}))


def test_csv(lines, tmp_path):
    se.export_lines(tmp_path / "lines.csv", lines)
    ring, straight = csv.DictReader((tmp_path / "lines.csv").read_text().splitlines())
    assert float(ring["length_um"]) == pytest.approx(20 * np.pi, rel=0.015)
    assert (straight["line"], straight["time_s"], straight["width_um"]) == ("2", "4", "")


def test_imagej(lines, tmp_path):
    se.export_lines(tmp_path / "RoiSet.zip", lines)
    rois = roifile.roiread(tmp_path / "RoiSet.zip")
    assert [roi.t_position for roi in rois] == [1, 3]
    for roi, path in zip(rois, lines.paths, strict=True):
        assert roi.coordinates()[:, ::-1] == pytest.approx(path, abs=1e-3)


def test_geojson(lines, tmp_path):
    se.export_lines(tmp_path / "lines.geojson", lines)
    _, straight = json.loads((tmp_path / "lines.geojson").read_text())["features"]
    assert np.array(straight["geometry"]["coordinates"])[:, 1] == pytest.approx(10.8, abs=0.05)
    assert straight["geometry"]["plane"]["t"] == 2
    assert straight["properties"]["measurements"]["length_um"] == pytest.approx(39.5)


def test_svg(lines, tmp_path):
    se.export_lines(tmp_path / "lines.svg", lines)
    drawing = ElementTree.parse(tmp_path / "lines.svg").getroot()
    assert drawing.get("viewBox") == "0 0 80 60"
    assert [group.get("id") for group in drawing] == ["lines-frame-0", "lines-frame-2"]
    points = np.array([point.split(",") for point in drawing[0][0].get("points").split()], float)
    assert points[:, ::-1] == pytest.approx(lines.paths[0] + 0.5, abs=0.006)


@pytest.mark.parametrize("lazy_pixels", [0, 1 << 26])
def test_mask(lines, tmp_path, lazy_pixels, monkeypatch):
    monkeypatch.setattr(line_export, "LAZY_PIXELS", lazy_pixels)
    se.export_lines(tmp_path / "lines.tif", lines)
    assert np.array_equal(tifffile.imread(tmp_path / "lines.tif"), 255 * lines.mask())
    assert se.read_image(tmp_path / "lines.tif").steps == pytest.approx({"T": 2, "Y": 0.5, "X": 0.5})


def test_the_mask_of_a_region_lies_on_the_whole_image(tmp_path):
    lines = se.trace(np.stack([RING, RING]), region=np.s_[1:, 5:, 20:])
    se.export_lines(tmp_path / "lines.tif", lines)
    first, second = tifffile.imread(tmp_path / "lines.tif")
    assert not first.any()
    assert np.array_equal(second > 0, se.trace(RING).mask())


@pytest.mark.parametrize("suffix", [".csv", ".zip", ".geojson", ".svg", ".png", ".zarr"])
def test_no_lines_make_a_file_too(tmp_path, suffix):
    se.export_lines(tmp_path / f"none{suffix}", se.trace(0 * RING))
    assert (tmp_path / f"none{suffix}").exists()


def test_bad_input_writes_nothing(lines, tmp_path):
    with pytest.raises(se.InputError, match="must end in"):
        se.export_lines(tmp_path / "lines.pdf", lines)
    with pytest.raises(se.InputError, match="what trace returns"):
        se.export_lines(tmp_path / "lines.svg", lines.paths)
    assert not list(tmp_path.iterdir())
