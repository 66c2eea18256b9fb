"""The annotated blocks of a slice, found at a cost that follows the annotation and not the size of the image."""

from collections.abc import Callable
from itertools import product
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np

from ..annotation.annotated_image import AnnotatedImage
from ..annotation.ground_truth import GroundTruth, find_regions, interpret_labels
from ..annotation.label_images import as_integer_labels
from ..annotation.meaning import Meaning
from ..annotation.planes import find_annotated_boxes
from ..errors import InputError
from ..image.arrays import Index
from ..image.windows import Box, Window
from ..runtime.workers import Workers

BLOCK = 1024
"""Labels are read in blocks of at most this side."""
CONTEXT = 64
MOST_BLANK = 16
"""Where all that is unpainted is background, this many blocks without paint are learnt from, or one for each with."""

LabelReader = Callable[[Box], tuple[list[np.ndarray], np.ndarray | None]]
"""Returns each annotator's labels in some rows and columns of a slice, and the mask there if there is one."""


class Block(NamedTuple):
    """An annotated `window` of a slice, with each person's truth for a window `around` it."""

    slice: Index
    window: Window
    around: Window
    truths: list[GroundTruth]
    unpainted: str
    """What label 0 meant."""


def find_bounds(marks: np.ndarray, window: Window) -> Window:
    """Return the smallest part of a window that holds all of its `marks`."""
    left, top, width, height = cv2.boundingRect(marks.view(np.uint8))
    return Window(window.top + top, window.top + top + height, window.left + left, window.left + left + width)


def read_image_blocks(item: AnnotatedImage, workers: Workers) -> list[Block]:
    """Return the annotated blocks of all slices. In a stack, a slice without any paint is taken as not annotated."""
    shape = item.stack.shape
    boxes = find_annotated_boxes(item, 2, workers)
    blocks = []
    for index in sorted(boxes) if len(shape) > 2 else [()]:

        def read(box: Box, index: Index = index) -> tuple[list[np.ndarray], np.ndarray | None]:
            workers.report("Reading labels", 0, 1)
            labels = [np.asarray(each[(*index, *box)]) for each in item.annotators]
            return labels, None if item.mask is None else np.asarray(item.mask[(*index, *box)])

        windows = [Window.of(box) for box in boxes.get(index, [])]
        blocks += read_blocks(read, index, shape[-2:], windows, item.meaning, item.mask is not None)
    return blocks


def read_blocks(
    read: LabelReader,
    index: Index,
    shape: tuple[int, ...],
    windows: list[Window],
    meaning: Meaning,
    is_masked: bool,
    is_side_view: bool = False,
) -> list[Block]:
    """Return the annotated blocks of a slice of this `shape`, whose paint or mask lies within some `windows`.

    Labels that are ragged from slice to slice look blended from the side, and are not refused for that.
    """
    interpret = find_regions if is_side_view else interpret_labels
    blocks = []
    for block in _choose_blocks(shape, windows, meaning.unpainted == "background" and not is_masked):
        around = block.grown(CONTEXT + 4).clipped(shape)
        labels, inside = read(around.slices)
        if inside is not None and not inside[block.within(around)].any():
            continue
        if meaning.unpainted != "background":
            painted = np.any([each[block.within(around)] != 0 for each in labels], axis=0)
            if not painted.any():
                continue
            if meaning.unpainted == "unlabelled":
                block = find_bounds(painted, block).grown(4).clipped(shape)
        needed = block.grown(CONTEXT).clipped(shape)
        place = needed.within(around)
        mask = None if inside is None else inside[place]
        truths = [interpret(as_integer_labels(each[place]), meaning, mask) for each in labels]
        blocks.append(Block(index, block, needed, truths, meaning.unpainted))
    return blocks


def _choose_blocks(shape: tuple[int, ...], windows: list[Window], with_blank: bool) -> list[Window]:
    """Return the blocks that meet any of the windows and, `with_blank`, some of the others."""
    counts = [ceil(length / BLOCK) for length in shape]
    rows, columns = (np.arange(count + 1) * length // count for length, count in zip(shape, counts, strict=True))
    chosen = np.zeros(counts, bool)
    for top, bottom, left, right in windows:
        first_row, last_row = np.searchsorted(rows, [top, bottom - 1], "right") - 1
        first_column, last_column = np.searchsorted(columns, [left, right - 1], "right") - 1
        chosen[first_row : last_row + 1, first_column : last_column + 1] = True
    if with_blank:
        blank = np.flatnonzero(~chosen)
        spread = np.argsort(np.arange(len(blank)) * 0.618034 % 1)
        chosen.flat[blank[spread[: max(MOST_BLANK, chosen.sum())]]] = True
    return [
        Window(*rows[row : row + 2].tolist(), *columns[column : column + 2].tolist())
        for row, column in product(*map(range, counts))
        if chosen[row, column]
    ]


def require_boundaries(blocks: list[Block]) -> None:
    """Refuse annotation from which no boundary can be learnt."""
    if not any(truth.boundaries().any() for block in blocks for truth in block.truths):
        raise InputError("The labels show no boundary: paint at least one object, or draw along a boundary.")
