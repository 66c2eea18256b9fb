"""Painting, training and finding objects, through the buttons."""

import gc
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from napari.utils.interactions import mouse_press_callbacks, mouse_release_callbacks
from napari.utils.key_bindings import KeyBinding
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QListWidget
from scenes import ods, same
from steps import DOZEN, IMAGE, LABELS, PLACE, annotate, lies_on, ready_made

import structured_edges as se
from structured_edges import synthetic
from structured_edges.gui import launch
from structured_edges.gui.controls import select


def test_paint_train_detect_thin(bench):
    assert "Open an image" in bench.train.hint.text()
    source = annotate(bench, **PLACE)
    painted = bench.viewer.layers.selection.active
    assert (painted.mode, painted.data.dtype, painted.selected_label) == ("paint", np.uint16, 14)
    assert "Train" in bench.train.hint.text()
    bench.press(bench.train.train)
    (edges,) = bench.results("edges")
    assert bench.viewer.layers.selection.active is painted
    assert "Held-out score: 0." in bench.train.guide.score.text()
    forest = bench.session.forest
    assert forest.learnt.pixel_size == 0.25
    assert ods(forest, IMAGE, LABELS, pixel_size=(0.5, 0.25)) > 0.85
    bench.press(bench.thin.thin)
    (thin,) = bench.results("thin edges")
    np.testing.assert_array_equal(thin.data, se.nms(edges.data))
    for layer in (painted, edges, thin):
        assert lies_on(layer, source)
        assert (layer.units, layer.axis_labels) == (source.units, source.axis_labels)


def test_options_update_one_layer(bench):
    rgb = synthetic.grains((90, 110))[0]
    bench.viewer.add_image(rgb)
    ready_made(bench, "natural")
    detect = bench.detect
    for box in (detect.multiscale, detect.sharpen, detect.nms):
        box.click()
    detect.threshold.setValue(0.4)
    bench.settle()
    (edges,) = bench.results("edges")
    np.testing.assert_array_equal(edges.data, se.detect(rgb, "natural", multiscale=True, sharpen=2, nms=True))
    assert edges.contrast_limits[0] == pytest.approx(0.4)


def test_live_follows_strokes_erasures_and_undo(bench):
    annotate(bench, ids=range(3, 9))
    painted, forests = bench.viewer.layers.selection.active, []
    bench.train.live.click()
    for edit in (
        lambda: None,
        lambda: bench.paint(DOZEN, range(9, 15)),
        lambda: painted.fill(np.argwhere(painted.data == 14)[0], 0),
        painted.undo,
        painted.redo,
    ):
        edit()
        bench.settle()
        forests.append(bench.session.forest)
        (edges,) = bench.results("edges")
        assert "out of date" not in edges.name
        np.testing.assert_array_equal(edges.data, se.detect(IMAGE, forests[-1]))
    assert [same(forests[i], forests[j]) for i, j in ((0, 1), (1, 2), (1, 3), (2, 4))] == [False, False, True, True]
    bench.train.live.click()
    painted.undo()
    bench.settle()
    assert "out of date" in edges.name
    bench.press(bench.train.train, wait=False)
    painted.redo()  # while the forest is being trained
    bench.settle()
    assert bench.session.forest is not forests[-1]
    assert "out of date" in edges.name


def test_stroke_buttons_keys_and_overlay(bench):
    annotate(bench, ids=[3])
    painted, painting = bench.viewer.layers.selection.active, bench.train.painting
    for button, key, value in (
        (painting.background, "G", 1),
        (painting.boundary, "S", 2),
        (painting.next_object, "N", 4),
    ):
        bench.press(button, wait=False)
        assert painted.selected_label == value
        painted.selected_label = 99
        painted.keymap[KeyBinding.from_str(key)](painted)
        assert painted.selected_label == value
    painting.overlay.click()
    bench.settle()
    (lesson,) = bench.results("to be learnt")
    assert set(np.unique(lesson.data)) == {0, 1, 2}
    assert lesson.data[10, 10] == 2
    painted.paint((10, 10), 1)
    bench.settle()
    assert lesson.data[10, 10] == 0

    bench.press(painting.mark)
    bench.viewer.layers.selection.active.add_rectangles([[[120, 10], [160, 60]]])
    bench.settle()
    assert not lesson.data[122:158, 12:58].any()
    assert lesson.data[165, 100] == 2
    painting.overlay.click()
    assert not bench.results("to be learnt")


