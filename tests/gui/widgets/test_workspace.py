"""No work is lost: projects, questions before anything is replaced, and painting after a crash."""

import dask.array as da
import numpy as np
import tifffile
from scenes import same
from steps import DOZEN, IMAGE, LABELS, PLACE, annotate, lies_on, same_objects, write_stains

import structured_edges as se
from structured_edges.cli import main
from structured_edges.runtime import archive


def test_a_project_reopens_whole(bench, tmp_path):
    source = annotate(bench, **PLACE)
    bench.press(bench.train.own_labels.mark)
    bench.viewer.layers.selection.active.add_rectangles([[[70, 80], [100, 120]]])
    bench.add(IMAGE[::-1], name="not painted yet", units=("um", "um"))
    bench.viewer.add_labels(LABELS, name="spare", units=("um", "um"))
    bench.learn()
    forest = bench.state.forest
    painting = bench.painting
    bench.press(bench.header.save, path := tmp_path / "work.project")

    bench.viewer.layers.clear()
    bench.settle()
    bench.session.training.configure("auto", {})
    bench.open(path)
    assert [image.name for image in bench.state.images] == ["image", "not painted yet"]
    np.testing.assert_array_equal(bench.layer("Annotation").data, painting)
    np.testing.assert_array_equal(bench.layer("spare").data, LABELS)
    assert lies_on(bench.layer("Annotation"), source)
    assert len(bench.layer("Fully painted areas").data) == 1
    assert bench.layer("Edges").name == "Edges"
    bench.learn()
    assert same(bench.state.forest, forest)
    assert main(["train", str(path), "-o", str(tmp_path / "again.forest")]) == 0
    assert same(se.load(tmp_path / "again.forest"), forest)


def test_save_remembers_its_file_and_a_failure_leaves_it(bench, tmp_path, monkeypatch):
    annotate(bench, values=[3])
    assert bench.header.save.text() == "Save •"
    bench.press(bench.header.save, tmp_path / "work")
    assert bench.header.save.text() == "Save"
    bench.paint(DOZEN, [4])
    bench.press(bench.header.save, tmp_path / "never asked for")
    assert [path.name for path in tmp_path.iterdir()] == ["work.project"]
    assert se.Project.load(tmp_path / "work.project").entries[0].labels.max() == 4

    def fail(*_, **__):
        raise OSError(28, "No space left")

    bench.paint(DOZEN, [5])
    monkeypatch.setattr(archive.zipfile.ZipFile, "writestr", fail)
    bench.press(bench.header.save)
    assert bench.runner.failed
    assert bench.header.save.text() == "Save •"
    assert se.Project.load(tmp_path / "work.project").entries[0].labels.max() == 4


def test_a_project_keeps_what_was_tuned_and_ticked(bench, tmp_path):
    bench.open(write_stains(tmp_path / "a.ome.tif", [IMAGE[::-1], IMAGE]))
    bench.press(bench.header.ticks[0])
    bench.paint(DOZEN, range(3, 12))
    bench.learn()
    bench.set(bench.edges.threshold, 0.6)
    bench.set(bench.objects.merge, 0.8)
    bench.set(bench.objects.min_size, 77)
    objects = bench.layer("Objects").data.copy()
    bench.press(bench.header.save, path := tmp_path / "work.project")
    bench.viewer.open(path, plugin="napari-structured-edges")
    bench.settle()
    assert [(tick.text(), tick.isChecked()) for tick in bench.header.ticks] == [("DAPI", False), ("actin", True)]
    assert bench.state.forest.learnt.threshold == 0.6
    assert same_objects(bench.layer("Objects").data, objects)
    assert len(bench.names) == 4


def test_a_scripts_project_survives_the_viewer(bench, tmp_path):
    tifffile.imwrite(file := tmp_path / "a.tif", IMAGE)
    complete = np.indices(IMAGE.shape).sum(axis=0) < 150
    entry = se.Entry("a", da.from_array(IMAGE[..., None]), LABELS, se.Meaning("unlabelled"), complete, path=str(file))
    se.Project([entry]).save(path := tmp_path / "a.project")
    bench.open(path)
    path.unlink()
    bench.press(bench.header.save)
    (again,) = se.Project.load(path).entries
    np.testing.assert_array_equal(again.complete, complete)
    assert again.path == str(file)


def test_a_released_project_opens(bench, request):
    path = request.config.rootpath / "tests/released/1.project"
    bench.open(path)
    assert not bench.runner.failed, bench.message
    entries = se.Project.load(path).entries
    for image, entry in zip(bench.state.images, entries, strict=True):
        np.testing.assert_array_equal(image.annotation.content.labels, entry.labels)
    assert "Annotation" in bench.names


def test_replacing_unsaved_work_asks_first(bench, tmp_path):
    se.Project([se.Entry("other", IMAGE[::-1], DOZEN, se.Meaning("unlabelled"))]).save(other := tmp_path / "b.project")
    annotate(bench, values=[3, 4])
    bench.learn()
    forest = bench.state.forest
    bench.will_answer("Cancel", "Cancel")
    bench.ready_made("nuclei")
    bench.open(other)
    assert (bench.state.forest, bench.state.current.name) == (forest, "image")
    assert bench.train.bundled.currentData() is None

    bench.will_answer("Save")
    bench.will_choose(tmp_path / "mine.forest")
    bench.ready_made("nuclei")
    assert same(se.load(tmp_path / "mine.forest"), forest)
    assert bench.state.forest_source == "nuclei"
    bench.press(bench.train.load_forest, other)
    assert bench.runner.failed
    bench.will_answer("Discard")
    bench.open(other)
    assert [image.name for image in bench.state.images] == ["other"]


def test_quitting_asks_first(bench, tmp_path):
    annotate(bench, values=[3])
    window = bench.workspace.window
    bench.will_answer("Cancel")
    window.close()
    assert window.isVisible()
    bench.will_answer("Save")
    bench.will_choose(tmp_path / "no folder" / "work.project")
    window.close()
    assert window.isVisible()
    assert "painting" in bench.questions[0]


def test_deleting_the_annotation_can_be_undone(bench):
    annotate(bench, values=[3, 4])
    before = bench.painting.copy()
    bench.viewer.layers.remove_selected()
    bench.settle()
    assert not bench.state.training_set
    bench.undo()
    np.testing.assert_array_equal(bench.layer("Annotation").data, before)


def test_deleting_a_painted_image_keeps_it_in_the_training_set(bench):
    annotate(bench, values=[3, 4])
    before = bench.painting.copy()
    bench.viewer.layers.clear()
    bench.settle()
    assert "stays in the training set" in bench.message
    bench.pick(bench.header.image, 0)
    np.testing.assert_array_equal(bench.layer("image").data, IMAGE)
    np.testing.assert_array_equal(bench.layer("Annotation").data, before)
