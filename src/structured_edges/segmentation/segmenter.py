"""From a stack to its objects: detection, a merge tree for each slice or volume, and one numbering for all."""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from ..detection.pipeline import Detection, compute_box
from ..errors import InputError
from ..forest.maps import Maps
from ..image.stack import Stack
from ..image.windows import Box, box_shape, relative_box
from ..runtime.workers import Workers
from .merge_tree import MergeTree

MOST_PIXELS = 1 << 29
"""The largest slice or volume that is segmented. It is held in memory, at about 22 bytes a pixel."""
PART_PIXELS = 1 << 18
"""Small slices are worked on together, up to this many pixels."""


class Segmenter:
    """Finds the objects in a box of a stack, part by part."""

    def __init__(self, detection: Detection, stack: Stack, box: Box) -> None:
        self.detection = detection
        self.stack = stack
        self.box = box
        self.forest = detection.detector.forest
        self.zoom = detection.zoom
        self.ndim = len(self.zoom)
        """2 if objects are found slice by slice, and 3 if in volumes."""
        if prod(shape := box_shape(box[-self.ndim :])) > MOST_PIXELS:
            raise InputError(
                f"Objects are found in at most {MOST_PIXELS >> 20} megapixels at once, and this has shape {shape}: "
                "segment a part of it."
            )

    @cached_property
    def parts(self) -> list[Box]:
        """The volumes, or else the slices, of which small ones go a few together."""
        leading, spatial = self.box[: -self.ndim], self.box[-self.ndim :]
        steps = [1] * len(leading)
        if leading and self.ndim == 2:
            steps[-1] = max(1, PART_PIXELS // prod(box_shape(spatial)))
        cuts = [
            [slice(start, min(start + step, axis.stop)) for start in range(axis.start, axis.stop, step)]
            for axis, step in zip(leading, steps, strict=True)
        ]
        return [(*position, *spatial) for position in product(*cuts)]

    def detect(self, part: Box, workers: Workers) -> Maps:
        """Return the maps of a part, without its leading axes of length 1."""
        layers = compute_box(self.detection, self.stack, part, workers)
        single = tuple(axis for axis, length in enumerate(box_shape(part[: -self.ndim])) if length == 1)
        return Maps(*(layer.squeeze(single) for layer in layers))

    def build_tree(self, maps: Maps, workers: Workers) -> MergeTree:
        return MergeTree.of(maps, [zoom * self.forest.settings.scale for zoom in self.zoom], workers)

    def build_part(self, number: int, workers: Workers) -> MergeTree:
        return self.build_tree(self.detect(self.parts[number], workers), workers)

    def label_maps(self, maps: Maps, workers: Workers) -> np.ndarray:
        """Return the objects in the maps of one part, with the learnt settings."""
        labels = np.empty(maps.boundary.shape, np.int32)
        self.build_tree(maps, workers).draw(*self.forest.learnt.fill_limits(self.zoom), labels, workers)
        return labels

    def label(
        self, get_tree: Callable[[int, Workers], MergeTree], merge: float | None, min_size: int | None, workers: Workers
    ) -> np.ndarray:
        """Cut the tree of each part, and number the objects through the whole box, in the user's order of axes."""
        limits = self.forest.learnt.fill_limits(self.zoom, merge, min_size)
        labels = np.empty(box_shape(self.box), np.int32)
        places = [relative_box(part, self.box) for part in self.parts]

        def label_part(number: int, workers: Workers) -> int:
            tree = get_tree(number, workers)
            return tree.draw(*limits, labels[places[number]].reshape(tree.basins.shape), workers)

        counts = workers.nested("Finding objects", label_part, range(len(places)))
        for place, earlier in zip(places[1:], np.cumsum(counts).tolist(), strict=False):
            np.add(labels[place], earlier, out=labels[place], where=labels[place] > 0)
        return self.stack.restore(labels)
