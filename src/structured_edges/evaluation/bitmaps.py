"""Binary images at 64 pixels a word, and their thinning."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..runtime.compiling import helper, kernel, u64

RUN = 32
"""Words that are thinned together."""


class Grid:
    """The layout of one shape's bitmaps: flat uint64, with blank words for `rim` pixels all round.

    Pixel (y, x) is bit ``x % 64`` of word ``origin + x // 64 * height + y``. So the rows of a neighbourhood are
    consecutive words, and loops over them vectorise.
    """

    def __init__(self, shape: tuple[int, ...], rim: int) -> None:
        self.shape, self.columns = shape, -(-shape[1] // 64)
        self.height = (shape[0] + rim) // RUN * RUN + RUN
        self.origin = (rim // 64 + 1) * self.height + rim // RUN * RUN + RUN
        self.words = 2 * self.origin + self.columns * self.height

    def _rows(self, bitmap: np.ndarray) -> np.ndarray:
        return bitmap[self.origin : -self.origin].reshape(self.columns, -1).T[: self.shape[0]]

    def packed(self, marks: np.ndarray) -> np.ndarray:
        rows, bitmap = np.zeros((self.shape[0], 8 * self.columns), np.uint8), np.zeros(self.words, np.uint64)
        rows[:, : -(-self.shape[1] // 8)] = np.packbits(marks, axis=1, bitorder="little")
        self._rows(bitmap)[:] = rows.view("<u8")
        return bitmap

    def unpacked(self, bitmap: np.ndarray) -> np.ndarray:
        rows = self._rows(bitmap).astype("<u8", order="C").view(np.uint8)
        return np.unpackbits(rows, axis=1, count=self.shape[1], bitorder="little").view(bool)


@intrinsic
def ones(_: Any, word: Any) -> Any:
    """Count a word's set bits."""
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(*arguments)


@helper
def lowest(word: np.uint64) -> int:
    """Return the position of a word's lowest set bit."""
    return ones(~word & (word - u64(1)))


@kernel
def count(bitmap: np.ndarray) -> int:
    total = 0
    for word in range(len(bitmap)):
        total += ones(bitmap[word])
    return total


@helper
def _two_or_more(a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64) -> np.uint64:
    return (a & b) | (c & d) | ((a | b) & (c | d))


@kernel
def thin(bitmap: np.ndarray, height: int, origin: int, stop: np.ndarray) -> None:
    """Thin in place to lines one pixel wide, by Guo and Hall's two passes, as the Berkeley benchmark does."""
    runs, beside = len(bitmap) // RUN, height // RUN
    # A run rests once it has been through both passes since anything near it changed.
    due, changed = np.zeros(runs, np.int64), np.empty(runs, np.int64)
    doomed, turn, last = np.empty(len(bitmap), np.uint64), 0, 1
    while turn <= last and not stop[0]:
        n, second = 0, u64(0) - u64(turn % 2)
        for run in range(origin // RUN, runs - origin // RUN):
            if max(due[run], 1) < turn:
                continue
            start, found = u64(run * RUN - 1), u64(0)
            before, after, out = start - u64(height), start + u64(height), u64(n * RUN)
            for i in range(u64(RUN)):
                north, here, south = bitmap[start + i], bitmap[start + i + u64(1)], bitmap[start + i + u64(2)]
                north_east = north >> u64(1) | bitmap[after + i] << u64(63)
                east = here >> u64(1) | bitmap[after + i + u64(1)] << u64(63)
                south_east = south >> u64(1) | bitmap[after + i + u64(2)] << u64(63)
                north_west = north << u64(1) | bitmap[before + i] >> u64(63)
                west = here << u64(1) | bitmap[before + i + u64(1)] >> u64(63)
                south_west = south << u64(1) | bitmap[before + i + u64(2)] >> u64(63)
                a, b, c, d = east | north_east, north | north_west, west | south_west, south | south_east
                e, f, g, h = north_east | north, north_west | west, south_west | south, south_east | east
                w, x, y, z = e & ~east, f & ~north, g & ~west, h & ~south
                one_piece = (w | x | y | z) & ~_two_or_more(w, x, y, z)
                no_end = _two_or_more(a, b, c, d) & _two_or_more(e, f, g, h) & ~(a & b & c & d & e & f & g & h)
                spared = ((e | ~south_east) & east & ~second) | ((g | ~north_west) & west & second)
                doomed[out + i] = word = here & one_piece & no_end & ~spared
                found |= word
            changed[n] = run
            n += found != 0
        for k in range(n):
            for i in range(RUN):
                bitmap[u64(changed[k] * RUN + i)] ^= doomed[u64(k * RUN + i)]
            for run in range(changed[k] - beside, changed[k] + beside + 1, beside):
                due[run - 1] = due[run] = due[run + 1] = last = turn + 2
        turn += 1
