"""What is done already is true, and nothing of the user's is replaced."""

import csv
import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import structured_edges as se
from structured_edges import synthetic
from structured_edges.files import stamps, tiff

IMAGE, _ = synthetic.nuclei((100, 130), 22, seed=4)


@pytest.fixture(autouse=True)
def _prepare(here, forest):
    forest.save("f.forest")
    os.mkdir("in")


def count_done(*inputs, out="out", **options):
    report = se.process(inputs or "in", "f.forest", out, **options)
    assert not report.failed
    return len(report.written), len(report.kept)


def count_rows(path):
    return len(Path(path).read_text().splitlines()) - 1


@pytest.mark.parametrize("kind", ["tiff", "png", "zarr"])
def test_resuming(kind, forest, paper_forest):
    def run(forest=forest, **options):
        report = se.process("in", forest, "in", format=kind, **options)
        assert not report.failed
        return len(report.written), len(report.kept)

    def cancel(stage, done, _):
        if (stage, done) == ("Processing files", 2):
            raise se.Cancelled

    for name in "abc":
        tifffile.imwrite(f"in/{name}.tif", IMAGE)
    with pytest.raises(se.Cancelled):
        run(progress=cancel, threads=2)
    assert run() == (1, 2)
    tifffile.imwrite("in/a.tif", IMAGE[::-1])
    assert [run(), run(), run(nms=True), run(paper_forest, nms=True)] == [(1, 2), (0, 3), (3, 0), (3, 0)]
    assert len(os.listdir("in")) == 6


@pytest.mark.parametrize("failing", [(tiff, "write"), (csv, "writer"), (os, "fsync")])
def test_a_full_disk_keeps_the_earlier_objects_and_table(failing, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def contents():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    tifffile.imwrite("in/a.tif", IMAGE)
    se.process("in", "f.forest", "out", objects=True, table=True)
    before = contents()
    monkeypatch.setattr(*failing, full)
    assert se.process("in", "f.forest", "out", objects=True, table=True, min_size=250).failed
    assert contents() == before


@pytest.mark.parametrize("hashed_bytes", [0, 1 << 28])
def test_inputs_that_swap_names_are_done_again(hashed_bytes, forest, monkeypatch):
    monkeypatch.setattr(stamps, "HASHED_BYTES", hashed_bytes)
    for name, data in (("a", IMAGE), ("b", IMAGE[::-1])):
        tifffile.imwrite(f"in/{name}.tif", data)
        os.utime(f"in/{name}.tif", (1.7e9, 1.7e9))
    assert [count_done(), count_done()] == [(2, 0), (0, 2)]
    for old, new in ("ac", "ba", "cb"):
        os.rename(f"in/{old}.tif", f"in/{new}.tif")
    assert count_done() == (2, 0)
    np.testing.assert_array_equal(se.read_image("out/b_edges.tif"), se.detect(IMAGE, forest))


def test_results_stay_done_when_they_move_with_their_inputs_or_alone():
    tifffile.imwrite("in/a.tif", IMAGE)
    count_done()
    for folder in ("in", "out"):
        shutil.copytree(folder, f"copy/{folder}")
    assert count_done("copy/in", out="copy/out") == count_done(out="copy/out") == (0, 1)


@pytest.mark.parametrize("kind", ["tiff", "png", "zarr"])
def test_a_result_cut_short_is_made_again(kind):
    tifffile.imwrite("in/a.tif", IMAGE)
    count_done(format=kind)
    largest = max((path for path in Path("out").rglob("*") if path.is_file()), key=os.path.getsize)
    size = os.path.getsize(largest)
    os.truncate(largest, size // 2)
    assert count_done(format=kind) == (1, 0)
    assert os.path.getsize(largest) == size


def test_companions_match_their_result_whatever_ran_between():
    tifffile.imwrite("in/a.tif", IMAGE)
    count_done(objects=True, table=True, rois=True)
    everything = count_rows("out/a_objects.csv")
    count_done(objects=True, format="png", filters={"exclude_border": True})
    assert count_rows("out/a_objects.csv") < everything
    np.testing.assert_array_equal(
        se.read_annotation("out/a_objects.zip", IMAGE).labels > 0, se.read_image("out/a_objects.png").data > 0
    )
    assert count_done(objects=True, table=True) == (1, 0)
    assert count_rows("out/a_objects.csv") == everything
    os.remove("out/a_objects.csv")
    assert [count_done(objects=True), count_done(objects=True, table=True)] == [(0, 1), (1, 0)]


def test_an_edited_table_is_not_replaced():
    tifffile.imwrite("in/a.tif", IMAGE)
    count_done(objects=True, table=True)
    edited = Path("out/a_objects.csv").read_text() + "my note"
    Path("out/a_objects.csv").write_text(edited)
    (reason,) = se.process("in", "f.forest", "out", objects=True, min_size=250).failed.values()
    assert "has been edited" in reason
    assert Path("out/a_objects.csv").read_text() == edited
    assert count_done(objects=True, overwrite=True) == (1, 0)


def test_a_result_of_the_last_release_is_replaced_with_its_table():
    tifffile.imwrite("in/a.tif", IMAGE)
    os.mkdir("out")
    origin = stamps.hash_values(os.path.realpath("in/a.tif"))
    se.write_image("out/a_objects.tif", IMAGE, stamp=f"structured-edges {origin} {'0' * 20}")
    Path("out/a_objects.csv").write_text("image,label,y_px\n")
    assert count_done(objects=True) == (1, 0)
    assert count_rows("out/a_objects.csv") == se.read_image("out/a_objects.tif").data.max()


def test_every_series_gets_a_result_with_a_name_that_any_system_takes(forest):
    with tifffile.TiffWriter("in/a.ome.tif") as file:
        for name, data in (("../x: 1?", IMAGE), ("..|x* 1?", IMAGE[::-1]), ("B2", IMAGE[:, ::-1])):
            file.write(data, metadata={"Name": name})
    written = se.process("in", forest, "out").written
    assert sorted(os.listdir("out")) == sorted(path.name for path in written)
    assert not set("".join(os.listdir("out"))) & set('<>:"/|?* ')
    for path, data in zip(written, (IMAGE, IMAGE[::-1], IMAGE[:, ::-1]), strict=True):
        np.testing.assert_array_equal(se.read_image(path), se.detect(data, forest))
    assert se.process("in", forest, "out", series="B2").kept == [Path("out/a_B2_edges.tif")]
    with pytest.raises(se.InputError, match="must be a folder"):
        se.process("in", forest, "one.tif")
