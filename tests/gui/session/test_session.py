"""The session by itself, with no viewer."""

import subprocess
import sys

import numpy as np
import pytest
from steps import DOZEN, IMAGE

import structured_edges as se
from structured_edges.gui.session import recovery
from structured_edges.gui.session.annotation import Annotation, Area
from structured_edges.gui.session.images import TrainingImage, arrange_image
from structured_edges.gui.session.session import Session
from structured_edges.gui.session.wording import column_title

PAINT_AND_DIE = """
import os, pathlib, sys
import numpy as np
import structured_edges as se
from structured_edges.gui.session import recovery
from structured_edges.gui.session.images import TrainingImage
from structured_edges.gui.session.jobs import Runner
from structured_edges.gui.session.state import State

recovery.recovery_root = lambda: pathlib.Path(sys.argv[1])
state = State(Runner())
writer = recovery.Recovery(state)
state.add_image(image := TrainingImage("cells", se.Image(np.eye(40)[..., None], "YXC", {"Y": 2, "X": 2})))
for label in (3, 4, 5):
    image.annotation.write(np.s_[5 * label : 5 * label + 4, 0:9], np.full((4, 9), label))
image.annotation.undo()
writer.wait()
print(sorted({"napari", "qtpy"} & set(sys.modules)), flush=True)
os._exit(9)
"""


@pytest.fixture
def session():
    session = Session()
    yield session
    session.close(keep_unsaved=False)
    session.runner.wait()


def test_painting_is_offered_after_a_crash_and_needs_no_qt():
    command = [sys.executable, "-c", PAINT_AND_DIE, str(recovery.recovery_root())]
    died = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (died.returncode, died.stdout.strip()) == (9, "[]"), died.stderr
    session = Session()
    assert recovery.find_abandoned() is None  # no second viewer is offered the same
    session.files.restore_abandoned()
    session.runner.wait()
    (image,) = session.state.images
    assert np.bincount(image.annotation.content.labels.ravel())[1:].tolist() == [0, 0, 36, 36]
    assert (image.name, image.image.pixel_size, session.state.painting_is_unsaved) == ("cells", (2, 2), True)
    session.close(keep_unsaved=True)
    abandoned = recovery.find_abandoned()
    assert abandoned.read()[0].annotation.content.labels.max() == 4
    abandoned.delete()
    assert not list(recovery.recovery_root().iterdir())


def test_saved_painting_is_not_offered(tmp_path):
    session = Session()
    session.state.add_image(image := TrainingImage("a", arrange_image(se.Image(IMAGE, "YX"))))
    image.annotation.write(image.box, DOZEN)
    session.files.save_project(str(tmp_path / "a.project"))
    session.runner.wait()
    session.close(keep_unsaved=True)
    assert recovery.find_abandoned() is None


def test_every_kind_of_step_is_undone_and_redone_in_order():
    annotation = Annotation.blank((6, 6))

    def describe():
        return annotation.content.labels.tolist(), annotation.meaning, annotation.content.areas

    states = [describe()]
    for step in (
        lambda: annotation.write(np.s_[0:2, 0:2], np.full((2, 2), 3)),
        lambda: annotation.set_meaning(unpainted="background"),
        lambda: annotation.set_areas((Area((), ((0, 0), (0, 4), (4, 4))),)),
        annotation.clear,
        lambda: annotation.write(np.s_[1:3, 1:3], np.full((2, 2), 4)),
    ):
        step()
        states.append(describe())
    for wanted in states[-2::-1]:
        annotation.undo()
        assert describe() == wanted
    for wanted in states[1:]:
        annotation.redo()
        assert describe() == wanted


def test_a_newer_job_replaces_the_one_before(session):
    results = []
    for number in range(3):
        session.runner.start("lane", "Counting", lambda _, number=number: number, results.append, compiled=False)
    session.runner.wait()
    assert results == [2]


@pytest.mark.parametrize(
    ("name", "title"),
    [("area_um2", "Area (µm²)"), ("mean_channel_0", "Mean channel 1"), ("std_DAPI", "SD DAPI"), ("x_px", "x (px)")],
)
def test_columns_have_plain_titles(name, title):
    assert column_title(name) == title
