"""Forest and project files: exact, safe to write, and safe to open whatever is in them."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scenes import same

import structured_edges as se
from structured_edges import synthetic


def test_a_saved_forest_is_the_same_forest(any_forest, tmp_path):
    any_forest.save(path := tmp_path / "é f.forest")
    assert same(se.load(path), any_forest)
    assert os.listdir(tmp_path) == ["é f.forest"]


@pytest.mark.parametrize(("name", "megabytes"), [("natural", 20), ("nuclei", 10)])
def test_bundled_forests_are_small_and_have_cards(name, megabytes):
    path = Path(se.__file__).parent / "forests" / f"{name}.forest"
    assert path.stat().st_size < megabytes * 1e6
    assert name in path.with_suffix(".md").read_text()


def test_a_full_disk_loses_nothing(forest, project, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "kept").write_text("earlier")
    for step in ((zipfile.ZipFile, "writestr", lambda *_, **__: full()), (os, "fsync", full)):
        with monkeypatch.context() as patch:
            patch.setattr(*step)
            for thing in (forest, project):
                with pytest.raises(OSError, match="No space"):
                    thing.save(path)
        assert (path.read_text(), os.listdir(tmp_path)) == ("earlier", ["kept"])


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_kill_in_mid_save_loses_nothing(forest, tmp_path):
    forest.save(path := tmp_path / "a.forest")
    script = """
import os, sys, structured_edges as se
os.fsync = lambda _: os.kill(os.getpid(), 9)
se.load("nuclei").save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert same(se.load(path), forest)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def as_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_foreign_newer_and_hostile_files(forest, project, tmp_path):
    forest.save(path := tmp_path / "a.forest")
    good = members(path)
    newer = json.dumps({**json.loads(good["header.json"]), "version": 99})
    pickled = as_bytes(np.array([print], object))
    huge = good["roots.npy"].replace(b"(8,), }" + b" " * 12, b"(8000000000000,), }")
    looped = as_bytes(np.where(forest.trees.node_feature < 0, forest.trees.node_next, 0).astype(np.int32))
    cases = [
        ({"header.json": newer}, "newer"),
        ({"maps.npy": pickled}, "damaged"),
        ({"roots.npy": huge}, "damaged"),
        ({"node_next.npy": looped}, "trees"),
    ]
    for change, message in cases:
        rewrite(path, good | change)
        with pytest.raises(se.InputError, match=message):
            se.load(path)
    project.save(path)
    with pytest.raises(se.InputError, match="holds a project"):
        se.load(path)
    with pytest.raises(se.InputError, match="natural and nuclei"):
        se.load("naturel")


def altered(value, rng):
    """Replace one value somewhere in a JSON document."""
    if isinstance(value, dict | list) and value and rng.random() < 0.95:
        key = list(value)[rng.integers(len(value))] if isinstance(value, dict) else rng.integers(len(value))
        value[key] = altered(value[key], rng)
        return value
    choices = [None, -1, 0, 1, 2, 3, 8, 16, 64, 0.05, 10**12, float("nan"), "mean", "medoid", [], {}, [8] * 4, True]
    return choices[rng.integers(len(choices))]


@pytest.mark.parametrize("kind", ["forest", "paper_forest", "project"])
def test_fuzzed_files_open_or_are_refused(kind, request, tmp_path, rng):
    request.getfixturevalue(kind).save(path := tmp_path / "fuzzed")
    whole, good, refused = path.read_bytes(), members(path), 0
    image = synthetic.nuclei((40, 50))[0]
    for turn in range(300):
        if turn % 6 == 0:
            path.write_bytes(whole[: rng.integers(len(whole))])
        elif turn % 6 == 1:
            damaged = np.frombuffer(whole, np.uint8).copy()
            damaged[-1 - rng.integers(min(len(whole), 10 ** rng.integers(2, 7)), size=3)] ^= 0x55
            path.write_bytes(damaged)
        elif turn % 6 < 4:
            rewrite(path, good | {"header.json": json.dumps(altered(json.loads(good["header.json"]), rng))})
        else:
            name = rng.choice([name for name in good if name.endswith(".npy")])
            array = np.load(io.BytesIO(good[name]))
            if array.size and turn % 6 == 4:
                array.flat[rng.integers(array.size)] = np.array(
                    rng.choice([-2, -1, 0, 9, 100, 2**15 - 1, 2**31 - 1])
                ).astype(array.dtype)
            else:
                array = [array[:-1], array.ravel(), array.astype(float), array.T][rng.integers(4)]
            rewrite(path, good | {name: as_bytes(array)})
        try:
            forest = se.Project.load(path).forest if kind == "project" else se.load(path)
            assert np.isfinite(se.detect(image, forest)).all()
        except se.InputError:
            refused += 1
    assert 100 < refused < 300
