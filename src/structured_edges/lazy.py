"""Detection as a dask graph. Each chunk of the result reads its own window of the input, with a halo."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from .stack import Array
from .windows import Window

CHUNK = 1024

Work = Callable[[np.ndarray, Window, Window], np.ndarray]
"""From (y, x, channel) pixels, the window that they cover and the wanted one, to float32 (layer, y, x)."""


@dataclass(frozen=True)
class _Chunk:
    """Where one chunk's input lies: for each input block, what to take from it and where that goes."""

    window: Window
    held: Window
    channels: int
    leading: int
    pieces: list[tuple[tuple[Any, ...], tuple[slice, ...]]]

    def __call__(self, work: Work, *blocks: np.ndarray) -> np.ndarray:
        pixels = np.empty((*self.held.shape, self.channels), blocks[0].dtype)
        for block, (taken, place) in zip(blocks, self.pieces, strict=True):
            pixels[place] = block[taken]
        return work(pixels, self.held, self.window)[(slice(None), *[None] * self.leading)]


def _overlaps(edges: list[int], start: int, stop: int) -> list[tuple[int, slice, slice]]:
    """Return each block that ``start:stop`` touches, with the shared part as a slice of the block and of the range."""
    found = []
    for block in range(bisect_right(edges, start) - 1, bisect_right(edges, stop - 1)):
        low, high = max(start, edges[block]), min(stop, edges[block + 1])
        found.append((block, slice(low - edges[block], high - edges[block]), slice(low - start, high - start)))
    return found


def windowed(data: Array, work: Work, identity: object, halo: int, layers: int) -> Array:
    """Return the lazy (layer, ..., y, x) result of `work` on a dask array (..., y, x, channel).

    `work` is one node of the graph, so a cluster sends it, and the forest in it, to each worker once.
    """
    *leading, height, width, channels = data.shape
    edges = [[0, *accumulate(sizes)] for sizes in data.chunks]
    ys, xs = ([*range(0, size, CHUNK), size] for size in (height, width))
    name = f"structured-edges-{tokenize(data.name, identity)}"
    shared = f"structured-edges-forest-{tokenize(identity, data.shape)}"
    graph: dict[Any, Any] = {shared: DataNode(shared, work)}
    every_channel = _overlaps(edges[-1], 0, channels)
    for (row, rows), (column, columns) in product(enumerate(pairwise(ys)), enumerate(pairwise(xs))):
        window = Window(*rows, *columns)
        held = window.grown(halo).clipped((height, width))
        spans = _overlaps(edges[-3], held.top, held.bottom), _overlaps(edges[-2], held.left, held.right)
        touched = [tuple(zip(*each, strict=True)) for each in product(*spans, every_channel)]
        for index in np.ndindex(*leading):
            outer = [bisect_right(axis, i) - 1 for axis, i in zip(edges, index, strict=False)]
            inner = [i - axis[block] for axis, i, block in zip(edges, index, outer, strict=False)]
            chunk = _Chunk(window, held, channels, len(index), [((*inner, *taken), place) for _, taken, place in touched])
            key = (name, 0, *index, row, column)
            blocks = (TaskRef((data.name, *outer, *block)) for block, _, _ in touched)
            graph[key] = Task(key, chunk, TaskRef(shared), *blocks)
    chunks = ((layers,), *((1,) * size for size in leading), tuple(np.diff(ys).tolist()), tuple(np.diff(xs).tolist()))
    layered = HighLevelGraph.from_collections(name, graph, dependencies=[data])
    return dask.array.Array(layered, name, chunks, meta=np.empty((0,) * len(chunks), np.float32))
