"""Rectangles of pixels: boxes, which lie inside a stack, and windows of one slice, which may extend beyond it."""

from collections.abc import Iterator
from itertools import pairwise, product
from math import ceil, floor, prod
from typing import NamedTuple

import numpy as np

Zoom = tuple[float, float]
"""Factors of enlargement along y and x."""
Box = tuple[slice, ...]
"""A start and a stop along each axis of a stack."""
STRIP_PIXELS = 1 << 20
"""About this many pixels can be worked on between two checks for a cancellation."""


def whole_box(shape: tuple[int, ...]) -> Box:
    """Return the box that covers all of an array of this shape."""
    return tuple(slice(0, length) for length in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    """Return the length of a box along each axis."""
    return tuple(axis.stop - axis.start for axis in box)


def box_start(box: Box) -> list[int]:
    """Return the index of a box's first pixel."""
    return [axis.start for axis in box]


def relative_box(box: Box, outer: Box) -> Box:
    """Return the slices that cut a box out of an array that covers `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


def grow_box(box: Box, halo: tuple[int, ...], shape: tuple[int, ...]) -> Box:
    """Widen the last axes of a box by `halo` on both sides, but not beyond a stack of this `shape`."""
    halos = (0,) * (len(box) - len(halo)) + halo
    return tuple(slice(max(a.start - h, 0), min(a.stop + h, n)) for a, h, n in zip(box, halos, shape, strict=True))


def enclosing_box(boxes: list[Box]) -> Box:
    """Return the smallest box that holds all these."""
    return tuple(
        slice(min(axis.start for axis in axes), max(axis.stop for axis in axes)) for axes in zip(*boxes, strict=True)
    )


def shift_box(box: Box, outer: Box) -> Box:
    """Turn a box within an array that covers `outer` into a box of the whole image."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(box, outer, strict=True))


def overlap_box(first: Box, second: Box) -> Box | None:
    """Return the part that two boxes share, or None."""
    box = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True))
    return box if min(box_shape(box)) > 0 else None


def split_into_strips(shape: tuple[int, ...]) -> list[slice]:
    """Cut the first axis into parts of about `STRIP_PIXELS` each."""
    step = max(1, STRIP_PIXELS // prod(shape[1:]))
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]


class Window(NamedTuple):
    """Rows ``top:bottom`` and columns ``left:right``."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> "Window":
        """Return the window that covers the last two axes of an array of this shape."""
        return cls(0, shape[-2], 0, shape[-1])

    @classmethod
    def of(cls, box: Box) -> "Window":
        """Return the last two axes of a box."""
        return cls(box[-2].start, box[-2].stop, box[-1].start, box[-1].stop)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> "Window":
        """Return the window with `margin` more pixels on every side."""
        return Window(self.top - margin, self.bottom + margin, self.left - margin, self.right + margin)

    def aligned(self, step: int) -> "Window":
        """Return the window with each side moved outwards to a multiple of `step`."""
        top, bottom, left, right = self
        return Window(top - top % step, bottom + -bottom % step, left - left % step, right + -right % step)

    def clipped(self, shape: tuple[int, ...]) -> "Window":
        """Return the part of the window that lies inside an image of this shape."""
        return self.meeting(Window.whole(shape))

    def meeting(self, other: "Window") -> "Window":
        """Return the overlap of two windows. If they do not overlap, its height or width is 0 or negative."""
        top = max(self.top, other.top)
        left = max(self.left, other.left)
        return Window(top, min(self.bottom, other.bottom), left, min(self.right, other.right))

    def scaled(self, zoom: Zoom) -> "Window":
        """Return the window that covers the same area once the image is enlarged by `zoom`."""
        y, x = zoom
        return Window(floor(self.top * y), ceil(self.bottom * y), floor(self.left * x), ceil(self.right * x))

    def within(self, outer: "Window") -> tuple[slice, slice]:
        """Return the slices that cut this window out of an array that covers `outer`."""
        top = self.top - outer.top
        left = self.left - outer.left
        return slice(top, top + self.shape[0]), slice(left, left + self.shape[1])

    def split(self, rows: int, columns: int) -> Iterator["Window"]:
        """Yield ``rows × columns`` pieces of nearly equal size."""
        ys = [self.top + self.shape[0] * i // rows for i in range(rows + 1)]
        xs = [self.left + self.shape[1] * i // columns for i in range(columns + 1)]
        return (Window(*y, *x) for y, x in product(pairwise(ys), pairwise(xs)))

    def tiles(self, height: int, width: int) -> Iterator["Window"]:
        """Yield the fewest equal pieces of at most this size."""
        return self.split(ceil(self.shape[0] / height), ceil(self.shape[1] / width))

    def grid(self, side: int) -> Iterator["Window"]:
        """Yield squares of this side, cut short at the bottom and the right, as the chunks of an array are."""
        for top, left in product(range(self.top, self.bottom, side), range(self.left, self.right, side)):
            yield Window(top, min(top + side, self.bottom), left, min(left + side, self.right))


def mirror_indices(start: int, stop: int, size: int) -> np.ndarray:
    """Return the indices ``start:stop`` folded into ``0:size``, as if the axis had a mirror at each end."""
    index = np.arange(start, stop) % (2 * size)
    return np.minimum(index, 2 * size - 1 - index)


def pad_by_reflection(inside: np.ndarray, held: Window, window: Window) -> np.ndarray:
    """Extend an array that covers `held` to `window`, by mirroring."""
    if held == window:
        return inside
    rows = held.top - window.top, window.bottom - held.bottom
    columns = held.left - window.left, window.right - held.right
    return np.pad(inside, (rows, columns), "symmetric")
