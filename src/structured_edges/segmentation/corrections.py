"""Put what the user has painted into the objects that a forest has found.

The annotation is the only record of corrections. It is learnt from, and it is imposed on every later result:

- Each connected patch of one painted label is an object, with exactly those pixels.
- Painted background is background. So are the unpainted pixels of an area in which every object is painted.
- A boundary stroke that crosses a found object divides it.
- What the painting leaves of a found object stays, unless it is only a rim or a scrap of it.
- In a volume, an outline painted on one plane corrects that plane of the 3D object that it matches.
"""

import numpy as np
from scipy import ndimage

from ..annotation.meaning import Meaning
from ..errors import InputError
from ..image.arrays import Array
from ..image.components import label_components
from ..image.windows import Box, box_shape, enclosing_box, grow_box, shift_box
from .objects import Objects

RIM = 2
"""What is left of a found object within this many pixels of the painting does not count towards its size."""
SCRAP = 0.25
"""A remainder smaller than this share of what one painted label took from the object is dropped."""
SECTION_OVERLAP = 0.5
"""The intersection over union from which an outline on one plane is taken for a section of a 3D object."""


def impose_annotation(
    objects: np.ndarray,
    annotation: np.ndarray,
    meaning: Meaning,
    *,
    complete: np.ndarray | None = None,
    volume: bool = False,
) -> np.ndarray:
    """Correct a label image so that it has exactly the objects and the background that were painted.

    Parameters
    ----------
    objects : ndarray of int, shape (..., y, x)
        The result of `segment`. It is not changed.
    annotation : ndarray of int, same shape
        The painted labels.
    meaning : Meaning
        What label 0 is, and which labels are background and boundary strokes. Slices without any painting are left
        as they were found, whatever 0 means.
    complete : ndarray of bool, same shape, optional
        The areas in which every object is painted. If it is given, unpainted pixels elsewhere are not labelled.
    volume : bool, optional
        Whether the objects are 3D.

    Returns
    -------
    ndarray of int32
        Found objects keep their numbers, and new objects get higher ones. Some numbers may be unused.

    Raises
    ------
    InputError
        If the shapes differ.

    Examples
    --------
    The forest took two objects for one, and the user has painted the left one:

    >>> import numpy as np, structured_edges as se
    >>> found = np.array([[1, 1, 1, 1, 1, 1, 1, 0]])
    >>> painted = np.array([[5, 5, 5, 0, 0, 0, 0, 0]])
    >>> se.impose_annotation(found, painted, se.Meaning("unlabelled")).tolist()
    [[2, 2, 2, 1, 1, 1, 1, 0]]
    """
    return CorrectedObjects(objects, annotation, meaning, complete=complete, volume=volume).labels


def correct_objects(
    objects: Objects, annotation: Array, meaning: Meaning, complete: Array | None, volume: bool
) -> Objects:
    """Do what `impose_annotation` does, and keep the objects' confidence."""
    corrected = CorrectedObjects(
        np.asarray(objects.labels),
        np.asarray(annotation),
        meaning,
        complete=None if complete is None else np.asarray(complete),
        volume=volume,
        confidence=objects.confidence,
    )
    return Objects(corrected.labels, corrected.confidence)


