"""Thinning and matching, against scikit-image and SciPy."""

import naive
import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from structured_edges.annotation.ground_truth import GroundTruth
from structured_edges.evaluation.boundaries import BoundaryMatcher
from structured_edges.runtime.workers import Workers

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("radius", [0, 1, 2.5, 4.3, 9, 20, 70])
@pytest.mark.parametrize("seed", range(4))
def test_thinning_and_matching(seed, radius):
    rng, workers = np.random.default_rng([seed, int(radius)]), Workers(1)
    shape, levels = (rng.integers(1, 70), rng.integers(1, 200)), np.float32([0.45, 0.5, 0.55])
    edges = ndimage.gaussian_filter(rng.random(shape, np.float32), [1, 1.5, 2, 5][seed])
    # Denser on one side, so that matches have to be handed on across the image.
    truth = rng.random(shape) < np.linspace(0, 0.3, shape[1])
    judge = BoundaryMatcher([GroundTruth(np.zeros(shape, int), truth, np.ones(shape, bool), truth)], radius, workers)
    for level, counts in zip(levels, judge.counts(edges, levels, workers), strict=True):
        lines = morphology.thin(edges >= level)
        matched = naive.most_matches(lines, truth, radius)
        assert (
            counts.tolist() == judge.verdicts(edges, level)[1].tolist() == [matched, truth.sum(), matched, lines.sum()]
        )
