"""A boundary map to objects at every level from fine to coarse. Works in 2D and 3D."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..forest.maps import Maps
from ..image.components import label_graph
from ..image.windows import split_into_strips
from ..runtime.workers import Workers
from . import watershed
from .merging import order_merges


@dataclass(frozen=True)
class MergeTree:
    """Basins, numbered from 1 with background as 0, and their merges in order of strength."""

    basins: np.ndarray
    sizes: np.ndarray
    merges: np.ndarray
    strengths: np.ndarray
    borders: np.ndarray
    """All pairs of neighbouring basins, those with the weakest border first."""

    @classmethod
    def of(cls, maps: Maps, spacing: Sequence[float], workers: Workers) -> "MergeTree":
        """Build it from the edge map and any foreground map. `spacing` is as in `watershed.basins`."""
        edges, foreground = maps
        basins = watershed.basins(edges, foreground, spacing, workers)
        measure = partial(_borders, basins, edges, len(spacing))
        found = workers.map("Finding objects", measure, split_into_strips(edges.shape), brief=True)
        keys, sums, lengths, numbers, counts = (np.concatenate(each) for each in zip(*found, strict=True))
        keys, border = np.unique(keys, return_inverse=True)
        pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)
        sums, lengths, sizes = np.bincount(border, sums), np.bincount(border, lengths), np.bincount(numbers, counts)
        merges, strengths = workers.call(
            "Joining basins", lambda: order_merges(len(sizes), pairs, sums, lengths, workers.stop)
        )
        return cls(basins, sizes, merges, strengths, pairs[np.argsort(sums / lengths, kind="stable")])

    def numbers(self, merge: float, min_size: int) -> np.ndarray:
        """Return each basin's object. Those under `min_size` join a neighbour, or else the background."""
        joined = self.merges[: np.searchsorted(self.strengths, merge)]
        objects = label_graph(len(self.sizes), joined)
        for _ in range(4):
            ends = objects[self.borders]
            small = np.bincount(objects, self.sizes) < min_size
            border, side = np.nonzero(small[ends] & (ends[:, :1] != ends[:, 1:]))
            if not len(border):
                break
            weakest = border[np.unique(ends[border, side], return_index=True)[1]]
            objects = label_graph(len(self.sizes), joined := np.concatenate([joined, self.borders[weakest]]))
        kept = np.bincount(objects, self.sizes) >= max(min_size, 1)
        kept[objects[0]] = False
        return (np.cumsum(kept) * kept).astype(np.int32)[objects]

    def draw(self, merge: float, min_size: int, out: np.ndarray, workers: Workers) -> int:
        """Fill `out` with the objects, and return how many there are."""
        numbers = self.numbers(merge, min_size)

        def fill(rows: slice) -> None:
            out[rows] = numbers.take(self.basins[rows])

        workers.map("Numbering objects", fill, split_into_strips(out.shape), brief=True)
        return int(numbers.max())


def _borders(basins: np.ndarray, edges: np.ndarray, axes: int, strip: slice) -> tuple[np.ndarray, ...]:
    """Measure a strip, and its border with the next.

    Return the pairs of neighbouring basins packed in 64 bits, with the summed strength and the length of each border,
    and then the basins with their sizes.
    """
    rows, keys, values = strip.stop - strip.start, [], []
    basins, edges = basins[strip.start : strip.stop + 1], edges[strip.start : strip.stop + 1]
    for axis in range(basins.ndim - axes, basins.ndim):
        before = (slice(rows), *[slice(None)] * axis)[:axis]
        a, b = basins[(*before, slice(None, -1))], basins[(*before, slice(1, None))]
        meet = np.unravel_index(np.flatnonzero((a != b) & (a > 0) & (b > 0)), a.shape)
        a, b = a[meet].astype(np.int64), b[meet].astype(np.int64)
        keys.append(np.minimum(a, b) << 32 | np.maximum(a, b))
        values.append(np.maximum(edges[meet], edges[(*before, slice(1, None))][meet]))
    unique, border, lengths = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    sizes = np.bincount(basins[:rows].ravel())
    return unique, np.bincount(border, np.concatenate(values)), lengths, np.flatnonzero(sizes), sizes[sizes > 0]
