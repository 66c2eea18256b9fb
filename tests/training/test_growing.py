"""Splits, trees and leaves, against their slow twins."""

import naive
import numba
import numpy as np
import pytest
from scenes import pack_bitmasks
from scipy import special

import structured_edges as se
from structured_edges.forest.mean_leaves import STEPS
from structured_edges.training import growing, leaves, splitting, targets
from structured_edges.training.codes import Codes, read_bitmasks

pytestmark = pytest.mark.kernel


def call(helper, *arguments):
    """Call a helper, which otherwise only a kernel can."""
    return numba.njit(error_model="numpy")(helper.py_func)(*arguments)


@pytest.mark.parametrize("entropy", [False, True])
def test_the_best_split_leaves_the_least_impurity(rng, entropy):
    values = rng.integers(16, size=(300, 6)).astype(np.int16)
    classes = (values[:, 4] + rng.normal(0, 4, 300) > 9).astype(np.uint32) + (values[:, 1] > 12)
    entries = np.empty(values.shape, np.uint32)
    histograms = np.zeros((4, 16 * 6), np.float32)
    call(splitting.bin_values, values, 16, np.empty((2, 6), np.int16), np.empty(6, np.float32), entries)
    call(splitting.count_classes, entries, classes, histograms)
    best = call(splitting.find_best_split, histograms, 6, entropy, 1, np.empty(16 * 6, np.float32))

    def impurity_after(split):
        last_left, feature = split
        is_left = values[:, feature] <= last_left
        return naive.impurity(classes[is_left], entropy) + naive.impurity(classes[~is_left], entropy)

    assert divmod(best, 6) == min(np.ndindex(15, 6), key=impurity_after)


def test_the_leading_component_and_the_classes_find_two_kinds_of_code(rng):
    kind = rng.random(400) < 0.4
    bits = (rng.random((2, 256)) < 0.5)[kind.astype(int)] ^ (rng.random((400, 256)) < 0.1)
    codes = Codes(pack_bitmasks(bits), pack_bitmasks(np.ones_like(bits)))
    members = np.arange(400, dtype=np.uint32)
    components = np.empty((2, 400), np.float32)
    scratch = np.empty((4, 256), np.float32)
    call(targets.find_principal_components, *codes, members, np.ones(1, np.uint64), scratch, components)
    expected = np.linalg.svd(bits - bits.mean(axis=0), full_matrices=False)[0][:, 0]
    assert abs(np.corrcoef(components[0], expected)[0, 1]) > 0.999

    classes = np.empty(400, np.uint32)
    call(targets.classify_by_signs, components, 1, 2, classes)
    assert (classes == kind).mean() in (0, 1)
    classes[:100] ^= 1
    call(targets.refine_by_kmeans, components, np.empty((2, 3), np.float32), classes)
    assert (classes == kind).mean() in (0, 1)


def grow_on_digits(rng):
    """Grow a tree on a structured label that is no image: the code of a digit, which two features determine."""
    features = rng.integers(100, size=(2000, 5)).astype(np.int16)
    features[:, 0] = 0
    bits = (rng.random((4, 256)) < 0.5)[(features[:, 1] > 30) * 2 + (features[:, 3] > 60)]
    offsets = np.array([[k, 0] for k in range(1, 5)])
    settings = se.Settings(feature_share=1, node_features=16, min_leaf=1)
    codes = Codes(pack_bitmasks(bits), pack_bitmasks(np.ones_like(bits)))
    tree = growing.grow_tree(features, np.arange(2000) * 5, offsets, codes, settings, rng, np.zeros(1, np.uint8))
    return features, bits, tree


def test_the_grower_serves_any_bit_code(rng):
    features, bits, (nodes, order) = grow_on_digits(rng)
    assert sorted(order) == list(range(2000))
    for feature, threshold, child, start, stop, _ in nodes:
        members = order[start:stop]
        if feature < 0:
            assert (bits[members] == bits[members[0]]).all()
        else:
            left = order[nodes[child, growing.START] : nodes[child, growing.STOP]]
            assert set(left) == set(members[features[members, feature + 1] < threshold])


def test_a_mean_leaf_holds_the_mean_of_its_patches(rng):
    _, bits, tree = grow_on_digits(rng)
    maps = leaves.mean_maps(tree, pack_bitmasks(bits), pack_bitmasks(np.ones_like(bits)), 16)
    leaf_nodes = tree.nodes[tree.nodes[:, growing.FEATURE] < 0]
    for probabilities, node in zip(special.expit(maps / STEPS), leaf_nodes, strict=True):
        members = tree.order[node[growing.START] : node[growing.STOP]]
        parents_share = leaves.PARENT_WEIGHT / (len(members) + leaves.PARENT_WEIGHT)
        np.testing.assert_allclose(probabilities.ravel(), bits[members].mean(axis=0), atol=0.02 + parents_share)


def test_a_medoid_leaf_keeps_the_middle_patch_without_its_speck():
    patches = np.zeros((3, 16, 16), np.uint8)
    for patch, column in zip(patches, (4, 7, 10), strict=True):
        patch[:, column:] = 1
        patch[1:3, 1:3] = 2
    codes = Codes(pack_bitmasks(patches == 1), pack_bitmasks(patches < 9))
    tree = growing.GrownTree(np.int32([[-1, 0, -1, 0, 3, 0]]), np.arange(3, dtype=np.uint32))
    counts, masks = leaves.medoid_masks(tree, codes, patches.reshape(48, 16), np.arange(3) * 256, 16)
    assert counts.tolist() == [2]
    np.testing.assert_array_equal(masks[0, :1], pack_bitmasks(patches[1:2] != 1))


def test_bitmasks_are_read_from_any_frame(rng):
    marks = rng.integers(3, size=(30, 40), dtype=np.uint8)
    found = read_bitmasks(marks, np.array([5 * 40 + 9]), 1)
    np.testing.assert_array_equal(found, pack_bitmasks(marks[None, 5:21, 9:25] > 1))
