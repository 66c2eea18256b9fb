"""The order in which the basins of a volume merge.

Mean edge strength alone misleads in 3D. The waist of a thin process is all rim, and so looks like a boundary; two
touching nuclei have a faint one, but are plainly two by their shapes. So a small network weighs the strength of each
border with the sizes and shapes on its two sides, and does so anew whenever one of those changes.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, logit

from ...forest.maps import Maps
from ...forest.model import Forest
from ...forest.objects import Scorer
from ...image.components import label_graph
from ...runtime.workers import Workers
from ..borders import LENGTH, STRENGTH
from ..lineage import Lineage
from ..merge_tree import MergeTree, count_pixels
from ..merging import order_merges
from ..selection.scorer import apply_layer, compute_hidden, load_bundled_scorer
from ..watershed import Flooding, find_basins
from .evidence import Guide, describe_borders, order_by_size
from .graph import FOREGROUND, VOLUME, RegionGraph

FLOODING = Flooding(level_ground=0.02, sigma=0.65, least_foreground=0.4)
NO_EDGE = 0.15
"""Borders weaker than this share of the forest's threshold are merged without asking the network."""
LEVELS = np.array(
    [-5, -4, -3.3, -2.7, -2.2, -1.8, -1.5, -1.2, -0.9, -0.6, -0.4, -0.2, -0.1, 0, 0, 0, 0.5, 1, 1.5, 2, 3, 4, 6]
)
"""Each round merges across borders whose log-odds are under its level. Fixed levels keep far regions independent."""
SPECK = 0.2
"""A region no larger than a ball of this share of the painted objects' diameter is no object."""
LEAST_FOREGROUND = 0.65
"""Nor is one whose mean probability of foreground is lower than this."""

Watcher = Callable[[np.ndarray, np.ndarray, np.ndarray, float], None]
"""Shown, in each round, every basin's region, the pairs of regions that may merge, their features, and the level."""


def build_volume_tree(
    maps: Maps,
    zoom: Sequence[float],
    forest: Forest,
    workers: Workers,
    scorer: Scorer | None = None,
    watch: Watcher | None = None,
) -> MergeTree:
    """Return the merge tree of a volume whose voxels are `zoom` of the forest's pixels apart.

    The forest's learnt value of `merge` cuts it where a border is as likely to part two objects as not. A script that
    trains the network gives its own `scorer`, and can `watch` the rounds.
    """
    learnt = forest.learnt
    basins = find_basins(maps, [each * forest.settings.scale for each in zoom], FLOODING, workers)
    sizes = count_pixels(basins)
    graph = RegionGraph.of(basins, maps, zoom, workers)
    guide = Guide(max(learnt.threshold, 0.05), learnt.diameter)
    merges, odds = _order_joins(graph, guide, scorer or load_bundled_scorer("volumes"), workers, watch)

    regions = label_graph(len(sizes), merges[odds < 0])
    speck = np.pi / 6 * (SPECK * (learnt.object_size or 0)) ** 3 / np.prod(zoom)
    is_foreground = np.bincount(regions, graph.regions[:, FOREGROUND] - LEAST_FOREGROUND * graph.regions[:, VOLUME]) > 0
    wanted = ((np.bincount(regions, sizes) > speck) & is_foreground)[regions]
    levels = expit(odds / 2 + logit(np.clip(learnt.selected_at, 0.02, 0.98)))
    borders = graph.borders.take(np.flatnonzero(graph.borders.pairs[:, 0] > 0))
    borders = borders.take(np.argsort(borders.strengths, kind="stable"))
    lineage = Lineage.of(sizes, merges)
    chances = _estimate_chances(lineage, odds) * _average_foreground(lineage, graph)
    return MergeTree(basins, sizes, merges, levels, borders, wanted, absorbs_unwanted=True, chances=chances)


def _estimate_chances(lineage: Lineage, odds: np.ndarray) -> np.ndarray:
    """A node is an object if the border that made it parts no objects, and the next one that it meets does."""
    parting = np.append(np.zeros(len(lineage.links)), expit(odds))
    is_root = lineage.parents == np.arange(len(parting))
    return ((1 - parting) * np.where(is_root, 1, parting[lineage.parents])).astype(np.float32)


def _average_foreground(lineage: Lineage, graph: RegionGraph) -> np.ndarray:
    """Return each node's mean probability of foreground. Clear borders do not make an object of a faint blob."""
    foreground, volume = (lineage.add_up(graph.regions[:, column]) for column in (FOREGROUND, VOLUME))
    return (foreground / np.maximum(volume, 1e-9)).astype(np.float32)


def _order_joins(
    graph: RegionGraph, guide: Guide, scorer: Scorer, workers: Workers, watch: Watcher | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of basins that merge, in order, and the log-odds at which they do, which never fall."""
    count = len(graph.regions)
    pairs, sums = graph.borders.take(np.flatnonzero(graph.borders.pairs[:, 0] > 0))
    first_merges, strengths = workers.call(
        "Joining basins",
        lambda: order_merges(count, pairs, sums[:, STRENGTH], sums[:, LENGTH], workers.stop, NO_EDGE * guide.threshold),
    )
    merges = [first_merges]
    odds = [LEVELS[0] - 2 + np.log(strengths / (NO_EDGE * guide.threshold) + 1e-3)]
    regions = label_graph(count, first_merges)
    graph = graph.merge(regions)

    for number, level in enumerate(LEVELS):
        workers.report("Joining basins", number, len(LEVELS))
        rows = np.flatnonzero(graph.borders.pairs[:, 0] > 0)
        features = describe_borders(graph, rows, guide)
        if watch is not None:
            watch(regions, graph.borders.pairs[rows], features, level)
        scores = apply_layer(compute_hidden(scorer, features), scorer.last_layer, -np.inf)[:, 0]
        low = np.flatnonzero(scores < level)
        low = low[np.argsort(scores[low], kind="stable")]
        smaller, larger = order_by_size(graph, rows[low])
        chosen = _choose_joins(smaller, larger, len(graph.regions))
        joined = np.column_stack([smaller[chosen], larger[chosen]])

        some_basin = np.zeros(len(graph.regions), np.int64)
        some_basin[regions] = np.arange(count)
        merges.append(some_basin[joined])
        odds.append(np.maximum(scores[low[chosen]], LEVELS[number - 1] - 1e-3 if number else level - 1))
        targets = label_graph(len(graph.regions), joined)
        graph = graph.merge(targets)
        regions = targets[regions]
    return np.concatenate(merges), np.concatenate(odds)


def _choose_joins(smaller: np.ndarray, larger: np.ndarray, count: int) -> np.ndarray:
    """Return which of these borders, which come weakest first, merge in one round.

    Each region goes into at most one larger region, across the weakest of all its borders. A region that goes takes in
    no other, as chains would join regions whose borders were never weighed.
    """
    numbers = np.arange(len(smaller))
    weakest = np.full(count, len(smaller))
    np.minimum.at(weakest, smaller, numbers)
    np.minimum.at(weakest, larger, numbers)
    proposed = weakest[smaller] == numbers
    is_going = np.zeros(count, bool)
    is_going[smaller[proposed]] = True
    return np.flatnonzero(proposed & ~is_going[larger])
