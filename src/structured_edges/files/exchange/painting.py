"""Shapes to an annotation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import cv2
import numpy as np

from ...annotation.annotation import Annotation
from ...errors import InputError
from ...image.arrays import Array, Index, blank_labels
from ...image.stack import Stack
from ...image.windows import Window
from .outlines import fill_polygon
from .planes import planes_to_indices
from .shapes import Role, Shape

BLOCK = 1024
"""Shapes are painted a square of this side at a time, which is a chunk of a large label image."""
PAINTING_ORDER = [Role.COMPLETE, Role.BACKGROUND, Role.OBJECT, Role.BOUNDARY]
FRACTION_BITS = 4
"""OpenCV takes the points of a line as integers with this many binary places."""
MAX_COORDINATE = 1 << 24
MAX_LINE_WIDTH = 1024


def paint_shapes(shapes: Sequence[Shape], stack: Stack) -> Annotation:
    """Return the annotation that shapes make on a stack, in its order of axes.

    Where objects overlap, the smaller one gets the pixels. Boundary strokes lie over objects, and those over
    background. Labels and their meaning are those that an export noted, and new ones for other shapes.
    """
    shapes = [shape for shape in shapes if shape.polygons or shape.lines]
    indices = planes_to_indices(shapes, stack)
    windows = _find_windows(shapes, stack.shape)
    notes = {key: value for shape in shapes for key, value in shape.notes.items()}
    height, width = stack.shape[-2:]
    if notes.get("size", f"{width}x{height}") != f"{width}x{height}":
        raise InputError(f"The shapes are from an image of {notes['size']} pixels, but this one has {width}x{height}.")

    noted = Annotation.from_notes(None, notes)
    strokes = _choose_stroke_labels(shapes, noted)
    values = _choose_labels(shapes, indices, strokes)
    fits_int32 = all(abs(value) < 2**31 for value in values)
    labels = blank_labels(stack.shape, np.int32 if fits_int32 else np.int64 if min(values) < 0 else np.uint64)
    complete = blank_labels(stack.shape, bool) if any(shape.role is Role.COMPLETE for shape in shapes) else None

    areas = [_measure_area(shape) for shape in shapes]
    order = sorted(range(len(shapes)), key=lambda number: (PAINTING_ORDER.index(shapes[number].role), -areas[number]))
    blocks: dict[tuple[Index, Window], list[int]] = defaultdict(list)
    for number in order:
        for block in _list_blocks(windows[number], stack.shape):
            blocks[indices[number], block].append(number)

    value_of = np.array([*values, 0], labels.dtype)
    enclosed: dict[int, set[int]] = defaultdict(set)
    for (index, block), numbers in blocks.items():
        # The last of `value_of` is 0, so -1 stands for no shape.
        owners = np.full(block.shape, -1, np.int32)
        is_complete = np.zeros(block.shape, bool)
        for number in numbers:
            window = _intersect(windows[number], block)
            marks = _mark_pixels(shapes[number], window)
            if shapes[number].role is Role.COMPLETE:
                is_complete[window.within(block)] |= marks
                continue
            part = owners[window.within(block)]
            beneath = part[marks]
            if len(beneath) and beneath[0] >= 0 and (beneath == beneath[0]).all():
                outer = int(beneath[0])
                if shapes[outer].role is shapes[number].role is Role.OBJECT and 2 * areas[number] < areas[outer]:
                    enclosed[outer] |= {number} if window == windows[number] else set()
            part[marks] = number
        _store(labels, index, block, value_of[owners])
        _store(complete, index, block, is_complete)

    for outer, inner in enclosed.items():
        if len(inner) > 1:
            raise InputError(
                f"{shapes[outer].name!r} encloses {len(inner)} other objects, so it can hardly be one itself: delete "
                "it, or if every object in it is outlined, give it the name (in QuPath, the class) 'Fully labelled'."
            )
    return Annotation(labels, noted.unpainted, strokes[Role.BACKGROUND], strokes[Role.BOUNDARY], complete)


def _store(target: Array | None, index: Index, block: Window, values: np.ndarray) -> None:
    if target is not None and values.any():
        target[(*index, *block.slices)] = values


def _find_windows(shapes: Sequence[Shape], image_shape: tuple[int, ...]) -> list[Window]:
    """Return the part of the image that each shape may cover."""
    if not shapes:
        return []
    parts = [[*(ring for polygon in shape.polygons for ring in polygon), *shape.lines] for shape in shapes]
    points = np.concatenate([part for each in parts for part in each])
    firsts = np.cumsum([0, *(sum(map(len, each)) for each in parts[:-1])])
    line_widths = np.array([shape.line_width for shape in shapes], float)
    margins = (line_widths / 2 + 1) * [bool(shape.lines) for shape in shapes]
    starts = np.floor(np.minimum.reduceat(points, firsts) - margins[:, None])
    stops = np.ceil(np.maximum.reduceat(points, firsts) + margins[:, None])

    is_sane = (np.abs([starts, stops]) < MAX_COORDINATE).all(axis=(0, 2))
    is_sane &= (line_widths > 0) & (line_widths <= MAX_LINE_WIDTH)
    if not is_sane.all():
        name = shapes[int(is_sane.argmin())].name
        raise InputError(f"The coordinates or the line width of {name!r} are beyond those of any image.")
    height, width = image_shape[-2:]
    is_outside = ((starts >= (width, height)) | (stops <= 0)).any(axis=1)
    if is_outside.any():
        raise InputError(
            f"{shapes[int(is_outside.argmax())].name!r} lies outside the image, which has {width}x{height} pixels: "
            "was it drawn on another image, or at another resolution?"
        )
    corners = np.hstack([np.maximum(starts, 0), np.minimum(stops, (width, height))]).astype(int)
    return [Window(top, bottom, left, right) for left, top, right, bottom in corners.tolist()]


def _intersect(a: Window, b: Window) -> Window:
    return Window(max(a.top, b.top), min(a.bottom, b.bottom), max(a.left, b.left), min(a.right, b.right))


def _list_blocks(window: Window, image_shape: tuple[int, ...]) -> Iterator[Window]:
    height, width = image_shape[-2:]
    for top in range(window.top // BLOCK * BLOCK, window.bottom, BLOCK):
        for left in range(window.left // BLOCK * BLOCK, window.right, BLOCK):
            yield Window(top, min(top + BLOCK, height), left, min(left + BLOCK, width))


def _measure_area(shape: Shape) -> float:
    """Return the area inside a shape's outlines, its holes included."""
    return sum(max(cv2.contourArea(ring.astype(np.float32)) for ring in polygon) for polygon in shape.polygons)


