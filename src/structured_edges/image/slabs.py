"""A plane of a volume averaged with its neighbours, which takes out noise and leaves what runs through them."""

from math import floor

import numpy as np

from .arrays import Array
from .normalisation import Levels
from .windows import Box, Window, box_start

THICK_SECTIONS = 4.0
"""Slices that lie this many pixels apart, or more, give side views that are too coarse to learn from."""
REACH = 2.0
"""Neighbours count up to this many standard deviations away."""


def weigh_neighbours(slab: float, spacing: float) -> tuple[float, ...]:
    """Return the weights of the planes 1, 2, ... steps away, beside a weight of 1 for the plane itself.

    They follow a Gaussian whose standard deviation is `slab`, for planes that are `spacing` apart in the same unit.
    """
    steps = np.arange(1, floor(REACH * slab / spacing) + 1)
    return tuple(np.exp(-((steps * spacing / (slab or 1)) ** 2) / 2).tolist())


def average_slab(planes: Array, index: int, weights: tuple[float, ...]) -> np.ndarray:
    """Return the weighted mean round ``planes[index]``. Neighbours that are absent or not finite do not count."""
    centre = planes[index]
    if not weights or len(planes) == 1:
        return centre
    # Differences from the centre keep a constant exact, and cost a large offset none of its digits.
    dtype = np.float32 if centre.dtype.itemsize <= 2 else np.float64
    centre = centre.astype(dtype)
    change = np.zeros_like(centre)
    total: np.ndarray | float = 1.0
    for distance, weight in enumerate(weights, 1):
        for other in (index - distance, index + distance):
            if not 0 <= other < len(planes):
                continue
            with np.errstate(invalid="ignore"):
                difference = planes[other] - centre
            if planes.dtype.kind == "f":
                finite = np.isfinite(difference)
                difference[~finite] = 0
                total = total + weight * finite
            else:
                total += weight
            change += weight * difference
    return centre + change / total


def remove_shading(pixels: np.ndarray, levels: Levels, box: Box) -> tuple[np.ndarray, Levels]:
    """Light a box of a volume evenly, before it is cut into planes. Return its pixels, and the levels for those."""
    if levels.shading is None:
        return pixels, levels
    even = np.empty(pixels.shape, np.float32)
    for offset, plane in enumerate(pixels):
        even[offset] = levels.shading.remove(plane, Window.of(box), box_start(box)[0] + offset)
    return even, levels._replace(shading=None)
