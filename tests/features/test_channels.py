"""Channels, planes and the table of features, against their definitions."""

import naive
import numpy as np
import pytest
from scenes import INNER, smooth_noise

import structured_edges as se
from structured_edges.features import channels, planes, table
from structured_edges.image.input_spec import InputSpec

pytestmark = pytest.mark.kernel
SETTINGS = se.Settings(shrink=1, gradient_blurs=(), hessian_blurs=(1,), fine_blur=1, coarse_blur=5)


def stack_channels(image, settings):
    return np.array([each.copy() for each in channels.compute_channels(image, InputSpec(len(image)), settings)])


def test_gradient_and_hessian_channels(rng):
    image = smooth_noise(rng, 3, 60, 70)
    curvatures = [4 * each for plane in naive.triangle(image, 1) for each in naive.hessian(plane)]
    expected = np.array([*image, *naive.gradient_channels(image, 4, 4), *curvatures])
    found = stack_channels(image, SETTINGS)
    assert len(found) == channels.count_channels(InputSpec(3), SETTINGS)
    np.testing.assert_allclose(found[INNER], expected[INNER], atol=0.01)


def test_planes_are_blurred_channels_in_fixed_point(rng):
    image = smooth_noise(rng, 1, 61, 73) * 12 - 2  # Bright enough to be clipped in places.
    found = np.empty((37, planes.count_planes(InputSpec(1), SETTINGS), 49), np.int16)
    planes.write_planes(image, InputSpec(1), SETTINGS, 12, found)
    assert not found[:, 0].any()
    assert found.max() == planes.LIMIT
    for first, radius in ((1, 1), (2, 5)):
        expected = np.clip(naive.triangle(stack_channels(image, SETTINGS), radius) * 4096, -16000, 16000)
        np.testing.assert_allclose(found[:, first::2].swapaxes(0, 1), expected[INNER], atol=1.01)


@pytest.mark.parametrize(("shape", "rim"), [((61, 73), 12), ((64, 96), 13), ((30, 31), 11)])
def test_phases_are_every_second_cell_of_the_planes(rng, shape, rim):
    image = smooth_noise(rng, 1, *shape)
    height, width = np.subtract(shape, 2 * rim)
    count = planes.count_planes(InputSpec(1), SETTINGS)
    whole = np.empty((height, count, width), np.int16)
    planes.write_planes(image, InputSpec(1), SETTINGS, rim, whole)

    is_wanted = rng.random((count, 2, 2)) < 0.5
    is_wanted[0] = [[True, False], [False, False]]
    slots = np.where(is_wanted, np.cumsum(is_wanted).reshape(count, 2, 2) - 1, -1)
    phases = np.empty(((height + 1) // 2, is_wanted.sum(), (width + 1) // 2), np.int16)
    planes.write_phases(image, InputSpec(1), SETTINGS, rim, slots, phases)
    for plane, i, j in np.argwhere(is_wanted):
        expected = whole[i::2, plane, j::2]
        np.testing.assert_array_equal(phases[: expected.shape[0], slots[plane, i, j], : expected.shape[1]], expected)


def test_the_paper_has_13_channels_and_7228_features(rng):
    assert channels.count_channels(InputSpec(3, rgb=True), se.Settings()) == 13
    assert len(np.unique(table.draw_feature_table(13, se.Settings(), rng), axis=0)) == 7228
