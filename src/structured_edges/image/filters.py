"""Blurring and resizing whose result at a pixel is the same, bit for bit, in whichever tile it is computed."""

from functools import lru_cache
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import f32, helper, kernel
from ..runtime.memory import allocate_scratch
from ..runtime.simd import AREA, STRAND_LENGTH, fill_strand, load_strand, store_strand
from .windows import mirror_indices

ONE = f32(1)
HALF = f32(0.5)
QUARTER = f32(0.25)
RUN = 15 * AREA
"""This many values are blurred along y and then along x, so that they stay in the first-level cache in between."""


def blur(planes: np.ndarray, radius: int) -> np.ndarray:
    """Apply a triangle filter to contiguous float32 (..., y, x). The outer `radius` pixels are not meaningful.

    Along each axis the weights are ``1, 2, ..., radius + 1, ..., 2, 1``. A radius of 0 returns `planes` itself.
    """
    if radius == 0:
        return planes
    out = allocate_scratch(planes.shape)
    # All rows are blurred as one long signal. What wraps round from one row to the next lands in the outer pixels.
    flat = out.reshape(-1)
    margin = radius * (planes.shape[-1] + 1)
    flat[:margin] = 0
    flat[-margin:] = 0
    _blur_flat(planes.reshape(-1), planes.shape[-1], radius, np.empty(RUN + AREA, np.float32), flat)
    return out


@helper
def _convolve(source: np.ndarray, step: int, radius: int, out: np.ndarray) -> None:
    """Set ``out[i]`` to the triangle-weighted mean of ``source[i], source[i + step], ...``."""
    size = len(out)
    norm = ONE / f32((radius + 1) * (radius + 1))
    whole_strands = size - size % STRAND_LENGTH
    for i in range(0, whole_strands, STRAND_LENGTH):
        sums = load_strand(source, i)
        for k in range(1, 2 * radius + 1):
            sums = sums + fill_strand(radius + 1 - abs(k - radius)) * load_strand(source, i + k * step)
        store_strand(out, i, sums * fill_strand(norm))
    for i in range(whole_strands, size):
        value = source[i]
        for k in range(1, 2 * radius + 1):
            value += f32(radius + 1 - abs(k - radius)) * source[i + k * step]
        out[i] = value * norm


@kernel
def _blur_flat(flat: np.ndarray, width: int, radius: int, along_y: np.ndarray, out: np.ndarray) -> None:
    margin = radius * (width + 1)
    for start in range(margin, len(flat) - margin, RUN):
        remaining = len(flat) - margin - start
        _convolve(flat[start - margin :], width, radius, along_y[: min(RUN + AREA, remaining + 2 * radius)])
        _convolve(along_y, np.int64(1), radius, out[start : start + min(RUN, remaining)])


def shrink_planes(planes: np.ndarray, factor: int) -> np.ndarray:
    """Average float32 (n, y, x) over squares whose side, `factor`, is 1 or 2."""
    if factor == 1:
        return planes
    out = allocate_scratch((len(planes), planes.shape[1] // 2, planes.shape[2] // 2))
    _halve(planes, out)
    return out


@kernel
def _halve(planes: np.ndarray, out: np.ndarray) -> None:
    for c in range(out.shape[0]):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                upper = planes[c, 2 * y, 2 * x] + planes[c, 2 * y, 2 * x + 1]
                lower = planes[c, 2 * y + 1, 2 * x] + planes[c, 2 * y + 1, 2 * x + 1]
                out[c, y, x] = (upper + lower) * QUARTER


class Taps(NamedTuple):
    """How to resample one axis: ``out[i] = sum(weights[:, i] * source[start + indices[:, i]])``."""

    start: int
    stop: int
    """``start:stop`` is the range of source pixels that is read."""
    indices: np.ndarray
    weights: np.ndarray


@lru_cache(256)
def plan_taps(start: int, stop: int, scale: float, size: int | None = None) -> Taps:
    """Return the taps that give pixels ``start:stop`` of an axis enlarged by `scale`.

    Enlarging interpolates linearly, and reducing averages the pixels covered. If the `size` of the source axis is
    given, the source is mirrored at its ends; otherwise the taps may point outside it.
    """
    centres = (np.arange(start, stop) + 0.5) / scale - 0.5
    support = max(1.0, 0.5 + 0.5 / scale)  # Source pixels nearer to a centre than this contribute to it.
    count = 1 if scale == 1 else ceil(2 * support)
    indices = np.floor(centres - support).astype(np.int64) + 1 + np.arange(count)[:, None]
    weights = np.clip(support - np.abs(indices - centres), 0, 1)
    weights = (weights / weights.sum(axis=0)).astype(np.float32)
    if size is not None:
        lowest = floor(centres[0] - support)
        indices = mirror_indices(lowest, int(indices.max()) + 1, size)[indices - lowest]
    first = int(indices.min())
    return Taps(first, int(indices.max()) + 1, (indices - first).astype(np.uint32), weights)


def resample(planes: np.ndarray, rows: Taps, columns: Taps) -> np.ndarray:
    """Resample contiguous float32 (n, y, x) that covers exactly the source ranges of the taps."""
    height = rows.indices.shape[1]
    width = columns.indices.shape[1]
    out = allocate_scratch((len(planes), height, width))
    along_x = allocate_scratch((planes.shape[1], width))
    _resample(planes, rows.indices, rows.weights, columns.indices, columns.weights, along_x, out)
    return out


@kernel
def _resample(
    planes: np.ndarray,
    ys: np.ndarray,
    y_weights: np.ndarray,
    xs: np.ndarray,
    x_weights: np.ndarray,
    along_x: np.ndarray,
    out: np.ndarray,
) -> None:
    for c in range(len(planes)):
        for y in range(len(along_x)):
            for x in range(out.shape[2]):
                along_x[y, x] = x_weights[0, x] * planes[c, y, xs[0, x]]
            for k in range(1, len(xs)):
                for x in range(out.shape[2]):
                    along_x[y, x] += x_weights[k, x] * planes[c, y, xs[k, x]]
        for y in range(out.shape[1]):
            for k in range(len(ys)):
                weight = y_weights[k, y]
                row = ys[k, y]
                for x in range(out.shape[2]):
                    out[c, y, x] = weight * along_x[row, x] + (out[c, y, x] if k else f32(0))
