"""What a forest will learn from annotation, and where more annotation would help it most."""

import cv2
import numpy as np

from ..annotation.ground_truth import GroundTruth, mark_outlines

IGNORED = 2
MOST_PLACES = 8
FAINTEST_UNCERTAINTY = 0.01
TYPICAL_OBJECT_SIZE = 30


def join_truths(parts: list[GroundTruth]) -> GroundTruth:
    """Return one ground truth, with its boundaries as lines, from those of areas that do not overlap."""
    if len(parts) == 1:
        return parts[0]
    lines = np.any([part.boundaries() for part in parts], axis=0)
    known = np.any([part.known for part in parts], axis=0)
    background = np.any([part.background for part in parts], axis=0)
    return GroundTruth(np.zeros(known.shape, np.int32), lines, known, background)


def draw_targets(truth: GroundTruth) -> np.ndarray:
    """Return a uint8 image of 1 for what is learnt as boundary, 0 for what is learnt as none, and IGNORED."""
    return np.where(truth.known, mark_outlines(truth.regions) | truth.lines, IGNORED).astype(np.uint8)


def measure_disagreement(maps: list[np.ndarray]) -> np.ndarray:
    """Return, from 0 to 1, how much some edge maps differ. Edges that lie a pixel apart count as the same."""
    planes = [each.reshape(-1, *each.shape[-2:]) for each in maps]
    widened = [[cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in each] for each in planes]
    return (2 * np.std(widened, axis=0)).reshape(maps[0].shape)


def find_uncertain_places(
    uncertainty: np.ndarray, known: np.ndarray, object_size: float | None
) -> list[tuple[int, int]]:
    """Return the (y, x) centres of the areas, about an object wide, with the most uncertainty outside `known`."""
    side = max(9, round(object_size or TYPICAL_OBJECT_SIZE))
    worth = cv2.blur(np.where(known, 0, uncertainty), (side, side), borderType=cv2.BORDER_CONSTANT)
    worth[known] = 0
    # An object that the border cuts teaches less.
    for axis, length in enumerate(worth.shape):
        to_border = np.minimum(np.arange(length), np.arange(length)[::-1])
        worth *= np.expand_dims(np.minimum(0.3 + to_border / side, 1), 1 - axis)
    places: list[tuple[int, int]] = []
    while len(places) < MOST_PLACES and worth.max() > FAINTEST_UNCERTAINTY:
        y, x = map(int, np.unravel_index(worth.argmax(), worth.shape))
        places.append((y, x))
        worth[max(y - 2 * side, 0) : y + 2 * side, max(x - 2 * side, 0) : x + 2 * side] = 0
    return places
