"""Images and labels to the annotated pieces that training reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import cv2
import numpy as np

from ..annotation.annotated_image import AnnotatedImage
from ..annotation.ground_truth import GroundTruth, mark_outlines
from ..annotation.label_images import as_label_array
from ..annotation.line_masks import settle_line_masks
from ..annotation.meaning import Meaning
from ..annotation.settling import settle_labels
from ..image.arrays import Index
from ..image.input_spec import InputSpec
from ..image.normalisation import Spread, choose_levels, learn_brightness, measure_spread
from ..image.pixels import SliceReader
from ..image.spacing import compute_zoom
from ..image.sparse import store_if_sparse
from ..image.stack import Stack
from ..image.stack_levels import measure_levels_at, read_overview
from ..image.windows import Window, Zoom
from ..runtime.workers import Workers
from ..settings import Settings
from .blocks import Block, find_bounds, read_image_blocks, require_boundaries

COARSE = 32


@dataclass(frozen=True)
class Example:
    """An annotated `window` of one slice. Each person's truth covers `around`, which is a little larger."""

    source: SliceReader
    window: Window
    around: Window
    truths: list[GroundTruth]
    unpainted: str
    """What label 0 meant."""
    zoom: Zoom
    """From this image's pixels to those of the forest."""

    @classmethod
    def of(cls, source: SliceReader, block: Block, zoom: Zoom) -> "Example":
        return cls(source, block.window, block.around, block.truths, block.unpainted, zoom)

    @property
    def slice_key(self) -> tuple[int, Index]:
        """This is equal for the examples of one slice of one image."""
        return id(self.source.stack), self.source.index

    @property
    def is_partial(self) -> bool:
        """Whether only some of what lies here is annotated."""
        return not self.truths[0].known.all()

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
                piece = self.narrowed(find_bounds(known, tile))
                height, width = piece.window.shape
                sparse = tight and known.sum() < height * width / 4 and max(height, width) > 4 * COARSE
                yield from piece.pieces(-(-max(height, width) // 2)) if sparse else [piece]


def gather_examples(
    annotated: list[AnnotatedImage], input_spec: InputSpec, pixel_size: float | None, workers: Workers
) -> tuple[list[Example], InputSpec]:
    """Find the annotation, and learn the brightness of the images that have any.

    `pixel_size` is the forest's, in micrometres, to which images of another are resized.
    """
    annotated = settle_annotation(annotated, workers)
    found = workers.map("Reading labels", lambda item: read_image_blocks(item, workers.quiet(1)), annotated)
    used = [(item.stack, blocks) for item, blocks in zip(annotated, found, strict=True) if blocks]
    require_boundaries([block for blocks in found for block in blocks])
    slices = [(stack, list(group)) for stack, blocks in used for _, group in groupby(blocks, lambda block: block.slice)]

    def measure(item: tuple[Stack, list[Block]]) -> Spread:
        stack, blocks = item
        spread, shading = measure_spread(read_overview(stack, blocks[0].slice), stack.shape[-2:], input_spec)
        reader = SliceReader.of(stack, blocks[0].slice, input_spec, choose_levels(spread, shading, input_spec))
        background = measure_background(reader, blocks)
        return spread if background is None else spread._replace(median=background)

    def make_examples(item: tuple[Stack, list[Block]]) -> list[Example]:
        stack, blocks = item
        index = blocks[0].slice
        reader = SliceReader.of(stack, index, learnt, measure_levels_at(stack, index, learnt))
        zoom = compute_zoom(stack.pixel_size, pixel_size)[1:]
        return [Example.of(reader, block, zoom) for block in blocks]

    learnt = learn_brightness(input_spec, workers.map("Measuring brightness", measure, slices))
    return [example for each in workers.map("Measuring brightness", make_examples, slices) for example in each], learnt


def settle_annotation(annotated: list[AnnotatedImage], workers: Workers) -> list[AnnotatedImage]:
    """Return the images with integer labels in which 0 is what their meaning says, and with thin masks as lines."""
    owners = [item for item in annotated for _ in item.annotators]
    labels = [as_label_array(each, item.stack.shape) for item in annotated for each in item.annotators]
    masks = [None if item.mask is None else as_label_array(item.mask, item.stack.shape, "mask") for item in owners]
    labels = [store_if_sparse(each, workers) for each in labels]
    labels = settle_labels(labels, [item.meaning for item in owners], masks)
    plain = Meaning("background")
    plain_labels = [each for each, item in zip(labels, owners, strict=True) if item.meaning == plain]
    meaning_of_plain = settle_line_masks(plain_labels, plain) if plain_labels else plain

    settled = []
    first = 0
    for item in annotated:
        annotators = labels[first : first + len(item.annotators)]
        meaning = meaning_of_plain if item.meaning == plain else item.meaning
        settled.append(replace(item, annotators=annotators, meaning=meaning, mask=masks[first]))
        first += len(annotators)
    return settled


def measure_background(reader: SliceReader, blocks: list[Block]) -> np.ndarray | None:
    """Return each channel's median over some of a slice's annotated background."""
    for block in blocks:
        if (marks := block.truths[0].background[::3, ::3]).any():
            values = reader.evenly_lit(block.around)[::3, ::3][marks].astype(float)
            if (finite := np.isfinite(values).all(axis=1)).any():
                return np.median(values[finite], axis=0)
    return None
