"""Masks of lines, as data sets of cracks and vessels have them, told apart from masks of objects."""

from dataclasses import replace

import cv2
import numpy as np

from ..image.arrays import Array
from .meaning import Meaning

SLENDER, WIDEST = 25, 20
"""A piece of a mask is a line if it is this many times as long as it is wide, and at most this many pixels wide."""
HAIR_SLENDER, HAIR_WIDTH = 8, 4
"""A piece no wider than this has no inside that could make it an object, so it need only be this slender."""
MOST_COVER = 1 / 3
"""Lines cover less of their images than this."""
MOST_IMAGES, MOST_SLICES, SIDE = 16, 8, 2048
"""The rule looks at this many images and slices of each, within a square of this side at the middle."""


def settle_line_masks(masks: list[Array], meaning: Meaning, expected: bool = False) -> Meaning:
    """Return the meaning of fully painted label images, with their one label as `boundary_label` if it marks lines.

    That is so if they hold one value besides 0, and over half of its area lies in long, thin pieces. Objects that
    each have a number of their own are never taken for lines. Where lines are `expected`, any shape will do.
    """
    if not meaning.is_plain:
        return meaning
    values: set[float] = set()
    pixels = 0
    painted = 0
    in_lines = 0
    for mask in masks[:: -(-len(masks) // MOST_IMAGES)]:
        for plane in _sample_slices(mask):
            marks = plane != 0
            if not marks.any():
                continue
            present = plane[marks]
            values |= {present.min().item(), present.max().item()}
            if len(values) > 1:
                return meaning
            pixels += marks.size
            painted += len(present)
            in_lines += len(present) if expected else _measure_line_area(marks)
    if 2 * in_lines <= painted or painted > MOST_COVER * pixels or values != {int(min(values))}:
        return meaning
    return replace(meaning, boundary_label=int(values.pop()))


def _sample_slices(mask: Array) -> list[np.ndarray]:
    """Return the middles of some slices. Of a stack in memory, only painted ones."""
    middle = tuple(slice(max(0, (length - SIDE) // 2), (length + SIDE) // 2) for length in mask.shape[-2:])
    indices = list(np.ndindex(mask.shape[:-2]))
    if isinstance(mask, np.ndarray):
        indices = [index for index in indices if mask[index].any()]
    return [np.asarray(mask[(*index, *middle)]) for index in indices[:: len(indices) // MOST_SLICES + 1]]


def _measure_line_area(marks: np.ndarray) -> int:
    """Return the area of the connected pieces that are lines. A ribbon's outline is twice its length."""
    count, pieces = cv2.connectedComponents(np.pad(marks, 1).view(np.uint8))
    outlines = np.zeros(count)
    for one, other in ((pieces[1:], pieces[:-1]), (pieces[:, 1:], pieces[:, :-1])):
        differ = one != other
        outlines += np.bincount(np.maximum(one[differ], other[differ]), minlength=count)
    # Averaged over all directions, an outline has 4 / π sides of pixels for each pixel of its length.
    lengths = outlines[1:] * np.pi / 8
    areas = np.bincount(pieces.ravel())[1:]
    widths = areas / lengths
    slender = np.where(widths <= HAIR_WIDTH, HAIR_SLENDER, SLENDER)
    return int(areas[(widths <= WIDEST) & (lengths >= slender * widths)].sum())
