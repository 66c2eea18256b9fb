"""Projects, forests, recipes and folders."""

import os
import shlex

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from forms import SCENE
from qtpy.QtWidgets import QApplication
from scenes import same
from steps import DOZEN, IMAGE, LABELS, PLACE, annotate, lies_on, ready_made

import structured_edges as se
from structured_edges.cli import main
from structured_edges.gui.controls import select
from structured_edges.gui.layers import ImageSelection, is_annotation
from structured_edges.runtime import archive


def test_a_project_reopens_whole(bench, tmp_path, monkeypatch):
    source = annotate(bench, **PLACE)
    bench.press(bench.train.painting.mark)
    bench.viewer.layers.selection.active.add_rectangles([[[70, 80], [100, 120]]])
    bench.press(bench.train.train)
    forest, painted = bench.session.forest, bench.session.item.labels.data
    bench.answer(path := tmp_path / "work.project")
    bench.press(bench.train.shelf.save_project)
    saved = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(
            archive.zipfile.ZipFile, "writestr", lambda *_, **__: (_ for _ in ()).throw(OSError(28, "No space left"))
        )
        bench.press(bench.train.shelf.save_project)
    assert (bench.message, path.read_bytes()) == ("No space left.", saved)

    bench.clear()
    bench.train.advanced.inputs["patches"].value = 0
    bench.press(bench.train.shelf.open_project)
    item = bench.session.item
    np.testing.assert_array_equal(item.labels.data, painted)
    assert lies_on(item.labels, source)
    assert len(bench.results("edges")) == 1
    bench.press(bench.train.train)
    assert same(bench.session.forest, forest)
    assert main(["train", str(path), "-o", str(tmp_path / "again.forest")]) == 0
    assert same(se.load(tmp_path / "again.forest"), forest)


@pytest.mark.parametrize("role", ["edges", "objects"])
def test_copies_reproduce_the_result(bench, tmp_path, monkeypatch, role):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite(path := tmp_path / "it's $(a) b.tif", IMAGE)
    bench.viewer.open(path, plugin="napari")
    bench.train.advanced.inputs["patches"].value = 4000
    bench.paint(DOZEN, range(3, 12))
    bench.press(bench.train.train)
    bench.detect.multiscale.click()
    widget = bench.detect if role == "edges" else bench.objects
    if role == "objects":
        widget.merge.setValue(0.27)
        bench.press(widget.find_objects)
    bench.answer(tmp_path / "my forest")
    bench.press(widget.copy_python)
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope[role], bench.results(role)[0].data)
    bench.press(widget.copy_command)
    assert main(shlex.split(QApplication.clipboard().text())[1:]) == 0
    np.testing.assert_array_equal(tifffile.imread(f"results/it's $(a) b_{role}.tif"), scope[role])

    bench.answer(tmp_path / "my forest.forest")
    forest = bench.session.forest
    bench.press(bench.train.shelf.load)
    assert bench.session.forest is not forest
    assert same(bench.session.forest, forest)
    bench.answer(path)
    bench.press(bench.train.shelf.load)
    assert "cannot be opened as a forest" in bench.message


def test_process_files(bench, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([SCENE * 0, SCENE]), imagej=True, metadata={"axes": "CYX"})
    (tmp_path / "bad.png").write_text("no image")
    ready_made(bench, "nuclei")
    files = bench.files
    files.source.value, files.target.value = tmp_path, tmp_path / "out"
    select(files.kind, "table")
    files.channels.setText("1")
    bench.press(files.run)
    assert "bad.png cannot be read" in bench.message
    assert sorted(os.listdir(tmp_path / "out")) == ["a_objects.csv", "a_objects.tif"]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/a_objects.tif"), se.segment(SCENE, "nuclei"))


def test_a_project_keeps_all_painting_and_what_was_tuned(bench, tmp_path):
    annotate(bench, IMAGE * 2, ids=[3], name="removed")
    bench.viewer.layers.remove("removed")
    annotate(bench, IMAGE * 3, ids=[4], name="moved")
    annotate(bench)
    bench.press(bench.train.train)
    tifffile.imwrite(tmp_path / "opened.tif", LABELS)
    bench.viewer.open(tmp_path / "opened.tif", plugin="napari", layer_type="labels")[0].paint((5, 5), 999)
    bench.viewer.layers["moved"].scale = (2, 2)
    widget = bench.objects
    bench.press(widget.find_objects)
    bench.results("objects")[0].paint((5, 5), 999)
    widget.merge.setValue(0.8)
    widget.min_size.setValue(77)
    bench.detect.threshold.setValue(0.6)
    bench.settle()
    objects = bench.results("objects")[0].data
    painting = {layer.name: layer.data for layer in bench.viewer.layers if is_annotation(layer)}
    assert len(painting) == 5
    bench.answer(path := tmp_path / "work.project")
    bench.press(bench.train.shelf.save_project)
    assert "“moved annotation” does not lie on the image" in bench.message

    bench.clear()
    bench.viewer.open(path, plugin="napari-structured-edges")
    bench.settle()
    for name, data in painting.items():
        np.testing.assert_array_equal(bench.viewer.layers[name].data, data)
    assert bench.session.forest.learnt.threshold == pytest.approx(0.6)
    np.testing.assert_array_equal(se.segment(IMAGE, path), objects)
    bench.paint(LABELS, [LABELS[9, 9]])
    bench.settle()
    assert "out of date" in bench.results("edges")[0].name


def test_a_scripts_project_survives_the_viewer(bench, tmp_path):
    tifffile.imwrite(file := tmp_path / "a.tif", IMAGE)
    complete = np.indices(IMAGE.shape).sum(axis=0) < 150
    entry = se.Entry("a", da.from_array(IMAGE[..., None]), LABELS, se.Meaning("unlabelled"), complete, path=str(file))
    se.Project([entry]).save(path := tmp_path / "a.project")
    bench.answer(path)
    bench.press(bench.train.shelf.open_project)
    path.unlink()
    bench.press(bench.train.shelf.save_project)
    (again,) = se.Project.load(path).entries
    np.testing.assert_array_equal(again.complete, complete)
    assert again.path == str(file)


def test_a_project_keeps_the_chosen_channels_of_a_lazy_file(bench, tmp_path):
    stains = np.stack([IMAGE, IMAGE + 1, IMAGE + 2])
    zarr.create_array(str(tmp_path / "a.zarr"), data=stains)
    layers = bench.viewer.open(tmp_path / "a.zarr", plugin="napari", channel_axis=0)
    bench.session.choose(ImageSelection((layers[2], layers[0])))
    bench.paint(DOZEN, [3])
    bench.answer(path := tmp_path / "a.project")
    bench.press(bench.train.shelf.save_project)
    np.testing.assert_array_equal(se.Project.load(path).entries[0].image, np.dstack(stains[[2, 0]]))
