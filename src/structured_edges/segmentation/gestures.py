"""Corrections by a click or a drag, each as the shapes that are to be painted into the annotation."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..image.components import label_components
from ..image.windows import Box, box_start, enclosing_box
from .corrections import CorrectedObjects, nearest_label

Point = tuple[int, ...]
SMALLEST_PART = 0.03
"""A cut that takes less than this share off an object has only grazed it."""
LONGEST_EXTENSION = 4
"""A cut that stops within this many pixels of the outline is taken to reach it."""


class Shapes(NamedTuple):
    """Some objects in a box of an image."""

    box: Box
    labels: np.ndarray
    """Numbered from 1, with 0 elsewhere."""


def pick_object(objects: CorrectedObjects, point: Point) -> Shapes | None:
    """Return the object at a pixel, to be accepted or deleted, or None if there is background."""
    label = int(objects.labels[point])
    if label == 0:
        return None
    box = objects.box_of(label)
    return Shapes(box, (objects.labels[box] == label).astype(np.int32))


def merge_objects(objects: CorrectedObjects, path: list[Point]) -> Shapes:
    """Join the objects that a path crosses into one, with the gaps between them filled along it."""
    pixels = _pixels_of(path)
    under = objects.labels[tuple(pixels.T)]
    crossed = np.unique(under[under > 0])
    if len(crossed) < 2:
        raise InputError("To merge objects, drag from one into the other.")
    first, last = np.flatnonzero(under)[[0, -1]]
    bridge = pixels[first : last + 1]
    box = enclosing_box([_box_round(bridge), *(objects.box_of(label) for label in crossed)])
    labels = objects.labels[box]
    parts = np.isin(labels, crossed)
    joined = np.zeros(labels.shape, bool)
    joined[tuple((bridge - box_start(box)).T)] = True
    square = np.ones((1,) * (labels.ndim - 2) + (3, 3), bool)
    # Closing fills a seam of up to two pixels. The path, widened, spans any larger gap.
    joined = ndimage.binary_dilation(joined, square) | ndimage.binary_closing(parts, square)
    pieces = label_components((parts | (joined & (labels == 0))).view(np.uint8), axes=objects.object_axes)
    return Shapes(box, np.isin(pieces, np.unique(pieces[parts])).astype(np.int32))


def split_objects(objects: CorrectedObjects, path: list[Point]) -> Shapes:
    """Divide the object in which most of a path lies, along that path. In a volume, the cut goes through all planes."""
    pixels = _pixels_of(path)
    under = objects.labels[tuple(pixels.T)]
    crossed, lengths = np.unique(under[under > 0], return_counts=True)
    for label in crossed[np.argsort(-lengths, kind="stable")]:
        box = objects.box_of(label)
        parts = _cut(objects.labels[box] == label, _extended(pixels) - box_start(box), path, objects.object_axes)
        if parts.max() > 1:
            return Shapes(box, parts)
    raise InputError("To split an object, draw a line right across it.")


def _cut(mask: np.ndarray, pixels: np.ndarray, path: list[Point], object_axes: int) -> np.ndarray:
    """Number the parts into which these pixels divide a mask. Every pixel of the mask goes to a part."""
    across = np.ptp(path, axis=0) > 0
    # The cut is drawn in one plane, and reaches through the mask along every other axis.
    in_plane = across if across[:-2].any() else np.arange(mask.ndim) >= mask.ndim - 2
    blade = np.zeros(np.where(in_plane, mask.shape, 1), bool)
    pixels = pixels * in_plane
    pixels = pixels[((pixels >= 0) & (pixels < blade.shape)).all(axis=1)]
    blade[tuple(pixels.T)] = True
    pieces = label_components((mask & ~blade).view(np.uint8), axes=object_axes)
    large = np.bincount(pieces.ravel()) >= SMALLEST_PART * mask.sum()
    large[0] = False
    parts = (np.cumsum(large) * large)[pieces].astype(np.int32)
    return nearest_label(parts) * mask if large.any() else parts


def _pixels_of(path: list[Point]) -> np.ndarray:
    """Return the (n, ndim) pixels of the straight lines between the points of a path."""
    points = np.array(path)
    pieces = [points[:1]]
    for start, end in pairwise(points):
        steps = np.abs(end - start).max()
        pieces.append(np.rint(np.linspace(start, end, steps + 1)[1:]).astype(int))
    return np.concatenate(pieces)


def _extended(pixels: np.ndarray) -> np.ndarray:
    """Continue a run of pixels straight on at both ends."""
    ends = []
    for run in (pixels[::-1], pixels):
        direction = run[-1] - run[max(len(run) - 6, 0)]
        beyond = run[-1] + np.rint(direction * LONGEST_EXTENSION / max(np.abs(direction).max(), 1)).astype(int)
        ends.append(_pixels_of([tuple(run[-1]), tuple(beyond)]))
    return np.concatenate([pixels, *ends])


def _box_round(pixels: np.ndarray) -> Box:
    return tuple(slice(int(low), int(high) + 1) for low, high in zip(pixels.min(0), pixels.max(0), strict=True))
