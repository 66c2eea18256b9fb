"""`segment`."""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from ..detection.pipeline import Detection, compute_box
from ..errors import InputError
from ..image.spacing import PixelSize
from ..image.stack import Array, Stack
from ..image.windows import Box, box_shape, relative_box
from ..runtime.workers import Progress, Workers
from ..segmentation.hierarchy import Hierarchy
from .detection import ForestLike, as_forest, plan_detection

MOST_PIXELS = 1 << 29
"""The largest slice or volume that is segmented. It is held in memory, at about 22 bytes a pixel."""
PART_PIXELS = 1 << 18


class Segmenter:
    """Finds the hierarchies of a box of a stack, part by part. Cutting them at any level is then quick."""

    def __init__(self, job: Detection, stack: Stack, box: Box) -> None:
        self.job, self.stack, self.box, self.forest = job, stack, box, job.detector.forest
        self.zoom = job.detector.zoom if job.z_zoom is None else (job.z_zoom, *job.detector.zoom)
        self.axes = len(self.zoom)
        if prod(shape := box_shape(box[-self.axes :])) > MOST_PIXELS:
            raise InputError(
                f"Objects are found in at most {MOST_PIXELS >> 20} megapixels at once, and this has shape {shape}: "
                "segment a part of it."
            )

    @cached_property
    def parts(self) -> list[Box]:
        """The volumes, or else the slices, of which small ones go a few together."""
        leading, last = self.box[: -self.axes], self.box[-self.axes :]
        steps = [1] * len(leading)
        if leading and self.axes == 2:
            steps[-1] = max(1, PART_PIXELS // prod(box_shape(last)))
        cuts = [
            [slice(i, min(i + step, axis.stop)) for i in range(axis.start, axis.stop, step)]
            for axis, step in zip(leading, steps, strict=True)
        ]
        return [(*each, *last) for each in product(*cuts)]

    def maps(self, part: Box, workers: Workers) -> np.ndarray:
        """Return the layers of a part, without its leading axes of length 1."""
        maps = compute_box(self.job, self.stack, part, workers)
        return maps.squeeze(tuple(1 + axis for axis, n in enumerate(box_shape(part[: -self.axes])) if n == 1))

    def hierarchy(self, maps: np.ndarray, workers: Workers) -> Hierarchy:
        return Hierarchy.of(maps, [zoom * self.forest.settings.scale for zoom in self.zoom], workers)

    def objects(
        self, hierarchy: Callable[[int, Workers], Hierarchy], limits: tuple[float, int], workers: Workers
    ) -> np.ndarray:
        """Cut the `hierarchy` of the part of each number, and put the objects together, numbered through."""
        out, last = np.empty(box_shape(self.box), np.int32), 0
        places = [relative_box(part, self.box) for part in self.parts]

        def fill(number: int, workers: Workers) -> int:
            found = hierarchy(number, workers)
            return found.draw(*limits, out[places[number]].reshape(found.basins.shape), workers)

        for place, count in zip(places, workers.nested("Finding objects", fill, range(len(places))), strict=True):
            if last:
                np.add(out[place], last, out=out[place], where=out[place] > 0)
            last += count
        return out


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
    job, stack = plan_detection(
        image,
        forest,
        channel_axis=channel_axis,
        multiscale=multiscale,
        sharpen=sharpen,
        pixel_size=pixel_size,
        volume=volume,
        foreground=forest.has_foreground,
    )
    segmenter = Segmenter(job, stack, stack.box)
    limits = forest.learnt.limits(segmenter.zoom, merge, min_size)

    def hierarchy(number: int, workers: Workers) -> Hierarchy:
        return segmenter.hierarchy(segmenter.maps(segmenter.parts[number], workers), workers)

    return segmenter.objects(hierarchy, limits, workers)
