"""The review of a batch, and the user's corrections in it."""

import base64
import csv
import io
import os
import warnings
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

import structured_edges as se
from structured_edges import synthetic
from structured_edges.api.batch import overlays

IMAGE, LABELS = synthetic.nuclei((100, 130), 22, seed=4)
OTHER, _ = synthetic.nuclei((100, 130), 22, seed=5)


@pytest.fixture(autouse=True)
def _prepare(here):
    os.mkdir("in")
    tifffile.imwrite("in/a.tif", IMAGE)
    se.write_image("in/b.tif", se.Image(OTHER, "YX").with_pixel_size(0.5))


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def pictures(self):
        sources = {tag["alt"]: tag["src"].partition(",")[2] for name, tag in self.tags if name == "img"}
        return {name: np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(data)))) for name, data in sources.items()}


def test_the_combined_table_and_the_summary_agree_with_the_results(forest):
    Path("in/bad.tif").write_text("no image")
    report = se.process("in", forest, "out", objects=True, review=True)
    rows = read_rows("out/objects.csv")
    summary = {row["image"]: row for row in read_rows("out/objects_summary.csv")}
    for name, image, column, scale in (("a.tif", IMAGE, "area_px2", 1), ("b.tif", OTHER, "area_um2", 0.25)):
        areas = np.bincount(se.segment(image, forest).ravel())[1:] * scale
        assert [float(row[column]) for row in rows if row["image"] == name] == areas.tolist()
        assert (int(summary[name]["objects"]), float(summary[name][f"total_{column}"])) == (len(areas), areas.sum())
    assert summary["bad.tif"]["notes"].startswith("Failed: bad.tif cannot be read")
    assert sum(entry.count for entry in report.reviewed) == len(rows)
    assert se.read_review("out") == report.reviewed
    assert all(entry.source.samefile(f"in/{entry.name}") for entry in report.reviewed)


@pytest.mark.parametrize("objects", [False, True])
def test_the_page_needs_no_other_file_and_shows_names_as_text(objects, forest):
    name = "=a&amp;'b.tif" if os.name == "nt" else '=<img src=x onerror="a">&amp;.tif'
    os.rename("in/a.tif", f"in/{name}")
    report = se.process("in", forest, "out", objects=objects, review=True)
    page = Page(report.page)
    assert name in page.texts
    assert list(page.pictures()) == [entry.name for entry in report.reviewed]
    assert all(tag.get("src", tag.get("href", "#")).startswith(("data:", "#")) for _, tag in page.tags)
    assert "script" not in dict(page.tags)
    assert read_rows(f"out/{'objects' if objects else 'edges'}_summary.csv")[0]["image"] == f"'{name}"

    picture = page.pictures()[name].astype(int)
    is_drawn = picture[..., 0] - picture[..., 2] > 120
    rows, columns = (np.array(np.nonzero(is_drawn)) * 130 / picture.shape[1]).astype(int)
    assert is_drawn.sum() > 500
    assert (se.detect(IMAGE, forest)[rows, columns] > 0.1).mean() > 0.95


def test_a_large_stack_is_shown_in_part(forest, monkeypatch):
    monkeypatch.setattr(overlays, "MOST_SHOWN", 64)
    se.write_image("film.tif", se.Image(np.stack([IMAGE] * 3), "TYX"))
    report = se.process("film.tif", forest, "out", review=True)
    assert "showing frame 1 (of 0 to 2), the middle 64 × 64 pixels" in "".join(Page(report.page).texts)


def test_a_review_follows_later_runs(forest):
    def names(**options):
        report = se.process(options.pop("inputs"), forest, "out", objects=True, **options)
        assert {row["image"] for row in read_rows("out/objects.csv")} == {entry.name for entry in report.reviewed}
        return sorted(entry.name for entry in report.reviewed), report.notes

    assert names(inputs="in/a.tif", review=True) == (["a.tif"], [])
    assert names(inputs="in/b.tif") == (["a.tif", "b.tif"], [])
    found, (note,) = names(inputs="in/b.tif", min_size=250)
    assert (found, "leaves out 1" in note) == (["b.tif"], True)
    Path("in/b.tif").write_text("no image")
    assert names(inputs="in")[0] == ["a.tif"]


