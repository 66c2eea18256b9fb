"""The Lines step."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import skeletonize

import structured_edges as se
from structured_edges import synthetic

IMAGE, MASK = synthetic.fibres((256, 256), seed=1)


@pytest.fixture
def traced(bench):
    bench.add(IMAGE)
    bench.press(bench.train.boundary)
    layer = bench.layer("Annotation")
    left = np.arange(256) < 170
    layer.data_setitem(np.nonzero(skeletonize(MASK > 0) & left), 2)
    layer.data_setitem(
        np.nonzero((ndimage.distance_transform_edt(MASK == 0) > 4) & left & (np.arange(256) % 20 < 4)[:, None]), 1
    )
    bench.settle()
    bench.learn()
    return lambda: bench.session.tracing.traced.lines


def test_strokes_lead_to_lines_and_the_slider_selects(bench, traced):
    assert bench.layer("Lines").visible
    assert "Lines" in bench.panel.hint.text()
    step = bench.lines
    assert step.measurements.table.model().rowCount() == len(traced()) > 5
    lengths = []
    for threshold in (0.1, 0.95):
        bench.set(step.threshold, threshold)
        lengths.append(traced().table()["length_px"].sum())
    assert lengths[0] > lengths[1]


def test_a_line_is_deleted_and_added_by_clicks_that_become_annotation(bench, traced):
    step = bench.lines
    path = max(traced().paths, key=lambda path: len(path) * (path[:, 1].min() > 172))
    start, middle, end = (tuple(np.rint(path[at]).astype(int)) for at in (1, len(path) // 2, -2))
    near = np.s_[middle[0] - 1 : middle[0] + 2, middle[1] - 1 : middle[1] + 2]
    bench.press(step.delete)
    bench.click(middle)
    assert not traced().mask()[near].any()
    assert bench.painting[middle] == 1

    bench.press(step.add)
    bench.click(start)
    bench.click(end)
    assert traced().mask()[near].any()
    assert (bench.painting[near] == 2).any()
    bench.undo()
    assert not traced().mask()[near].any()


def test_the_table_is_linked_and_what_is_shown_is_exported(bench, traced, tmp_path):
    step = bench.lines
    number = int(traced().table()["length_px"].argmax())
    path = traced().paths[number]
    bench.press(step.select)
    bench.click(tuple(np.rint(path[len(path) // 2]).astype(int)))
    view = step.measurements.table
    assert view.model().data(view.selectionModel().selectedRows()[0]) == str(number + 1)
    bench.menu(step.export, "Mask", tmp_path / "mask.tif")
    np.testing.assert_array_equal(se.read_image(tmp_path / "mask.tif").data > 0, traced().mask())
