"""The pixels on which an image's brightness is measured.

Which pixels those are depends on the image's shape alone. So a lazy array gets the same levels as the same data in
memory, while few of its chunks are read.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import kernel
from .arrays import Array

BLOCKS = 8
"""A slice is measured in this many blocks along y, and as many along x."""
BAND_WIDTH = 160
BANDED_ABOVE = 4096
"""Of an axis longer than this, only a band of `BAND_WIDTH` pixels from the middle of each block is read."""
MOST_SLICES = 12
"""A volume is measured on this many of its slices."""
SPACING = 6
"""The distance in pixels between samples, as far as `POINTS_A_BLOCK` allows."""
POINTS_A_BLOCK = 5, 24
"""The fewest and the most samples along each side of a block."""
COARSE_STEP = 5
"""Noise that was blurred or enlarged shows only between pixels this far apart."""


class Sample(NamedTuple):
    """Measurements at scattered points, each float64 (channel, block, point), with NaN where a pixel is missing."""

    values: np.ndarray
    """The median of 2×2 pixels, which no lone hot or dead pixel can move."""
    fine_grain: np.ndarray
    """``|a - b - c + d|`` of those four pixels. A slope or a straight edge along an axis adds nothing to it."""
    coarse_grain: np.ndarray
    """The same for the corners of a square of side `COARSE_STEP`."""


def take_overview(data: Array, volume: bool) -> Array:
    """Return the part of (..., y, x, channel) that samples are drawn from. It is lazy if `data` is."""
    if volume and data.shape[-4] > MOST_SLICES:
        data = data[..., choose_slices(data.shape[-4]), :, :, :]
    for axis in (data.ndim - 3, data.ndim - 2):
        if (length := data.shape[axis]) > BANDED_ABOVE:
            starts = (2 * np.arange(BLOCKS) + 1) * length // (2 * BLOCKS)
            bands = [data[(*[slice(None)] * axis, slice(start, start + BAND_WIDTH))] for start in starts.tolist()]
            data = np.concatenate(bands, axis)
    return data


def choose_slices(depth: int) -> np.ndarray:
    """Return the numbers of the slices of a volume that are measured."""
    return np.linspace(0, depth - 1, min(depth, MOST_SLICES)).astype(int)


@lru_cache(64)
def _choose_points(length: int) -> np.ndarray:
    """Return (3, point): positions along an axis, their neighbours, and the positions a coarse step on.

    They are spread unevenly, so that no regular pattern in the image falls between them.
    """
    count = BLOCKS * int(np.clip(length // (BLOCKS * SPACING), *POINTS_A_BLOCK))
    shares = (np.arange(count) + np.arange(count) * 0.618034 % 1) / count
    first = (shares * max(length - COARSE_STEP, 1)).astype(np.intp)
    return np.minimum(first + np.array([[0], [1], [COARSE_STEP]]), length - 1)


def draw_sample(overview: np.ndarray) -> Sample:
    """Sample an overview of shape ([z,] y, x, channel). The blocks come in the order of z, y and x."""
    overview = overview.reshape(-1, *overview.shape[-3:])
    slices, height, width, channels = overview.shape
    rows = _choose_points(height)
    columns = _choose_points(width)
    pixels = overview[:, rows.ravel()].take(columns.ravel(), axis=2).astype(np.float64, order="C")
    out = np.empty((len(Sample._fields), channels, slices * BLOCKS**2, rows.shape[1] * columns.shape[1] // BLOCKS**2))
    _measure_points(pixels.reshape(slices, *rows.shape, *columns.shape, channels), *out)
    return Sample(*out)


@kernel
def _measure_points(pixels: np.ndarray, values: np.ndarray, fine_grain: np.ndarray, coarse_grain: np.ndarray) -> None:
    """Fill the arrays of a sample from (z, 3, y, 3, x, channel), whose axes of 3 are those of `_choose_points`."""
    slices, _, height, _, width, channels = pixels.shape
    block_height = height // BLOCKS
    block_width = width // BLOCKS
    for z in range(slices):
        for y in range(height):
            for x in range(width):
                block = (z * BLOCKS + y // block_height) * BLOCKS + x // block_width
                point = y % block_height * block_width + x % block_width
                for c in range(channels):
                    corner, right = pixels[z, 0, y, 0, x, c], pixels[z, 0, y, 1, x, c]
                    below, opposite = pixels[z, 1, y, 0, x, c], pixels[z, 1, y, 1, x, c]
                    second = max(min(corner, right), min(below, opposite))
                    third = min(max(corner, right), max(below, opposite))
                    grain = abs(corner - right - below + opposite)
                    values[c, block, point] = (second + third) / 2 if grain < np.inf else np.nan
                    fine_grain[c, block, point] = grain
                    coarse_grain[c, block, point] = abs(
                        corner - pixels[z, 0, y, 2, x, c] - pixels[z, 2, y, 0, x, c] + pixels[z, 2, y, 2, x, c]
                    )


def compute_quantiles(values: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Return (share, ...): quantiles along the last axis. NaN does not count, and gives NaN where there is no other.

    For our small arrays, this is many times as fast as `np.nanquantile`.
    """
    ordered = np.ascontiguousarray(np.sort(values), float)
    out = np.empty((len(shares), *values.shape[:-1]))
    _pick_quantiles(ordered.reshape(-1, values.shape[-1]), np.array(shares, float), out.reshape(len(shares), -1))
    return out


@kernel
def _pick_quantiles(ordered: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """Fill (share, row) from sorted rows."""
    for row in range(len(ordered)):
        finite = 0
        for i in range(ordered.shape[1]):
            finite += abs(ordered[row, i]) < np.inf
        for number in range(len(shares)):
            out[number, row] = ordered[row, int(np.rint(max(finite - 1, 0) * shares[number]))]
