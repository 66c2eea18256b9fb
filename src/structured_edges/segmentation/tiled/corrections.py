"""Painting put into lazy labels, which are read only round it."""

import numpy as np

from ...annotation.meaning import Meaning
from ...errors import InputError
from ...image.arrays import Array
from ...image.sparse import find_filled_boxes
from ...image.windows import Box, box_shape, enclosing_box, grow_box, overlap_box
from ...runtime.workers import Workers
from ..corrections import correct_objects
from ..objects import Objects
from .grid import HALO_LIMITS

MOST_PIXELS = 1 << 28


def correct_in_windows(
    objects: Objects, annotation: Array, meaning: Meaning, complete: Array | None, volume: bool, workers: Workers
) -> Objects:
    """Do what `correct_objects` does. A found object must end within the widest halo of a tile from the painting."""
    labels = objects.labels.copy()
    if complete is None and meaning.unpainted != "unlabelled":
        windows = [tuple(slice(0, length) for length in labels.shape)]
    else:
        ndim = 3 if volume else 2
        boxes = [box for each in (annotation, complete) if each is not None for box in find_filled_boxes(each, workers)]
        windows = _join_boxes([grow_box(box, (HALO_LIMITS[ndim][1],) * ndim, labels.shape) for box in boxes])
    if sum(np.prod(box_shape(window), dtype=float) for window in windows) > MOST_PIXELS:
        raise InputError(
            f"The painting and its surroundings cover over {MOST_PIXELS >> 20} megapixels, too many to put into a "
            "result from tiles: run without corrections (corrections=False, --no-corrections)."
        )

    confidence = objects.confidence
    for number, window in enumerate(windows):
        workers.report("Putting in the painting", number, len(windows))
        found = Objects(np.asarray(objects.labels[window]), objects.confidence)
        own_complete = None if complete is None else complete[window]
        patch, own_confidence = correct_objects(found, annotation[window], meaning, own_complete, volume)
        # New objects follow the highest number in the window, and must follow all of them.
        first_new = int(found.labels.max()) + 1
        patch[patch >= first_new] += len(confidence) - first_new
        confidence = np.append(confidence, own_confidence[first_new:])
        labels[window] = patch
    return Objects(labels, confidence)


def _join_boxes(boxes: list[Box]) -> list[Box]:
    """Replace boxes that overlap by one that holds them, until none do."""
    joined: list[Box] = []
    for box in boxes:
        while touched := [other for other in joined if overlap_box(box, other) is not None]:
            joined = [other for other in joined if other not in touched]
            box = enclosing_box([box, *touched])
        joined.append(box)
    return joined
