"""What a forest will learn from annotation, and where more would help it most."""

import cv2
import numpy as np

from ..annotation.ground_truth import GroundTruth, mark_outlines

IGNORED = 2
PLACES = 8
FAINTEST_DOUBT = 0.01


def joined(parts: list[GroundTruth]) -> GroundTruth:
    """Return one truth, with its boundaries as lines, from those of areas that do not overlap."""
    if len(parts) == 1:
        return parts[0]
    lines, known, background = (
        np.any(each, axis=0) for each in zip(*((p.boundaries(), p.known, p.background) for p in parts), strict=True)
    )
    return GroundTruth(np.zeros(known.shape, np.int32), lines, known, background)


def lesson(truth: GroundTruth) -> np.ndarray:
    """Return a uint8 image of 1 for what is learnt as boundary, 0 for what is learnt as none, and IGNORED."""
    return np.where(truth.known, mark_outlines(truth.regions) | truth.lines, IGNORED).astype(np.uint8)


def disagreement(maps: list[np.ndarray]) -> np.ndarray:
    """Return, from 0 to 1, how much the edge maps of a forest's teams differ, beyond where exactly an edge lies."""
    near = [cv2.dilate(each.reshape(each.shape[-2:]), np.ones((3, 3), np.uint8)) for each in maps]
    return (2 * np.std(near, axis=0)).reshape(maps[0].shape)


def useful_places(doubt: np.ndarray, known: np.ndarray | bool, object_size: float | None) -> list[tuple[int, int]]:
    """Return the (y, x) centres of the unpainted areas, about an object wide, that have the most doubt."""
    side = max(9, round(object_size or 30))
    worth = cv2.blur(np.where(known, 0, doubt), (side, side), borderType=cv2.BORDER_CONSTANT)
    worth[known] = 0
    # An object that the border cuts teaches less.
    for axis, length in enumerate(worth.shape):
        inwards = np.minimum(np.arange(length), np.arange(length)[::-1])
        worth *= np.expand_dims(np.minimum(0.3 + inwards / side, 1), 1 - axis)
    places: list[tuple[int, int]] = []
    while len(places) < PLACES and worth.max() > FAINTEST_DOUBT:
        y, x = map(int, np.unravel_index(worth.argmax(), worth.shape))
        places.append((y, x))
        worth[max(y - 2 * side, 0) : y + 2 * side, max(x - 2 * side, 0) : x + 2 * side] = 0
    return places
