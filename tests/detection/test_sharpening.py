"""The measure of detail that attracts boundaries."""

import naive
import numpy as np
import pytest
from scenes import INNER, smooth_noise

from structured_edges.detection import sharpening

pytestmark = pytest.mark.kernel


def test_step_contrast(rng):
    image = smooth_noise(rng, 2, 50, 60)
    slope = 2 * np.sqrt((np.array(np.gradient(naive.triangle(image, 1), axis=(1, 2))) ** 2).sum(axis=(0, 1)))
    around = naive.triangle(slope, 3)
    wanted = (slope - around) / (slope + around + sharpening.FAINT)
    np.testing.assert_allclose(sharpening.contrast(image, "step", 0)[INNER], wanted[INNER], atol=1e-4)


@pytest.mark.parametrize(("kind", "sign"), [("bright line", 1), ("dark line", -1)])
def test_only_a_line_of_the_right_polarity_attracts(kind, sign):
    image = np.zeros((1, 40, 40), np.float32)
    image[0, :, 20] = sign
    assert sharpening.contrast(image, kind, 0)[20, 20] > 0.3
    assert sharpening.contrast(-image, kind, 0)[20, 20] < 0