def test_own_labels_need_a_meaning_and_the_same_grid(bench):
    bench.viewer.add_image(IMAGE, name="<b>x</b>")
    train = bench.train
    bench.press(train.train)
    assert "Start annotating" in bench.message
    cases = [
        (LABELS[::2], {}, "has shape"),
        (LABELS, {"scale": (2, 2)}, "same scale"),
        (LABELS, {}, "unpainted pixels"),
    ]
    for data, options, message in cases:
        train.painting.labels.select(bench.viewer.add_labels(data, name="<img src=x>", **options))
        bench.press(train.train)
        assert message in train.message.text()
        assert "<img src=x>" in train.message.text()
    select(train.painting.unpainted, "background")
    select(train.advanced.preset, "quick")
    bench.press(train.train)
    assert same(bench.session.forest, se.train(IMAGE, LABELS, unpainted="background", preset="quick"))


def test_guidance(bench):
    annotate(bench, ids=range(3, 9))
    truth = bench.viewer.add_labels(LABELS)
    bench.press(bench.train.train)
    guide = bench.train.guide
    assert len(guide.curve.rows) > 10
    guide.truth.select(truth)
    select(guide.unpainted, "background")
    bench.press(guide.compare)
    hits, misses, false = np.bincount(bench.results("errors")[0].data.ravel())[1:]
    assert f"F {2 * hits / (2 * hits + misses + false):.2f}" in bench.message
    places = []
    for _ in range(2):
        bench.press(guide.next_place)
        places.append(tuple(np.rint(bench.viewer.scene.camera.center[-2:]).astype(int)))
    (doubt,) = bench.results("uncertainty")
    assert places[0] != places[1]
    assert not bench.session.item.labels.data[places[0]]
    y, x = places[0]
    assert doubt.data[max(y - 12, 0) : y + 12, max(x - 12, 0) : x + 12].mean() > doubt.data.mean()
    bench.press(bench.train.train)
    assert [bench.results(role)[0].visible for role in ("edges", "errors", "uncertainty")] == [True, False, False]


def test_several_images(bench):
    annotate(bench, ids=range(3, 8))
    annotate(bench, IMAGE * 2, ids=range(8, 15))
    painting = bench.train.painting
    bench.press(bench.train.train)
    labels = [item.labels.data for item in bench.session.items]
    options = {"unpainted": "unlabelled", "background_label": 1, "boundary_label": 2, "patches": 4000}
    assert same(bench.session.forest, se.train([IMAGE, IMAGE * 2], labels, **options))
    painting.listing.setCurrentRow(0)
    assert bench.train.picker.image.layer.data is IMAGE
    assert [layer.visible for layer in bench.viewer.layers] == [True, True, False, False, False]
    bench.press(painting.remove)
    bench.press(bench.train.train)
    assert painting.listing.count() == 1
    assert same(bench.session.forest, se.train(IMAGE * 2, labels[1], **options))


def click(bench, position):
    event = SimpleNamespace(
        type="mouse_press", position=position, pos=np.zeros(2), button=1, modifiers=(), is_dragging=False
    )
    mouse_press_callbacks(bench.viewer, event)
    event.type = "mouse_release"
    mouse_release_callbacks(bench.viewer, event)


def test_objects_slider_and_accepting(bench):
    annotate(bench)
    bench.press(bench.train.train)
    widget, forest = bench.objects, bench.session.forest
    bench.press(widget.find_objects)
    (objects,) = bench.results("objects")
    np.testing.assert_array_equal(objects.data, se.segment(IMAGE, forest))
    widget.merge.setValue(0.1)
    bench.settle()
    np.testing.assert_array_equal(objects.data, se.segment(IMAGE, forest, merge=0.1))

    widget.accept.click()
    click(bench, (15.0, 20.0))
    painted = bench.session.item.labels
    np.testing.assert_array_equal(painted.data == 15, objects.data == objects.data[15, 20])
    painted.undo()
    assert painted.data.max() == 14

    objects.paint((5, 5), 999)
    widget.merge.setValue(0.5)
    bench.settle()
    assert (objects.data[5, 5], objects.name.endswith("(edited)")) == (999, True)
    assert bench.results("objects")[0] is not objects


