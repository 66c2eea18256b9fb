"""Which planes of a volume were annotated, in which of the three directions, and what they say.

Paint on a single plane shows as a thin line in every plane that crosses it, and such a line is no object. Paint on
many slices in a row is a body, of which side views are as true as slices.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..image.arrays import Array, Index
from ..image.sparse import find_filled_boxes
from ..image.windows import Box, Window, box_start, grow_box, relative_box
from ..runtime.workers import Workers
from .annotated_image import AnnotatedImage
from .meaning import Meaning

THIN = 2
"""Paint that is at most this many voxels thick along an axis lies in a plane across that axis."""
FLAT_SHARE = 0.25
FEWEST_FLAT = 12
"""A plane was painted by itself if this share of its paint lies in it, and at least this many voxels."""
STANDING_OUT = 4
"""A plane from the side must also have this many times as much such paint as the planes near it."""
FEWEST_SLICES = 5
"""A body has at least this many slices."""
BLUNTEST_END = 0.75
"""An object whose first or last slice has more than this share of its largest one's area was not painted to its end."""
SLAB = 32
"""Labels are read this many slices at a time."""


class Plane(NamedTuple):
    """Plane `number` across `axis`, which is 0 for z, 1 for y and 2 for x."""

    axis: int
    number: int


def mark_thin(marks: np.ndarray, axis: int) -> np.ndarray:
    """Mark the runs of at most `THIN` marks along an axis."""
    marks = np.moveaxis(marks, axis, 0)
    length = max(len(marks) - THIN, 0)
    starts_long = np.logical_and.reduce([marks[shift : shift + length] for shift in range(THIN + 1)])
    thin = marks.copy(order="K")
    for shift in range(THIN + 1):
        thin[shift : shift + length] &= ~starts_long
    return np.moveaxis(thin, 0, axis)


