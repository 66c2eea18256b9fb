"""Painted labels, and what their 0 means, to regions and where those are known."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..image.components import label_components
from .label_images import as_integer_labels, refuse_pictures
from .meaning import Meaning

GAP = 2.0
"""Unpainted pixels this near to two painted objects are a slip of the brush, not a space between them."""
RING = 2.0
"""The outline of a painted object tells us about pixels this far outside it."""
PINHOLE = 16
"""An unpainted hole of at most this many pixels is a slip of the brush too."""


@dataclass(frozen=True)
class GroundTruth:
    """What one annotator's labels say about each pixel of a slice."""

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
        """Each pixel's distance from the middle of the nearest boundary stroke."""
        return distance_to(self.lines)

    def cut(self, slices: tuple[slice, slice]) -> "GroundTruth":
        """Return the truth of a part of the slice."""
        return GroundTruth(self.regions[slices], self.lines[slices], self.known[slices], self.background[slices])

    def boundaries(self) -> np.ndarray:
        """Return the known boundaries as lines one pixel wide, for scoring."""
        return (mark_borders(self.regions) | self.lines) & self.known


def mark_borders(regions: np.ndarray) -> np.ndarray:
    """Mark the pixels of (..., y, x) whose lower or right neighbour is in another region."""
    marks = np.zeros(regions.shape, bool)
    np.not_equal(regions[..., 1:, :], regions[..., :-1, :], out=marks[..., :-1, :])
    marks[..., :-1] |= regions[..., 1:] != regions[..., :-1]
    return marks


def mark_outlines(regions: np.ndarray) -> np.ndarray:
    """Mark the pixels that have a 4-neighbour in another region."""
    differs_below = regions[1:] != regions[:-1]
    differs_right = regions[:, 1:] != regions[:, :-1]
    marks = np.zeros(regions.shape, bool)
    marks[1:] = differs_below
    marks[:-1] |= differs_below
    marks[:, 1:] |= differs_right
    marks[:, :-1] |= differs_right
    return marks


def distance_to(marks: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from the nearest marked one."""
    return cv2.distanceTransform((~marks).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def fill_from_nearest(values: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Give every pixel the value of the nearest marked one."""
    if marks.all() or not marks.any():
        return values
    unmarked = (~marks).view(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(unmarked, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return values[marks][nearest - 1]


def interpret_labels(labels: np.ndarray, meaning: Meaning, mask: np.ndarray | None = None) -> GroundTruth:
    """Return what a 2D label image says. Only pixels where `mask` is true count, and its rim is no boundary."""
    labels = as_integer_labels(labels)
    refuse_pictures(labels)
    return find_regions(labels, meaning, mask)


def find_regions(labels: np.ndarray, meaning: Meaning, mask: np.ndarray | None = None) -> GroundTruth:
    """Do the work of `interpret_labels` on integers, however little they look like painted labels."""
    inside = np.ones(labels.shape, bool) if mask is None else mask != 0
    strokes = _mark_label(labels, meaning.boundary_label, inside)
    background = _mark_label(labels, meaning.background_label, inside)
    regions = label_components(labels * (inside & ~strokes & ~background))
    lines = _skeletonize(strokes) if strokes.any() else strokes

    known = inside
    if meaning.unpainted == "unlabelled":
        regions = _close_slips(regions, inside & (labels == 0))
        known = inside & ((distance_to((regions > 0) | lines) <= RING) | background | strokes)
    elif meaning.unpainted == "boundary":
        regions = fill_from_nearest(regions, (regions > 0) | background)
    else:
        background = inside & (regions == 0)

    # Regions go on past the rim of the mask, so that it is no boundary.
    regions = fill_from_nearest(regions, inside)
    if strokes.any():
        # A stroke that runs along an object's outline says nothing new.
        lines = lines & (distance_to(mark_outlines(regions)) > GAP)
    return GroundTruth(
        regions=regions.astype(np.min_scalar_type(regions.max() + 1)),
        lines=_compact(lines),
        known=_compact(known),
        background=_compact(background & (regions == 0)),
    )


def _mark_label(labels: np.ndarray, value: int | None, inside: np.ndarray) -> np.ndarray:
    return np.zeros_like(inside) if value is None else (labels == value) & inside


def _skeletonize(strokes: np.ndarray) -> np.ndarray:
    from skimage.morphology import skeletonize  # slow to import

    return skeletonize(strokes)


def _compact(marks: np.ndarray) -> np.ndarray:
    """Store a uniform image as one value. Hundreds of annotators' labels may be held at once."""
    return np.broadcast_to(marks.flat[0], marks.shape) if marks.all() or not marks.any() else marks


def _close_slips(regions: np.ndarray, unpainted: np.ndarray) -> np.ndarray:
    """Close the pinholes in painted objects, and the slivers between those that were meant to touch."""
    painted = regions > 0
    if not painted.any():
        return regions
    near_paint = distance_to(painted) <= GAP
    nearest = fill_from_nearest(regions, painted)
    seams = mark_outlines(nearest) & near_paint
    slivers = unpainted & (distance_to(~near_paint) > GAP) & (distance_to(seams) <= GAP)
    holes = label_components(~painted)
    pinholes = unpainted & (np.bincount(holes.ravel()) <= PINHOLE)[holes]
    return np.where(slivers | pinholes, nearest, regions)
