"""Non-maximum suppression, against its slow twin."""

import naive
import numpy as np
import pytest
from scenes import INNER, smooth_noise

import structured_edges as se

pytestmark = pytest.mark.kernel


def test_nms(rng):
    edges = smooth_noise(rng, 90, 80) ** 8
    assert (se.nms(edges) != naive.suppressed(edges))[INNER].mean() < 0.001


def test_orientation():
    y, x = np.indices((60, 60)) - 30
    for angle in (0.2, 1.0, np.pi / 2, 2.6):
        ridge = np.exp(-((x * np.cos(angle) + y * np.sin(angle)) ** 2) / 8)
        assert se.orientation(ridge)[30, 30] == pytest.approx(angle, abs=0.05)
