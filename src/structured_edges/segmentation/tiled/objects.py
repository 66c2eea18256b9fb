"""Objects found tile by tile. Each tile is segmented with a halo round it, and keeps what lies inside."""

from dataclasses import replace
from uuid import uuid4

import dask.array
import numpy as np

from ...image.arrays import Array
from ...image.streaming import choose_client, stream_results
from ...image.windows import Box
from ...runtime.workers import Workers
from ..objects import Objects
from ..segmenter import Segmenter
from .grid import MOST_AT_ONCE, TileGrid, choose_halo
from .stitching import TilePieces, number_objects
from .storage import PackedLabels

CHUNKS = {2: (1024, 1024), 3: (32, 512, 512)}


def segment_tiles(segmenter: Segmenter, merge: float | None, min_size: int | None, workers: Workers) -> Objects:
    """Find the objects of a whole stack, on the current cluster if there is one. Their labels are a dask array."""
    stack = segmenter.stack
    learnt = segmenter.forest.learnt
    _, smallest = learnt.fill_limits(segmenter.zoom, merge, min_size)
    grid = TileGrid.plan(stack.shape, choose_halo(learnt.diameter, segmenter.zoom))
    if grid.counts[-segmenter.part_axes :] != (1,) * segmenter.part_axes:
        # Tiles of one slice or volume would each read its overview again.
        segmenter = replace(segmenter, detection=segmenter.detection.measure_levels(stack, stack.box, workers))

    task = _TileTask(segmenter, grid, merge, min_size)
    at_once = MOST_AT_ONCE[len(segmenter.zoom)]
    tiles = list(stream_results(task, len(grid), at_once, choose_client(stack.data), workers, "Finding objects"))
    blocks = {corner: block for pieces in tiles for corner, block in pieces.blocks.items()}
    numbers, confidence = number_objects(tiles, grid, smallest)
    return Objects(_as_dask_array(PackedLabels(grid, blocks, numbers)), confidence)


def _as_dask_array(packed: PackedLabels) -> Array:
    ndim = len(packed.grid.halo)
    chunks = (*packed.grid.block[:-ndim], *CHUNKS[ndim])
    meta = np.empty((0,) * len(chunks), np.int32)
    # With a getter of our own, dask asks for whole chunks, and never for steps or single indices.
    return dask.array.from_array(packed, chunks, f"objects-{uuid4().hex}", getitem=_read_chunk, meta=meta)


def _read_chunk(packed: PackedLabels, box: Box) -> np.ndarray:
    return packed[box]


class _TileTask:
    """Segments one tile. A cluster sends this to each worker once."""

    def __init__(self, segmenter: Segmenter, grid: TileGrid, merge: float | None, min_size: int | None) -> None:
        self.segmenter = segmenter
        self.grid = grid
        self.limits = merge, min_size

    def __call__(self, tile: int, workers: Workers) -> TilePieces:
        window = replace(self.segmenter, box=self.grid.window(tile))
        return TilePieces.cut(*window.label(window.build_part, *self.limits, workers), self.grid, tile)
