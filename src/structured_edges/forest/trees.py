"""The splits of a forest's trees, as flat arrays."""

from typing import NamedTuple

import numpy as np

from ..settings import Settings
from .checks import all_between, require


class Trees(NamedTuple):
    """The nodes of all trees, one tree after another."""

    features: np.ndarray
    """int16 (feature, 2, 3); see `structured_edges.features.table`."""
    roots: np.ndarray
    """int32: the first node of each tree."""
    node_feature: np.ndarray
    """int32: each node's feature, or -1 for a leaf."""
    node_threshold: np.ndarray
    """int16: values under this go to the node's first child."""
    node_next: np.ndarray
    """int32: the first child, which the second follows. A leaf has its number here, or -1 if it casts no vote."""

    def check(self, settings: Settings, planes: int, leaf_numbers: range) -> None:
        """Check that features stay inside the planes, and that every path from a root ends at a leaf."""
        dtypes = [array.dtype for array in self]
        require(dtypes == [np.int16, np.int32, np.int32, np.int16, np.int32], "array types")
        require(self.features.shape[1:] == (2, 3) and len(self.features), "features")
        require(all_between(self.features[..., 0], 0, planes - 1), "features")
        require(all_between(self.features[..., 1:], -settings.patch_size, settings.patch_size), "features")

        count = self.node_feature.size
        require(self.node_feature.shape == self.node_next.shape == self.node_threshold.shape == (count,), "nodes")
        require(all_between(self.node_feature, -1, len(self.features) - 1), "nodes")
        is_leaf = self.node_feature < 0
        require(all_between(self.node_next[is_leaf], leaf_numbers.start, leaf_numbers.stop - 1), "nodes")
        require(all_between(self.node_next[~is_leaf], 0, count - 2), "nodes")

        # Go down all trees a level at a time. A loop, or a node with two parents, would reach too many nodes.
        require(self.roots.shape == (settings.trees,) and all_between(self.roots, 0, count - 1), "trees")
        level = self.roots
        reached = 0
        for _ in range(settings.max_depth + 1):
            reached += len(level)
            require(reached <= count, "trees")
            children = self.node_next[level[~is_leaf[level]]]
            level = np.stack([children, children + 1], axis=1).ravel()
        require(not len(level) and reached == count, "trees")
