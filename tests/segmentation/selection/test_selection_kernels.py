"""The sums, overlaps and choices over a merge tree, against plain loops over its nodes' pixels."""

from itertools import combinations

import numpy as np
import pytest
from scenes import smooth_noise
from scipy import ndimage
from skimage.measure import regionprops

from structured_edges.evaluation.objects import count_overlaps
from structured_edges.forest.maps import Maps
from structured_edges.runtime.workers import Workers
from structured_edges.segmentation.borders import measure_borders
from structured_edges.segmentation.lineage import Lineage
from structured_edges.segmentation.merge_tree import MergeTree
from structured_edges.segmentation.selection.choosing import choose_nodes
from structured_edges.segmentation.selection.descriptors import Descriptors, describe
from structured_edges.segmentation.selection.overlaps import match_nodes
from structured_edges.segmentation.selection.scorer import (
    adapt_scorer,
    apply_layer,
    compute_chances,
    load_bundled_scorer,
)
from structured_edges.segmentation.selection.sums import Sums, sum_nodes, sum_regions
from structured_edges.segmentation.watershed import Flooding

pytestmark = pytest.mark.kernel
WORKERS = Workers(2)


def list_members(lineage):
    """Return the basins under each node."""
    members = []
    for node, (first, second) in enumerate(lineage.children):
        members.append({node} if first == node else members[first] | members[second])
    return members


@pytest.fixture
def scene(rng):
    maps = Maps(smooth_noise(rng, 40, 47), smooth_noise(rng, 40, 47) + np.float32(0.04))
    tree = MergeTree.of(maps, (1, 1), Flooding(), WORKERS)
    family = sum_nodes(sum_regions(tree.basins, len(tree.sizes), maps, WORKERS), tree.lineage, tree.borders)
    masks = [np.isin(tree.basins, list(members)) for members in list_members(tree.lineage)]
    assert len(tree.merges) > 10
    return maps, tree, family, masks


@pytest.mark.parametrize(("shape", "sides"), [((3, 9, 11), (1, 1)), ((4, 9, 11), (2, 0.5, 3))])
def test_borders(rng, shape, sides):
    basins = rng.integers(0, 60, shape, np.int32)
    edges = rng.random(shape, np.float32)
    wanted = {}
    for here in np.ndindex(shape):
        for axis, side in enumerate(sides, 3 - len(sides)):
            there = tuple(np.add(here, np.arange(3) == axis))
            if there[axis] < shape[axis] and 0 != basins[here] != basins[there] != 0:
                strength = float(max(edges[here], edges[there]))
                key = tuple(sorted((basins[here], basins[there])))
                wanted[key] = wanted.get(key, 0) + side * np.array(
                    [1, strength, max(1 - strength / 0.4, 0), strength**2]
                )
    pairs, sums = measure_borders(basins, edges, sides, 1, WORKERS)
    assert list(map(tuple, pairs)) == sorted(wanted)
    np.testing.assert_allclose(sums, [wanted[key] for key in sorted(wanted)], atol=1e-5)


def test_each_node_has_the_sums_of_its_pixels(scene):
    (edges, foreground), tree, family, masks = scene
    for node, mask in list(enumerate(masks))[1:]:
        sums = Sums.of(family.table[node : node + 1])
        outline, shore = [], 0
        for inner, outer in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
            crosses = mask[inner] != mask[outer]
            outline += np.maximum(edges[inner], edges[outer])[crosses].tolist()
            shore += np.sum(crosses & ((tree.basins[inner] == 0) | (tree.basins[outer] == 0)))
        y, x = np.nonzero(mask)
        frame = mask[[0, -1]].sum() + mask[:, [0, -1]].sum()
        np.testing.assert_allclose(
            np.ravel([sums.area, sums.yx, sums.xx, sums.edge, sums.foreground, sums.frame, sums.shore, sums.outline]),
            [len(y), y @ x, x @ x, edges[mask].sum(), foreground[mask].sum(), frame, shore, len(outline)],
            rtol=1e-5,
        )
        assert sums.outline_edge == pytest.approx(sum(outline), rel=1e-4)
        assert sums.reach[[0, 3, 6], 0].tolist() == [y.max(), -x.min(), (y - x).max()]


def test_shapes_agree_with_regionprops():
    y, x = np.mgrid[-40:40, -40:40]
    ellipse = np.int32((y + x) ** 2 / 1500 + (y - x) ** 2 / 300 < 1)
    table = sum_regions(ellipse, 2, Maps(np.zeros(ellipse.shape, np.float32)), WORKERS)
    described = Descriptors(*describe(Sums.of(table[1:]), (1, 1))[:, 0])
    (region,) = regionprops(ellipse)
    assert np.exp(described.width) == pytest.approx(region.axis_minor_length, rel=0.01)
    assert np.exp(described.elongation) == pytest.approx(region.axis_major_length / region.axis_minor_length, rel=0.01)
    assert (described.fill, described.roughness) == pytest.approx((1, 0), abs=0.01)


def test_overlaps(scene, rng):
    _, tree, family, masks = scene
    truth = ndimage.zoom(rng.permutation(16).reshape(4, 4), (10, 11.75), order=0)
    ious, is_known = match_nodes(family, count_overlaps(tree.basins, truth, np.ones(truth.shape, bool)))
    wanted = [max(np.sum(mask & (truth == k)) / np.sum(mask | (truth == k)) for k in range(1, 16)) for mask in masks]
    np.testing.assert_allclose(np.maximum(ious, 0.2)[1:], np.maximum(wanted, 0.2)[1:])
    assert is_known[1:].all()


@pytest.mark.parametrize("cover", [False, True])
def test_the_choice_is_the_best_of_all_disjoint_sets(rng, cover):
    lineage = Lineage.of(np.ones(7), np.array([[1, 2], [3, 4], [2, 5], [4, 1]]))
    members = list_members(lineage)
    allowed = []
    for chosen in (each for count in range(7) for each in combinations(range(1, len(members)), count)):
        basins = [basin for node in chosen for basin in members[node]]
        if len(set(basins)) == len(basins) and (len(basins) == 6 or not cover):
            allowed.append(list(chosen))
    for values in rng.normal(size=(20, len(members))):
        best = max(allowed, key=lambda chosen, values=values: values[chosen].sum())
        assert set(choose_nodes(lineage, values, cover)[1:7]) - {0} == set(best)


def test_a_layer_is_a_matrix_product(rng):
    inputs, layer = rng.standard_normal((9, 5), np.float32), rng.standard_normal((6, 19), np.float32)
    np.testing.assert_allclose(apply_layer(inputs, layer, 0), np.maximum(inputs @ layer[:-1] + layer[-1], 0), atol=1e-5)


def test_adaptation_grows_with_the_evidence(rng):
    scorer = load_bundled_scorer("objects")
    hidden = np.float32(rng.random((3000, len(scorer.last_layer) - 1)))
    is_object = hidden[:, 0] > 0.5
    errors = []
    for count in (0, 30, 3000):
        adapted = adapt_scorer(scorer, hidden[:count], is_object[:count] * 0.9, np.ones(count))
        errors.append(np.abs(compute_chances(adapted, hidden)[:, 0] - is_object).mean())
    assert errors[0] > errors[1] > errors[2] + 0.1
