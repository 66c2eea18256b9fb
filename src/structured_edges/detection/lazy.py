"""A job as a dask graph. Each chunk of the result reads its own box of the input, with a halo."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any, NamedTuple

import dask.array
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from ..image.arrays import Array, Index
from ..image.normalisation import Levels, measure_levels
from ..image.sampling import take_overview
from ..image.stack import Stack
from ..image.windows import Box, box_shape, box_start
from ..runtime.workers import Workers
from .pipeline import Detection, Job

SIDES = {2: (1024, 1024), 3: (128, 256, 256)}
"""The chunks of a result, for jobs on slices and on volumes."""
FEWEST_PIXELS = 1 << 18
"""Small slices share a chunk until it has this many pixels."""


class _Overlap(NamedTuple):
    """Along one axis, the part of an input block that a chunk reads."""

    block: int
    taken: slice
    """Within that block."""
    placed: slice
    """Within the pixels that the chunk holds."""


class _Span(NamedTuple):
    """Along one axis, the range of a chunk of the result, and the longer range that it reads."""

    wanted: slice
    held: slice
    overlaps: list[_Overlap]


@dataclass(frozen=True)
class _Chunk:
    """The task that computes one chunk of the result."""

    wanted: Box
    held: Box
    pieces: list[tuple[Box, Box]]
    """For each input block, what to take from it and where that goes."""

    def __call__(self, job: Job, levels: dict[Index, Levels] | None, *blocks: np.ndarray) -> np.ndarray:
        pixels = np.empty(box_shape(self.held), blocks[0].dtype)
        for block, (taken, placed) in zip(blocks, self.pieces, strict=True):
            pixels[placed] = block[taken]
        if isinstance(job, Detection) and levels is not None:
            job = replace(job, levels=levels)
        # dask already runs one task a core.
        return job(pixels, self.held[:-1], self.wanted[:-1], Workers.of_thread())


def _plan_axis(blocks: tuple[int, ...], side: int, halo: int) -> list[_Span]:
    """Cut an axis, whose input blocks have these lengths, into chunks of this side."""
    edges = [0, *accumulate(blocks)]
    spans = []
    for start, stop in pairwise([*range(0, edges[-1], side), edges[-1]]):
        first, last = max(start - halo, 0), min(stop + halo, edges[-1])
        overlaps = []
        for block in range(bisect_right(edges, first) - 1, bisect_right(edges, last - 1)):
            low, high = max(first, edges[block]), min(last, edges[block + 1])
            taken = slice(low - edges[block], high - edges[block])
            overlaps.append(_Overlap(block, taken, slice(low - first, high - first)))
        spans.append(_Span(slice(start, stop), slice(first, last), overlaps))
    return spans


def _measure_block(job: Detection, start: Index, overviews: np.ndarray) -> dict[Index, Levels]:
    """Return the levels of some slices or volumes, of which the first has the index `start`."""
    shape = job.shape[len(start) :]
    input_spec = job.detector.forest.input_spec
    return {
        tuple(map(sum, zip(start, index, strict=True))): measure_levels(overviews[index], shape, input_spec)
        for index in np.ndindex(overviews.shape[: len(start)])
    }


def build_lazy_result(job: Job, stack: Stack, workers: Workers) -> Array:
    """Return the lazy (layer, ..., y, x) result of `job` on a lazy stack.

    `job` is one node of the graph, so a cluster sends it, and the forest in it, to each worker once. The levels of a
    single slice or volume are measured now. Those of a series are tasks, so only the frames in use are ever read.
    """
    data = stack.data
    spatial = len(job.zoom if isinstance(job, Detection) else job.halo)
    leading = len(stack.shape) - spatial
    sides = [*[1] * leading, *SIDES[spatial], stack.channels]
    if spatial == 2 and leading:
        sides[leading - 1] = max(1, min(data.chunksize[leading - 1], FEWEST_PIXELS // prod(stack.shape[-2:])))
    halos = [*[0] * (len(stack.shape) - len(job.halo)), *job.halo, 0]
    axes = [_plan_axis(*each) for each in zip(data.chunks, sides, halos, strict=True)]
    chunks = [tuple(span.wanted.stop - span.wanted.start for span in axis) for axis in axes[:-1]]

    overviews = None
    if isinstance(job, Detection):
        if prod(stack.shape[:leading]) == 1:
            job = job.measure_levels(stack, stack.box, workers)
        else:
            overviews = take_overview(data, spatial == 3).rechunk((*chunks[:leading], *[-1] * (spatial + 1)))

    name = f"structured-edges-{tokenize(data.name, job)}"
    shared = f"job-of-{name}"
    graph: dict[Any, Any] = {shared: DataNode(shared, job)}
    for index in np.ndindex(*map(len, axes)):
        wanted, held, overlaps = zip(*(axis[i] for axis, i in zip(axes, index, strict=True)), strict=True)
        levels = None
        if overviews is not None:
            levels = TaskRef(key := (f"levels-of-{name}", *index[:leading]))
            overview = TaskRef((overviews.name, *index[:leading], *[0] * (spatial + 1)))
            measure = partial(_measure_block, start=tuple(box_start(wanted[:leading])))
            graph[key] = Task(key, measure, job=TaskRef(shared), overviews=overview)
        touched = [tuple(zip(*each, strict=True)) for each in product(*overlaps)]
        chunk = _Chunk(wanted, held, [(taken, placed) for _, taken, placed in touched])
        blocks = (TaskRef((data.name, *block)) for block, _, _ in touched)
        key = (name, 0, *index[:-1])
        graph[key] = Task(key, chunk, TaskRef(shared), levels, *blocks)
    layered = HighLevelGraph.from_collections(name, graph, [data] if overviews is None else [data, overviews])
    return dask.array.Array(layered, name, ((job.layers,), *chunks), meta=np.empty((0,) * data.ndim, np.float32))
