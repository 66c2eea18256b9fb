"""A watershed of the boundary map, and the order in which its basins merge. Works in 2D and 3D."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from skimage.morphology import local_minima
from skimage.segmentation import watershed

FLAT = 0.04
"""Edge strength under which the map counts as level ground, with one seed."""
SMOOTH = 1.0
NECK = 0.5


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
    def of(cls, edges: np.ndarray, foreground: np.ndarray | None, spacing: Sequence[float]) -> "Hierarchy":
        """Build it from maps whose pixels are `spacing` working pixels apart along each axis."""
        ground = np.maximum(ndimage.gaussian_filter(edges, SMOOTH / np.asarray(spacing), truncate=3), FLAT)
        inside = np.ones(edges.shape, bool) if foreground is None else foreground > 0.5
        ground[~inside] = 2
        seeds, _ = ndimage.label(local_minima(ground, connectivity=1) if np.ptp(ground) else inside)
        basins = watershed(ground, seeds, mask=inside).astype(np.int32)
        sizes = np.bincount(basins.ravel())
        pairs, sums, lengths = _borders(basins, edges)
        merges, strengths = _agglomerate(len(sizes), pairs, sums, lengths)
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


def _borders(basins: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs of neighbouring basins, and the summed strength and the length of the border between them."""
    keys, values = [], []
    for axis in range(basins.ndim):
        here, there = ((slice(None),) * axis + (part,) for part in (slice(None, -1), slice(1, None)))
        meet = np.nonzero((basins[here] != basins[there]) & (basins[here] > 0) & (basins[there] > 0))
        a, b = basins[here][meet].astype(np.int64), basins[there][meet].astype(np.int64)
        keys.append(np.minimum(a, b) << 32 | np.maximum(a, b))
        values.append(np.maximum(edges[here][meet], edges[there][meet]))
    unique, border, lengths = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    return np.stack([unique >> 32, unique & 0xFFFFFFFF], axis=1), np.bincount(border, np.concatenate(values)), lengths


def _agglomerate(count: int, pairs: np.ndarray, sums: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge across the border of least mean strength until none is left. Return the pairs and their strengths.

    scikit-image's `merge_hierarchical` stops at one threshold and keeps no order, so a slider could not use it.
    """
    around: list[dict[int, tuple[float, int]]] = [{} for _ in range(count)]
    heap = []
    for (a, b), total, length in zip(pairs.tolist(), sums.tolist(), lengths.tolist(), strict=True):
        around[a][b] = around[b][a] = total, length
        heap.append((total / length, a, b, length))
    heapq.heapify(heap)
    merges, strengths = [], []
    while heap:
        strength, a, b, length = heapq.heappop(heap)
        if b not in around[a] or around[a][b][1] != length:
            continue
        if len(around[a]) < len(around[b]):
            a, b = b, a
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
