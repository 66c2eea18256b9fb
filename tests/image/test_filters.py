"""Blurring and resizing, against SciPy and scikit-image."""

import naive
import numpy as np
import pytest
from scenes import INNER
from skimage import transform

from structured_edges.image import filters

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("radius", [1, 2, 4, 8])
def test_blur(rng, radius):
    image = rng.random((3, 71, 133), np.float32)
    np.testing.assert_allclose(filters.blur(image, radius)[INNER], naive.triangle(image, radius)[INNER], atol=1e-5)


def test_resizing(rng):
    image = rng.random((1, 40, 60), np.float32)
    halved = transform.downscale_local_mean(image, (1, 2, 2))
    np.testing.assert_allclose(filters.shrink_planes(image, 2), halved, atol=1e-6)
    for scale, wanted in ((0.5, halved), (2, transform.resize(image, (1, 80, 120), order=1, mode="symmetric"))):
        taps = [filters.plan_taps(0, int(n * scale), scale, n) for n in (40, 60)]
        np.testing.assert_allclose(filters.resample(image, *taps), wanted, atol=1e-6)


def test_a_blur_is_the_same_in_any_tile(rng):
    image = rng.random((90, 150), np.float32)
    tile = filters.blur(image[7:60, 31:99].copy(), 6)
    np.testing.assert_array_equal(tile[6:-6, 6:-6], filters.blur(image, 6)[13:54, 37:93])
