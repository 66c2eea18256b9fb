"""What the user has painted overrules the edge map, and a line that is added or deleted becomes paint."""

from dataclasses import dataclass

import numpy as np

from ..annotation.ground_truth import distance_to, mark_borders
from ..annotation.meaning import Meaning
from ..image.arrays import Array, Index
from ..image.windows import Window
from .curves import Curves
from .drawing import draw_pixels, list_pixels, thin_mask

CERTAINTY = 10
"""The strength of a stroke, and the negative of that of painted background. It outweighs any price."""
REACH = 8
"""A stroke changes the map within this many working pixels."""
BRUSH = 2.0
"""The radius, in working pixels, of the background that is painted over a deleted line."""


@dataclass(frozen=True)
class Painting:
    """An annotation in the order of a stack's axes, what its labels mean, and where it is complete."""

    labels: Array
    meaning: Meaning
    complete: Array | None

    def read(self, index: Index, window: Window) -> np.ndarray:
        """Return float32 (2, y, x): where there are lines, and where there are known to be none.

        The lines are the boundary strokes and the outlines of painted objects.
        """
        place = (*index, *window.slices)
        labels = np.asarray(self.labels[place])
        meaning = self.meaning
        lines = np.equal(labels, np.nan if meaning.boundary_label is None else meaning.boundary_label)
        if meaning.unpainted == "boundary":
            lines |= labels == 0
        lines |= mark_borders(np.where(lines | (labels == (meaning.background_label or 0)), 0, labels))
        known = (labels != 0) | (meaning.unpainted != "unlabelled")
        if self.complete is not None:
            known |= np.asarray(self.complete[place]) != 0
        return np.array([lines, known & ~lines], np.float32)


def impose_strokes(edges: np.ndarray, strokes: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return a map with a ridge along each of the `strokes`, in place of any near it, and none on `background`."""
    edges = np.where(background, np.float32(-CERTAINTY), edges)
    if not strokes.any():
        return edges
    distance = distance_to(thin_mask(strokes))
    near = distance < REACH
    squares = distance[near] ** 2
    faded = edges[near] * (1 - np.exp(-squares / 16))
    ridge = np.exp(-squares / 4.5) + CERTAINTY * (squares <= 2)
    edges[near] = np.where(squares <= 9, np.maximum(ridge, faded), faded)
    return edges


def list_stroke_pixels(path: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the (y, x) pixels of a stroke along a path, within an image of this shape."""
    curves = Curves.from_list([path])
    window = find_bounds(path, 1, shape)
    return np.argwhere(draw_pixels(list_pixels(curves), window)) + np.array([window.top, window.left])


def list_erasing_pixels(curves: Curves, line: int, brush: float, reach: float, shape: tuple[int, ...]) -> np.ndarray:
    """Return the (y, x) pixels within `reach` of one of a slice's curves, less those that belong to any other.

    A pixel belongs to the nearest curve. Where curves meet, the others also keep all within the radius of the `brush`.
    """
    is_chosen = np.arange(len(curves)) == line
    own = curves.take(is_chosen)
    window = find_bounds(own.points, int(2 * reach + brush) + 2, shape)
    is_near = (curves.points >= (window.top, window.left)) & (curves.points < (window.bottom, window.right))
    others = curves.take((curves.sum_each(is_near[:, 0] & is_near[:, 1]) > 0) & ~is_chosen)
    to_own = distance_to(draw_pixels(list_pixels(own), window))
    to_others = distance_to(draw_pixels(list_pixels(others), window))
    spared = np.minimum(to_own + 0.75 * brush, np.maximum(to_own, 1.5 * brush))
    return np.argwhere((to_own <= reach) & (to_others > spared)) + np.array([window.top, window.left])


def find_bounds(points: np.ndarray, margin: int, shape: tuple[int, ...]) -> Window:
    """Return the window that holds these (y, x) points and a margin round them, within an image of this shape."""
    top, left = np.floor(points.min(axis=0)).astype(int).tolist()
    bottom, right = (np.ceil(points.max(axis=0)).astype(int) + 1).tolist()
    return Window(top, bottom, left, right).grown(margin).clipped(shape)
