"""The direction of edges, and non-maximum suppression across them."""

import numpy as np

from ..image.filters import HALF, ONE, blur
from ..runtime.compiling import f32, helper, kernel

RADIUS = 4
MARGIN = RADIUS + 2
"""Pixels that the functions here need round their result."""


def suppress_non_maxima(padded: np.ndarray) -> np.ndarray:
    """Zero each pixel with a neighbour over 1% stronger across the edge. The result is `MARGIN` smaller all round."""
    out = np.empty_like(padded)
    _suppress(padded.reshape(-1), *_normals(padded).reshape(2, -1), padded.shape[1], out.reshape(-1))
    return out[MARGIN:-MARGIN, MARGIN:-MARGIN]


def measure_orientation(padded: np.ndarray) -> np.ndarray:
    """Return the angle of the edge normal, from 0 (along x) through π/2 (along y) to π. It is `MARGIN` smaller too."""
    return np.arctan2(*_normals(padded)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]) % f32(np.pi)


def _normals(padded: np.ndarray) -> np.ndarray:
    out = np.zeros((2, *padded.shape), np.float32)
    _steepest_curvature(blur(padded, RADIUS).reshape(-1), padded.shape[1], *out.reshape(2, -1))
    return out


@kernel
def _steepest_curvature(smooth: np.ndarray, width: int, dy: np.ndarray, dx: np.ndarray) -> None:
    """Find the unit vector, with dy >= 0, along which the map bends down the most."""
    dy, dx = dy[2 * width : -2 * width], dx[2 * width :]
    above, upper, level = smooth, smooth[width - 1 :], smooth[2 * width - 2 :]
    lower, below = smooth[3 * width - 1 :], smooth[4 * width :]
    for i in range(len(dy)):
        difference = above[i] + below[i] - level[i] - level[i + 4]
        mixed = f32(2) * (upper[i] - upper[i + 2] - lower[i] + lower[i + 2])
        size = max(abs(difference), abs(mixed)) + f32(1e-30)
        difference, mixed = difference / size, mixed / size
        cosine = difference / np.sqrt(difference * difference + mixed * mixed + f32(1e-12))
        across = np.sqrt(max(HALF + HALF * cosine, f32(0)))
        dy[i] = np.sqrt(max(HALF - HALF * cosine, f32(0)))
        dx[i] = -across if mixed > 0 else across


@helper
def _between(here: float, beside: float, beyond: float, corner: float, y: float, x: float) -> float:
    return (ONE - y) * (here + x * (beside - here)) + y * (beyond + x * (corner - beyond))


@kernel
def _suppress(edges: np.ndarray, dy: np.ndarray, dx: np.ndarray, width: int, out: np.ndarray) -> None:
    out, dy, dx = out[width + 1 : -width - 1], dy[width + 1 :], dx[width + 1 :]
    above, level, below = edges, edges[width:], edges[2 * width :]
    for i in range(len(out)):
        here, y, x = level[i + 1], dy[i], dx[i]
        left, right, up_left, up_right = level[i], level[i + 2], above[i], above[i + 2]
        down_left, down_right = below[i], below[i + 2]
        if x < 0:
            left, right, up_left, down_right = right, left, up_right, down_left
        ahead = _between(here, right, below[i + 1], down_right, y, abs(x))
        behind = _between(here, left, above[i + 1], up_left, y, abs(x))
        out[i] = f32(0) if here * f32(1.01) < max(ahead, behind) else here
