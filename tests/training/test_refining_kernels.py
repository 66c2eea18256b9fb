"""The steps of refining, against the slope of the loss."""

import naive
import numpy as np
import pytest
from scipy import special

from structured_edges.forest import mean_leaves
from structured_edges.training import refining

pytestmark = pytest.mark.kernel


def test_refining_follows_the_slope_of_the_loss(rng):
    odds, (wanted, weights) = rng.normal(0, 2, 20 * 24), rng.integers(256, size=(2, 20 * 24), dtype=np.uint8)
    held_out, error, curvature = (
        rng.integers(4, size=480, dtype=np.uint8),
        special.expit(odds).astype(np.float32),
        np.zeros(480, np.float32),
    )
    refining._compute_slopes(error, wanted, weights, held_out, curvature, 2, np.float32(3))
    np.testing.assert_allclose(
        error, naive.logistic_slope(odds, wanted / 255, weights / 255 * (held_out < 2), 3), atol=1e-4
    )

    # A step is the transpose of voting.
    reached, maps, probe = (
        rng.integers(4, size=(2, 3), dtype=np.int32),
        np.zeros((4, 1, 16, 16), np.float32),
        rng.random((4, 1, 16, 16)),
    )
    refining._descend(
        reached,
        4,
        error.reshape(1, 20, 24),
        np.ones((2, 3), np.float32),
        np.zeros(4, np.float32),
        np.float32(1),
        np.float32(0.5),
        maps.reshape(-1),
    )
    assert (maps * probe).sum() == pytest.approx(
        -mean_leaves.STEPS * naive.summed_maps(reached[None], 4, probe).ravel() @ error, 1e-4
    )
