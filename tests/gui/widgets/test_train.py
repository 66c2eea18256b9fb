"""Painting and training, through the buttons."""

import gc
import threading
import weakref

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from bench import QUICK
from forms import APART, LABEL_FORMS, NUCLEI
from scenes import ods, same
from steps import DOZEN, IMAGE, LABELS, PLACE, annotate, lies_on

import structured_edges as se

STROKES = {"unpainted": "unlabelled", "background_label": 1, "boundary_label": 2}


def same_trees(first, second):
    return same(*(forest.with_values(annotation_digest="") for forest in (first, second)))


def test_paint_train_and_thin(bench):
    assert "Open an image" in bench.panel.hint.text()
    source = annotate(bench, **PLACE)
    painted = bench.viewer.layers.selection.active
    assert (painted.name, painted.mode, painted.selected_label) == ("Annotation", "paint", 14)
    assert "Train" in bench.panel.hint.text()
    bench.learn()
    assert bench.viewer.layers.selection.active is painted
    assert "boundaries 0." in bench.train.score.text()
    assert ods(bench.state.forest, IMAGE, LABELS, pixel_size=bench.state.current.image.pixel_size) > 0.85
    bench.press(bench.widget("Thin edges (NMS)").step.thin)
    edges, thin = bench.layer("Edges"), bench.layer("Thin edges")
    crests = se.nms(edges.data)
    np.testing.assert_array_equal(thin.data, crests * (crests >= edges.contrast_limits[0]))
    for layer in (painted, edges, thin):
        assert lies_on(layer, source)
        assert (layer.units, layer.axis_labels) == (source.units, source.axis_labels)
    assert len(bench.state.images) == 1


def test_live_follows_strokes_erasures_and_undo(bench):
    annotate(bench, values=range(3, 9))
    painted = bench.layer("Annotation")
    forests = []
    bench.press(bench.train.buttons.live)
    for edit in (
        lambda: None,
        lambda: bench.paint(DOZEN, [9]),
        lambda: painted.fill(np.argwhere(painted.data == 9)[0], 0),
        bench.undo,
        painted.redo,
    ):
        edit()
        bench.settle()
        forests.append(bench.state.forest)
        assert bench.layer("Edges").name == "Edges"
        np.testing.assert_array_equal(bench.layer("Edges").data, se.detect(IMAGE, forests[-1]))
    assert [same(forests[i], forests[j]) for i, j in ((0, 1), (1, 2), (1, 3), (2, 4))] == [False, False, True, True]
    bench.press(bench.train.buttons.live)
    bench.press(bench.train.buttons.undo)
    assert "out of date" in bench.layer("Edges").name
    bench.press(bench.train.buttons.train, wait=False)
    painted.redo()  # while the forest is being trained
    bench.settle()
    assert bench.state.forest is not forests[-1]
    assert "out of date" in bench.layer("Edges").name


def test_keys_work_on_each_of_our_layers(bench):
    annotate(bench, values=[3, 4])
    bench.key("t")
    painted = bench.layer("Annotation")
    for layer, key, label in zip(list(bench.viewer.layers), "gsn", (1, 2, 5), strict=True):
        bench.viewer.layers.selection.active = layer
        bench.key(key)
        assert (bench.viewer.layers.selection.active, painted.selected_label) == (painted, label)
    bench.drag((10, 10), (10, 25), (10, 40))
    assert (bench.painting[10, 10:40] == 5).all()
    bench.viewer.layers.selection.active = bench.layer("Edges")
    bench.undo()
    assert bench.painting.max() == painted.data.max() == 4
    painted.mode = "polygon"
    bench.key("n")
    assert painted.mode == "polygon"


def test_the_overlay_follows_strokes_and_areas(bench):
    annotate(bench, values=[3])
    bench.press(bench.train.overlay)
    lesson = bench.layer("To be learnt")
    assert set(np.unique(lesson.data)) == {0, 1, 2}
    assert lesson.data[10, 10] == 2
    bench.layer("Annotation").paint((10, 10), 1)
    bench.settle()
    assert lesson.data[10, 10] == 0

    bench.press(bench.train.own_labels.mark)
    bench.viewer.layers.selection.active.add_rectangles([[[120, 10], [160, 60]]])
    bench.settle()
    assert not lesson.data[122:158, 12:58].any()
    assert lesson.data[165, 100] == 2
    bench.press(bench.train.buttons.undo)
    assert lesson.data[140, 30] == 2
    bench.press(bench.train.overlay)
    assert bench.names == ["image", "Annotation"]


def test_labels_from_a_layer_need_a_meaning_and_the_same_grid(bench):
    bench.add(IMAGE)
    bench.press(bench.train.buttons.train)
    assert "nothing to learn from" in bench.message
    for data, options, message in [(LABELS[::2], {}, "has shape"), (LABELS, {"scale": (2, 2)}, "same scale")]:
        layer = bench.viewer.add_labels(data, name="<img src=x>", **options)
        bench.settle()
        bench.train.own_labels.layer.select(layer)
        assert message in bench.message
        assert "<img src=x>" in bench.message
    layer = bench.viewer.add_labels(LABELS)
    bench.settle()
    bench.will_answer("background")
    bench.train.own_labels.layer.select(layer)
    bench.settle()
    bench.learn()
    assert bench.train.unpainted.currentData() == "background"
    assert same_trees(bench.state.forest, se.train(IMAGE, LABELS, unpainted="background", preset="quick", **QUICK))