@pytest.mark.parametrize("event", ["cancel", "close", "remove", "rename"])
def test_interruptions_in_mid_job(bench, event):
    source = annotate(bench)
    train = bench.train
    train.advanced.inputs["patches"].value = 0
    bench.press(train.train, wait=False)
    bench.qtbot.waitUntil(lambda: train.stage.text() == "Growing trees", timeout=60_000)
    if event == "cancel":
        bench.press(train.cancel, wait=False)
    elif event == "close":
        bench.viewer.window.remove_dock_widget(train)
    elif event == "remove":
        bench.viewer.layers.remove(source)
    else:
        source.name = "renamed"
    bench.settle()
    assert not bench.session.runner.failed
    assert (bench.session.forest is None) == (event in ("cancel", "close"))
    assert [layer.name for layer in bench.results("edges")] == ["renamed edges"] * (event == "rename")


def test_rounds_leave_nothing_behind(bench):
    annotate(bench, ids=[3])
    bench.press(bench.train.train)
    counts, first = (len(bench.viewer.layers), threading.active_count()), weakref.ref(bench.session.forest.maps)
    for _ in range(5):
        bench.press(bench.train.train)
    gc.collect()
    assert (len(bench.viewer.layers), threading.active_count()) == counts
    assert first() is None


@pytest.mark.parametrize("name", ["train", "detect", "thin", "objects", "files"])
def test_panels_are_narrow_and_every_control_has_a_tooltip(bench, name):
    bench.viewer.add_image(np.zeros((2, 9, 9)), name="a very long name " * 20)
    widget = getattr(bench, name)
    bench.settle()
    assert widget.content.minimumSizeHint().width() < widget.minimumWidth() - 12
    controls = [
        each
        for kind in (QAbstractButton, QComboBox, QAbstractSpinBox, QListWidget)
        for each in widget.findChildren(kind)
    ]
    assert controls
    assert [each for each in controls if not each.toolTip() and not each.parent().toolTip()] == []


@pytest.mark.parametrize("key", ["tissue", "nuclei", "grains", "histology", "photograph"])
def test_samples(bench, key):
    image, *labels = bench.viewer.open_sample("napari-structured-edges", key)
    assert all(each.data.shape == image.data.shape[:2] for each in labels)
    ready_made(bench, "natural")
    assert bench.results("edges")[0].data.max() > 0.3


def test_a_newly_opened_image_is_the_one_that_is_worked_on(bench, tmp_path):
    first = annotate(bench, ids=[3])
    bench.viewer.add_image(IMAGE + 1, name="filtered")
    assert bench.train.picker.image.layer is first
    tifffile.imwrite(tmp_path / "a.tif", IMAGE[::-1])
    (second,) = bench.viewer.open(tmp_path / "a.tif", plugin="napari")
    assert bench.train.picker.image.layer is second
    bench.press(bench.train.painting.start)
    assert [(item.subject.layer, item.labels.data.any()) for item in bench.session.items] == [
        (first, True),
        (second, False),
    ]


def test_the_painting_and_the_tool_stay(bench):
    annotate(bench, ids=[3])
    painted, painting = bench.session.item.labels, bench.train.painting
    select(painting.unpainted, "background")
    painted.mode = "polygon"
    for button in (painting.start, painting.next_object):
        bench.press(button, wait=False)
        assert (bench.session.item.labels, painted.mode) == (painted, "polygon")


def test_the_command_opens_on_the_first_widget(qtbot):
    viewer = launch.opened([])
    try:
        widget = viewer.window.add_plugin_dock_widget(launch.PLUGIN, "Train or load")[1]
        qtbot.waitUntil(lambda: not widget.visibleRegion().isEmpty())
        assert "Start annotating" in widget.hint.text()
        qtbot.waitUntil(lambda: not widget.runner.busy, timeout=180_000)
    finally:
        viewer.close()
