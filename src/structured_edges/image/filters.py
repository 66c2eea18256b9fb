"""Blurring and resizing whose result at a pixel is the same, bit for bit, in whichever tile it is computed."""

from functools import lru_cache
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import f32, kernel
from ..runtime.simd import AREA, SIDE, fill_patch, load_patch, store_patch
from .windows import mirror_indices

ONE, HALF, QUARTER = f32(1), f32(0.5), f32(0.25)


def blur(planes: np.ndarray, radius: int) -> np.ndarray:
    """Apply a triangle filter to contiguous float32 (..., y, x). The outer `radius` pixels are not meaningful."""
    if radius == 0:
        return planes
    out = np.empty_like(planes)
    blur_flat(planes.reshape(-1), planes.shape[-1], radius, out.reshape(-1))
    return out


@kernel
def _convolve(source: np.ndarray, step: int, radius: int, out: np.ndarray) -> None:
    """Set ``out[i]`` to the triangle-weighted mean of ``source[i], source[i + step], ...``."""
    size = len(out)
    norm = ONE / f32((radius + 1) ** 2)
    whole = size - size % AREA
    for i in range(0, whole, AREA):
        sums = load_patch(source, i, SIDE)
        for k in range(1, 2 * radius + 1):
            sums = sums + fill_patch(radius + 1 - abs(k - radius)) * load_patch(source, i + k * step, SIDE)
        store_patch(out, i, SIDE, sums * fill_patch(norm))
    for i in range(whole, size):
        value = source[i]
        for k in range(1, 2 * radius + 1):
            value += f32(radius + 1 - abs(k - radius)) * source[i + k * step]
        out[i] = value * norm


@kernel
def blur_flat(flat: np.ndarray, width: int, radius: int, out: np.ndarray) -> None:
    """Blur all rows as one long signal, in runs that stay in the first-level cache."""
    run, margin = 15 * AREA, radius * (width + 1)
    columns = np.empty(run + AREA, np.float32)
    for i in range(min(margin, len(out))):
        out[i] = out[-1 - i] = 0
    for start in range(margin, len(flat) - margin, run):
        size = min(run, len(flat) - margin - start)
        ahead = min(run + AREA, len(flat) - margin - start + 2 * radius)
        _convolve(flat[start - margin :], width, radius, columns[:ahead])
        _convolve(columns, np.int64(1), radius, out[start : start + size])


def shrink_planes(planes: np.ndarray, factor: int) -> np.ndarray:
    """Average (n, y, x) over squares of side 1 or 2."""
    if factor == 1:
        return planes
    out = np.empty((len(planes), planes.shape[1] // 2, planes.shape[2] // 2), np.float32)
    _halve(planes, out)
    return out


@kernel
def _halve(planes: np.ndarray, out: np.ndarray) -> None:
    for c in range(out.shape[0]):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                upper = planes[c, 2 * y, 2 * x] + planes[c, 2 * y, 2 * x + 1]
                out[c, y, x] = (upper + (planes[c, 2 * y + 1, 2 * x] + planes[c, 2 * y + 1, 2 * x + 1])) * QUARTER


class Taps(NamedTuple):
    """How to resample one axis: ``out[i] = sum(weights[:, i] * source[start + indices[:, i]])``."""

    start: int
    stop: int
    indices: np.ndarray
    weights: np.ndarray


@lru_cache(256)
def plan_taps(start: int, stop: int, scale: float, size: int | None = None) -> Taps:
    """Plan pixels ``start:stop`` of an axis enlarged by `scale`: linear, or averaging when it is reduced.

    With `size`, the source is mirrored at its ends.
    """
    centres = (np.arange(start, stop) + 0.5) / scale - 0.5
    reach = max(1.0, 0.5 + 0.5 / scale)
    indices = np.floor(centres - reach).astype(np.int64) + 1 + np.arange(1 if scale == 1 else ceil(2 * reach))[:, None]
    weights = np.clip(reach - np.abs(indices - centres), 0, 1)
    if size is not None:
        first = floor(centres[0] - reach)
        indices = mirror_indices(first, int(indices.max()) + 1, size)[indices - first]
    first = int(indices.min())
    weights = (weights / weights.sum(axis=0)).astype(np.float32)
    return Taps(first, int(indices.max()) + 1, (indices - first).astype(np.uint32), weights)


def resample(planes: np.ndarray, rows: Taps, columns: Taps) -> np.ndarray:
    """Resample contiguous float32 (n, y, x) that covers exactly the taps' ranges."""
    out = np.empty((len(planes), rows.indices.shape[1], columns.indices.shape[1]), np.float32)
    _resample(planes, rows.indices, rows.weights, columns.indices, columns.weights, out)
    return out


@kernel
def _resample(
    planes: np.ndarray, ys: np.ndarray, y_weights: np.ndarray, xs: np.ndarray, x_weights: np.ndarray, out: np.ndarray
) -> None:
    wide = np.empty((planes.shape[1], out.shape[2]), np.float32)
    for c in range(len(planes)):
        for y in range(len(wide)):
            for x in range(out.shape[2]):
                wide[y, x] = x_weights[0, x] * planes[c, y, xs[0, x]]
            for k in range(1, len(xs)):
                for x in range(out.shape[2]):
                    wide[y, x] += x_weights[k, x] * planes[c, y, xs[k, x]]
        for y in range(out.shape[1]):
            for k in range(len(ys)):
                weight, row = y_weights[k, y], ys[k, y]
                for x in range(out.shape[2]):
                    out[c, y, x] = weight * wide[row, x] + (out[c, y, x] if k else f32(0))
