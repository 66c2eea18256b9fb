"""Label images as people have them, against what `unpainted` says of their 0."""

import io

import dask.array
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.segmentation import find_boundaries

import structured_edges as se
from structured_edges import synthetic
from structured_edges.annotation import survey
from structured_edges.annotation.label_images import as_label_array
from structured_edges.annotation.settling import settle_labels

NUCLEI = synthetic.nuclei((160, 160))[1]
MOSAIC = synthetic.tissue((160, 160))[1]
LINED = MOSAIC * ~find_boundaries(MOSAIC)
Y, X = np.indices(NUCLEI.shape)
SCENES = {
    "many": NUCLEI,
    "three": NUCLEI * (NUCLEI < 4),
    "one": 1 * (np.hypot(Y - 70, X - 90) < 30),
    "one on the border": 1 * (np.hypot(Y - 10, X - 10) < 60),
    "a colony": MOSAIC * (np.hypot(Y - 80, X - 80) < 60),
    "crowded": MOSAIC * ~ndimage.binary_dilation(LINED == 0),
}


def coloured(labels, background):
    colours = np.random.default_rng(0).integers(40, 250, (labels.max() + 1, 3)).astype(np.uint8)
    colours[0] = background
    return colours[labels]


def with_black_pixel(labels):
    picture = coloured(labels, 255)
    picture[tuple(np.argwhere(labels == 0)[0])] = 0
    return picture


def palette_indices(labels):
    return np.asarray(Image.fromarray(coloured(labels, 0)).convert("P", palette=Image.Palette.ADAPTIVE))


