"""Each kernel against its slow twin."""

import naive
import numpy as np
import pytest
from scipy import ndimage, special
from skimage import measure, morphology, segmentation, transform

import structured_edges as se
from structured_edges.annotation.ground_truth import GroundTruth
from structured_edges.detection import sharpening
from structured_edges.evaluation.boundaries import BoundaryMatcher
from structured_edges.features import channels
from structured_edges.forest import mean_leaves, medoid_leaves
from structured_edges.forest.label_frames import label_bitmask
from structured_edges.image import filters, pixels
from structured_edges.image.components import label_components
from structured_edges.image.input_spec import InputSpec
from structured_edges.runtime.workers import Workers
from structured_edges.segmentation import watershed
from structured_edges.segmentation.merging import order_merges
from structured_edges.training import growing, leaves, refining, splitting, targets
from structured_edges.training.codes import Codes, read_bitmasks

F = np.float32
INNER = np.s_[..., 12:-12, 12:-12]


def smooth(rng, *shape):
    return ndimage.gaussian_filter(rng.random(shape, F), 1.5, axes=(-2, -1))


def packed(bits):
    return np.packbits(bits, axis=-1, bitorder="little").reshape(len(bits), -1).view(np.uint16)


@pytest.mark.parametrize("radius", [1, 2, 4, 8])
def test_blur(rng, radius):
    image = rng.random((3, 71, 133), F)
    np.testing.assert_allclose(filters.blur(image, radius)[INNER], naive.triangle(image, radius)[INNER], atol=1e-5)


def test_resizing(rng):
    image = rng.random((1, 40, 60), F)
    halved = transform.downscale_local_mean(image, (1, 2, 2))
    np.testing.assert_allclose(filters.shrink_planes(image, 2), halved, atol=1e-6)
    for scale, wanted in ((0.5, halved), (2, transform.resize(image, (1, 80, 120), order=1, mode="symmetric"))):
        taps = [filters.plan_taps(0, int(n * scale), scale, n) for n in (40, 60)]
        np.testing.assert_allclose(filters.resample(image, *taps), wanted, atol=1e-6)


def test_luv(rng):
    rgb = rng.random((3, 5000), F) ** 3
    wanted = naive.luv(rgb)
    pixels._to_luv(*rgb)
    np.testing.assert_allclose(rgb, wanted, atol=2e-3)


def test_gradient_and_hessian_channels(rng):
    image = smooth(rng, 3, 60, 70)
    settings = se.Settings(shrink=1, gradient_blurs=(), hessian_blurs=(1,))
    found = np.concatenate(list(channels.channels(image, InputSpec(3), settings)))
    curvatures = [4 * each for plane in naive.triangle(image, 1) for each in naive.hessian(plane)]
    wanted = np.array([*image, *naive.gradient_channels(image, 4, 4), *curvatures])
    assert len(found) == channels.count_channels(InputSpec(3), settings)
    np.testing.assert_allclose(found[INNER], wanted[INNER], atol=0.01)


def test_the_paper_has_13_channels_and_7228_features():
    forest = se.train(
        np.dstack([np.eye(40)] * 3), np.eye(40, dtype=int), unpainted="background", preset="paper", trees=1
    )
    assert channels.count_channels(forest.input_spec, forest.settings) == 13
    assert len(forest.trees.features) == 7228


def test_descent(any_forest, rng):
    settings, trees = any_forest.settings, any_forest.layout
    image = smooth(rng, 1, 150, 170) * 4 - 1.5
    found = trees.leaves(image, trees.rim, any_forest.trees.roots, settings.voting, settings.stride, (0, 1))
    planes = np.zeros((150, trees.planes, 170), np.int16)
    channels.write_planes(image, any_forest.input_spec, settings, trees.rim, planes)
    step, teams = settings.stride // settings.shrink, settings.trees // settings.voting
    assert len(np.unique(found)) > 50
    for voter, y, x in rng.integers(found.shape, size=(500, 3)).tolist():
        root = any_forest.trees.roots[(y + x + 1) % teams * settings.voting + voter]
        assert found[voter, y, x] == naive.leaf(
            any_forest, root, planes, trees.feature_radius + y * step, trees.feature_radius + x * step
        )


def test_sum_of_maps_and_chances(rng):
    maps, reached = rng.integers(-127, 128, (9, 2, 16, 16), np.int8), rng.integers(9, size=(3, 5, 7), dtype=np.int32)
    np.testing.assert_array_equal(mean_leaves.sum_leaf_maps(reached, 4, maps, 2), naive.summed_maps(reached, 4, maps))
    odds = np.linspace(-30, 30, 999, dtype=F)
    wanted = special.expit(odds)
    mean_leaves.apply_logistic(odds, F(1))
    np.testing.assert_allclose(odds, wanted, atol=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 2])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_sharpened_vote(rng, steps, count):
    centres = rng.uniform(0, 16, (count, 2, 1, 1))
    segments = np.unique(((np.indices((16, 16)) - centres) ** 2).sum(axis=1).argmin(axis=0), return_inverse=True)[1]
    colours, out = rng.random((3, 16, 16), F), np.zeros((16, 16), F)
    masks, table = packed(segments == np.arange(segments.max())[:, None, None]), np.int32([[0, segments.max() + 1]])
    medoid_leaves._vote_masks(np.zeros((1, 1, 1), np.int32), 2, table, masks, label_bitmask(16), colours, 0, steps, out)
    np.testing.assert_array_equal(out, naive.sharpened_outline(segments, colours, steps))


