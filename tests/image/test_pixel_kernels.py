"""Colour conversion, against its definition."""

import naive
import numpy as np
import pytest

from structured_edges.image import pixels

pytestmark = pytest.mark.kernel


def test_luv(rng):
    rgb = rng.random((3, 5000), np.float32) ** 3
    wanted = naive.luv(rgb)
    pixels._to_luv(*rgb)
    np.testing.assert_allclose(rgb, wanted, atol=2e-3)
