"""Edge maps from any tool, brought to the range and the width of ridge that tracing expects."""

from collections.abc import Callable
from math import ceil

import cv2
import numpy as np

from ..errors import InputError
from ..image.filters import blur, plan_taps, resample
from ..image.windows import Window, Zoom

THRESHOLD = 0.3
"""The threshold for a map that comes without one."""
RIDGE_WIDTH = 6
"""A map whose ridges are wider than this, in pixels at half their height, is reduced until they are not."""
THIN = 1.8
"""Ridges narrower than this were thinned or drawn, and have no slopes to find their crest by."""


def limit_zoom(zoom: Zoom) -> Zoom:
    """Return the zoom at which to trace a map that was detected at this one. Enlarging it would add no detail."""
    excess = max(min(zoom), 1)
    return zoom[0] / excess, zoom[1] / excess


def scale_shape(shape: tuple[int, ...], zoom: Zoom) -> tuple[int, int]:
    return max(1, round(shape[-2] * zoom[0])), max(1, round(shape[-1] * zoom[1]))


def read_resized(
    read: Callable[[Window], np.ndarray], shape: tuple[int, ...], zoom: Zoom, window: Window
) -> np.ndarray:
    """Return a `window` of float32 (..., y, x) planes enlarged by `zoom`. `read` gives windows of the originals."""
    if zoom == (1, 1):
        return read(window)
    rows = plan_taps(window.top, window.bottom, zoom[0], shape[-2])
    columns = plan_taps(window.left, window.right, zoom[1], shape[-1])
    planes = np.ascontiguousarray(read(Window(rows.start, rows.stop, columns.start, columns.stop)))
    return resample(planes.reshape(-1, *planes.shape[-2:]), rows, columns).reshape(*planes.shape[:-2], *window.shape)


def choose_full_strength(highest: float, dtype: np.dtype, may_be_faint: bool) -> float:
    """Return the value that stands for a certain edge, in a map whose highest value is known."""
    full = 1 if highest <= 1.001 else 255 if dtype == np.uint8 else highest
    if 0 < highest < THRESHOLD * full and not may_be_faint:
        raise InputError(
            f"The edge map's highest value is only {highest:.3g}. If it is a filter's response, give "
            f"full_strength={highest:.3g}; if it is a probability and no edge is likely, give full_strength={full}."
        )
    return full


def measure_ridge_width(samples: list[np.ndarray]) -> float:
    """Return the mean width of the ridges in pieces of a map from 0 to 1: twice their area over their outline."""
    area = 0
    outline = 0.0
    for edges in samples:
        peaks = cv2.dilate(edges, np.ones((15, 15), np.uint8))
        ridges = (edges >= peaks / 2) & (peaks >= THRESHOLD)
        area += int(ridges.sum())
        # Averaged over all directions, an outline crosses 4 / π pairs of neighbours for each pixel of its length.
        outline += np.pi / 4 * sum(np.count_nonzero(np.diff(ridges, axis=axis)) for axis in (0, 1))
    if sum(np.count_nonzero(edges > 0.5) for edges in samples) > 0.6 * sum(edges.size for edges in samples):
        raise InputError(
            "Most of this image is bright, so it is no map of bright edges on a dark ground: "
            "give a forest to find its edges with, or invert it."
        )
    return 2 * area / outline if outline else RIDGE_WIDTH


def choose_scale(ridge_width: float) -> float:
    """Return the factor, a power of √2, that makes ridges at most `RIDGE_WIDTH` wide."""
    return 2 ** (-ceil(2 * np.log2(np.clip(ridge_width / RIDGE_WIDTH, 1, 16))) / 2)


def widen_ridges(edges: np.ndarray) -> np.ndarray:
    """Give ridges that are one pixel wide a slope on each side, at the height that they had."""
    padded = np.pad(edges, 2, "symmetric")
    return np.minimum(2.4 * blur(padded, 1), cv2.dilate(padded, np.ones((3, 3), np.uint8)) * np.float32(0.89))[
        2:-2, 2:-2
    ]
