"""A folder, its review, and a correction of one of its images."""

import numpy as np
import tifffile
from qtpy.QtCore import Qt
from steps import NUCLEI, middle_of, same_objects

import structured_edges as se


def test_process_review_correct_and_process_again(bench, tmp_path):
    for name, image in {"a": NUCLEI, "<b>": NUCLEI.T}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", np.stack([image * 0, image]), imagej=True, metadata={"axes": "CYX"})
    (tmp_path / "bad.png").write_text("no image")
    bench.ready_made("nuclei")
    step = bench.batch
    step.source.setText(str(tmp_path))
    step.target.setText(str(out := tmp_path / "out"))
    step.channels.setText("1")
    bench.press(step.run)
    assert "bad.png cannot be read" in bench.message
    np.testing.assert_array_equal(tifffile.imread(out / "a_objects.tif"), se.segment(NUCLEI, "nuclei"))
    assert (out / "a_objects.csv").exists()
    assert bench.session.batch.page.exists()

    view = step.review
    assert view.model().rowCount() == 2
    worst = bench.session.batch.reviewed[0]
    first_row = view.visualRect(view.model().index(0, 0)).center()
    bench.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=first_row)
    bench.settle()
    assert bench.state.current.path == str(worst.source)
    objects = bench.layer("Objects")
    np.testing.assert_array_equal(objects.data, tifffile.imread(worst.result))
    bench.key("d")
    bench.click(middle_of(objects.data, np.bincount(objects.data.ravel())[1:].argmax() + 1))
    assert not same_objects(objects.data, tifffile.imread(worst.result))
    bench.press(step.run)
    assert "1 image: What you painted is in the result." in bench.message
    assert same_objects(objects.data, tifffile.imread(worst.result))


def test_an_outdated_forest_is_named_before_the_batch_starts(bench, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", NUCLEI)
    bench.open(tmp_path / "a.tif")
    labels = se.segment(NUCLEI, "nuclei")
    bench.paint(labels, [4, 5, 6])
    bench.learn()
    bench.paint(labels, [7])
    step = bench.batch
    step.source.setText(str(tmp_path))
    step.target.setText(str(tmp_path / "out"))
    bench.will_answer("Cancel")
    bench.press(step.run)
    assert "since the forest was trained" in bench.questions[0]
    assert not (tmp_path / "out").exists()
