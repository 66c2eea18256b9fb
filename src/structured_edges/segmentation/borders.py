"""The borders between the basins of a watershed, with sums that add up when basins merge. Works in 2D and 3D."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..image.windows import split_into_strips
from ..runtime.compiling import f32, helper, kernel, u64
from ..runtime.workers import Workers

LENGTH, STRENGTH, WEAKNESS, SQUARES = range(4)
"""The columns of a border's sums: its length, and the sums along it of edge strength, weakness and squared strength."""
WEAK = f32(0.4)
"""A piece of border counts as weak by how far its edge strength lies below this."""


class Borders(NamedTuple):
    """The borders of neighbouring basins. In a volume, their length is an area."""

    pairs: np.ndarray
    """(border, 2): the two basins, the lower number first."""
    sums: np.ndarray

    @classmethod
    def gather(cls, first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> "Borders":
        """Add up pieces of border, which lie between the basins `first` and `second`."""
        keys, numbers = np.unique(np.minimum(first, second) << 32 | np.maximum(first, second), return_inverse=True)
        totals = np.column_stack([np.bincount(numbers, column, len(keys)) for column in sums.T]).astype(float)
        return cls(np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), totals)

    @property
    def strengths(self) -> np.ndarray:
        """The mean edge strength of each border."""
        return self.sums[:, STRENGTH] / self.sums[:, LENGTH]

    def take(self, rows: np.ndarray) -> "Borders":
        return Borders(self.pairs[rows], self.sums[rows])


def measure_borders(
    basins: np.ndarray, edges: np.ndarray, sides: Sequence[float], first_basin: int, workers: Workers
) -> Borders:
    """Return the borders between the basins from number `first_basin` on.

    `sides` gives, for each of the last two or three axes, the length or area of a pixel's side across that axis.
    """
    height, width = basins.shape[-2:]
    planes = [np.ascontiguousarray(each).reshape(-1, width) for each in (basins, edges)]
    weights = np.array([0.0, *sides][-3:], float)

    def measure(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        capacity = 1 << ((rows.stop - rows.start) * width // 64 + 64).bit_length()
        while True:
            keys, sums = np.zeros(capacity, np.int64), np.zeros((capacity, 4))
            if _add_rows(*planes, rows.start, rows.stop, height, weights, first_basin, keys, sums):
                return keys[keys > 0], sums[keys > 0]
            capacity *= 4

    found = workers.map("Finding objects", measure, split_into_strips(planes[0].shape), brief=True)
    keys, sums = map(np.concatenate, zip(*found, strict=True))
    return Borders.gather(keys >> 32, keys & 0xFFFFFFFF, sums)


@helper
def measure_weakness(strength: float) -> float:
    """Return 1 for no edge at all, falling to 0 for a clear one."""
    return max(f32(1) - strength / WEAK, f32(0))


@helper
def _add_side(low: int, high: int, strength: float, length: float, keys: np.ndarray, sums: np.ndarray) -> int:
    """Add the side between two pixels to its border in a hash table. Return 1 if that border is new."""
    key = np.int64(low) << 32 | np.int64(high)
    slot = (u64(key) * u64(0x9E3779B97F4A7C15) >> u64(32)) & u64(len(keys) - 1)
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + u64(1)) & u64(len(keys) - 1)
    is_new = keys[slot] == 0
    keys[slot] = key
    sums[slot, LENGTH] += length
    sums[slot, STRENGTH] += length * strength
    sums[slot, WEAKNESS] += length * measure_weakness(strength)
    sums[slot, SQUARES] += length * strength * strength
    return 1 if is_new else 0


@kernel
def _add_rows(
    basins: np.ndarray,
    edges: np.ndarray,
    start: int,
    stop: int,
    height: int,
    sides: np.ndarray,
    first_basin: int,
    keys: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """Add the sides after the pixels of some rows, which count through slices of this `height`, to a hash table.

    Return False if the table is too small.
    """
    count = 0
    for row in range(start, stop):
        for axis in range(3):
            other_row = row + (height if axis == 0 else 1 if axis == 1 else 0)
            if sides[axis] == 0 or other_row >= len(basins) or (axis == 1 and other_row % height == 0):
                continue
            shift = u64(axis == 2)
            for column in range(basins.shape[1] - (axis == 2)):
                x = u64(column)
                here, there = basins[row, x], basins[other_row, x + shift]
                if here != there and min(here, there) >= first_basin:
                    strength = max(edges[row, x], edges[other_row, x + shift])
                    count += _add_side(min(here, there), max(here, there), strength, sides[axis], keys, sums)
                    if 2 * count > len(keys):
                        return False
    return True
