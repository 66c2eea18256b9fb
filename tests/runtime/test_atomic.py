"""Writing leaves the whole new file or the old one, and clears up after the dead but never the living."""

import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from structured_edges.runtime import atomic
from structured_edges.runtime.atomic import clear_abandoned, write_atomically

pytestmark = pytest.mark.usefixtures("here")
WRITER = """
from structured_edges.runtime.atomic import write_atomically
with write_atomically("a.txt") as partial:
    partial.write_text("new")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("is_killed", [False, True])
def test_only_the_partial_files_of_dead_processes_are_cleared(is_killed):
    Path("a.txt").write_text("old")
    with subprocess.Popen([sys.executable, "-c", WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        clear_abandoned(Path())
        assert len(os.listdir()) == 2
        writer.kill() if is_killed else writer.communicate(b"\n")
    clear_abandoned(Path())
    assert os.listdir() == ["a.txt"]
    assert Path("a.txt").read_text() == ("old" if is_killed else "new")


def test_our_own_partial_file_is_not_cleared():
    with write_atomically("a.txt") as partial:
        partial.write_text("new")
        clear_abandoned(Path())
    assert Path("a.txt").read_text() == "new"


def test_the_partial_files_of_other_computers_are_cleared_when_old():
    (scratch := Path(".00000000-12345678.partial")).mkdir()
    (scratch / "new.tif").touch()
    long_ago = (time.time() - 2 * atomic.ABANDONED_SECONDS,) * 2
    os.utime(scratch, long_ago)
    clear_abandoned(Path())
    assert scratch.exists()
    os.utime(scratch / "new.tif", long_ago)
    clear_abandoned(Path())
    assert not scratch.exists()


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_that_windows_holds_open_is_waited_for_and_then_named(refusals, monkeypatch):
    replace = os.replace
    attempts = []

    def replace_unless_open(source, destination):
        attempts.append(source)
        if len(attempts) <= refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, destination)

    def write():
        with write_atomically("a.csv") as partial:
            partial.write_text("new")

    Path("a.csv").write_text("old")
    monkeypatch.setattr(os, "replace", replace_unless_open)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    if refusals == 2:
        write()
    else:
        with pytest.raises(PermissionError, match=r"open in another program.*a\.csv"):
            write()
    assert (Path("a.csv").read_text(), os.listdir()) == ("new" if refusals == 2 else "old", ["a.csv"])


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.zarr"])
def test_a_lack_of_room_is_named_whichever_library_meets_it(name):
    script = """
import resource, sys, numpy as np, structured_edges as se
se.write_image(sys.argv[1], np.eye(3))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    se.write_image(sys.argv[1], np.random.default_rng(0).random((500, 500)))
except OSError as error:
    print(error.errno, error.filename, se.read_image(sys.argv[1]).data.shape)
"""
    said = subprocess.run([sys.executable, "-c", script, name], capture_output=True, text=True).stdout
    assert said.strip() == f"{errno.EFBIG} {Path(name).resolve()} (3, 3)"
    assert os.listdir() == [name]