class CorrectedObjects:
    """Found objects with an annotation imposed on them, which follow edits of that annotation.

    The parameters are those of `impose_annotation`, and:

    Parameters
    ----------
    confidence : ndarray of float, optional
        The confidence of each found object, indexed by its label.

    Attributes
    ----------
    labels : ndarray of int32
        The corrected objects.

    Raises
    ------
    InputError
        If the shapes differ.

    Examples
    --------
    >>> import numpy as np, structured_edges as se
    >>> found = np.array([[1, 1, 0, 2, 2]])
    >>> meaning = se.Meaning("unlabelled", background_label=1)
    >>> objects = se.CorrectedObjects(found, np.zeros_like(found), meaning)
    >>> changed = objects.update(np.s_[0:1, 0:2], np.array([[1, 1]]))
    >>> objects.labels.tolist()
    [[0, 0, 0, 2, 2]]
    """

    def __init__(
        self,
        objects: np.ndarray,
        annotation: np.ndarray,
        meaning: Meaning,
        *,
        complete: np.ndarray | None = None,
        volume: bool = False,
        confidence: np.ndarray | None = None,
    ) -> None:
        if objects.shape != annotation.shape or (complete is not None and complete.shape != objects.shape):
            raise InputError(f"The annotation has shape {annotation.shape}, but the objects have {objects.shape}.")
        self.meaning = meaning
        self.object_axes = 3 if volume else 2
        self._annotation = np.array(annotation)
        self._complete = _complete_area(self._annotation, meaning, complete)
        self._found = np.asarray(objects, np.int32)
        self._sections: np.ndarray | None = None
        if volume:
            self._fit_sections()
        self.labels = self._found.copy()
        self._found_boxes: list[Box | None] = [None, *ndimage.find_objects(self._found)]
        self._boxes = list(self._found_boxes)
        self._confidence = [np.nan] * len(self._boxes) if confidence is None else np.asarray(confidence).tolist()
        del self._confidence[len(self._boxes) :]
        self._painted: set[int] = set()
        self._trimmed: set[int] = set()
        marked = (self._annotation != 0) | self._complete
        for box in ndimage.find_objects(marked.view(np.uint8)):
            self._impose(box)

    @property
    def confidence(self) -> np.ndarray:
        """The confidence of each object, indexed by its label. A painted object has 1, and NaN means unknown."""
        return np.array(self._confidence, float)

    def is_painted(self, label: int) -> bool:
        """Say whether an object is the user's own."""
        return label in self._painted

    def box_of(self, label: int) -> Box:
        """Return a box that holds all of an object."""
        box = self._boxes[label] if 0 < label < len(self._boxes) else None
        if box is None:
            raise InputError(f"There is no object {label}.")
        return box

    def update(self, box: Box, annotation: np.ndarray) -> Box:
        """Take the new values of the annotation in a box, and return the box in which `labels` may have changed.

        The work depends on the size of the objects there, not on that of the image.
        """
        self._annotation[box] = annotation
        return self._impose(box)

    def _impose(self, box: Box) -> Box:
        near = grow_box(box, (RIM + 1,) * self.object_axes, self.labels.shape)
        changed = [self._draw_painted(near)]
        found = self._found[near]
        touched = set(np.unique(found[self._marked(near)]).tolist())
        touched |= self._trimmed.intersection(np.unique(found).tolist())
        changed += [self._trim(label) for label in sorted(touched - {0})]
        return enclosing_box(changed)

    def _painting(self, box: Box) -> np.ndarray:
        """Return the annotation, less the sections that are already part of the found objects."""
        painting = self._annotation[box]
        return painting if self._sections is None else np.where(painting == self._sections[box], 0, painting)

    def _marked(self, box: Box) -> np.ndarray:
        return (self._painting(box) != 0) | (self._complete[box] & (self._annotation[box] == 0))

    def _is_object(self, painting: np.ndarray) -> np.ndarray:
        background, boundary = self.meaning.background_label or 0, self.meaning.boundary_label or 0
        return (painting != 0) & (painting != background) & (painting != boundary)

    def _new_label(self, box: Box, confidence: float) -> int:
        self._boxes.append(box)
        self._confidence.append(confidence)
        return len(self._boxes) - 1

    def _draw_painted(self, near: Box) -> Box:
        """Draw anew the painted objects that reach into a box. Return the box that holds them."""
        outdated = self._painted.intersection(np.unique(self.labels[near]).tolist())
        region = enclosing_box([near, *map(self.box_of, outdated)])
        labels, painting = self.labels[region], self._painting(region)
        before = np.where(np.isin(labels, list(outdated)), labels, 0)
        labels[before > 0] = 0
        self._painted -= outdated
        to_draw = self._is_object(painting) & ~np.isin(labels, list(self._painted))
        pieces = label_components(painting * to_draw, axes=self.object_axes)
        for number, place in enumerate(ndimage.find_objects(pieces), 1):
            mask = pieces[place] == number
            box = shift_box(place, region)
            # An object keeps its number, and so its colour and its row of the table, while it is edited.
            label = int(before[place][mask].max())
            if label in outdated:
                outdated.remove(label)
                self._boxes[label] = box
            else:
                label = self._new_label(box, 1.0)
            self._painted.add(label)
            labels[place][mask] = label
        return region

    def _trim(self, label: int) -> Box:
        """Draw what the annotation leaves of a found object. Return its box."""
        box = self._found_boxes[label]
        assert box is not None
        labels, painting = self.labels[box], self._painting(box)
        whole = self._found[box] == label
        stroke = whole & (painting != 0) & (painting == self.meaning.boundary_label)
        taken = whole & self._marked(box) & ~stroke
        labels[whole & ~self._is_object(painting)] = 0
        self._trimmed.add(label)
        if not taken.any() and not stroke.any():
            labels[whole] = label
            return box

        pieces = label_components((whole & ~taken & ~stroke).view(np.uint8), axes=self.object_axes)
        largest_loss = np.unique(painting[taken], return_counts=True)[1].max(initial=0)
        beyond_rim = ~ndimage.binary_dilation(taken | stroke, iterations=RIM)
        sizes = np.bincount(pieces[beyond_rim], minlength=pieces.max() + 1)
        kept = (1 + np.flatnonzero(sizes[1:] > SCRAP * largest_loss)).tolist()
        numbers = np.zeros(len(sizes), np.int32)
        for rank, piece in enumerate(sorted(kept, key=lambda piece: -sizes[piece])):
            numbers[piece] = self._new_label(box, self._confidence[label]) if rank else label
        remains = numbers[pieces]
        if kept and stroke.any():
            remains[stroke] = nearest_label(remains)[stroke]
        np.copyto(labels, remains, where=remains > 0)
        return box

    def _fit_sections(self) -> None:
        """Give each found 3D object the outlines that were painted for it on single planes."""
        pieces = label_components(self._annotation * self._is_object(self._annotation), axes=3)
        found = self._found.copy()
        found_boxes = ndimage.find_objects(found)
        self._sections = np.zeros_like(self._annotation)
        for number, place in enumerate(ndimage.find_objects(pieces), 1):
            if 1 not in box_shape(place)[-3:]:
                continue
            normal = len(place) - 3 + box_shape(place)[-3:].index(1)
            under, counts = np.unique(self._found[place][pieces[place] == number], return_counts=True)
            label = int(under[counts.argmax()])
            if label == 0:
                continue
            plane = list(enclosing_box([place, found_boxes[label - 1]]))
            plane[normal] = place[normal]
            box = tuple(plane)
            painted, section = pieces[box] == number, self._found[box] == label
            if (painted & section).sum() > SECTION_OVERLAP * (painted | section).sum():
                found[box][section & (found[box] == label)] = 0
                found[box][painted] = label
                self._sections[box][painted] = self._annotation[box][painted]
        self._found = found


def _complete_area(annotation: np.ndarray, meaning: Meaning, complete: np.ndarray | None) -> np.ndarray:
    """Return the mask of the pixels at which the absence of an object is certain."""
    if complete is not None:
        return np.asarray(complete) != 0
    painted_slices = annotation.any(axis=(-2, -1), keepdims=True)
    return np.broadcast_to(painted_slices & (meaning.unpainted != "unlabelled"), annotation.shape)


def nearest_label(labels: np.ndarray) -> np.ndarray:
    """Give every pixel the nearest label that is not 0."""
    nearest = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
    return labels[tuple(nearest)]