def test_a_summary_of_the_users_is_not_replaced(forest):
    os.mkdir("out")
    Path("out/objects_summary.csv").write_text("mine")
    with pytest.raises(se.InputError, match="is there already"):
        se.process("in", forest, "out", objects=True, review=True)
    assert os.listdir("out") == ["objects_summary.csv"]


def test_a_folder_of_frames_gives_counts_over_time(forest):
    os.mkdir("film")
    for number, frame in enumerate([IMAGE, OTHER, IMAGE]):
        tifffile.imwrite(f"film/t{number}.tif", frame)
    for _ in range(2):
        report = se.process("film", forest, "film", objects=True, film=True, counts=True, review=True)
    assert report.kept == [Path("film/film_objects.tif")]
    objects = se.read_image(report.kept[0])
    assert objects.axes == "TYX"
    counts = [(int(row["frame"]), int(row["count"])) for row in read_rows("film/objects_counts.csv")]
    assert counts == [(number, len(np.unique(frame)) - 1) for number, frame in enumerate(objects.data)]


@pytest.fixture
def corrected(forest):
    """A project in which a square is painted on the first image, whose file it does not know."""
    painting = np.zeros_like(LABELS)
    painting[30:60, 40:70] = 5
    return se.Project([se.Entry("mine", IMAGE.astype(float), painting, se.Meaning("unlabelled"))], forest=forest)


def has_square(path):
    objects = se.read_image(path).data
    return (
        objects[45, 55] > 0
        and (objects == objects[45, 55]).sum() == 900 == (objects[30:60, 40:70] == objects[45, 55]).sum()
    )


def test_painting_is_kept_in_the_image_that_it_lies_on(corrected, forest):
    corrected.save("a.project")
    report = se.process("in", "a.project", "out", objects=True, table=True)
    assert report.notes == ["1 image: What you painted is in the result."]
    assert has_square("out/a_objects.tif")
    assert "900" in [row["area_px2"] for row in read_rows("out/a_objects.csv")]
    np.testing.assert_array_equal(se.read_image("out/b_objects.tif"), se.segment(OTHER, forest))
    assert len(se.process("in", forest, "out", objects=True, corrections=corrected.entries).kept) == 2
    se.process("in", corrected, "out", objects=True, corrections=False)
    np.testing.assert_array_equal(se.read_image("out/a_objects.tif"), se.segment(IMAGE, forest))


def test_painting_on_one_channel_fits_a_file_with_other_axes(corrected):
    tifffile.imwrite("c.tif", np.stack([OTHER.T, IMAGE.T]), metadata={"axes": "CXY"})
    se.process("c.tif", corrected, "c_objects.tif", objects=True, channels=1)
    assert has_square("c_objects.tif")


def test_painting_is_not_put_on_a_file_that_has_changed(corrected):
    corrected.entries[0].path = "in/b.tif"
    report = se.process("in/b.tif", corrected, "out", objects=True)
    assert not has_square("out/b_objects.tif")
    assert "is not in its result" in report.notes[0]


def test_an_outdated_forest_is_said_before_the_work(project):
    project.forest = project.train()
    with warnings.catch_warnings(action="error"):
        se.process("in", project, "fresh", objects=True)
        project.entries[0].complete = None
        with pytest.raises(UserWarning, match="out of date"):
            se.process("in", project, "out", objects=True)
    assert not Path("out").exists()


def test_resizing_is_reported(forest):
    report = se.process("in", forest.with_values(pixel_size=0.4), "out")
    assert [("no pixel size" in note, "0.4 µm" in note, "0.5 µm" in note) for note in report.notes if "µm" in note] == [
        (True, True, False),
        (False, True, True),
    ]
