"""`segment`."""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..detection.pipeline import Detection, on_box
from ..errors import InputError
from ..objects.hierarchy import Hierarchy
from ..progress import Progress, Workers
from ..spacing import PixelSize
from ..stack import Array, Index, Stack
from ..windows import Box
from .detection import ForestLike, as_forest, planned

MOST_PIXELS = 1 << 29
"""The largest slice or volume that is segmented. It is held in memory, at about 30 bytes a pixel."""


class Segmenter:
    """Finds the hierarchy of each slice, or volume, in a box of a stack. Cutting one at any level is then quick."""

    def __init__(self, job: Detection, stack: Stack, box: Box) -> None:
        self.job, self.stack, self.box, self.forest = job, stack, box, job.detector.forest
        self.zoom = job.detector.zoom if job.z_zoom is None else (job.z_zoom, *job.detector.zoom)
        self.axes = len(self.zoom)
        self.indices = list(product(*(range(axis.start, axis.stop) for axis in box[: -self.axes])))
        shape = tuple(axis.stop - axis.start for axis in box[-self.axes :])
        if prod(shape) > MOST_PIXELS:
            raise InputError(
                f"Objects are found in at most {MOST_PIXELS >> 20} megapixels at once, and this has shape {shape}: "
                "segment a part of it."
            )

    def hierarchy(self, index: Index, workers: Workers) -> Hierarchy:
        box = (*(slice(i, i + 1) for i in index), *self.box[-self.axes :])
        edges, *foreground = on_box(self.job, self.stack, box, workers).squeeze(tuple(range(1, 1 + len(index))))
        steps = [zoom * self.forest.settings.scale for zoom in self.zoom]
        return Hierarchy.of(edges, foreground[0] if foreground else None, steps, workers)

    def limits(self, merge: float | None, min_size: int | None) -> tuple[float, int]:
        """Check the two settings, and fill in the forest's own."""
        learnt = self.forest.learnt
        if min_size is None:
            # A disc of the learnt area becomes a ball of the same diameter.
            size = learnt.min_size if self.axes == 2 else 0.75 * learnt.min_size**1.5
            min_size = round(size / prod(self.zoom))
        learnt = learnt.changed(merge=learnt.merge if merge is None else merge, min_size=min_size)
        return learnt.merge, learnt.min_size


def numbered_through(objects: np.ndarray, axes: int) -> np.ndarray:
    """Renumber, in place, the objects of each slice or volume to follow those of the one before."""
    last = 0
    for index in np.ndindex(objects.shape[:-axes]):
        part = objects[index]
        if last:
            np.add(part, last, out=part, where=part > 0)
        last = max(last, int(part.max()))
    return objects


def segment(
    image: Array,
    forest: ForestLike,
    *,
    channel_axis: int | None = None,
    merge: float | None = None,
    min_size: int | None = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    pixel_size: PixelSize = None,
    volume: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Find the objects in an image or a stack.

    Parameters
    ----------
    merge
        From 0 (finer) to 1 (coarser): boundaries weaker than this do not separate objects. None takes the value
        learnt from the annotation.
    min_size
        Objects of fewer pixels join a neighbour, or the background. None takes the learnt value.
    volume
        Treat the last axis of slices as z, and find 3D objects.

    The other parameters are those of `detect`.

    Returns
    -------
    An int32 label image in memory. No number is used twice in a stack. Background is 0, if the annotation had any.
    """
    workers, forest = Workers(threads, progress), as_forest(forest)
    options: Any = {
        "channel_axis": channel_axis,
        "multiscale": multiscale,
        "sharpen": sharpen,
        "pixel_size": pixel_size,
    }
    job, stack = planned(image, forest, foreground=forest.has_foreground, volume=volume, **options)
    segmenter = Segmenter(job, stack, stack.box)
    limits = segmenter.limits(merge, min_size)
    out = np.empty(stack.shape, np.int32)

    def fill(index: Index, workers: Workers) -> None:
        out[index] = segmenter.hierarchy(index, workers).objects(*limits)

    workers.nested("Finding objects", fill, segmenter.indices)
    return numbered_through(out, segmenter.axes)
