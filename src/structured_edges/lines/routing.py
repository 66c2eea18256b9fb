"""The strongest path between two points of an edge map."""

import numpy as np

from .curves import Curves

BLANK = 0.05
"""Added to every strength, so that a path across an empty map is straight and of finite cost."""
SNAP = 2
"""Each of the two points moves to the strongest pixel within this distance."""


def find_strongest_path(edges: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return the smooth (y, x) path between two points along which the sum of one over the strength is least."""
    from skimage.graph import route_through_array  # slow to import

    strengths = edges.clip(0, 1) + BLANK
    first, last = (_snap(strengths, point) for point in (start, end))
    pixels = np.array(route_through_array(1 / strengths, first, last, geometric=True)[0], float)
    if len(pixels) < 2 or np.median(strengths[tuple(pixels.astype(int).T)]) < 1.5 * BLANK:
        # With nothing to follow, steps in eight directions would only make a dog-leg of the straight line.
        pixels = np.linspace(start, end, max(len(pixels), 2))
    return Curves.from_list([pixels]).smooth(is_loop=np.zeros(1, bool)).points


def _snap(strengths: np.ndarray, point: np.ndarray) -> tuple[int, ...]:
    offsets = np.mgrid[-SNAP : SNAP + 1, -SNAP : SNAP + 1].reshape(2, -1).T
    pixels = np.clip(np.rint(point).astype(int) + offsets, 0, np.subtract(strengths.shape, 1))
    # Among equals, the nearest wins.
    merits = strengths[tuple(pixels.T)] - 0.01 * np.hypot(*offsets.T)
    return tuple(pixels[merits.argmax()].tolist())
