"""From a stack to its objects: detection, a merge tree for each slice or volume, and one numbering for all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from ..detection.pipeline import Detection, compute_box
from ..errors import InputError
from ..forest.maps import Maps
from ..forest.model import Forest
from ..image.stack import Stack
from ..image.windows import Box, box_shape, relative_box
from ..runtime.workers import Workers
from .merge_tree import MergeTree
from .objects import Objects
from .selection.candidates import select_objects
from .volumes.joining import build_volume_tree
from .volumes.linking import link_slices

MOST_PIXELS = 1 << 29
"""The largest slice or volume that is segmented whole. It is held in memory, at about 22 bytes a pixel."""
PART_PIXELS = 1 << 18
"""Small slices are worked on together, up to this many pixels."""


@dataclass(frozen=True, eq=False)
class Segmenter:
    """Finds the objects in a box of a stack, part by part."""

    detection: Detection
    stack: Stack
    box: Box
    link_step: float | None = None
    """If the objects of slices are linked into 3D ones: how many of the forest's pixels apart the slices are."""

    @property
    def forest(self) -> Forest:
        return self.detection.detector.forest

    @property
    def zoom(self) -> tuple[float, ...]:
        """The enlargement along each axis of the objects that gives the pixel size of the training images."""
        return self.detection.zoom if self.link_step is None else (self.link_step, *self.detection.zoom)

    @property
    def part_axes(self) -> int:
        """2 if each slice has its own merge tree, and 3 if each volume has."""
        return len(self.detection.zoom)

    @cached_property
    def parts(self) -> list[Box]:
        """The volumes, or else the slices, of which small ones go a few together."""
        leading, spatial = self.box[: -self.part_axes], self.box[-self.part_axes :]
        if prod(shape := box_shape(spatial)) > MOST_PIXELS:
            raise InputError(
                f"At most {MOST_PIXELS >> 20} megapixels are segmented in one piece, and this has shape {shape}: "
                "segment it tile by tile (tiled=True), or take a region."
            )
        steps = [1] * len(leading)
        if leading and self.part_axes == 2:
            steps[-1] = max(1, PART_PIXELS // prod(shape))
        cuts = [
            [slice(start, min(start + step, axis.stop)) for start in range(axis.start, axis.stop, step)]
            for axis, step in zip(leading, steps, strict=True)
        ]
        return [(*position, *spatial) for position in product(*cuts)]

    def detect(self, part: Box, workers: Workers) -> Maps:
        """Return the maps of a part, without its leading axes of length 1."""
        layers = compute_box(self.detection, self.stack, part, workers)
        single = tuple(axis for axis, length in enumerate(box_shape(part[: -self.part_axes])) if length == 1)
        return Maps(*(layer.squeeze(single) for layer in layers))

    def build_tree(self, maps: Maps, workers: Workers) -> MergeTree:
        if self.part_axes == 3:
            return build_volume_tree(maps, self.detection.zoom, self.forest, workers)
        return select_objects(
            maps, [zoom * self.forest.settings.scale for zoom in self.detection.zoom], self.forest, workers
        )

    def build_part(self, number: int, workers: Workers) -> MergeTree:
        return self.build_tree(self.detect(self.parts[number], workers), workers)

    def label_maps(self, maps: Maps, workers: Workers) -> np.ndarray:
        """Return the objects in the maps of one part, with the learnt settings."""
        labels = np.empty(maps.boundary.shape, np.int32)
        self.build_tree(maps, workers).draw(*self.forest.learnt.fill_limits(self.detection.zoom), labels, workers)
        return labels

    def label(
        self, get_tree: Callable[[int, Workers], MergeTree], merge: float | None, min_size: int | None, workers: Workers
    ) -> Objects:
        """Cut the tree of each part, and number the objects through the whole box, in the stack's order of axes."""
        learnt = self.forest.learnt
        merge, min_size = learnt.fill_limits(self.zoom, merge, min_size)
        min_part = min_size if self.link_step is None else min(min_size, learnt.scale_min_size(self.detection.zoom))
        places = [relative_box(part, self.box) for part in self.parts]
        labels = np.empty(box_shape(self.box), np.int32)

        def label_part(number: int, workers: Workers) -> np.ndarray:
            tree = get_tree(number, workers)
            return tree.draw(merge, min_part, labels[places[number]].reshape(tree.basins.shape), workers)[1:]

        confidences = workers.nested("Finding objects", label_part, range(len(places)))
        for place, earlier in zip(places[1:], np.cumsum(list(map(len, confidences))).tolist(), strict=False):
            np.add(labels[place], earlier, out=labels[place], where=labels[place] > 0)
        objects = Objects(labels, np.concatenate([np.full(1, np.nan, np.float32), *confidences]))
        return objects if self.link_step is None else link_slices(objects, min_size, workers)
