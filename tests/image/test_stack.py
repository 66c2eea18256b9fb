"""Axes and channels are settled once, and by what is declared."""

import numpy as np
import pytest
from forms import SCENE
from scenes import SMALL, same

import structured_edges as se
from structured_edges import synthetic

NUCLEI, LABELS = synthetic.nuclei((128, 140), 22)
STAINS = {"actin": synthetic.tissue(NUCLEI.shape)[0], "DAPI": NUCLEI, "GFP": NUCLEI[::-1]}


def named(*names):
    return se.Image(np.stack([STAINS[name] for name in names]), "CYX", channel_names=names)


@pytest.fixture(scope="module")
def two_stains():
    return se.train(named("actin", "DAPI", "GFP"), LABELS, unpainted="background", channels=["DAPI", "actin"], **SMALL)


def test_a_forest_finds_its_channels_by_name_or_else_by_number(two_stains, tmp_path):
    two_stains.save(tmp_path / "a.forest")
    wanted = se.detect(np.dstack([NUCLEI, STAINS["actin"]]), two_stains)
    unnamed = se.Image(named("actin", "DAPI", "GFP").data, "CYX", channel_names=("C0", "Channel 1", "Channel:0:2"))
    for image in (named("GFP", "DAPI", "actin"), named("actin", "DAPI"), unnamed):
        np.testing.assert_array_equal(se.detect(image, tmp_path / "a.forest"), wanted)


def test_other_stains_are_refused_unless_they_are_chosen(two_stains):
    with pytest.raises(se.InputError, match="named actin, but the image has DAPI, GFP"):
        se.detect(named("DAPI", "GFP"), two_stains)
    assert se.detect(named("DAPI", "GFP"), two_stains, channels=[0, 1]).shape == NUCLEI.shape


def test_training_images_may_order_their_channels_differently():
    def train(second):
        return se.train([named("DAPI", "actin"), second], [LABELS] * 2, unpainted="background", **SMALL)

    assert same(train(named("actin", "DAPI")), train(named("DAPI", "actin")))


def test_a_fourth_channel_is_left_out_only_if_it_is_alpha():
    rgb = synthetic.grains((60, 70))[0]
    rgba = np.dstack([rgb, rgb[::-1, :, 0]])
    np.testing.assert_array_equal(se.detect(se.Image(rgba, "YXC", alpha=True), "natural"), se.detect(rgb, "natural"))
    with pytest.raises(se.InputError, match="has 4 channels"):
        se.detect(rgba, "natural")
    four = np.dstack([*[STAINS["actin"]] * 3, NUCLEI])
    assert se.train(four, LABELS, unpainted="background", **SMALL).input_spec.channels == 4


@pytest.mark.parametrize("axes", ["YXZT", "XTYZ", "ZTYX"])
def test_declared_axes_count_in_any_order(forest, axes):
    film = np.stack([[np.roll(SCENE[:50, :60], 2 * z + 9 * t, 0) for z in range(3)] for t in range(2)])
    order = ["TZYX".index(axis) for axis in axes]
    image = se.Image(film.transpose(order), axes)
    np.testing.assert_array_equal(se.segment(image, forest), se.segment(film, forest).transpose(order))
    edges = se.detect(image, forest, volume=True)
    np.testing.assert_array_equal(edges, se.detect(film, forest, volume=True).transpose(order))
    region = tuple(slice(1, length) for length in edges.shape)
    np.testing.assert_array_equal(se.detect(image, forest, volume=True, region=region), edges[region])


def test_labels_follow_the_axes_of_their_image():
    turned = se.train(se.Image(NUCLEI.T, "XY"), LABELS.T, unpainted="background", **SMALL)
    assert same(turned, se.train(NUCLEI, LABELS, unpainted="background", **SMALL))


def test_time_is_never_z(forest):
    with pytest.raises(se.InputError, match="time is not z"):
        se.segment(se.Image(np.stack([SCENE] * 5), "TYX"), forest, volume=True)


def test_resizing_is_described(forest):
    calibrated = forest.with_values(pixel_size=0.2)
    assert calibrated.describe_resizing(0.201) is None
    assert "Pixels of 1 µm were resized to the 0.2 µm" in calibrated.describe_resizing(1.0)
