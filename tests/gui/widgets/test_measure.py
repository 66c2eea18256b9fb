"""The table, its filters and the exports."""

import csv

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import Qt
from steps import NUCLEI, middle_of, same_objects, write_stains

import structured_edges as se
from structured_edges.gui.session.state import Scope
from structured_edges.gui.widgets.measurements import TOTALS


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def path(bench, tmp_path):
    path = write_stains(tmp_path / "cells.ome.tif", [NUCLEI, NUCLEI[::-1]])
    bench.open(path)
    bench.press(bench.header.ticks[1])
    bench.ready_made("nuclei")
    return path


def test_the_table_is_linked_to_the_objects_both_ways(bench, path):
    view = bench.measure.measurements.table
    labels = bench.layer("Objects").data
    model = view.model()
    titles = [model.headerData(column, Qt.Orientation.Horizontal) for column in range(model.columnCount())]
    assert {"Area (µm²)", "Mean DAPI", "Mean actin", "Confidence", "Touches border"} <= set(titles)
    view.sortByColumn(titles.index("Area (µm²)"), Qt.SortOrder.DescendingOrder)
    sizes = np.bincount(labels.ravel())[1:]
    assert float(model.data(model.index(0, titles.index("Area (µm²)")))) == pytest.approx(sizes.max() / 4, rel=1e-3)
    assert bench.measure.measurements.histogram.heights.sum() == model.rowCount() == len(sizes)

    bench.press(bench.measure.select)
    bench.click(middle_of(labels, 5))
    assert model.data(view.selectionModel().selectedRows()[0]) == "5"
    bench.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.visualRect(model.index(0, 0)).center())
    (mark,) = bench.layer("Marked place").data
    assert labels[tuple(mark.astype(int))] == sizes.argmax() + 1


def test_what_is_exported_is_what_is_shown(bench, path, tmp_path):
    bench.press(bench.objects.delete)
    layer = bench.layer("Objects")
    bench.click(middle_of(layer.data, np.bincount(layer.data.ravel())[1:].argmax() + 1))
    unfiltered = len(np.unique(layer.data)) - 1
    step = bench.measure
    bench.press(step.exclude_border)
    bench.set(step.min_size, 70)
    shown = layer.data.copy()
    sizes = np.bincount(shown.ravel())[1:]
    assert 0 < np.count_nonzero(sizes) == step.measurements.table.model().rowCount() < unfiltered
    assert sizes[sizes > 0].min() >= 280
    assert not shown[[0, -1]].any()

    bench.menu(step.export, "Table", tmp_path / "table")
    rows = read_csv(tmp_path / "table.csv")
    assert [float(row["area_um2"]) for row in rows] == (sizes[sizes > 0] / 4).tolist()
    assert float(rows[0]["mean_actin"]) == pytest.approx(NUCLEI[::-1][shown == int(rows[0]["label"])].mean())
    bench.menu(step.export, "Label image", tmp_path / "labels.tif")
    written = se.read_image(tmp_path / "labels.tif")
    np.testing.assert_array_equal(written.data, shown)
    assert written.pixel_size == (0.5, 0.5)
    for title, name in (("ImageJ", "rois.zip"), ("GeoJSON", "objects.geojson")):
        bench.menu(step.export, title, tmp_path / name)
        assert same_objects(se.read_annotation(tmp_path / name, shown.shape).labels, shown)


def test_a_folder_of_frames_gives_counts_over_time(bench, tmp_path):
    frames = [np.where(np.arange(NUCLEI.shape[1]) < width, NUCLEI, 130).astype(np.uint16) for width in (70, 120, 170)]
    for number, frame in zip((8, 9, 10), frames, strict=True):
        tifffile.imwrite(tmp_path / f"t{number}.tif", frame)
    bench.press(bench.header.open_folder, tmp_path)
    bench.ready_made("nuclei")
    assert Scope.VOLUME.value not in [bench.header.scope.itemText(row) for row in range(bench.header.scope.count())]
    assert "on this slice" in bench.measure.count.text()
    bench.pick(bench.header.scope, Scope.ALL)
    bench.pick(bench.measure.measurements.rows, TOTALS)
    counts = [len(np.unique(frame)) - 1 for frame in bench.layer("Objects").data]
    assert counts[0] < counts[1] < counts[2]
    assert bench.measure.measurements.histogram.heights.tolist() == counts
    bench.menu(bench.measure.export, "Counts", tmp_path / "counts.csv")
    assert [(int(row["frame"]), int(row["count"])) for row in read_csv(tmp_path / "counts.csv")] == [*enumerate(counts)]
