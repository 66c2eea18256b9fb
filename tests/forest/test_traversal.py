"""The descent, against a walk down one tree for one position."""

import naive
import numpy as np
import pytest
from scenes import SMALL, SMALL_PAPER, smooth_noise

import structured_edges as se
from structured_edges.features.planes import count_planes, write_planes

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize(
    "options",
    [
        SMALL_PAPER,
        {**SMALL_PAPER, "trees": 7, "voters": 2, "stride": 8, "double_stride": 4},
        {**SMALL_PAPER, "max_depth": 3, "shrink": 1, "patch_size": 10},
        {**SMALL, "scale": 1},
    ],
    ids=["two teams", "four teams far apart", "shallow trees", "all trees vote"],
)
def test_every_position_reaches_the_leaf_of_a_plain_walk(nuclei, rng, options):
    forest = se.train(*nuclei, unpainted="background", **options)
    settings = forest.settings
    layout = forest.layout
    image = smooth_noise(rng, 1, 150, 210) * 4 - 1.5
    reached = layout.leaves(image, layout.rim, settings.voting, settings.stride, (2, 1))
    assert len(np.unique(reached)) > 10

    planes = np.zeros((150, count_planes(forest.input_spec, settings), 210), np.int16)
    write_planes(image, forest.input_spec, settings, layout.rim, planes)
    step = settings.stride // settings.shrink
    teams = -(-settings.trees // settings.voting)
    corners = [[0, 0, 0], np.subtract(reached.shape, 1).tolist()]
    for voter, y, x in corners + rng.integers(reached.shape, size=(500, 3)).tolist():
        team = ((y + 2) * max(1, teams // 2) + x + 1) % teams
        root = forest.trees.roots[(team * settings.voting + voter) % settings.trees]
        cell = layout.feature_radius + y * step, layout.feature_radius + x * step
        assert reached[voter, y, x] == naive.leaf(forest, root, planes, *cell)
