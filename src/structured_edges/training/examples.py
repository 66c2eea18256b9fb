"""Images and labels as users pass them, to the annotated pieces that training reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..annotations import Meaning, Truth, interpret, label_array, outline
from ..errors import InputError
from ..levels import Intake, learnt, levels, spread
from ..pixels import Source
from ..progress import Workers
from ..settings import Settings
from ..stack import Array, Index, Stack
from ..windows import Window, Zoom

BLOCK = 1024
"""Labels are read in blocks of at most this side."""
CONTEXT = 64
COARSE = 32


@dataclass(frozen=True)
class Example:
    """An annotated `window` of one slice. Each person's truth covers `around`, which is a little larger."""

    source: Source
    window: Window
    around: Window
    truths: list[Truth]
    zoom: Zoom
    """From this image's pixels to those of the forest."""

    def scale(self, settings: Settings) -> Zoom:
        return self.zoom[0] * settings.scale, self.zoom[1] * settings.scale

    def truth(self, person: int = 0) -> Truth:
        return self.truths[person].cut(self.window.within(self.around))

    @property
    def known(self) -> np.ndarray:
        """Where in `window` anyone has annotated."""
        return np.any([truth.known[self.window.within(self.around)] for truth in self.truths], axis=0)

    def hull(self) -> np.ndarray:
        """Return the (y, x) corners of the convex hull of what is known."""
        rim = cv2.findNonZero(outline(np.pad(self.known, 1)).view(np.uint8))
        return cv2.convexHull(rim).reshape(-1, 2)[:, ::-1] + [self.window.top - 1, self.window.left - 1]

    def narrowed(self, window: Window) -> "Example":
        return replace(self, window=window)

    def pieces(self, side: int, tight: bool = True) -> Iterator["Example"]:
        """Yield windows of at most this side that hold each annotated pixel once. `tight` ones hold little else."""
        for tile in self.window.tiles(side, side):
            if (known := self.narrowed(tile).known).any():
                left, top, width, height = cv2.boundingRect(known.view(np.uint8))
                top, left = top + tile.top, left + tile.left
                piece = self.narrowed(Window(top, top + height, left, left + width))
                sparse = tight and known.sum() < height * width / 4 and max(height, width) > 4 * COARSE
                yield from piece.pieces(-(-max(height, width) // 2)) if sparse else [piece]


class Annotated(NamedTuple):
    """An image, each person's labels and the mask."""

    stack: Stack
    people: list[Array]
    mask: Array
    meaning: Meaning
    zoom: Zoom


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def for_each(value: Any, images: Any, name: str) -> list[Any]:
    """Return an argument for each image. With a list of images, a list gives each its own."""
    count = len(as_list(images))
    if not isinstance(value, list) or not isinstance(images, list | tuple):
        return [value] * count
    if len(value) != count:
        raise InputError(f"There are {count} images, but {name} is a list of {len(value)}.")
    return value


def paired(images: Any, labels: Any, mask: Any) -> list[tuple[Array, list[Array], Array]]:
    """Return (image, each person's labels, mask) for one image or a list of them."""
    if not isinstance(images, list | tuple):
        nested = isinstance(labels, list | tuple) and len(labels) == 1
        images, labels = [images], labels if nested else [labels]
    labels = as_list(labels)
    masks = [None] * len(images) if mask is None else as_list(mask)
    if not images:
        raise InputError("There are no images.")
    for noun, items in (("label images", labels), ("masks", masks)):
        if len(items) != len(images):
            raise InputError(f"There are {len(images)} images but {len(items)} {noun}.")
    if not all(as_list(people) for people in labels):
        raise InputError("An image has an empty list of labels.")
    return [(image, as_list(people), each) for image, people, each in zip(images, labels, masks, strict=True)]


def gather(annotated: list[Annotated], intake: Intake, workers: Workers) -> tuple[list[Example], Intake]:
    """Find the annotation, and learn the levels of the images that have any."""

    def read(item: Annotated) -> list[tuple[Index, Window, Window, list[Truth]]]:
        stack, people, mask, meaning, _ = item
        labels = [label_array(each, stack.shape) for each in people]
        mask = None if mask is None else label_array(mask, stack.shape, "mask")
        return [
            (index, *block) for index in stack.indices() for block in _blocks(labels, mask, index, meaning, workers)
        ]

    found = workers.map("Reading labels", read, annotated)
    used = [(item, blocks) for item, blocks in zip(annotated, found, strict=True) if blocks]
    if not any(truth.boundaries().any() for _, blocks in used for *_, truths in blocks for truth in truths):
        raise InputError("The labels show no boundary: paint at least one object, or draw along a boundary.")
    measured = workers.map("Measuring brightness", lambda item: spread(item[0].stack, intake), used)
    intake = learnt(intake, measured, [_background(item.stack, blocks) for item, blocks in used])
    examples = []
    for ((stack, *_, zoom), blocks), statistics in zip(used, measured, strict=True):
        stack_levels = levels(stack, intake, statistics)
        examples += [
            Example(Source.of(stack, index, intake, stack_levels), window, around, truths, zoom)
            for index, window, around, truths in blocks
        ]
    return examples, intake


def _background(stack: Stack, blocks: list[tuple[Index, Window, Window, list[Truth]]]) -> np.ndarray | None:
    """Return each channel's median over some of an image's annotated background."""
    for index, _, around, (truth, *_) in blocks:
        if (marks := truth.background[::3, ::3]).any():
            values = stack.read(index, around)[::3, ::3][marks].astype(float)
            if (finite := np.isfinite(values).all(axis=1)).any():
                return np.median(values[finite], axis=0)
    return None


def _blocks(
    people: list[Array], mask: Array, index: Index, meaning: Meaning, workers: Workers
) -> Iterator[tuple[Window, Window, list[Truth]]]:
    """Yield the annotated blocks of a slice. In a stack, a slice without any paint is taken as not annotated."""
    shape = people[0].shape
    blocks = list(Window.whole(shape).tiles(BLOCK, BLOCK))

    def read(array: Array, window: Window) -> np.ndarray:
        return np.asarray(array[(*index, *window.slices)])

    if index and mask is None and not any(read(labels, block).any() for labels in people for block in blocks):
        return
    for block in blocks:
        if workers.stop[0]:
            return
        if mask is not None and not read(mask, block).any():
            continue
        if meaning.unpainted != "background":
            painted = np.any([read(labels, block) != 0 for labels in people], axis=0)
            if not painted.any():
                continue
            if meaning.unpainted == "unlabelled":
                left, top, width, height = cv2.boundingRect(painted.view(np.uint8))
                top, left = top + block.top, left + block.left
                block = Window(top, top + height, left, left + width).grown(4).clipped(shape)
        around = block.grown(CONTEXT).clipped(shape)
        inside = None if mask is None else read(mask, around)
        yield block, around, [interpret(read(labels, around), meaning, inside) for labels in people]
