"""Painted labels, and what their 0 means, to regions and where those are known."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import label as connected
from skimage.morphology import skeletonize

from .errors import InputError
from .settings import UNPAINTED
from .stack import Array, as_array

GAP = 2.0
"""Unpainted pixels this near to two painted objects are a slip of the brush, not a space between them."""
RING = 2.0
"""The outline of a painted object tells us about pixels this far outside it."""
PINHOLE = 16
MOST_COLOURS = 0.25
"""Labels in which more than this share of all pixels differ from both neighbours are a picture, not labels."""


@dataclass(frozen=True)
class Meaning:
    """What the values of a label image stand for."""

    unpainted: str
    background_label: int | None = None
    boundary_label: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.unpainted, str) or self.unpainted not in UNPAINTED:
            raise InputError(f"unpainted must be one of {', '.join(map(repr, UNPAINTED))}, not {self.unpainted!r}.")
        for name, value in (("background_label", self.background_label), ("boundary_label", self.boundary_label)):
            if value is not None and (not isinstance(value, Integral) or value == 0):
                raise InputError(f"{name} must be a whole number other than 0, not {value!r}.")
        if self.boundary_label is not None and self.boundary_label == self.background_label:
            raise InputError("background_label and boundary_label must differ.")


@dataclass(frozen=True)
class Truth:
    """What one person's labels say about each pixel of a slice."""

    regions: np.ndarray
    """Each connected object has its own number; background and unknown pixels are 0."""
    lines: np.ndarray
    """The middles of boundary strokes."""
    known: np.ndarray
    """Where we know whether there is a boundary."""
    background: np.ndarray
    """Where we know that there is no object."""

    @cached_property
    def line_distance(self) -> np.ndarray:
        return distance_to(self.lines)

    def cut(self, slices: tuple[slice, slice]) -> "Truth":
        return Truth(self.regions[slices], self.lines[slices], self.known[slices], self.background[slices])

    def boundaries(self) -> np.ndarray:
        """Return the known boundaries as lines one pixel wide, for scoring."""
        lines = self.lines.copy()
        lines[:-1] |= self.regions[1:] != self.regions[:-1]
        lines[:, :-1] |= self.regions[:, 1:] != self.regions[:, :-1]
        return lines & self.known


def outline(regions: np.ndarray) -> np.ndarray:
    """Mark the pixels that have a 4-neighbour in another region."""
    marks = np.zeros(regions.shape, bool)
    down, across = regions[1:] != regions[:-1], regions[:, 1:] != regions[:, :-1]
    marks[1:] = down
    marks[:-1] |= down
    marks[:, 1:] |= across
    marks[:, :-1] |= across
    return marks


def label_array(labels: Array, shape: tuple[int, ...], noun: str = "labels") -> Array:
    """Return `labels` with the image's `shape`. A colour-coded picture gets one number a colour, with black as 0."""
    labels = as_array(labels, noun)
    if labels.shape[:-1] == shape and labels.shape[-1] in (1, 3, 4):
        if labels.shape[-1] == 1:
            return labels[..., 0]
        if labels.dtype.kind == "f":
            labels = np.rint(labels * (255 if labels.max() <= 1 else 1))
        red, green, blue = (labels[..., c].astype(np.int64) for c in range(3))
        packed = np.where((red == green) & (red == blue), red, (1 << 48) + (red << 32) + (green << 16) + blue)
        return packed * (labels[..., 3] > 0) if labels.shape[-1] == 4 else packed
    if labels.shape != shape:
        raise InputError(
            f"The shape of the {noun}, {labels.shape}, is not the image's, {shape}: "
            "paint on the image's own grid, or give channel_axis if the image has channels."
        )
    return labels


def distance_to(marks: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from the nearest marked one."""
    return cv2.distanceTransform((~marks).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _nearest(values: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Give every pixel the value of the nearest marked one."""
    if marks.all() or not marks.any():
        return values
    kind = cv2.DIST_LABEL_PIXEL
    _, nearest = cv2.distanceTransformWithLabels((~marks).view(np.uint8), cv2.DIST_L2, 5, labelType=kind)
    return values[marks][nearest - 1]


def whole_numbers(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and (labels == np.rint(labels)).all()):
        raise InputError("Labels must be whole numbers, but these have fractions or NaN: is this an image instead?")
    labels = labels.astype(np.int64)
    noisy = (labels[1:, 1:] != labels[:-1, 1:]) & (labels[1:, 1:] != labels[1:, :-1])
    if noisy.size > 1000 and noisy.mean() > MOST_COLOURS:
        raise InputError("The labels change from pixel to pixel like a photograph: are image and labels swapped?")
    return labels


def interpret(labels: np.ndarray, meaning: Meaning, mask: np.ndarray | None = None) -> Truth:
    """Read a 2D label image. Only pixels where `mask` is true count, and its rim is no boundary."""
    labels = whole_numbers(labels)
    inside = np.ones(labels.shape, bool) if mask is None else mask != 0
    strokes, background = (
        np.zeros_like(inside) if value is None else (labels == value) & inside
        for value in (meaning.boundary_label, meaning.background_label)
    )
    regions = connected(np.where(inside & ~strokes & ~background, labels, 0), connectivity=1).astype(np.int32)
    lines = skeletonize(strokes) if strokes.any() else strokes
    if meaning.unpainted == "unlabelled":
        regions = _tidied(regions, inside & (labels == 0))
        known = inside & ((distance_to((regions > 0) | lines) <= RING) | background | strokes)
    elif meaning.unpainted == "boundary":
        regions, known = _nearest(regions, (regions > 0) | background), inside
    else:
        background, known = inside & (regions == 0), inside
    regions = _nearest(regions, inside)
    if strokes.any():
        # A stroke that runs along an object's outline says nothing new.
        lines = lines & (distance_to(outline(regions)) > GAP)
    compact = regions.astype(np.min_scalar_type(regions.max() + 1))
    return Truth(compact, *map(_compact, (lines, known, background & (regions == 0))))


def _compact(marks: np.ndarray) -> np.ndarray:
    """Store a uniform image as one value. Hundreds of people's labels may be held at once."""
    return np.broadcast_to(marks.flat[0], marks.shape) if marks.all() or not marks.any() else marks


def _tidied(regions: np.ndarray, unpainted: np.ndarray) -> np.ndarray:
    """Close the pinholes in painted objects, and the slivers between those that were meant to touch."""
    painted = regions > 0
    if not painted.any():
        return regions
    near = distance_to(painted) <= GAP
    nearest = _nearest(regions, painted)
    seams = outline(nearest) & near
    slivers = unpainted & (distance_to(~near) > GAP) & (distance_to(seams) <= GAP)
    holes, _ = ndimage.label(~painted)
    pinholes = unpainted & (np.bincount(holes.ravel()) <= PINHOLE)[holes]
    return np.where(slivers | pinholes, nearest, regions)
