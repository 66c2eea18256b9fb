"""The compiled steps of tracing against plain, slow versions."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from structured_edges.image.components import label_graph
from structured_edges.image.windows import Window
from structured_edges.lines import selection, widths
from structured_edges.lines.chains import find_chains
from structured_edges.lines.curves import SMOOTHING, Curves
from structured_edges.lines.drawing import thin_mask
from structured_edges.lines.network import Network
from structured_edges.lines.ridges import MARGIN, find_tile_ridges
from structured_edges.runtime.workers import Workers

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("seed", range(5))
def test_chains_walk_each_link_once_and_stop_only_at_ends_and_junctions(seed):
    links = np.random.default_rng(seed).integers(0, 40, (40, 2))
    chains = find_chains(links)
    degrees = np.bincount(links.ravel())
    nodes, starts = chains.list_nodes(links)
    walks = np.split(nodes, starts[1:-1])
    walked = [sorted(walk[i : i + 2]) for walk in walks for i in range(len(walk) - 1)]
    assert sorted(walked) == sorted(map(sorted, links))
    for walk in walks:
        assert (degrees[walk[1:-1]] == 2).all()
        assert walk[0] == walk[-1] or 2 not in degrees[walk[[0, -1]]]


def total_gain(network, kept, threshold, end_price):
    """The quantity that is maximised, on a tree whose junctions all have three straight arms of one link."""
    total = (np.minimum(network.strengths / threshold - 1, 1) * network.lengths)[kept].sum()
    degrees = np.bincount(network.links.ravel())
    for node, degree in enumerate(degrees):
        arms = [network.points[sum(link) - node] - network.points[node] for link in network.links[kept] if node in link]
        if len(arms) == 1:
            total -= end_price
        elif len(arms) == 2 and degree > 2:
            total -= selection.BEND_PRICE * (1 + arms[0] @ arms[1] / np.hypot(*arms[0]) / np.hypot(*arms[1]))
        elif len(arms) > 2:
            total -= selection.JUNCTION_PRICE * (len(arms) - 2)
    return total


@pytest.mark.parametrize("seed", range(8))
def test_selection_on_a_tree_is_the_best_of_all_subsets(seed, monkeypatch):
    monkeypatch.setattr(selection, "PIECE_ENDS", 0)
    rng = np.random.default_rng(seed)
    # A straight trunk of six links, with a straight side branch of two links and another of one.
    points = np.array([*((20, 20 + 6 * i) for i in range(7)), (26, 35), (32, 38), (12, 41)], float)
    links = np.array([*((i, i + 1) for i in range(6)), (2, 7), (7, 8), (4, 9)])
    # With equal keys, no link is taken for a bridge.
    network = Network((99, 99), np.zeros(10, int), points, links, rng.uniform(0, 0.9, len(links)))
    best = max(total_gain(network, np.array(kept), 0.3, 3) for kept in product([False, True], repeat=len(links)))
    assert total_gain(network, selection.select_links(network, 0.3, 3), 0.3, 3) == pytest.approx(best)


def test_smoothing_a_loop_is_a_gaussian_filter(rng):
    loop = rng.random((30, 2))
    smoothed = Curves.from_list([np.vstack([loop, loop[:1]])]).smooth(np.array([True])).points
    assert smoothed[:-1] == pytest.approx(ndimage.gaussian_filter1d(loop, SMOOTHING, axis=0, mode="wrap", radius=4))


def build_network(edges, side):
    whole = Window.whole(edges.shape)
    held = {tile: tile.grown(MARGIN).clipped(edges.shape) for tile in whole.tiles(side, side)}
    tiles = [find_tile_ridges(edges[around.slices], around, tile, edges.shape) for tile, around in held.items()]
    return Network.from_tiles(tiles, edges.shape)


def test_ridges_do_not_depend_on_the_tiles(rng):
    edges = (4 * ndimage.gaussian_filter(rng.standard_normal((150, 171), np.float32), 2)).clip(0, 1)
    whole, tiled = (build_network(edges, side) for side in (999, 37))
    assert len(whole.links) > 1000
    for name in ("points", "links", "strengths"):
        assert np.array_equal(getattr(whole, name), getattr(tiled, name))


def test_links_join_just_the_pixels_that_touch(rng):
    edges = (4 * ndimage.gaussian_filter(rng.standard_normal((60, 70), np.float32), 2)).clip(0, 1)
    network = build_network(edges, 99)
    pixels = np.column_stack(np.divmod(network.keys, 70))
    mask = np.zeros(edges.shape, bool)
    mask[tuple(pixels.T)] = True
    is_step = np.abs(np.diff(pixels[network.links], axis=1)).max(axis=(1, 2)) == 1
    pieces = label_graph(len(pixels), network.links[is_step])
    assert np.array_equal(pieces + 1, ndimage.label(mask, np.ones((3, 3)))[0][mask])
    assert network.strengths[is_step] == pytest.approx(edges.ravel()[network.keys[network.links[is_step]]].mean(axis=1))
    assert (mask & ~thin_mask(mask))[2:-2, 2:-2].sum() == 0


@pytest.mark.parametrize(("width", "sign"), [(3, 1), (6, -1), (16, 1)])
@pytest.mark.parametrize("profile", ["bell", "flat", "step"])
def test_width_is_the_full_width_at_half_maximum(width, sign, profile, rng):
    y, x = np.mgrid[:100, :100]
    distance = 0.8 * (y - 50) - 0.6 * (x - 50)
    shape = {
        "bell": 0.5 ** ((2 * distance / width) ** 2),
        "flat": (width / 2 + 0.5 - np.abs(distance)).clip(0, 1),
        "step": (distance + 0.5).clip(0, 1),
    }[profile]
    image = (sign * shape + rng.normal(5, 0.05, shape.shape)).astype(np.float32)
    curves = Curves.from_list([50 + np.arange(-50, 50)[:, None] * [0.6, 0.8]])
    for polarity in (sign, 0):
        found = widths.measure_widths(curves, lambda part: image[part.slices], (100, 100), (1, 1), polarity, Workers(1))
        assert found == pytest.approx([np.nan if profile == "step" else width], rel=0.08, nan_ok=True)
