"""Binary images at 64 pixels a word, and their thinning."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..runtime.compiling import helper, kernel, u64

RUN = 32
"""How many words, one below the other, are thinned together."""


class Grid:
    """The layout of one shape's bitmaps: flat uint64, with blank words for `rim` pixels all round.

    Pixel (y, x) is bit ``x % 64`` of word ``origin + x // 64 * height + y``. So the rows of a neighbourhood are
    consecutive words, and loops over them vectorise.
    """

    def __init__(self, shape: tuple[int, ...], rim: int) -> None:
        self.shape = shape
        self.columns = -(-shape[1] // 64)
        self.height = (shape[0] + rim) // RUN * RUN + RUN
        self.origin = (rim // 64 + 1) * self.height + rim // RUN * RUN + RUN
        self.words = 2 * self.origin + self.columns * self.height

    def _view_rows(self, bitmap: np.ndarray) -> np.ndarray:
        return bitmap[self.origin : -self.origin].reshape(self.columns, -1).T[: self.shape[0]]

    def pack(self, marks: np.ndarray) -> np.ndarray:
        """Return the bitmap of the pixels that are not 0."""
        rows = np.zeros((self.shape[0], 8 * self.columns), np.uint8)
        rows[:, : -(-self.shape[1] // 8)] = np.packbits(marks, axis=1, bitorder="little")
        bitmap = np.zeros(self.words, np.uint64)
        self._view_rows(bitmap)[:] = rows.view("<u8")
        return bitmap

    def unpack(self, bitmap: np.ndarray) -> np.ndarray:
        """Return a bitmap as an image of bool."""
        rows = self._view_rows(bitmap).astype("<u8", order="C").view(np.uint8)
        return np.unpackbits(rows, axis=1, count=self.shape[1], bitorder="little").view(bool)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """Count a word's set bits."""
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(*arguments)


@helper
def find_lowest_bit(word: np.uint64) -> int:
    """Return the position of a word's lowest set bit."""
    return count_bits(~word & (word - u64(1)))


@kernel
def count_pixels(bitmap: np.ndarray) -> int:
    total = 0
    for word in range(len(bitmap)):
        total += count_bits(bitmap[word])
    return total


@helper
def _two_or_more(a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64) -> np.uint64:
    return (a & b) | (c & d) | ((a | b) & (c | d))


@helper
def _mark_removable(bitmap: np.ndarray, above: np.uint64, height: np.uint64, second_pass: np.uint64) -> np.uint64:
    """Return the pixels that a pass removes from the word after `above`. `second_pass` is all ones or all zeros."""
    one, top = u64(1), u64(63)
    left, right = above - height, above + height
    north, here, south = bitmap[above], bitmap[above + one], bitmap[above + u64(2)]
    north_east = north >> one | bitmap[right] << top
    east = here >> one | bitmap[right + one] << top
    south_east = south >> one | bitmap[right + u64(2)] << top
    north_west = north << one | bitmap[left] >> top
    west = here << one | bitmap[left + one] >> top
    south_west = south << one | bitmap[left + u64(2)] >> top

    # The ring of eight neighbours falls into four pairs in two ways.
    a, b, c, d = east | north_east, north | north_west, west | south_west, south | south_east
    e, f, g, h = north_east | north, north_west | west, south_west | south, south_east | east
    # Going round the ring, these are the places where a group of neighbours starts.
    w, x, y, z = e & ~east, f & ~north, g & ~west, h & ~south
    has_one_group = (w | x | y | z) & ~_two_or_more(w, x, y, z)
    is_no_end = _two_or_more(a, b, c, d) & _two_or_more(e, f, g, h) & ~(a & b & c & d & e & f & g & h)
    is_on_other_side = ((e | ~south_east) & east & ~second_pass) | ((g | ~north_west) & west & second_pass)
    return here & has_one_group & is_no_end & ~is_on_other_side


@kernel
def thin(bitmap: np.ndarray, height: int, origin: int, stop: np.ndarray) -> None:
    """Thin in place to lines one pixel wide, by Guo and Hall's two passes, as the Berkeley benchmark does."""
    runs = len(bitmap) // RUN
    runs_a_column = height // RUN
    # A run is skipped once it has been through both passes since anything near it changed.
    last_turn_of = np.zeros(runs, np.int64)
    changed = np.empty(runs, np.int64)
    removable = np.empty(len(bitmap), np.uint64)
    turn = 0
    last_turn = 1
    while turn <= last_turn and not stop[0]:
        second_pass = u64(0) - u64(turn % 2)
        changes = 0
        for run in range(origin // RUN, runs - origin // RUN):
            if max(last_turn_of[run], 1) < turn:
                continue
            above = u64(run * RUN - 1)
            first = u64(changes * RUN)
            found = u64(0)
            for i in range(u64(RUN)):
                word = _mark_removable(bitmap, above + i, u64(height), second_pass)
                removable[first + i] = word
                found |= word
            changed[changes] = run
            changes += found != 0
        for k in range(changes):
            for i in range(RUN):
                bitmap[u64(changed[k] * RUN + i)] ^= removable[u64(k * RUN + i)]
            last_turn = turn + 2
            for run in range(changed[k] - runs_a_column, changed[k] + runs_a_column + 1, runs_a_column):
                last_turn_of[run - 1] = last_turn_of[run] = last_turn_of[run + 1] = last_turn
        turn += 1
