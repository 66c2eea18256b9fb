"""Finding and correcting objects, with the mouse."""

import numpy as np
import pytest
from steps import NUCLEI, NUCLEUS_LABELS, middle_of, same_objects

import structured_edges as se


@pytest.fixture
def found(bench):
    bench.add(NUCLEI, scale=(2, 2), translate=(40, -9))
    bench.ready_made("nuclei")
    bench.press(bench.objects.find)
    return bench.layer("Objects")


def largest(labels, count):
    return (np.argsort(-np.bincount(labels.ravel())[1:])[:count] + 1).tolist()


def test_the_slider_cuts_as_the_library_does(bench, found):
    assert (found.contour, found.visible, bench.layer("Edges").visible) == (1, True, False)
    np.testing.assert_array_equal(found.data, se.segment(NUCLEI, "nuclei"))
    bench.set(bench.objects.merge, 0.1)
    bench.set(bench.objects.min_size, 200)
    np.testing.assert_array_equal(found.data, se.segment(NUCLEI, "nuclei", merge=0.1, min_size=200))
    assert bench.objects.count.text() == f"{found.data.max()} objects"


def test_each_gesture_shows_and_can_be_undone(bench, found):
    before = found.data.copy()
    first, second = largest(before, 2)
    y, x = middle_of(before, first)
    count = before.max()
    centre = bench.viewer.scene.camera.center

    bench.press(bench.objects.accept)
    bench.click((y, x))
    np.testing.assert_array_equal(bench.painting == 3, before == first)
    assert same_objects(found.data, before)
    bench.undo()

    bench.key("d")
    bench.click((y, x))
    assert same_objects(found.data, before * (before != first))
    assert bench.objects.count.text() == f"{count - 1} objects"
    bench.undo()
    assert same_objects(found.data, before)

    bench.press(bench.objects.split)
    bench.drag((y - 17, x), (y, x), (y + 17, x))
    assert 0 < found.data[y, x - 4] != found.data[y, x + 4] > 0
    bench.press(bench.objects.join)
    bench.drag((y, x - 4), (y, x), (y, x + 4))
    assert same_objects(found.data, before)
    assert bench.viewer.scene.camera.center == centre
    for _ in range(2):
        bench.press(bench.objects.buttons.undo)
    assert not bench.painting.any()

    bench.drag(middle_of(before, second), middle_of(before, second))
    assert "drag from one into the other" in bench.message


def test_a_correction_is_kept_and_learnt(bench, found):
    before = found.data.copy()
    deleted, *accepted = largest(before, 5)
    bench.key("a")
    for label in accepted:
        bench.click(middle_of(before, label))
    bench.key("d")
    bench.click(middle_of(before, deleted))
    bench.learn()
    assert bench.state.forest_is_own
    for merge in (0.02, 0.98):
        bench.set(bench.objects.merge, merge)
        assert not found.data[before == deleted].any()
        for label in accepted:
            np.testing.assert_array_equal(found.data == found.data[middle_of(before, label)], before == label)


def test_painting_on_the_objects_is_a_correction(bench, found):
    (label,) = largest(found.data, 1)
    found.brush_size = 9
    found.paint(np.argwhere(found.data == label)[0], label)
    wanted = found.data == label
    bench.settle()
    np.testing.assert_array_equal(bench.painting > 2, wanted)
    bench.set(bench.objects.merge, 0.1)
    np.testing.assert_array_equal(found.data == found.data[wanted][0], wanted)


def test_a_key_goes_to_the_least_certain_objects(bench, found):
    confidence = bench.session.objects.corrected.confidence
    for label in np.argsort(confidence[1:], kind="stable")[:2] + 1:
        bench.key("u")
        pixels = np.argwhere(found.data == label)
        np.testing.assert_allclose(bench.layer("Marked place").data[0], (pixels.min(0) + pixels.max(0)) / 2)


def test_an_object_can_be_clicked_in_3d(bench):
    volume = np.stack([NUCLEI] * 6)
    bench.add(volume, scale=(2, 1, 1))
    bench.ready_made("nuclei")
    bench.pick(bench.header.scope, type(bench.state.scope).VOLUME)
    bench.press(bench.objects.delete)
    layer = bench.layer("Objects")
    np.testing.assert_array_equal(layer.data, se.segment(volume, "nuclei", volume=True, pixel_size=(2, 1, 1)))
    bench.viewer.dims.ndisplay = 3
    bench.settle()
    assert layer.visible
    y, x = middle_of(NUCLEUS_LABELS, largest(NUCLEUS_LABELS, 1)[0])
    before = layer.data.copy()
    bench.click((3, y, x))
    assert same_objects(layer.data, before * (before != before[3, y, x]))