def test_step_contrast(rng):
    image = smooth(rng, 2, 50, 60)
    slope = 2 * np.sqrt((np.array(np.gradient(naive.triangle(image, 1), axis=(1, 2))) ** 2).sum(axis=(0, 1)))
    around = naive.triangle(slope, 3)
    wanted = (slope - around) / (slope + around + sharpening.FAINT)
    np.testing.assert_allclose(sharpening.contrast(image, "step", 0)[INNER], wanted[INNER], atol=1e-4)


def test_nms(rng):
    edges = smooth(rng, 90, 80) ** 8
    assert (se.nms(edges) != naive.suppressed(edges))[INNER].mean() < 0.001


def test_orientation():
    y, x = np.indices((60, 60)) - 30
    for angle in (0.2, 1.0, np.pi / 2, 2.6):
        ridge = np.exp(-((x * np.cos(angle) + y * np.sin(angle)) ** 2) / 8)
        assert se.orientation(ridge)[30, 30] == pytest.approx(angle, abs=0.05)


@pytest.mark.parametrize("radius", [0, 1, 2.5, 4.3, 9, 20, 70])
@pytest.mark.parametrize("seed", range(4))
def test_thinning_and_matching(seed, radius):
    rng, workers = np.random.default_rng([seed, int(radius)]), Workers(1)
    shape, levels = (rng.integers(1, 70), rng.integers(1, 200)), F([0.45, 0.5, 0.55])
    edges = ndimage.gaussian_filter(rng.random(shape, F), [1, 1.5, 2, 5][seed])
    # Denser on one side, so that matches have to be handed on across the image.
    truth = rng.random(shape) < np.linspace(0, 0.3, shape[1])
    judge = BoundaryMatcher([GroundTruth(np.zeros(shape, int), truth, np.ones(shape, bool), truth)], radius, workers)
    for level, counts in zip(levels, judge.counts(edges, levels, workers), strict=True):
        lines = morphology.thin(edges >= level)
        matched = naive.most_matches(lines, truth, radius)
        assert (
            counts.tolist() == judge.verdicts(edges, level)[1].tolist() == [matched, truth.sum(), matched, lines.sum()]
        )


@pytest.mark.parametrize("corners", [False, True])
def test_connected_pieces(rng, corners):
    for _ in range(40):
        labels = rng.integers(3, size=rng.integers(2, 12, rng.integers(2, 4))).T
        wanted = measure.label(labels, connectivity=labels.ndim if corners else 1)
        np.testing.assert_array_equal(label_components(labels, corners), wanted)


@pytest.mark.parametrize("spacing", [(1, 0.6), (2, 1, 1)])
def test_basins_are_those_of_a_watershed(rng, spacing):
    edges = rng.random((9, 30, 41)[-len(spacing) :], F)
    foreground = smooth(rng, *edges.shape) + F(0.03)
    ground = ndimage.gaussian_filter(edges, 1 / np.array(spacing), truncate=3)
    seeds, count = ndimage.label(morphology.local_minima(ground, connectivity=1) & (foreground >= 0.5))
    wanted = segmentation.watershed(ground, np.where(foreground < 0.5, count + 1, seeds)) % (count + 1)
    np.testing.assert_array_equal(watershed.basins(edges, foreground, spacing, Workers(2)), wanted)


def test_merge_order(rng):
    pairs = np.argwhere(np.triu(rng.random((40, 40)) < 0.12, 1))
    lengths = rng.integers(1, 9, len(pairs))
    sums = rng.random(len(pairs)) * lengths
    strengths = order_merges(40, pairs, sums, lengths, np.zeros(1, np.uint8))[1]
    np.testing.assert_allclose(strengths, naive.merge_strengths(40, pairs, sums, lengths))


@pytest.mark.parametrize("entropy", [False, True])
def test_best_split(rng, entropy):
    values = rng.integers(16, size=(300, 6)).astype(np.int16)
    classes = (values[:, 4] + rng.normal(0, 4, 300) > 9).astype(np.uint8) + (values[:, 1] > 12)
    cells, sums = np.empty(values.shape, np.uint32), np.zeros((4, 16 * 6), F)
    splitting.bin_values(values, 16, cells)
    splitting.count_classes(cells, classes, sums)

    def left_over(split):
        left = values[:, split[0]] <= split[1]
        return naive.impurity(classes[left], entropy) + naive.impurity(classes[~left], entropy)

    assert splitting.best_split(sums, 6, entropy, 1) == min(np.ndindex(6, 15), key=left_over)


