"""The ridges of a whole slice as one graph, from which lines are selected."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .chains import Chains, find_chains
from .ridges import HEADING_STEPS, Ridges


@dataclass(frozen=True, eq=False)
class Network:
    """Points on the crests of a map's ridges, in the map's own pixels, and the links between them."""

    shape: tuple[int, ...]
    points: np.ndarray
    """(point, 2) as (y, x)."""
    links: np.ndarray
    """(link, 2) indices of points."""
    strengths: np.ndarray
    """The mean of the map along each link."""

    @classmethod
    def from_tiles(cls, tiles: list[Ridges], shape: tuple[int, ...]) -> "Network":
        """Join the ridges of tiles that cover a map. The result is the same however the map was cut."""
        keys, points, links, strengths = (np.concatenate(column) for column in zip(*tiles, strict=True))
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        ends = np.minimum(np.searchsorted(keys, links), len(keys) - 1)
        # Tiles may disagree on the middle of a saturated area that is wider than their margin.
        found = (keys[ends] == links).all(axis=1)
        ends = np.sort(ends[found], axis=1)
        # A gap between two ends is bridged from both of them.
        _, distinct = np.unique(ends[:, 0] * len(keys) + ends[:, 1], return_index=True)
        return cls(shape, points[order], ends[distinct], strengths[found][distinct])

    @cached_property
    def chains(self) -> Chains:
        return find_chains(self.links)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each link."""
        return np.hypot(*(self.points[self.links[:, 0]] - self.points[self.links[:, 1]]).T)

    @cached_property
    def headings(self) -> np.ndarray:
        """(chain, 2, 2): the unit vector along which each chain leaves its first point, and its last."""
        nodes, starts = self.chains.list_nodes(self.links)
        first, last = starts[:-1], starts[1:] - 1
        steps = np.minimum(last - first, HEADING_STEPS)
        outer = np.column_stack([first, last])
        inner = np.column_stack([first + steps, last - steps])
        vectors = self.points[nodes[inner]] - self.points[nodes[outer]]
        return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)

    def is_at_border(self, nodes: np.ndarray) -> np.ndarray:
        """Say which of these points lie at the map's border, where a line leaves the image and does not end."""
        points = self.points[nodes]
        return ((points < 1) | (points > np.subtract(self.shape, 2))).any(axis=-1)
