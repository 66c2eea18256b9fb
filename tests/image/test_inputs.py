"""Arrays as people have them."""

import numpy as np
import pytest
from forms import APART, FORMS, LABEL_FORMS, NUCLEI, SCENE, USELESS_LABELS
from scenes import SMALL, same

import structured_edges as se
from structured_edges import synthetic
from structured_edges.annotation.label_images import as_label_array


@pytest.mark.parametrize("form", FORMS)
def test_one_scene_gives_the_same_edges(any_forest, form):
    edges = se.detect(FORMS[form](SCENE), any_forest)
    assert edges.dtype == np.float32
    np.testing.assert_allclose(edges, se.detect(SCENE, any_forest), atol=1e-5)


def test_faint_detail_is_not_cut_to_eight_bits(forest):
    image = SCENE.astype(np.uint16) + 40_000
    image[0, 0], image[-1, -1] = 0, 65_535
    assert np.abs(se.detect(image, forest) - se.detect(SCENE, forest))[20:-20, 20:-20].max() < 0.15


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_missing_pixels_stay_local(any_forest, value):
    image = SCENE.astype(np.float32)
    image[3:9, 4:7] = value
    edges, clean = se.detect(image, any_forest), se.detect(SCENE, any_forest)
    assert np.isfinite(edges).all()
    assert np.abs(edges - clean)[50:, 50:].max() < 0.05
    assert not se.detect(np.full((20, 20), value), any_forest).any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (7, 5), (31, 33), (2, 9, 11), (400, 1)])
def test_small_and_odd_shapes(any_forest, rng, shape):
    image = rng.random(shape)
    edges = se.detect(image, any_forest, multiscale=True, sharpen=2, nms=True)
    assert edges.shape == se.segment(image, any_forest).shape == shape
    assert 0 <= edges.min() <= edges.max() <= 1


def test_channel_layouts():
    rgb = synthetic.grains((80, 90))[0]
    edges = se.detect(rgb, "natural")
    np.testing.assert_array_equal(se.detect(np.moveaxis(rgb, -1, 0), "natural", channel_axis=0), edges)
    np.testing.assert_array_equal(se.detect(np.dstack([rgb, np.full((80, 90), 255, np.uint8)]), "natural"), edges)
    np.testing.assert_array_equal(se.detect(rgb[..., 0], "natural"), se.detect(rgb[..., [0, 0, 0]], "natural"))
    with pytest.raises(se.InputError, match="channel_axis"):
        se.detect(np.moveaxis(rgb, -1, 0), "natural")
    with pytest.raises(se.InputError, match=r"needs 1 channel.* has 3.*choose among"):
        se.detect(rgb, "nuclei")
    np.testing.assert_array_equal(se.detect(rgb[..., [0, 0, 0]], "nuclei"), se.detect(rgb[..., 0], "nuclei"))
    with pytest.raises(se.InputError, match="channel_axis=-1 if it has 5 channels"):
        se.detect(rgb[..., [0, 1, 2, 0, 1]], "nuclei")


@pytest.mark.parametrize(
    "image", [np.zeros(5), np.zeros((0, 4)), np.zeros((5, 5), complex), "cells.tif", None, [SCENE, SCENE[:9]]]
)
def test_what_is_no_image_is_refused(forest, image):
    with pytest.raises(se.InputError):
        se.detect(image, forest)


@pytest.mark.parametrize("form", LABEL_FORMS)
def test_equivalent_labels_train_and_score_the_same(form):
    options = {"unpainted": "background", **SMALL, "patches": 500}
    forest, labels = se.train(NUCLEI, APART, **options), LABEL_FORMS[form](APART)
    assert same(se.train(NUCLEI, labels, **options), forest)
    first, second = (se.evaluate(NUCLEI, each, forest=forest, unpainted="background") for each in (labels, APART))
    assert first == second


@pytest.mark.parametrize("unpainted", ["background", "boundary", "unlabelled"])
def test_a_matrix_with_inclusions_scores_fully_against_itself(unpainted):
    scores = se.evaluate(APART + 1, APART + 1, unpainted=unpainted, objects=True)
    assert (scores.ods, scores.objects.f1) == (1, 1)


def test_fibres_and_spots_are_not_taken_for_blending():
    labels = np.zeros((200, 200), int)
    for number in range(20):
        labels[np.arange(50) + 5, np.arange(50) + 6 * number] = 1 + number
    labels[100:190:9, 10:190:9] = 100 + np.arange(200).reshape(10, 20)
    assert se.evaluate(labels, labels, unpainted="background", objects=True).objects.f1 == 1


def test_black_stays_0_beside_a_transparent_corner():
    picture = np.dstack([LABEL_FORMS["colours"](APART), np.full(APART.shape, 255, np.uint8)])
    picture[0, 0, 3] = 0
    np.testing.assert_array_equal(as_label_array(picture, APART.shape)[1:] > 0, APART[1:] > 0)


def test_cells_that_fill_the_field_have_no_canvas(tissue):
    image, labels = tissue
    one_large = np.where(np.arange(labels.shape[1]) < 90, 999, labels)
    assert not se.train(image, one_large, unpainted="background", **SMALL).has_foreground


@pytest.mark.parametrize(("labels", "message"), USELESS_LABELS)
def test_useless_labels_say_what_to_fix(labels, message):
    with pytest.raises(se.InputError, match=message):
        se.train(NUCLEI, labels, unpainted="background")


@pytest.mark.parametrize(
    "options",
    [
        {"unpainted": "zero"},
        {"preset": "best"},
        {"trees": 0},
        {"tres": 4},
        {"threads": 0},
        {"pixel_size": -1},
        {"depth_channel": 2},
        {"channel_axis": 5},
        {"rng": "x"},
    ],
)
def test_bad_options_are_refused(nuclei, options):
    with pytest.raises(se.InputError):
        se.train(*nuclei, **{"unpainted": "background", **options})


def test_too_many_channels_are_refused(nuclei):
    with pytest.raises(se.InputError, match="limit is 64"):
        se.train(np.zeros((65, *nuclei[1].shape)), nuclei[1], unpainted="background", channel_axis=0)
