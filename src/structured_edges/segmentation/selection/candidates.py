"""The nodes of a merge tree as candidates, and the tree once objects have been selected among them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...forest.calibration import Calibration
from ...forest.maps import Maps
from ...forest.model import Forest
from ...runtime.workers import Workers
from ..merge_tree import MergeTree
from ..watershed import Flooding
from .choosing import choose_nodes
from .descriptors import Descriptors, compute_features
from .scorer import compute_chances, compute_hidden
from .sums import AREA, Family, sum_nodes, sum_regions

FLOODING = Flooding(level_ground=0.015, sigma=0.7, least_foreground=0.1)
"""Selection rejects what is false, so basins can be finer than for a plain cut, and reach into faint foreground."""
STRICT_SHARE = 0.3
"""A candidate's score is its chance of matching an object, with this share for matching it closely."""
SLIVER_SHARE = 0.6
"""In a mosaic, a region under this share of the least score joins a neighbour, unless it is of typical size."""
FINEST, COARSEST = 0.02, 0.98


class Candidates(NamedTuple):
    """The nodes of a merge tree that are large enough to be scored, with their features."""

    tree: MergeTree
    family: Family
    nodes: np.ndarray
    features: np.ndarray
    relative_areas: np.ndarray
    """The area of every node of the tree, over that of a typical painted object."""
    is_mosaic: bool

    @classmethod
    def of(
        cls,
        tree: MergeTree,
        maps: Maps,
        spacing: Sequence[float],
        typical: np.ndarray,
        is_mosaic: bool,
        workers: Workers,
    ) -> "Candidates":
        """Describe the nodes. `typical` is as in `ObjectModel`, and pixels are `spacing` working pixels apart."""
        family = sum_nodes(sum_regions(tree.basins, len(tree.sizes), maps, workers), tree.lineage, tree.borders)
        areas = family.table[:, AREA] * np.prod(spacing)
        median, spread = (Descriptors(*each).area for each in typical)
        relative_areas = areas / np.exp(median)
        nodes = np.flatnonzero(relative_areas >= min(np.exp(-3 * spread), 1 / 24))
        nodes = nodes[areas[nodes] >= 4]
        levels = np.append(np.zeros(len(tree.sizes)), tree.levels)
        features = compute_features(family, levels, nodes, spacing, typical, (maps.foreground is not None, is_mosaic))
        return cls(tree, family, nodes, features, relative_areas, is_mosaic)

    @property
    def weights(self) -> np.ndarray:
        """How much each candidate counts in learning. Fragments are many, and matter little."""
        return np.sqrt(np.minimum(self.relative_areas[self.nodes], 1))

    def select(self, chances: np.ndarray, learnt: Calibration) -> MergeTree:
        """Return the tree whose cut at the learnt `merge` is the best disjoint set of candidates.

        A candidate is worth as much as its score exceeds the least one, times the square root of its area.
        Lower values of `merge` take the chosen objects apart, and higher ones join them, in the order that they had.
        """
        tree = self.tree
        is_mosaic = self.is_mosaic
        count = len(tree.sizes)
        scores = np.zeros(len(self.relative_areas), np.float32)
        scores[self.nodes] = (1 - STRICT_SHARE) * chances[:, 0] + STRICT_SHARE * chances[:, 1]
        values = (scores - learnt.least_score) * np.sqrt(self.relative_areas)
        owners = choose_nodes(tree.lineage, values, is_mosaic)
        wanted = owners[:count] > 0
        if is_mosaic:
            wanted &= ((scores >= SLIVER_SHARE * learnt.least_score) | (self.relative_areas >= 1))[owners[:count]]

        pivot = np.clip(learnt.selected_at, FINEST, COARSEST)
        strengths = tree.levels.clip(1e-4, 1 - 1e-4)
        finer = pivot * strengths / (strengths + pivot * (1 - strengths))
        coarser = pivot + (1 - pivot) * strengths
        confidence = np.zeros(len(scores), np.float32)
        confidence[self.nodes] = chances[:, 0]
        levels = np.where(owners[count:] > 0, finer, coarser)
        return replace(tree, levels=levels, wanted=wanted, absorbs_unwanted=is_mosaic, chances=confidence)


def select_objects(maps: Maps, spacing: Sequence[float], forest: Forest, workers: Workers) -> MergeTree:
    """Return the merge tree of some slices. If the forest knows its objects, its learnt cut is their selection."""
    if forest.objects is None:
        return MergeTree.of(maps, spacing, Flooding(), workers)
    typical, scorer = forest.objects
    candidates = Candidates.of(
        MergeTree.of(maps, spacing, FLOODING, workers), maps, spacing, typical, forest.learnt.is_mosaic, workers
    )
    chances = compute_chances(scorer, compute_hidden(scorer, candidates.features))
    return candidates.select(chances, forest.learnt)
