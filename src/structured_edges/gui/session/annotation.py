"""What the user has painted on one image, with one history for strokes and corrections."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal
from skimage.draw import polygon

from ...annotation.meaning import Meaning
from ...errors import InputError
from ...image.arrays import Array, Index, blank_labels
from ...image.windows import Box, Window, box_shape, box_start

BLOCK = 2048
MOST_NARROW_LABEL = 60_000
"""Labels up to this are held in 16 bits, which napari draws at once, and which leaves room for more objects."""
HISTORY = 200
NEW_MEANING = Meaning("unlabelled", background_label=1, boundary_label=2)
BACKGROUND, BOUNDARY = "background_label", "boundary_label"


class Area(NamedTuple):
    """A polygon on one slice, in which every object is painted."""

    slice_index: Index
    corners: tuple[tuple[float, float], ...]
    """(y, x) in pixels."""


@dataclass(frozen=True)
class Content:
    """All of an annotation. A step that replaces it whole is undone by putting the old one back."""

    labels: Array
    meaning: Meaning = NEW_MEANING
    areas: tuple[Area, ...] = ()
    complete: Array | None = None
    """The same as `areas`, as a mask that came from a file. If there are `areas`, they take its place."""

    def complete_mask(self, box: Box | None = None) -> Array | None:
        """Return where every object is painted, in a box or in all of the image. None means that nothing is marked."""
        if not self.areas:
            return self.complete if self.complete is None or box is None else np.asarray(self.complete[box])
        shape = self.labels.shape if box is None else box_shape(box)
        start = np.zeros(len(shape), int) if box is None else np.array(box_start(box))
        mask = blank_labels(shape, bool) if box is None else np.zeros(shape, bool)
        for area in self.areas:
            index = np.subtract(area.slice_index, start[:-2]).astype(int)
            rows, columns = (np.array(area.corners) - start[-2:]).T
            ys, xs = polygon(rows, columns, shape[-2:])
            if len(ys) and ((index >= 0) & (index < shape[:-2])).all():
                part = (*index.tolist(), slice(ys.min(), ys.max() + 1), slice(xs.min(), xs.max() + 1))
                inside = np.array(mask[part])
                inside[ys - ys.min(), xs - xs.min()] = True
                mask[part] = inside
        return mask


class Patch(NamedTuple):
    """The labels of a box."""

    box: Box
    labels: np.ndarray


class Annotation:
    """The labels of one image and what they mean. They outlive the layer that shows them."""

    changed = Signal(object)
    """Gives the box whose labels have changed, or None if anything may have."""

    def __init__(self, content: Content, highest: int | None = None) -> None:
        self.content = content
        self.highest = _highest_label(content.labels) if highest is None else highest
        """No painted label is higher."""
        self._undo: deque[Patch | Content] = deque(maxlen=HISTORY)
        self._redo: deque[Patch | Content] = deque(maxlen=HISTORY)
        self._is_painted: bool | None = None

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Annotation":
        # For labels wider than 16 bits napari compiles a kernel, which holds up the window for seconds.
        return cls(Content(blank_labels(shape, np.uint16)), 0)

    @property
    def meaning(self) -> Meaning:
        return self.content.meaning

    @property
    def is_painted(self) -> bool:
        if self._is_painted is None:
            labels = self.content.labels
            in_memory = isinstance(labels, np.ndarray)
            self._is_painted = bool(labels.any() if in_memory else labels.nchunks_initialized)
        return self._is_painted

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def read(self, box: Box) -> np.ndarray:
        return np.array(self.content.labels[box])

    def snapshot(self) -> Content:
        """Return the content for a job. Labels in memory are copied, so that painting can go on meanwhile."""
        labels = self.content.labels
        return replace(self.content, labels=labels.copy()) if isinstance(labels, np.ndarray) else self.content

    def unused_label(self) -> int:
        label = 1 + max(self.highest, self.meaning.background_label or 0, self.meaning.boundary_label or 0)
        if label > np.iinfo(self.content.labels.dtype).max:
            raise InputError("This annotation has no label left for another object.")
        return label

    def stroke_label(self, stroke: str) -> int:
        """Return the label of BACKGROUND or BOUNDARY strokes. If there is none yet, an unused one becomes that."""
        if getattr(self.meaning, stroke) is None:
            self.set_meaning(**{stroke: self.unused_label()})
        return getattr(self.meaning, stroke)

    def write(self, box: Box, labels: np.ndarray) -> None:
        """Change the labels of a box, as one step that can be undone."""
        self._do(Patch(box, labels))

    def set_content(self, content: Content) -> None:
        """Replace everything, as one step that can be undone."""
        self.highest = max(self.highest, _highest_label(content.labels))
        self._do(content)

    def set_meaning(self, **changes: Any) -> None:
        """Change fields of the meaning."""
        if "unpainted" in changes and self.meaning.background_label == 0:
            changes.setdefault(BACKGROUND, None)
        meaning = replace(self.meaning, **changes)
        if meaning != self.meaning:
            self._do(replace(self.content, meaning=meaning))

    def set_areas(self, areas: tuple[Area, ...]) -> None:
        if areas != self.content.areas:
            self._do(replace(self.content, areas=areas))

    def clear(self) -> None:
        self._do(Content(blank_labels(self.content.labels.shape, np.uint16)))

    def undo(self) -> None:
        if not self._undo:
            raise InputError("There is nothing to undo on this image.")
        self._apply(self._undo.pop(), self._redo)

    def redo(self) -> None:
        if not self._redo:
            raise InputError("There is nothing to redo on this image.")
        self._apply(self._redo.pop(), self._undo)

    def _do(self, step: Patch | Content) -> None:
        self._redo.clear()
        self._apply(step, self._undo)

    def _apply(self, step: Patch | Content, history: deque[Patch | Content]) -> None:
        """Make a step, and add to `history` the step that takes it back."""
        if isinstance(step, Content):
            history.append(self.content)
            self.content = step
            self._is_painted = None
            self.changed.emit(None)
            return
        history.append(Patch(step.box, self.read(step.box)))
        self.content.labels[step.box] = step.labels
        self.highest = max(self.highest, int(step.labels.max()))
        self._is_painted = True if step.labels.any() else None
        self.changed.emit(step.box)


def _highest_label(labels: Array) -> int:
    if isinstance(labels, np.ndarray):
        return int(labels.max())
    import dask.array

    return int(dask.array.asarray(labels).max()) if labels.nchunks_initialized else 0


def make_paintable(labels: Array) -> Array:
    """Return a copy of integer labels that can be painted on. A large one takes memory only where it is not 0."""
    parts = [
        (*index, *window.slices)
        for index in np.ndindex(labels.shape[:-2])
        for window in Window.whole(labels.shape).grid(BLOCK)
    ]
    present = {part_number: np.unique(np.asarray(labels[part])) for part_number, part in enumerate(parts)}
    painted = [parts[number] for number, values in present.items() if values.any()]
    values = np.unique(np.concatenate(list(present.values())))
    # Small labels may be those of strokes, and keep their values. Others that napari cannot paint on are numbered anew.
    too_large = (values < 0) | (values > np.iinfo(np.int32).max // 2)
    numbers = np.where(too_large, 0, values).astype(np.int64)
    numbers[too_large] = max(numbers.max(), 2) + 1 + np.arange(too_large.sum())
    highest = numbers.max()
    copy = blank_labels(tuple(labels.shape), np.uint16 if highest <= MOST_NARROW_LABEL else np.int32)
    for part in painted:
        copy[part] = numbers[np.searchsorted(values, np.asarray(labels[part]))]
    return copy
