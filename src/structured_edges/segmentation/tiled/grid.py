"""How a stack is cut into tiles. That depends on its shape and on the forest, and never on its chunks."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, prod

import numpy as np

from ...image.windows import Box, grow_box

BLOCKS = {2: (512, 512), 3: (32, 64, 64)}
"""Labels are stored in blocks of this shape, for slices and for volumes. A tile is a whole number of blocks."""
WINDOW_PIXELS = {2: 11_000_000, 3: 36_000_000}
"""The most pixels in a tile with its halo, unless the objects are so large that it would be mostly halo."""
HALO_DIAMETERS = {2: 3.0, 3: 1.0}
HALO_LIMITS = {2: (96, 768), 3: (16, 64)}
"""The halo is this many typical objects wide, within these limits in pixels."""
FEWEST_HALOS = {2: 8, 3: 4}
"""A tile is not made narrower than this many times its halo."""
MOST_AT_ONCE = {2: 16, 3: 4}
"""So many tiles are in the memory of one process at most. Further threads share their work."""
SHARED_PIXELS = 1 << 22
"""Small slices share a tile, up to this many pixels."""


def choose_halo(diameter: float, zoom: tuple[float, ...]) -> tuple[int, ...]:
    """Return the halo along each spatial axis for objects of this diameter in the forest's pixels."""
    low, high = HALO_LIMITS[len(zoom)]
    return tuple(int(np.clip(HALO_DIAMETERS[len(zoom)] * diameter / each, low, high)) for each in zoom)


@dataclass(frozen=True)
class TileGrid:
    """Equal tiles, cut short at the far end of each axis, and numbered in the order of the axes."""

    shape: tuple[int, ...]
    sides: tuple[int, ...]
    block: tuple[int, ...]
    halo: tuple[int, ...]
    """How far beyond a tile its objects are looked for, along each of the last, spatial axes."""

    @classmethod
    def plan(cls, shape: tuple[int, ...], halo: tuple[int, ...]) -> "TileGrid":
        """Return the largest tiles that suit memory."""
        ndim = len(halo)
        lengths = np.array(shape[-ndim:])
        block = np.array(BLOCKS[ndim])
        counts = np.ones(ndim, int)
        while True:
            sides = np.ceil(lengths / counts / block).astype(int) * block
            window = np.minimum(sides + np.minimum(counts - 1, 2) * halo, lengths)
            room = np.where(sides > block, np.minimum(sides, lengths) / halo, 0)
            if window.prod(dtype=float) <= WINDOW_PIXELS[ndim] or room.max() <= FEWEST_HALOS[ndim]:
                break
            counts[room.argmax()] += 1
        leading = [1] * (len(shape) - ndim)
        if leading and ndim == 2:
            leading[-1] = max(1, SHARED_PIXELS // prod(shape[-2:]))
        return cls(shape, (*leading, *sides.tolist()), (*leading, *block.tolist()), halo)

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """The number of tiles along each axis."""
        return tuple(ceil(length / side) for length, side in zip(self.shape, self.sides, strict=True))

    def __len__(self) -> int:
        return prod(self.counts)

    @property
    def spatial_axes(self) -> range:
        return range(len(self.shape) - len(self.halo), len(self.shape))

    def box(self, tile: int) -> Box:
        """Return the pixels that a tile labels."""
        position = map(int, np.unravel_index(tile, self.counts))
        return tuple(
            slice(index * side, min((index + 1) * side, length))
            for index, side, length in zip(position, self.sides, self.shape, strict=True)
        )

    def window(self, tile: int) -> Box:
        """Return the pixels that are segmented to label a tile."""
        return grow_box(self.box(tile), self.halo, self.shape)

    def tile_at(self, pixel: list[int]) -> int:
        return int(np.ravel_multi_index(tuple(np.floor_divide(pixel, self.sides)), self.counts))

    def previous(self, tile: int, axis: int) -> int:
        """Return the neighbour before a tile that is not the first along `axis`."""
        return tile - prod(self.counts[axis + 1 :])
