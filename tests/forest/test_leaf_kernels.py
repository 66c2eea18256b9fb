"""The votes of both kinds of leaf, against their slow twins."""

import naive
import numpy as np
import pytest
from scenes import pack_bitmasks
from scipy import special

from structured_edges.forest import mean_leaves, medoid_leaves
from structured_edges.forest.label_frames import label_bitmask

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize(("voters", "stride"), [(3, 4), (1, 2), (17, 8)])
def test_sum_of_maps(rng, dtype, voters, stride):
    maps = rng.integers(-127, 128, (9, 2, 16, 16)).astype(dtype)
    reached = rng.integers(9, size=(voters, 5, 7), dtype=np.int32)
    summed = mean_leaves.sum_leaf_maps(reached, stride, maps, 2)
    np.testing.assert_array_equal(summed, naive.summed_maps(reached, stride, maps))


@pytest.mark.parametrize("vote", [-128, 127])
def test_the_strongest_votes_do_not_overflow(vote):
    maps = np.full((1, 1, 16, 16), vote, np.int8)
    summed = mean_leaves.sum_leaf_maps(np.zeros((40, 18, 18), np.int32), 1, maps, 1)
    assert summed[0, 16, 16] == vote * 40 * 16 * 16


def test_probabilities():
    odds = np.linspace(-30, 30, 999, dtype=np.float32)
    wanted = special.expit(odds)
    mean_leaves.apply_logistic(odds, np.float32(1))
    np.testing.assert_allclose(odds, wanted, atol=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 2])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_sharpened_vote(rng, steps, count):
    centres = rng.uniform(0, 16, (count, 2, 1, 1))
    segments = np.unique(((np.indices((16, 16)) - centres) ** 2).sum(axis=1).argmin(axis=0), return_inverse=True)[1]
    colours, out = rng.random((3, 16, 16), np.float32), np.zeros((16, 16), np.float32)
    masks, table = (
        pack_bitmasks(segments == np.arange(segments.max())[:, None, None]),
        np.int32([[0, segments.max() + 1]]),
    )
    medoid_leaves._vote_masks(np.zeros((1, 1, 1), np.int32), 2, table, masks, label_bitmask(16), colours, 0, steps, out)
    np.testing.assert_array_equal(out, naive.sharpened_outline(segments, colours, steps))