def test_label_files_as_people_have_them(bench, tmp_path):
    bench.add(NUCLEI)
    wanted = se.train(NUCLEI, APART, unpainted="background", preset="quick", **QUICK)
    for name, form in LABEL_FORMS.items():
        labels = form(APART)
        path = tmp_path / ("labels.png" if labels.dtype == np.uint8 else "labels.tif")
        (iio if labels.dtype == np.uint8 else tifffile).imwrite(path, labels)
        bench.will_answer("background")
        bench.press(bench.train.own_labels.import_file, path)
        assert "is now the annotation" in bench.message, name
        bench.learn()
        assert same_trees(bench.state.forest, wanted), name
        meaning = bench.state.current.annotation.meaning
        objects = se.impose_annotation(np.zeros_like(APART), bench.painting, meaning)
        np.testing.assert_array_equal(objects > 0, APART > 0, name)


@pytest.mark.parametrize("ending", [".tif", ".zip", ".geojson"])
def test_an_exported_annotation_comes_back_without_a_question(bench, tmp_path, ending):
    annotate(bench, values=[3, 4])
    bench.layer("Annotation").paint((10, 10), 1)
    bench.settle()
    before = bench.painting.copy()
    own = bench.train.own_labels
    bench.press(own.export, tmp_path / f"painting{ending}")
    bench.press(own.clear)
    assert not bench.layer("Annotation").data.any()
    bench.press(own.import_file)
    meaning = bench.state.current.annotation.meaning
    assert meaning.unpainted == "unlabelled"
    np.testing.assert_array_equal(bench.painting == meaning.background_label, before == 1)
    np.testing.assert_array_equal(bench.layer("Annotation").data > 0, before > 0)


def test_errors_and_where_next(bench):
    annotate(bench, values=range(3, 9))
    truth = bench.viewer.add_labels(LABELS)
    bench.learn()
    checking = bench.train.checking
    assert len(checking.curve.rows) > 10
    checking.truth.select(truth)
    bench.will_answer("background")
    bench.press(checking.errors)
    hits, misses, false = np.bincount(bench.layer("Errors").data.ravel())[1:]
    assert f"F {2 * hits / (2 * hits + misses + false):.2f}" in bench.message
    assert f"within {bench.state.forest.learnt.tolerance:.2g} pixels" in bench.message
    assert not bench.layer("Edges").visible

    bench.press(checking.uncertainty)
    uncertainty = bench.layer("Uncertainty").data
    places = []
    for _ in range(2):
        bench.press(checking.next_place)
        (mark,) = bench.layer("Marked place").data
        np.testing.assert_allclose(bench.viewer.scene.camera.center[-2:], mark, atol=0.5)
        places.append(tuple(mark.astype(int)))
    assert places[0] != places[1]
    y, x = places[0]
    assert not bench.painting[y, x]
    assert uncertainty[max(y - 12, 0) : y + 12, max(x - 12, 0) : x + 12].mean() > uncertainty.mean()
    bench.learn()
    assert bench.layer("Edges").visible
    assert not {"Errors", "Uncertainty"} & set(bench.names)


def test_several_images(bench):
    annotate(bench, values=range(3, 8), name="first")
    annotate(bench, IMAGE * 2, range(8, 15), name="second")
    bench.learn()
    labels = [image.annotation.content.labels for image in bench.state.images]
    assert same_trees(bench.state.forest, se.train([IMAGE, IMAGE * 2], labels, preset="quick", **STROKES, **QUICK))
    bench.pick(bench.header.image, 0)
    assert [layer.name for layer in bench.viewer.layers if layer.visible] == ["first", "Annotation", "Edges"]
    np.testing.assert_array_equal(bench.layer("Annotation").data, labels[0])
    bench.will_answer("Yes")
    bench.press(bench.header.close_image)
    bench.learn()
    assert same_trees(bench.state.forest, se.train(IMAGE * 2, labels[1], preset="quick", **STROKES, **QUICK))


@pytest.mark.parametrize("event", ["cancel", "remove", "rename"])
def test_interruptions_in_mid_job(bench, event):
    source = annotate(bench, values=[3, 4, 5])
    bench.session.training.configure("auto", {})
    bench.press(bench.train.buttons.train, wait=False)
    if event == "cancel":
        bench.qtbot.waitUntil(bench.panel.status.cancel.isVisible)
        bench.press(bench.panel.status.cancel, wait=False)
    elif event == "remove":
        bench.viewer.layers.remove(source)
    else:
        source.name = "renamed"
    bench.settle()
    assert not bench.runner.failed
    assert (bench.state.forest is None) == (event == "cancel")
    assert ("Edges" in bench.names) == (event == "rename")


def test_rounds_leave_nothing_behind(bench):
    annotate(bench, values=[3])
    bench.learn()
    counts = len(bench.viewer.layers), threading.active_count()
    first = weakref.ref(bench.state.forest)
    for _ in range(3):
        bench.learn()
    gc.collect()
    assert (len(bench.viewer.layers), threading.active_count()) == counts
    assert first() is None


def test_a_ready_made_forest_shows_no_score(bench):
    bench.add(NUCLEI)
    bench.ready_made("nuclei")
    assert "ready-made" in bench.train.score.text()
    assert not any(letter.isdigit() for letter in bench.train.score.text())
