"""The options of detection, and the code that repeats a result."""

import shlex

import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QApplication
from steps import DOZEN, IMAGE, annotate, same_objects

import structured_edges as se
from structured_edges import synthetic
from structured_edges.cli import main


def test_options_update_one_layer_which_is_saved_as_shown(bench, tmp_path):
    rgb = synthetic.grains((90, 110))[0]
    bench.add(rgb)
    bench.set(bench.header.pixel_size, 0.25)
    bench.ready_made("natural")
    step = bench.edges
    for box in (step.multiscale, step.sharpen, step.thin):
        if not box.isChecked():
            bench.press(box)
    bench.set(step.threshold, 0.1)
    wanted = se.detect(rgb, "natural", multiscale=True, sharpen=2, nms=True)
    wanted[wanted < 0.1] = 0
    assert bench.names == ["image", "Edges"]
    np.testing.assert_array_equal(bench.layer("Edges").data, wanted)
    bench.press(step.export, tmp_path / "edges.tif")
    written = se.read_image(tmp_path / "edges.tif")
    np.testing.assert_array_equal(written.data, wanted)
    assert written.pixel_size == (0.25, 0.25)


@pytest.mark.parametrize("role", ["edges", "objects"])
def test_copies_reproduce_the_result(bench, tmp_path, monkeypatch, role):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite(path := tmp_path / "it's $(a) b.tif", IMAGE)
    bench.open(path)
    bench.paint(DOZEN, range(3, 12))
    bench.learn()
    bench.press(bench.edges.multiscale)
    step = getattr(bench, role)
    if role == "objects":
        bench.set(step.merge, 0.27)
    else:
        bench.press(step.thin)
    is_same = same_objects if role == "objects" else np.array_equal
    bench.press(step.copy_python, tmp_path / "my work")
    exec(QApplication.clipboard().text(), scope := {})
    assert is_same(scope[role], bench.layer(role.title()).data)
    bench.press(step.copy_command)
    assert main(shlex.split(QApplication.clipboard().text())[1:]) == 0
    assert is_same(tifffile.imread(f"results/it's $(a) b_{role}.tif"), scope[role])


def test_a_copy_reads_an_image_that_is_no_file_from_the_project(bench, tmp_path):
    annotate(bench, values=range(3, 8))
    bench.learn()
    bench.press(bench.edges.copy_python, tmp_path / "work.project")
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["edges"], bench.layer("Edges").data)
