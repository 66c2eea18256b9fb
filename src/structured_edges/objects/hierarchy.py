"""The order in which the basins of a boundary map merge. Works in 2D and 3D."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..progress import Workers
from . import flooding

STRIP_PIXELS = 1 << 20


@dataclass(frozen=True)
class Hierarchy:
    """Basins, numbered from 1 with background as 0, and their merges in order of strength."""

    basins: np.ndarray
    sizes: np.ndarray
    merges: np.ndarray
    strengths: np.ndarray
    borders: np.ndarray
    """All pairs of neighbouring basins, those with the weakest border first."""

    @classmethod
    def of(
        cls, edges: np.ndarray, foreground: np.ndarray | None, spacing: Sequence[float], workers: Workers
    ) -> "Hierarchy":
        """Build it from maps whose pixels are `spacing` working pixels apart along each axis."""
        basins = flooding.basins(edges, foreground, spacing, workers)
        step = max(1, STRIP_PIXELS // edges[0].size)
        strips = [slice(start, start + step + 1) for start in range(0, len(edges), step)]
        found = workers.map("Finding objects", lambda rows: _borders(basins[rows], edges[rows], step), strips)
        keys, sums, lengths, numbers, counts = (np.concatenate(each) for each in zip(*found, strict=True))
        keys, border = np.unique(keys, return_inverse=True)
        pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)
        sums, lengths, sizes = np.bincount(border, sums), np.bincount(border, lengths), np.bincount(numbers, counts)
        merges, strengths = _agglomerate(len(sizes), pairs, sums, lengths, workers)
        return cls(basins, sizes, merges, strengths, pairs[np.argsort(sums / lengths, kind="stable")])

    def numbers(self, merge: float, min_size: int) -> np.ndarray:
        """Return each basin's object. Those under `min_size` join a neighbour, or else the background."""
        joined = self.merges[: np.searchsorted(self.strengths, merge)]
        objects = _components(len(self.sizes), joined)
        for _ in range(4):
            ends = objects[self.borders]
            small = np.bincount(objects, self.sizes) < min_size
            border, side = np.nonzero(small[ends] & (ends[:, :1] != ends[:, 1:]))
            if not len(border):
                break
            weakest = border[np.unique(ends[border, side], return_index=True)[1]]
            objects = _components(len(self.sizes), joined := np.concatenate([joined, self.borders[weakest]]))
        kept = np.bincount(objects, self.sizes) >= max(min_size, 1)
        kept[objects[0]] = False
        return (np.cumsum(kept) * kept).astype(np.int32)[objects]

    def objects(self, merge: float, min_size: int) -> np.ndarray:
        return self.numbers(merge, min_size).take(self.basins)


def _components(count: int, pairs: np.ndarray) -> np.ndarray:
    graph = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _borders(basins: np.ndarray, edges: np.ndarray, rows: int) -> tuple[np.ndarray, ...]:
    """Measure the first `rows` of a strip.

    Return the pairs of neighbouring basins packed in 64 bits, with the summed strength and the length of each border,
    and then the basins with their sizes.
    """
    keys, values = [], []
    for axis in range(basins.ndim):
        before = (slice(rows), *[slice(None)] * axis)[:axis]
        a, b = basins[(*before, slice(None, -1))], basins[(*before, slice(1, None))]
        meet = np.unravel_index(np.flatnonzero((a != b) & (a > 0) & (b > 0)), a.shape)
        a, b = a[meet].astype(np.int64), b[meet].astype(np.int64)
        keys.append(np.minimum(a, b) << 32 | np.maximum(a, b))
        values.append(np.maximum(edges[meet], edges[(*before, slice(1, None))][meet]))
    unique, border, lengths = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    sizes = np.bincount(basins[:rows].ravel())
    return unique, np.bincount(border, np.concatenate(values)), lengths, np.flatnonzero(sizes), sizes[sizes > 0]


def _agglomerate(
    count: int, pairs: np.ndarray, sums: np.ndarray, lengths: np.ndarray, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Merge across the border of least mean strength until none is left. Return the pairs and their strengths.

    scikit-image's `merge_hierarchical` stops at one threshold and keeps no order, so a slider could not use it.
    """
    around: list[dict[int, tuple[float, int]]] = [{} for _ in range(count)]
    heap = []
    for (a, b), total, length in zip(pairs.tolist(), sums.tolist(), lengths.tolist(), strict=True):
        around[a][b] = around[b][a] = total, length
        heap.append((total / length, a, b, length))
    heapq.heapify(heap)
    merges: list[tuple[int, int]] = []
    strengths = []
    while heap:
        strength, a, b, length = heapq.heappop(heap)
        if b not in around[a] or around[a][b][1] != length:
            continue
        if len(around[a]) < len(around[b]):
            a, b = b, a
        if not len(merges) % 4096:
            workers.report("Joining basins", len(merges), count)
        merges.append((a, b))
        strengths.append(strength)
        for other, (total, length) in around[b].items():
            del around[other][b]
            if other != a:
                before = around[a].get(other, (0.0, 0))
                around[a][other] = around[other][a] = total, length = total + before[0], length + before[1]
                heapq.heappush(heap, (total / length, a, other, length))
        around[b] = {}
    return np.array(merges, np.int64).reshape(-1, 2), np.maximum.accumulate(strengths)
