"""Labels held compressed, in which form they take about a tenth of a byte a pixel."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numcodecs import Zstd

from ...image.windows import Box, box_shape, box_start, relative_box
from .grid import TileGrid

CODEC = Zstd(level=1)


class Packed(NamedTuple):
    """A compressed array."""

    data: bytes
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, array: np.ndarray) -> "Packed":
        return cls(bytes(CODEC.encode(np.ascontiguousarray(array))), array.shape, array.dtype)

    def unpack(self) -> np.ndarray:
        return np.frombuffer(CODEC.decode(self.data), self.dtype).reshape(self.shape)


Blocks = dict[tuple[int, ...], Packed]
"""Blocks of labels by the position of their first pixel. Those without an object are left out."""


def _touched_blocks(box: Box, grid: TileGrid) -> Iterator[Box]:
    """Yield the blocks that hold any of a box."""
    cuts = [
        [slice(start, min(start + side, length)) for start in range(axis.start // side * side, axis.stop, side)]
        for axis, side, length in zip(box, grid.block, grid.shape, strict=True)
    ]
    return product(*cuts)


def pack_tile(labels: np.ndarray, box: Box, grid: TileGrid) -> Blocks:
    """Compress the labels of the tile that covers `box`."""
    parts = ((block, labels[relative_box(block, box)]) for block in _touched_blocks(box, grid))
    return {tuple(box_start(block)): Packed.of(part) for block, part in parts if part.any()}


class PackedLabels:
    """A label image that dask can read. Each tile keeps its own numbers, which are looked up as they are read."""

    dtype = np.dtype(np.int32)

    def __init__(self, grid: TileGrid, blocks: Blocks, numbers: list[np.ndarray]) -> None:
        self.grid = grid
        self.blocks = blocks
        self.numbers = numbers
        """For each tile, the object that each of its own labels belongs to."""
        self.shape = grid.shape
        self.ndim = len(grid.shape)

    def __getitem__(self, key: Box) -> np.ndarray:
        """Return the labels in a box."""
        box = tuple(slice(*axis.indices(length)[:2]) for axis, length in zip(key, self.shape, strict=True))
        labels = np.zeros(box_shape(box), self.dtype)
        for block in _touched_blocks(box, self.grid):
            corner = box_start(block)
            if (packed := self.blocks.get(tuple(corner))) is not None:
                shared = tuple(
                    slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(block, box, strict=True)
                )
                own = packed.unpack()[relative_box(shared, block)]
                labels[relative_box(shared, box)] = self.numbers[self.grid.tile_at(corner)].take(own)
        return labels