def test_leading_component_and_classes(rng):
    kind = rng.random(200) < 0.4
    bits = (rng.random((2, 256)) < 0.5)[kind.astype(int)] ^ (rng.random((200, 256)) < 0.1)
    found, members = np.empty((2, 200), F), np.arange(200, dtype=np.uint32)
    targets.principal_components(packed(bits), packed(np.ones_like(bits)), members, np.ones(1, np.uint64), found)
    wanted = np.linalg.svd(bits - bits.mean(axis=0), full_matrices=False)[0][:, 0]
    assert abs(np.corrcoef(found[0], wanted)[0, 1]) > 0.999
    for how in (targets.SIGNS, targets.KMEANS):
        targets.classify(found, how, 2, classes := np.empty(200, np.uint8))
        assert (classes == kind).mean() in (0, 1)


def grown_on_digits(rng):
    """A structured label that is no image: the code of a digit that two features determine."""
    features = rng.integers(100, size=(2000, 5)).astype(np.int16)
    features[:, 0] = 0
    bits = (rng.random((4, 256)) < 0.5)[(features[:, 1] > 30) * 2 + (features[:, 3] > 60)]
    offsets, settings = (
        np.array([[k, 0] for k in range(1, 5)]),
        se.Settings(feature_share=1, node_features=16, min_leaf=1),
    )
    codes = Codes(packed(bits), packed(np.ones_like(bits)))
    return (
        features,
        bits,
        growing.grow_tree(features, np.arange(2000) * 5, offsets, codes, settings, rng, np.zeros(1, np.uint8)),
    )


def test_the_grower_serves_any_bit_code(rng):
    features, bits, (nodes, order) = grown_on_digits(rng)
    assert sorted(order) == list(range(2000))
    for feature, threshold, child, start, stop, _ in nodes:
        members = order[start:stop]
        if feature < 0:
            assert (bits[members] == bits[members[0]]).all()
        else:
            left = order[nodes[child, growing.START] : nodes[child, growing.STOP]]
            assert set(left) == set(members[features[members, feature + 1] < threshold])


def test_mean_leaves(rng):
    _, bits, tree = grown_on_digits(rng)
    found = special.expit(leaves.mean_maps(tree, packed(bits), packed(np.ones_like(bits)), 16) / mean_leaves.STEPS)
    for means, (*_, start, stop, _) in zip(found, tree.nodes[tree.nodes[:, 0] < 0], strict=True):
        np.testing.assert_allclose(
            means.ravel(), bits[tree.order[start:stop]].mean(axis=0), atol=0.02 + 2 / (stop - start + 2)
        )


def test_medoid_leaf_merges_specks():
    patches = np.zeros((3, 16, 16), np.uint8)
    for patch, column in zip(patches, (4, 7, 10), strict=True):
        patch[:, column:], patch[1:3, 1:3] = 1, 2
    codes = Codes(packed(patches == 1), packed(patches < 9))
    tree = growing.GrownTree(np.int32([[-1, 0, -1, 0, 3, 0]]), np.arange(3, dtype=np.uint32))
    numbers, masks = leaves.medoid_masks(tree, codes, patches.reshape(48, 16), np.arange(3) * 256, 16)
    assert numbers.tolist() == [2]
    np.testing.assert_array_equal(masks[0, :1], packed(patches[1:2] != 1))
    np.testing.assert_array_equal(read_bitmasks(patches.reshape(48, 16), np.array([256]), 0), packed(patches[1:2] > 0))


def test_refining_follows_the_slope_of_the_loss(rng):
    odds, (wanted, weights) = rng.normal(0, 2, 20 * 24), rng.integers(256, size=(2, 20 * 24), dtype=np.uint8)
    held_out, error, curvature = (
        rng.integers(4, size=480, dtype=np.uint8),
        special.expit(odds).astype(F),
        np.zeros(480, F),
    )
    refining._errors(error, wanted, weights, held_out, curvature, 2, F(3))
    np.testing.assert_allclose(
        error, naive.logistic_slope(odds, wanted / 255, weights / 255 * (held_out < 2), 3), atol=1e-4
    )

    # A step is the transpose of voting.
    reached, maps, probe = (
        rng.integers(4, size=(2, 3), dtype=np.int32),
        np.zeros((4, 1, 16, 16), F),
        rng.random((4, 1, 16, 16)),
    )
    refining._descend(
        reached, 4, error.reshape(1, 20, 24), np.ones((2, 3), F), np.zeros(4, F), F(1), F(0.5), maps.reshape(-1)
    )
    assert (maps * probe).sum() == pytest.approx(
        -mean_leaves.STEPS * naive.summed_maps(reached[None], 4, probe).ravel() @ error, 1e-4
    )
