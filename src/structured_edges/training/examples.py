"""Images and labels to the annotated pieces that training reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ..annotation.annotated_image import AnnotatedImage
from ..annotation.ground_truth import GroundTruth, interpret_labels, mark_outlines
from ..annotation.label_images import as_label_array, with_background
from ..annotation.meaning import Meaning
from ..errors import InputError
from ..image.arrays import Array, Index
from ..image.input_spec import InputSpec
from ..image.normalisation import learnt, levels, spread
from ..image.pixels import SliceReader
from ..image.spacing import compute_zoom
from ..image.stack import Stack
from ..image.windows import Window, Zoom
from ..runtime.workers import Workers
from ..settings import Settings

BLOCK = 1024
"""Labels are read in blocks of at most this side."""
CONTEXT = 64
COARSE = 32


@dataclass(frozen=True)
class Example:
    """An annotated `window` of one slice. Each person's truth covers `around`, which is a little larger."""

    source: SliceReader
    window: Window
    around: Window
    truths: list[GroundTruth]
    zoom: Zoom
    """From this image's pixels to those of the forest."""

    def scale(self, settings: Settings) -> Zoom:
        return self.zoom[0] * settings.scale, self.zoom[1] * settings.scale

    def truth(self, annotator: int = 0) -> GroundTruth:
        return self.truths[annotator].cut(self.window.within(self.around))

    @property
    def known(self) -> np.ndarray:
        """Where in `window` anyone has annotated."""
        return np.any([truth.known[self.window.within(self.around)] for truth in self.truths], axis=0)

    def hull(self) -> np.ndarray:
        """Return the (y, x) corners of the convex hull of what is known."""
        rim = cv2.findNonZero(mark_outlines(np.pad(self.known, 1)).view(np.uint8))
        return cv2.convexHull(rim).reshape(-1, 2)[:, ::-1] + [self.window.top - 1, self.window.left - 1]

    def narrowed(self, window: Window) -> "Example":
        return replace(self, window=window)

    def pieces(self, side: int, tight: bool = True) -> Iterator["Example"]:
        """Yield windows of at most this side that hold each annotated pixel once. `tight` ones hold little else."""
        for tile in self.window.tiles(side, side):
            if (known := self.narrowed(tile).known).any():
                piece = self.narrowed(_bounds(known, tile))
                height, width = piece.window.shape
                sparse = tight and known.sum() < height * width / 4 and max(height, width) > 4 * COARSE
                yield from piece.pieces(-(-max(height, width) // 2)) if sparse else [piece]


def _bounds(marks: np.ndarray, window: Window) -> Window:
    """Return the smallest part of a window that holds all of its `marks`."""
    left, top, width, height = cv2.boundingRect(marks.view(np.uint8))
    return Window(window.top + top, window.top + top + height, window.left + left, window.left + left + width)


class _Block(NamedTuple):
    """An annotated `window` of a slice, with each person's truth for a window `around` it."""

    slice: Index
    window: Window
    around: Window
    truths: list[GroundTruth]


def gather_examples(
    annotated: list[AnnotatedImage], input_spec: InputSpec, pixel_size: float | None, workers: Workers
) -> tuple[list[Example], InputSpec]:
    """Find the annotation, and learn the brightness of the images that have any.

    `pixel_size` is the forest's, in micrometres, to which images of another are resized.
    """

    def read(item: AnnotatedImage) -> list[_Block]:
        mask = None if item.mask is None else as_label_array(item.mask, item.stack.shape, "mask")
        indices = item.stack.indices()
        return [block for index in indices for block in _blocks(item.annotators, mask, index, item.meaning, workers)]

    annotators = [as_label_array(each, item.stack.shape) for item in annotated for each in item.annotators]
    plain = iter(with_background(annotators) if all(item.meaning.is_plain for item in annotated) else annotators)
    annotated = [replace(item, annotators=[next(plain) for _ in item.annotators]) for item in annotated]
    found = workers.map("Reading labels", read, annotated)
    used = [(item.stack, blocks) for item, blocks in zip(annotated, found, strict=True) if blocks]
    if not any(truth.boundaries().any() for _, blocks in used for block in blocks for truth in block.truths):
        raise InputError("The labels show no boundary: paint at least one object, or draw along a boundary.")
    measured = workers.map("Measuring brightness", lambda item: spread(item[0], input_spec), used)
    input_spec = learnt(input_spec, measured, [_background(stack, blocks) for stack, blocks in used])
    examples = []
    for (stack, blocks), statistics in zip(used, measured, strict=True):
        stack_levels = levels(stack, input_spec, statistics)
        zoom = compute_zoom(stack.pixel_size, pixel_size)[1:]
        examples += [
            Example(SliceReader.of(stack, index, input_spec, stack_levels), window, around, truths, zoom)
            for index, window, around, truths in blocks
        ]
    return examples, input_spec


def _background(stack: Stack, blocks: list[_Block]) -> np.ndarray | None:
    """Return each channel's median over some of an image's annotated background."""
    for index, _, around, (truth, *_) in blocks:
        if (marks := truth.background[::3, ::3]).any():
            values = stack.read(index, around)[::3, ::3][marks].astype(float)
            if (finite := np.isfinite(values).all(axis=1)).any():
                return np.median(values[finite], axis=0)
    return None


def _blocks(annotators: list[Array], mask: Array, index: Index, meaning: Meaning, workers: Workers) -> Iterator[_Block]:
    """Yield the annotated blocks of a slice. In a stack, a slice without any paint is taken as not annotated."""
    shape = annotators[0].shape
    blocks = list(Window.whole(shape).tiles(BLOCK, BLOCK))

    def read(array: Array, window: Window) -> np.ndarray:
        return np.asarray(array[(*index, *window.slices)])

    if index and mask is None and not any(read(labels, block).any() for labels in annotators for block in blocks):
        return
    for block in blocks:
        if workers.stop[0]:
            return
        if mask is not None and not read(mask, block).any():
            continue
        if meaning.unpainted != "background":
            painted = np.any([read(labels, block) != 0 for labels in annotators], axis=0)
            if not painted.any():
                continue
            if meaning.unpainted == "unlabelled":
                block = _bounds(painted, block).grown(4).clipped(shape)
        around = block.grown(CONTEXT).clipped(shape)
        inside = None if mask is None else read(mask, around)
        yield _Block(
            index, block, around, [interpret_labels(read(labels, around), meaning, inside) for labels in annotators]
        )
