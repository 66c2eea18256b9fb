"""The ridges of a whole slice as one graph, from which lines are selected."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..image.windows import Window
from .chains import Chains, find_chains
from .curves import Curves
from .ridges import HEADING_STEPS, RidgeTile


@dataclass(frozen=True, eq=False)
class Network:
    """Points on the crests of a map's ridges, in the map's own pixels, and the links between them."""

    shape: tuple[int, ...]
    keys: np.ndarray
    """The pixel of each point, as ``y * width + x``, in rising order."""
    points: np.ndarray
    """(point, 2) as (y, x)."""
    links: np.ndarray
    """(link, 2) indices of points. The first is the point from which the link was found."""
    strengths: np.ndarray
    """The mean of the map along each link."""

    @classmethod
    def from_tiles(cls, tiles: list[RidgeTile], shape: tuple[int, ...]) -> "Network":
        """Join the ridges of tiles that cover a map. The result is the same however the map was cut."""
        keys = np.concatenate([tile.keys for tile in tiles])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        points = np.concatenate([tile.points for tile in tiles])[order]
        links, strengths = map(np.concatenate, zip(*(_resolve_links(tile, keys) for tile in tiles), strict=True))

        # A gap between two ends is bridged from both. The bridge from the earlier end stays.
        first, second = links.T
        pairs = np.minimum(first, second) * len(keys) + np.maximum(first, second)
        order = np.argsort(2 * pairs + (first > second), kind="stable")
        distinct = order[np.diff(pairs[order], prepend=-1) > 0]
        return cls(shape, keys, points, links[distinct], strengths[distinct])

    def with_tiles(self, window: Window, tiles: list[RidgeTile]) -> "Network":
        """Return the network with the ridges of `tiles` in the window that they cover."""
        y, x = np.divmod(self.keys, self.shape[1])
        outside = (y < window.top) | (y >= window.bottom) | (x < window.left) | (x >= window.right)
        kept = outside[self.links[:, 0]]
        rest = RidgeTile(self.keys[outside], self.points[outside], self.keys[self.links[kept]], self.strengths[kept])
        return Network.from_tiles([rest, *tiles], self.shape)

    @cached_property
    def chains(self) -> Chains:
        return find_chains(self.links)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each link."""
        return np.hypot(*(self.points[self.links[:, 0]] - self.points[self.links[:, 1]]).T)

    @cached_property
    def headings(self) -> np.ndarray:
        """(2 * chain, 2): the unit vector along which each chain leaves its first point, and then its last."""
        nodes, starts = self.chains.list_nodes(self.links)
        return Curves(self.points[nodes], starts).measure_headings(0, HEADING_STEPS)

    @cached_property
    def bridges(self) -> np.ndarray:
        """The links that cross a gap, where all others join neighbouring pixels."""
        distances = np.abs(self.keys[self.links[:, 0]] - self.keys[self.links[:, 1]])
        return np.flatnonzero((distances > 1) & (np.abs(distances - self.shape[1]) > 1))

    def is_at_border(self, nodes: np.ndarray) -> np.ndarray:
        """Say which of these points lie at the map's border, where a line leaves the image and does not end."""
        points = self.points[nodes]
        return ((points < 1) | (points > np.subtract(self.shape, 2))).any(axis=-1)


def _resolve_links(tile: RidgeTile, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a tile's links as indices into the sorted `keys`, with their strengths."""
    links = np.minimum(np.searchsorted(keys, tile.links), len(keys) - 1)
    # Tiles may disagree on the middle of a saturated area that is wider than their margin.
    found = (keys[links] == tile.links).all(axis=1)
    return links[found], tile.strengths[found]
