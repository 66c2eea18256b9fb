"""Basins and their merges, against their slow twins."""

import naive
import numpy as np
import pytest
from scenes import smooth_noise
from scipy import ndimage
from skimage import morphology, segmentation

from structured_edges.forest.maps import Maps
from structured_edges.runtime.workers import Workers
from structured_edges.segmentation import watershed
from structured_edges.segmentation.merging import order_merges

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("spacing", [(1, 0.6), (2, 1, 1)])
def test_basins_are_those_of_a_watershed(rng, spacing):
    edges = rng.random((9, 30, 41)[-len(spacing) :], np.float32)
    foreground = smooth_noise(rng, *edges.shape) + np.float32(0.03)
    ground = ndimage.gaussian_filter(edges, 1 / np.array(spacing), truncate=3)
    seeds, count = ndimage.label(morphology.local_minima(ground, connectivity=1) & (foreground >= 0.5))
    wanted = segmentation.watershed(ground, np.where(foreground < 0.5, count + 1, seeds)) % (count + 1)
    np.testing.assert_array_equal(
        watershed.find_basins(Maps(edges, foreground), spacing, watershed.Flooding(), Workers(2)), wanted
    )


def test_merge_order(rng):
    pairs = np.argwhere(np.triu(rng.random((40, 40)) < 0.12, 1))
    lengths = rng.integers(1, 9, len(pairs))
    sums = rng.random(len(pairs)) * lengths
    strengths = order_merges(40, pairs, sums, lengths, np.zeros(1, np.uint8))[1]
    np.testing.assert_allclose(strengths, naive.merge_strengths(40, pairs, sums, lengths))