def _group_boxes(boxes: list[Box]) -> Iterator[Box]:
    """Join the boxes of neighbouring slices that lie over each other, as every read of a lazy array has its price."""
    groups: dict[tuple[int, ...], list[Box]] = {}
    for box in boxes:
        groups.setdefault((box[0].start // SLAB, box[1].start // 1024, box[2].start // 1024), []).append(box)
    for group in groups.values():
        yield tuple(
            slice(min(part.start for part in parts), max(part.stop for part in parts))
            for parts in zip(*group, strict=True)
        )


@dataclass(frozen=True)
class VolumeAnnotation:
    """The annotation of one (z, y, x) volume. `survey_volumes` finds them."""

    annotators: list[Array]
    mask: Array | None
    meaning: Meaning
    boxes: list[Box]
    """These hold all of the annotation."""
    painted: tuple[np.ndarray, ...]
    """For each axis, whether each plane across it was annotated by itself."""
    slices: np.ndarray
    """Whether each slice is annotated, by itself or with its neighbours."""
    body: np.ndarray
    """Whether each slice belongs to a body."""
    whole_labels: np.ndarray
    """Where only some objects are painted: the labels that side views may show."""

    @classmethod
    def survey(
        cls, annotators: list[Array], mask: Array | None, meaning: Meaning, boxes: list[Box], workers: Workers
    ) -> "VolumeAnnotation":
        """Find out how a volume was annotated. `boxes` hold all of what `_choose_sources` returns."""
        is_partial = meaning.unpainted == "unlabelled"
        sources = _choose_sources(annotators, mask, meaning)
        shape = annotators[0].shape

        def read_marks(box: Box) -> np.ndarray:
            marks = np.logical_or.reduce([np.asarray(each[box]) != 0 for each in sources])
            return marks & (np.asarray(mask[box]) != 0) if is_partial and mask is not None else marks

        totals = [np.zeros(length) for length in shape]
        for box in boxes:
            _add_to_planes(totals, read_marks(box), box)
        flat = [np.zeros(length) for length in shape]
        thick = np.zeros(shape[0])
        for box in boxes:
            workers.report("Reading labels", 0, 1)
            around = grow_box(box, (THIN,) * 3, shape)
            marks, inner = read_marks(around), relative_box(box, around)
            thin = np.array([mark_thin(marks, axis)[inner] for axis in range(3)])
            thick[box[0]] += (marks[inner] & ~thin.any(axis=0)).sum(axis=(1, 2))
            _vote_for_planes(flat, totals, thin, box)

        painted = tuple((votes >= FLAT_SHARE * total) & (votes > 0) for votes, total in zip(flat, totals, strict=True))
        for axis in (1, 2):
            # Fine strokes on many slices in a row form sheets, which are thin in every plane that they pass.
            padded = np.pad(flat[axis], THIN)
            beside = np.maximum(padded[: -2 * THIN], padded[2 * THIN :])
            painted[axis][flat[axis] < np.maximum(FEWEST_FLAT, STANDING_OUT * beside)] = False
        has_side_planes = painted[1].any() or painted[2].any()
        slices = painted[0] | (thick >= FEWEST_FLAT) if has_side_planes else totals[0] > 0
        body = _keep_long_runs(slices & ~painted[0] if is_partial else slices)
        whole = _find_whole_labels(annotators, boxes, meaning) if is_partial and body.any() else np.zeros(0, int)
        return cls(annotators, mask, meaning, boxes, painted, slices, body, whole)

    def list_side_views(self, axis: int) -> np.ndarray:
        """Return the indices of the planes across y or x that cut a body, and were not painted by themselves."""
        cuts = np.zeros(len(self.painted[axis]), bool)
        if self.meaning.unpainted != "unlabelled" or len(self.whole_labels):
            for box in self.boxes:
                cuts[box[axis]] |= self.body[box[0]].any()
        return np.flatnonzero(cuts & ~self.painted[axis])

    def locate(self, plane: Plane) -> list[Window]:
        """Return windows that hold all of a plane's paint, or of its mask."""
        cut = [box for box in self.boxes if box[plane.axis].start <= plane.number < box[plane.axis].stop]
        return [Window.of(box[: plane.axis] + box[plane.axis + 1 :]) for box in cut]

    def read(self, plane: Plane, window: Box) -> tuple[list[np.ndarray], np.ndarray | None]:
        """Return each annotator's labels in a window of a plane, and where they count."""
        place = (*window[: plane.axis], plane.number, *window[plane.axis :])
        labels = [np.asarray(each[place]) for each in self.annotators]
        inside = None if self.mask is None else np.asarray(self.mask[place]) != 0
        is_side_view = plane.axis > 0 and not self.painted[plane.axis][plane.number]
        if is_side_view:
            rows = np.broadcast_to(self.body[window[0], None], labels[0].shape)
            inside = rows.copy() if inside is None else inside & rows
        if self.meaning.unpainted != "unlabelled":
            return labels, inside
        if is_side_view:
            labels = [each * np.isin(each, self.whole_labels) for each in labels]
        return [self._erase_crossings(each, plane, window) for each in labels], inside

    def _erase_crossings(self, labels: np.ndarray, plane: Plane, window: Box) -> np.ndarray:
        """Remove the lines that other painted planes leave in this one."""
        others = [axis for axis in range(3) if axis != plane.axis]
        crossings = np.zeros(labels.shape, bool)
        for own_axis, (axis, part) in enumerate(zip(others, window, strict=True)):
            if (crossed := self.painted[axis][part]).any():
                crossings |= mark_thin(labels != 0, own_axis) & np.expand_dims(crossed, 1 - own_axis)
        return labels * ~crossings


def _choose_sources(annotators: list[Array], mask: Array | None, meaning: Meaning) -> list[Array]:
    """Return what shows where a volume is annotated: its mask if everything in that is labelled, or else its paint."""
    return annotators if mask is None or meaning.unpainted == "unlabelled" else [mask]


def find_annotated_boxes(item: AnnotatedImage, ndim: int, workers: Workers) -> dict[Index, list[Box]]:
    """Return boxes that hold the annotation of each slice that has any, or with an `ndim` of 3 of each such volume."""
    boxes: dict[Index, list[Box]] = {}
    for source in _choose_sources(item.annotators, item.mask, item.meaning):
        for box in find_filled_boxes(source, workers):
            boxes.setdefault(tuple(box_start(box[:-ndim])), []).append(box[-ndim:])
    return boxes


def survey_volumes(item: AnnotatedImage, workers: Workers) -> dict[Index, VolumeAnnotation]:
    """Return the annotation of each volume of a stack that has any."""
    boxes = find_annotated_boxes(item, 3, workers)
    return {
        index: VolumeAnnotation.survey(
            [each[index] for each in item.annotators],
            None if item.mask is None else item.mask[index],
            item.meaning,
            list(_group_boxes(boxes[index])),
            workers,
        )
        for index in sorted(boxes)
    }


def _add_to_planes(totals: list[np.ndarray], marks: np.ndarray, box: Box) -> None:
    for axis, total in enumerate(totals):
        total[box[axis]] += marks.sum(axis=tuple(other for other in range(3) if other != axis))


def _vote_for_planes(votes: list[np.ndarray], totals: list[np.ndarray], thin: np.ndarray, box: Box) -> None:
    """Give each thin voxel to its plane. That of a fine stroke is thin in two ways, and goes to the fuller plane."""
    voxels = np.nonzero(thin.any(axis=0))
    indices = [each + part.start for each, part in zip(voxels, box, strict=True)]
    chosen = np.argmax([thin[axis][voxels] * totals[axis][indices[axis]] for axis in range(3)], axis=0)
    for axis in range(3):
        votes[axis] += np.bincount(indices[axis][chosen == axis], minlength=len(votes[axis]))


def _keep_long_runs(slices: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.binary_opening(slices, np.ones(FEWEST_SLICES, bool))


def _find_whole_labels(annotators: list[Array], boxes: list[Box], meaning: Meaning) -> np.ndarray:
    """Return the labels of objects that taper to both ends or leave the volume there, and that of the background."""
    depth = annotators[0].shape[0]
    areas: dict[int, np.ndarray] = {}
    for box in boxes:
        for labels in annotators:
            for z, plane in enumerate(np.asarray(labels[box]), box[0].start):
                for label, area in zip(*np.unique(plane[plane != 0], return_counts=True), strict=True):
                    areas.setdefault(int(label), np.zeros(depth))[z] += area

    def is_whole(profile: np.ndarray) -> bool:
        # Each slice that lies beside an unpainted one is an end. The volume's own ends are not.
        padded = np.pad(profile, 1, constant_values=1)
        ends = profile[(padded[:-2] == 0) | (padded[2:] == 0)]
        return bool(np.count_nonzero(profile) > THIN and ends.max(initial=0) <= BLUNTEST_END * profile.max())

    strokes = meaning.background_label, meaning.boundary_label
    whole = [label for label, profile in areas.items() if label not in strokes and is_whole(profile)]
    return np.array([*whole, meaning.background_label] if whole and meaning.background_label else whole, int)
