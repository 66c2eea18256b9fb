"""The direction of edges, and non-maximum suppression across them."""

import numpy as np

from ..image.filters import HALF, ONE, blur
from ..runtime.compiling import f32, helper, kernel

RADIUS = 4
"""Of the triangle filter under which the direction of edges is taken."""
MARGIN = RADIUS + 2
"""Pixels that the functions here need round their result."""
STRONGER = f32(1.01)
"""A neighbour is stronger if it has more than this many times the strength."""
FLANK_SLOPE = f32(10)
"""A pixel lies on a flank if the map rises along its supposed edge this many times as much as it falls across it."""
LEVEL = f32(1e-4)
"""Strengths that differ by less than this share are level with each other."""


def suppress_non_maxima(padded: np.ndarray) -> np.ndarray:
    """Keep only the crests of an edge map. The result is `MARGIN` smaller all round.

    As in Dollár and Zitnick's method, a pixel goes if a neighbour across the edge is stronger. Two further rules thin
    wide ridges. On their flanks the map curves upwards, so the direction found there runs along the ridge: such pixels
    go too. And on a flat top, where neighbours are equal, the smoothed map decides between them.
    """
    smooth = blur(padded, RADIUS)
    dy, dx = _find_normals(smooth)
    out = np.empty_like(padded)
    _suppress(padded.reshape(-1), dy.reshape(-1), dx.reshape(-1), padded.shape[1], out.reshape(-1))
    _thin_flat_tops(padded, smooth, dy, dx, out)
    return out[MARGIN:-MARGIN, MARGIN:-MARGIN]


def measure_orientation(padded: np.ndarray) -> np.ndarray:
    """Return the angle of the edge normal, from 0 (along x) through π/2 (along y) to π. It is `MARGIN` smaller too."""
    dy, dx = _find_normals(blur(padded, RADIUS))[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    return np.arctan2(dy, dx) % f32(np.pi)


def _find_normals(smooth: np.ndarray) -> np.ndarray:
    """Return (dy, dx) at each pixel, as an array of shape (2, y, x)."""
    normals = np.zeros((2, *smooth.shape), np.float32)
    _find_steepest_curvature(smooth.reshape(-1), smooth.shape[1], *normals.reshape(2, -1))
    return normals


@kernel
def _find_steepest_curvature(smooth: np.ndarray, width: int, dy: np.ndarray, dx: np.ndarray) -> None:
    """Find the unit vector, with dy >= 0, along which a flattened image bends down the most.

    That is an eigenvector of the Hessian, whose doubled angle has the cosine and sine computed here. The rows are
    views with shifted starts, so that one index runs through all of them and the loop vectorises.
    """
    dy = dy[2 * width : -2 * width]
    dx = dx[2 * width :]
    two_above = smooth
    above = smooth[width - 1 :]
    level = smooth[2 * width - 2 :]
    below = smooth[3 * width - 1 :]
    two_below = smooth[4 * width :]
    for i in range(len(dy)):
        difference = two_above[i] + two_below[i] - level[i] - level[i + 4]
        mixed = f32(2) * (above[i] - above[i + 2] - below[i] + below[i + 2])
        # Scaling first keeps the squares of faint edges from rounding to 0.
        size = max(abs(difference), abs(mixed)) + f32(1e-30)
        difference /= size
        mixed /= size
        cosine = difference / np.sqrt(difference * difference + mixed * mixed + f32(1e-12))
        across = np.sqrt(max(HALF + HALF * cosine, f32(0)))
        dy[i] = np.sqrt(max(HALF - HALF * cosine, f32(0)))
        dx[i] = -across if mixed > 0 else across


@helper
def _interpolate(here: float, beside: float, beyond: float, corner: float, y: float, x: float) -> float:
    return (ONE - y) * (here + x * (beside - here)) + y * (beyond + x * (corner - beyond))


@kernel
def _suppress(edges: np.ndarray, dy: np.ndarray, dx: np.ndarray, width: int, out: np.ndarray) -> None:
    """Copy a flattened map to `out`, with 0 where a pixel is weaker than one across its edge or lies on a flank."""
    out = out[width + 1 : -width - 1]
    dy = dy[width + 1 :]
    dx = dx[width + 1 :]
    above = edges
    level = edges[width:]
    below = edges[2 * width :]
    for i in range(len(out)):
        up_left, up, up_right = above[i], above[i + 1], above[i + 2]
        left, here, right = level[i], level[i + 1], level[i + 2]
        down_left, down, down_right = below[i], below[i + 1], below[i + 2]
        if dx[i] < 0:  # mirror the neighbourhood, so that the normal points down and to the right
            up_left, up_right = up_right, up_left
            left, right = right, left
            down_left, down_right = down_right, down_left
        y, x = dy[i], abs(dx[i])
        ahead = _interpolate(here, right, down, down_right, y, x)
        behind = _interpolate(here, left, up, up_left, y, x)
        along = max(_interpolate(here, left, down, down_left, x, y), _interpolate(here, right, up, up_right, x, y))
        is_weaker = here * STRONGER < max(ahead, behind)
        is_flank = (here * STRONGER < along) & (along - here > FLANK_SLOPE * (here - HALF * (ahead + behind)))
        out[i] = f32(0) if is_weaker | is_flank else here


@kernel
def _thin_flat_tops(edges: np.ndarray, smooth: np.ndarray, dy: np.ndarray, dx: np.ndarray, out: np.ndarray) -> None:
    """Clear in `out` each pixel of a flat top that has a neighbour nearer to the middle of it.

    Such a neighbour is level with its own four neighbours, so lines up to two pixels wide stay as they are. It is
    higher in the smoothed map, and lies across the edge or up a slope too steep to be that of a crest.
    """
    height, width = edges.shape
    is_flat = np.zeros(width, np.bool_)
    for y in range(2, height - 2):
        above, level, below = edges[y - 1], edges[y], edges[y + 1]
        count = 0
        for x in range(width - 4):
            here = level[x + 2]
            vertical = max(abs(above[x + 2] - here), abs(below[x + 2] - here))
            horizontal = max(abs(level[x + 1] - here), abs(level[x + 3] - here))
            is_flat[x + 2] = max(vertical, horizontal) < LEVEL * here
            count += is_flat[x + 2]
        for x in range(width if count else 0):
            if is_flat[x]:
                _clear_neighbours(edges, smooth, dy, dx, y, x, out)


@helper
def _clear_neighbours(
    edges: np.ndarray, smooth: np.ndarray, dy: np.ndarray, dx: np.ndarray, y: int, x: int, out: np.ndarray
) -> None:
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            here = smooth[row, column]
            if smooth[y, x] <= here * STRONGER or edges[row, column] > edges[y, x] * (ONE + LEVEL):
                continue
            step_y, step_x = y - row, x - column
            across = step_y * dy[row, column] + step_x * dx[row, column]
            is_across = across * across > 0.75 * (step_y * step_y + step_x * step_x)  # within 30 degrees
            bend_y = here - HALF * (smooth[row - 1, column] + smooth[row + 1, column])
            bend_x = here - HALF * (smooth[row, column - 1] + smooth[row, column + 1])
            if is_across or smooth[y, x] - here > 3 * (max(bend_y, f32(0)) + max(bend_x, f32(0))):
                out[row, column] = 0
