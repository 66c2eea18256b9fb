"""Whatever a project saves, it opens again, and its linked images are the right ones or none."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from scenes import object_f1, same

import structured_edges as se
from structured_edges import synthetic
from structured_edges.annotation.entries import UnusedLabels
from structured_edges.api.project import file, links
from structured_edges.image import arrays
from structured_edges.runtime import archive

pytestmark = pytest.mark.usefixtures("here")
RELEASED = Path(__file__).parents[2] / "released"
IMAGE, LABELS = synthetic.nuclei((80, 96), 18)
STAINS = np.stack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]])
BACKGROUND = se.Meaning("background")


def reopen(*entries, **options):
    se.Project(list(entries), **options).save("a.project")
    return se.Project.load("a.project")


@pytest.mark.parametrize("dense", [1 << 26, 10])
def test_a_reopened_project_trains_the_same_forest(project, tmp_path, monkeypatch, dense):
    monkeypatch.setattr(arrays, "DENSE_PIXELS", dense)
    project.save(tmp_path / "a.project")
    reopened = se.Project.load(tmp_path / "a.project")
    assert reopened.entries[0].name == "ünï <b>"
    assert same(reopened.forest, project.forest)
    assert same(reopened.train(), project.train())


def test_a_lazy_image_without_a_file_and_spare_labels_are_kept(project, tmp_path):
    (entry,) = project.entries
    entry.image = da.from_array(entry.image, 50)
    project.spares.append(UnusedLabels("mine", entry.labels[::-1], {"a": 1}))
    project.save(tmp_path / "a.project")
    reopened = se.Project.load(tmp_path / "a.project")
    np.testing.assert_array_equal(reopened.entries[0].image, entry.image)
    (spare,) = reopened.spares
    assert (spare.name, spare.view, spare.labels.tolist()) == ("mine", {"a": 1}, entry.labels[::-1].tolist())


def test_files_of_format_1_keep_opening():
    project = se.Project.load(RELEASED / "1.project")
    (entry,) = project.entries
    assert (entry.meaning, entry.pixel_size, entry.labels.any(), entry.complete.any()) == (
        se.Meaning("unlabelled", 1, 2),
        (0.5, 0.5),
        True,
        True,
    )
    for forest, wanted in zip(
        (project.forest, se.load(RELEASED / "1.forest")), np.load(RELEASED / "1.npy"), strict=True
    ):
        # Brightness is measured in another way than when these edges were saved.
        assert np.abs(se.detect(entry.image, forest, sharpen=2) - wanted).mean() < 0.008
        labels, confidence = se.find_objects(entry.image, forest)
        assert labels.max() > 3
        assert np.isnan(confidence).all()


def test_files_of_format_2_keep_opening():
    project = se.Project.load(RELEASED / "2.project")
    (entry,) = project.entries
    assert (entry.image.channel_names, entry.channels, entry.labels.max()) == (("DAPI", "actin"), (0,), 10)
    assert not project.is_outdated()
    with np.load(RELEASED / "2.npz") as wanted:
        for forest in (project.forest, se.load(RELEASED / "2.forest")):
            labels, confidence = se.find_objects(entry.image, forest)
            assert np.abs(se.detect(entry.image, forest) - wanted["edges"]).mean() < 1e-3
            assert object_f1(labels, wanted["labels"]) == 1
            assert confidence[1:] == pytest.approx(wanted["confidence"][1:], abs=0.05)
            assert se.novelty(entry.image, forest) < 1.5


def test_an_image_keeps_its_axes_names_and_chosen_channels():
    film = np.stack([STAINS, STAINS[::-1]], axis=-1)
    image = se.Image(film, "CYXT", {"T": 30, "Y": 0.5, "X": 0.5}, {"X": 7}, channel_names=("DAPI", "actin", "β"))
    labels = np.dstack([LABELS, 0 * LABELS])
    project = se.Project([se.Entry("a", image, labels, BACKGROUND, channels=["β", 0], series=2)], "quick")
    (entry,) = reopen(*project.entries).entries
    assert replace(entry.image, data=film, axes="CYXT") == image
    assert (entry.image.axes, entry.channels, entry.series) == ("TYXC", (2, 0), 2)
    np.testing.assert_array_equal(entry.image, film.transpose(3, 1, 2, 0))
    np.testing.assert_array_equal(entry.labels, [LABELS, 0 * LABELS])
    forest = se.Project([entry], "quick").train(patches=2000)
    assert forest.input_spec.channel_names == ("β", "DAPI")
    assert same(forest, project.train(patches=2000))


def test_unpainted_images_are_kept_and_not_learnt_from(project):
    blank = se.Entry("later", STAINS.transpose(1, 2, 0), 0 * LABELS, BACKGROUND)
    reopened = reopen(blank, *project.entries, preset=project.preset, settings=project.settings)
    np.testing.assert_array_equal(reopened.entries[0].image, blank.image)
    assert same(reopened.train(), project.train())
    with pytest.raises(se.InputError, match="Nothing is painted"):
        se.Project([blank]).train()


@pytest.mark.parametrize(
    "change",
    [
        {"image": IMAGE},
        {"image": IMAGE.astype(">u2").tolist()},
        {"labels": np.dstack([LABELS * 9, LABELS * 0, LABELS * 3]).astype(np.uint8)},
        {"labels": se.Image(LABELS.T, "XY"), "image": se.Image(IMAGE, "YX")},
        {"labels": LABELS.astype(float), "complete": LABELS},
        {
            "meaning": se.Meaning("unlabelled", LABELS.max()),
            "pixel_size": np.array([0.5, 0.5]),
            "view": {"a": np.int8(1)},
        },
        {"path": Path("nowhere.tif"), "series": np.int64(1)},
    ],
)
def test_entries_in_any_form_open_again(change):
    (entry,) = reopen(replace(se.Entry("a", IMAGE[..., None], LABELS, BACKGROUND), **change)).entries
    np.testing.assert_array_equal(np.asarray(entry.image)[..., 0], IMAGE)
    np.testing.assert_array_equal(entry.labels > 0, LABELS > 0)


def test_the_depth_channel_is_a_setting_of_a_project():
    entry = se.Entry("a", np.dstack([IMAGE, IMAGE]), LABELS, BACKGROUND)
    project = reopen(entry, preset="quick", settings={"depth_channel": 1, "patches": np.int64(2000)})
    assert project.train().input_spec.depth_channel == 1


@pytest.mark.parametrize(
    ("entry_change", "project_change"),
    [
        ({"labels": LABELS[1:]}, {}),
        ({"complete": LABELS[1:]}, {}),
        ({"image": IMAGE.astype(complex)}, {}),
        ({"meaning": "background"}, {}),
        ({"pixel_size": (0, 0)}, {}),
        ({"channels": [3]}, {}),
        ({"series": 1.5}, {}),
        ({"view": {"layer": object()}}, {}),
        ({"view": None}, {}),
        ({}, {"preset": "Quick"}),
        ({}, {"settings": {"tress": 4}}),
        ({}, {"forest": "nuclei"}),
        ({}, {"spares": [UnusedLabels("flat", np.ones(4))]}),
    ],
)
def test_what_would_not_open_is_not_saved(entry_change, project_change):
    Path("a.project").write_text("earlier")
    entry = replace(se.Entry("a", IMAGE, LABELS, BACKGROUND), **entry_change)
    with pytest.raises(se.InputError):
        se.Project([entry], **project_change).save("a.project")
    assert (os.listdir(), Path("a.project").read_text()) == (["a.project"], "earlier")


def test_limits_are_checked_before_any_pixel_is_read():
    def fail(block):
        raise AssertionError

    huge = da.zeros((1 << 19, 1 << 18), chunks=1 << 16, dtype="u1").map_blocks(fail, meta=np.empty((0, 0), "u1"))
    with pytest.raises(se.InputError, match="gigapixels"):
        se.Project([se.Entry("a", huge, huge, BACKGROUND)]).save("a.project")


def test_images_give_way_to_painting(monkeypatch):
    monkeypatch.setattr(archive, "MOST_ARRAY_BYTES", LABELS.nbytes + IMAGE.nbytes * 3 // 2)
    for name, data in zip("ab", STAINS, strict=False):
        tifffile.imwrite(f"{name}.tif", data)
    blank = se.Entry("b", STAINS[1], 0 * LABELS, BACKGROUND, path="b.tif")
    project = se.Project([blank, se.Entry("a", IMAGE, LABELS, BACKGROUND, path="a.tif")])
    assert [entry.name for entry in project.left_out()] == ["b"]
    np.testing.assert_array_equal(reopen(*project.entries).entries[0].image[..., 0], STAINS[1])


@pytest.mark.parametrize("whole_pixels", [0, 1 << 24])
@pytest.mark.parametrize("channels", [[0, 1, 2], [2, 0], [1]])
def test_a_linked_image_moves_with_its_project_and_keeps_its_channels(channels, whole_pixels, monkeypatch):
    monkeypatch.setattr(links, "WHOLE_PIXELS", whole_pixels)
    zarr.save_array("a/images/x.zarr", STAINS)
    pixels = np.moveaxis(se.read_image("a/images/x.zarr").data[channels], 0, -1)
    se.Project([se.Entry("x", pixels, LABELS, BACKGROUND, path="a/images/x.zarr")]).save("a/a.project")
    assert "0/image" not in np.load("a/a.project")
    shutil.copy("a/a.project", "alone.project")
    wanted = np.moveaxis(STAINS[channels], 0, -1)
    np.testing.assert_array_equal(se.Project.load("alone.project").entries[0].image, wanted)

    os.rename("a", "moved")
    zarr.save_array("a/images/x.zarr", STAINS + 1)
    (entry,) = se.Project.load("moved/a.project").entries
    np.testing.assert_array_equal(entry.image, wanted)
    assert Path(entry.path).samefile("moved/images/x.zarr")
    assert se.Project.load("alone.project").entries[0].image is None


def test_a_lazy_image_that_is_not_its_files_is_stored():
    zarr.save_array("x.zarr", IMAGE)
    flipped = se.read_image("x.zarr").data[::-1]
    (entry,) = reopen(se.Entry("x", flipped, LABELS, BACKGROUND, path="x.zarr")).entries
    np.testing.assert_array_equal(entry.image[..., 0], IMAGE[::-1])


def test_a_link_outlasts_a_save_while_its_file_is_away(monkeypatch):
    monkeypatch.setattr(file, "IMAGE_BYTES", 0)
    with tifffile.TiffWriter("x.ome.tif") as writer:
        for data in (STAINS[::-1], STAINS):
            writer.write(data, photometric="minisblack", metadata={"axes": "CYX", "Channel": {"Name": list("rgb")}})
    reopen(se.Entry("x", se.read_image("x.ome.tif", series=1), LABELS, BACKGROUND, path="x.ome.tif", series=1))
    os.rename("x.ome.tif", "away")
    project = se.Project.load("a.project")
    with pytest.raises(se.InputError, match="cannot be found"):
        project.train()
    project.save("a.project")
    os.rename("away", "x.ome.tif")
    (entry,) = se.Project.load("a.project").entries
    np.testing.assert_array_equal(entry.image, np.moveaxis(STAINS, 0, -1))
    assert entry.image.channel_names == ("r", "g", "b")


def test_a_forest_is_out_of_date_only_when_the_painting_changes(project):
    assert not project.is_outdated()
    project.forest = project.train()
    (entry,) = project.entries
    project.entries = [
        replace(entry, name="b", labels=entry.labels.astype(np.int64)),
        replace(entry, labels=0 * entry.labels, complete=None),
    ]
    project.save("a.project")
    project = se.Project.load("a.project")
    assert not project.is_outdated()
    project.entries[0].labels[0, 0] = 99
    assert project.is_outdated()
