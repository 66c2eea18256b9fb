"""A job as a dask graph. Each chunk of the result reads its own box of the input, with a halo."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any

import dask.array
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from ..image.arrays import Array
from ..image.windows import Box, box_shape
from ..runtime.workers import Workers
from .pipeline import Job

SIDES = {2: (1024, 1024), 3: (128, 256, 256)}
"""The chunks of a result, for jobs on slices and on volumes."""
FEWEST_PIXELS = 1 << 18
"""Small slices share a chunk until it has this many pixels."""


@dataclass(frozen=True)
class _Chunk:
    """Where one chunk's input lies: for each input block, what to take from it and where that goes."""

    wanted: Box
    held: Box
    pieces: list[tuple[Box, Box]]

    def __call__(self, job: Job, *blocks: np.ndarray) -> np.ndarray:
        pixels = np.empty(box_shape(self.held), blocks[0].dtype)
        for block, (taken, place) in zip(blocks, self.pieces, strict=True):
            pixels[place] = block[taken]
        # dask already runs one task a core.
        return job(pixels, self.held[:-1], self.wanted[:-1], Workers.of_thread())


def _axis(blocks: tuple[int, ...], side: int, halo: int) -> list[tuple[slice, slice, list[tuple[int, slice, slice]]]]:
    """Plan one axis. Each chunk has its range, the range that it reads, and what it takes from which input block."""
    edges, plans = [0, *accumulate(blocks)], []
    for start, stop in pairwise([*range(0, edges[-1], side), edges[-1]]):
        first, last, taken = max(start - halo, 0), min(stop + halo, edges[-1]), []
        for block in range(bisect_right(edges, first) - 1, bisect_right(edges, last - 1)):
            low, high = max(first, edges[block]), min(last, edges[block + 1])
            taken.append((block, slice(low - edges[block], high - edges[block]), slice(low - first, high - first)))
        plans.append((slice(start, stop), slice(first, last), taken))
    return plans


def build_lazy_result(job: Job, data: Array, identity: object) -> Array:
    """Return the lazy (layer, ..., y, x) result of `job` on a dask array (..., y, x, channel).

    `job` is one node of the graph, so a cluster sends it, and the forest in it, to each worker once.
    """
    sides = [1] * (data.ndim - 1 - len(job.halo)) + [*SIDES[len(job.halo)], data.shape[-1]]
    if len(job.halo) == 2 and data.ndim > 3:
        sides[-4] = max(1, min(data.chunksize[-4], FEWEST_PIXELS // prod(data.shape[-3:-1])))
    halos = [0] * (data.ndim - 1 - len(job.halo)) + [*job.halo, 0]
    axes = [_axis(*each) for each in zip(data.chunks, sides, halos, strict=True)]
    token = tokenize(data.name, identity)
    name, shared = f"structured-edges-{token}", f"structured-edges-job-{token}"
    graph: dict[Any, Any] = {shared: DataNode(shared, job)}
    for index in np.ndindex(*map(len, axes)):
        wanted, held, taken = zip(*(axis[i] for axis, i in zip(axes, index, strict=True)), strict=True)
        touched = [tuple(zip(*each, strict=True)) for each in product(*taken)]
        key = (name, 0, *index[:-1])
        blocks = (TaskRef((data.name, *block)) for block, _, _ in touched)
        graph[key] = Task(
            key, _Chunk(wanted, held, [(part, place) for _, part, place in touched]), TaskRef(shared), *blocks
        )
    chunks = ((job.layers,), *(tuple(wanted.stop - wanted.start for wanted, _, _ in axis) for axis in axes[:-1]))
    layered = HighLevelGraph.from_collections(name, graph, dependencies=[data])
    return dask.array.Array(layered, name, chunks, meta=np.empty((0,) * len(chunks), np.float32))