def as_jpeg(picture, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def settle(*label_images, unpainted="background", background_label=None, mask=None):
    shapes = [each.shape[:-1] if each.shape[-1] in (3, 4) else each.shape for each in label_images]
    arrays = list(map(as_label_array, label_images, shapes))
    return settle_labels(arrays, [se.Meaning(unpainted, background_label)] * len(arrays), [mask] * len(arrays))


def assert_same_objects(settled, labels):
    """The numbers may differ, but not the background or any outline."""
    np.testing.assert_array_equal(settled == 0, labels == 0)
    np.testing.assert_array_equal(find_boundaries(np.asarray(settled)), find_boundaries(labels))


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(
    "form",
    [
        lambda labels: labels,
        lambda labels: labels + 1,
        lambda labels: labels + 1.0,
        lambda labels: np.where(labels, labels, -1),
        lambda labels: np.where(labels, labels, 65_535).astype(np.uint16),
        lambda labels: coloured(labels, 0),
        lambda labels: coloured(labels, 255),
        lambda labels: coloured(labels, (20, 20, 120)),
        lambda labels: np.dstack([coloured(labels, 255), np.uint8(255) * (labels > 0)]),
        with_black_pixel,
    ],
)
def test_what_surrounds_the_objects_is_background(scene, form):
    assert_same_objects(*settle(form(SCENES[scene])), SCENES[scene])


@pytest.mark.parametrize("scene", ["many", "three", "a colony"])
def test_a_palette_whose_first_colour_is_an_object(scene):
    indices = palette_indices(SCENES[scene])
    assert indices[SCENES[scene] == 0][0] != 0
    assert_same_objects(*settle(indices), SCENES[scene])


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("white", [True, np.uint8(255)])
def test_a_mask_is_taken_as_it_is(scene, white):
    mask = white * (SCENES[scene] > 0)
    np.testing.assert_array_equal(*settle(mask), mask)


@pytest.mark.parametrize("scene", ["many", "three", "one", "one on the border", "a colony"])
@pytest.mark.parametrize("white", [1, 255])
def test_black_objects_on_white_are_refused_until_the_background_is_named(scene, white):
    mask = np.uint8(white) * (SCENES[scene] == 0)
    with pytest.raises(se.InputError, match=f"background_label={white}"):
        settle(mask)
    assert_same_objects(*settle(mask, background_label=white), SCENES[scene] > 0)
    np.testing.assert_array_equal(*settle(mask, background_label=0), mask)


@pytest.mark.parametrize("classes", [(1, 2), (2, 1), (255, 128)])
def test_of_two_classes_the_one_round_the_objects_is_background(classes):
    assert_same_objects(*settle(np.array(classes)[1 * (NUCLEI > 0)]), NUCLEI > 0)


def test_two_classes_of_which_neither_surrounds_the_other_are_refused():
    with pytest.raises(se.InputError, match="either 1 or 2"):
        settle(1 + X // 20 % 2)


def test_a_background_beside_areas_of_0_is_refused():
    with pytest.raises(se.InputError, match="areas of 0 as well"):
        settle((NUCLEI + 1) * (X >= 12))


def test_each_image_of_a_set_has_its_own_background():
    empty = np.full((160, 160, 3), 255, np.uint8)
    white, black, counted, nothing = settle(coloured(NUCLEI, 255), NUCLEI, NUCLEI + 1, empty)
    for each in (white, black, counted):
        assert_same_objects(each, NUCLEI)
    assert not nothing.any()


def test_one_inverted_mask_in_a_set_is_named():
    with pytest.raises(se.InputError, match="Label image 3 of 4"):
        settle(NUCLEI > 0, NUCLEI > 0, NUCLEI == 0, NUCLEI > 0)


def test_a_set_vouches_for_a_mask_that_is_nearly_full():
    cracks = (np.rint(Y + 4 * np.sin(X / 4)) % 24 < 2) & (abs(X - 80) < 60) & (abs(Y - 80) < 70)
    full = ~cracks
    with pytest.raises(se.InputError, match="either could be"):
        settle(full)
    np.testing.assert_array_equal(settle(NUCLEI > 0, NUCLEI > 0, full)[-1], full)


def test_gaps_between_background_strokes_are_no_objects():
    strokes = 1 * (NUCLEI == 0)
    np.testing.assert_array_equal(*settle_labels([strokes], [se.Meaning("background", 1, 2)], [None]), strokes)


def test_a_mosaic_has_no_background():
    np.testing.assert_array_equal(*settle(MOSAIC), MOSAIC)
    # In a set of mosaics, such as photographs, a large region is no background either.
    np.testing.assert_array_equal(settle(MOSAIC, MOSAIC, NUCLEI + 1)[-1], NUCLEI + 1)


def test_only_the_inside_of_a_mask_counts():
    mask = X < 100
    (settled,) = settle((NUCLEI + 1) * mask, mask=mask)
    assert_same_objects(settled, NUCLEI * mask)


def test_a_lazy_stack_stays_lazy(monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_SIDE", 100)
    stack = np.stack([0 * NUCLEI, NUCLEI, NUCLEI.T])
    (settled,) = settle(dask.array.from_array(stack + 1, (1, 80, 80)))
    assert isinstance(settled, dask.array.Array)
    np.testing.assert_array_equal(settled, (stack + 1) * (stack > 0))


def test_a_white_canvas_is_unpainted():
    few = SCENES["three"]
    assert_same_objects(*settle(coloured(few, 255), unpainted="unlabelled"), few)
    with pytest.raises(se.InputError, match="invert"):
        settle(np.uint8(255) * (few == 0), unpainted="unlabelled")


@pytest.mark.parametrize(
    "lined", [LINED, LINED > 0, LINED + 1, 1 + (LINED > 0), 2 - (LINED > 0), coloured(LINED, 255), coloured(LINED, 0)]
)
def test_lines_between_regions_become_0(lined):
    np.testing.assert_array_equal(settle(lined, unpainted="boundary")[0] == 0, LINED == 0)


@pytest.mark.parametrize("labels", [SCENES["three"], NUCLEI, SCENES["a colony"], LINED * (X < 110)])
def test_wide_unpainted_areas_are_no_lines(labels):
    with pytest.raises(se.InputError, match="wide areas"):
        settle(labels, unpainted="boundary")


def test_white_lines_on_black_are_not_regions():
    with pytest.raises(se.InputError, match="seem to be 255: invert"):
        settle(np.uint8(255) * (LINED == 0), unpainted="boundary")


@pytest.mark.parametrize(
    "labels",
    [
        *(as_jpeg(np.uint8(255) * (NUCLEI > 0), quality) for quality in (50, 75, 95, 100)),
        as_jpeg(coloured(NUCLEI, 0), 95),
        np.uint8(ndimage.gaussian_filter(255.0 * (NUCLEI > 0), 0.7)),
        synthetic.nuclei((160, 160))[0].astype(int),
    ],
)
def test_labels_in_which_every_shade_would_be_an_object_are_refused(labels):
    with pytest.raises(se.InputError, match="JPEG"):
        settle(labels)


def test_spots_of_one_pixel_are_no_jpeg(rng):
    spots = np.zeros(160 * 160, np.uint8)
    spots[rng.choice(len(spots), 250, replace=False)] = np.arange(1, 251)
    np.testing.assert_array_equal(*settle(spots.reshape(160, 160)), spots.reshape(160, 160))


def test_a_cell_that_fills_some_slices_of_a_mosaic_stays_an_object():
    cell = MOSAIC.max() + 1
    volume = np.stack([np.where(np.hypot(Y - 50, X - 50) < radius, cell, MOSAIC) for radius in (130, 125, 60)])
    (settled,) = settle(volume)
    np.testing.assert_array_equal(settled, volume)
