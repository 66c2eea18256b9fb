"""Curves to pixels."""

import numpy as np

from ..evaluation.bitmaps import Grid, thin
from ..image.windows import Window
from .curves import Curves

MARGIN = 8
"""Pixels round a window that are drawn too, so that windows agree where they meet."""


def thin_mask(mask: np.ndarray) -> np.ndarray:
    """Thin a 2D mask to lines one pixel wide."""
    grid = Grid(mask.shape, 1)
    bitmap = grid.packed(mask)
    thin(bitmap, grid.height, grid.origin, np.zeros(1, np.uint8))
    return grid.unpacked(bitmap)


def list_pixels(curves: Curves) -> np.ndarray:
    """Return the (y, x) of the pixels that curves pass through, without gaps. Some are listed more than once."""
    steps = curves.measure_steps()
    counts = np.floor(np.abs(steps).max(axis=1, initial=0)).astype(np.int64) + 1
    origins = np.repeat(np.arange(len(steps)), counts)
    shares = (np.arange(len(origins)) - (np.cumsum(counts) - counts)[origins]) / counts[origins]
    return np.floor(curves.points[origins] + shares[:, None] * steps[origins] + 0.5).astype(np.int32)


def draw_pixels(pixels: np.ndarray, window: Window) -> np.ndarray:
    """Return a window of the mask, one pixel wide, of the result of `list_pixels`."""
    around = window.grown(MARGIN)
    local = pixels - np.array([around.top, around.left], np.int32)
    local = local[((local >= 0) & (local < around.shape)).all(axis=1)]
    mask = np.zeros(around.shape, bool)
    mask[local[:, 0], local[:, 1]] = True
    return thin_mask(mask)[window.within(around)]


def draw_curves(curves: Curves, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask of curves, one pixel wide."""
    return draw_pixels(list_pixels(curves), Window.whole(shape))