def _mark_pixels(shape: Shape, window: Window) -> np.ndarray:
    marks = np.zeros(window.shape, bool)
    for polygon in shape.polygons:
        marks |= fill_polygon(polygon, window.top, window.left, window.shape)
    if shape.lines and marks.size:
        corner = (window.left + 0.5, window.top + 0.5)
        lines = [np.rint((line - corner) * (1 << FRACTION_BITS)).astype(np.int32) for line in shape.lines]
        cv2.polylines(marks.view(np.uint8), lines, False, 1, max(1, round(shape.line_width)), shift=FRACTION_BITS)
    return marks


def _noted_label(shape: Shape) -> int:
    """Return the label that an object had when it was exported, or 0."""
    return int(shape.notes.get("label", 0)) if shape.role is Role.OBJECT else 0


def _choose_stroke_labels(shapes: Sequence[Shape], noted: Annotation) -> dict[Role, int | None]:
    """Return the labels of background and of boundary: as noted, or if needed the first that are free."""
    strokes = {Role.BACKGROUND: noted.background_label, Role.BOUNDARY: noted.boundary_label}
    taken = {*map(_noted_label, shapes), *strokes.values()}
    for first, role in enumerate(strokes, 1):
        if not strokes[role] and any(shape.role is role for shape in shapes):
            strokes[role] = next(label for label in count(first) if label not in taken)
            taken.add(strokes[role])
    return strokes


def _choose_labels(shapes: Sequence[Shape], indices: list[Index], strokes: dict[Role, int | None]) -> list[int]:
    """Return the label of each shape. A copy of an exported object is another object, so it gets a new one."""
    stroke_labels = [label for label in strokes.values() if label]
    new_labels = count(max([0, *map(_noted_label, shapes), *stroke_labels]) + 1)
    used: set[tuple[Index, int]] = set()
    labels = []
    for shape, index in zip(shapes, indices, strict=True):
        label = strokes.get(shape.role) or _noted_label(shape)
        if shape.role is Role.OBJECT and (not label or label in stroke_labels or (index, label) in used):
            label = next(new_labels)
        used.add((index, label))
        labels.append(label)
    return labels
