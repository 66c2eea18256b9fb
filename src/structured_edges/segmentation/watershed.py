"""A boundary map to the basins of its watershed. Works in 2D and 3D.

Every hollow is a seed, so flooding would reach each pixel from its lowest neighbour. Following those down gives the
same basins in linear time, with no queue.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from ..forest.maps import Maps
from ..image.components import label_components
from ..image.windows import grow_box, mirror_indices, relative_box, split_into_strips
from ..runtime.compiling import f32, kernel, u64
from ..runtime.workers import Workers

HOLLOW, OUTSIDE = 0, 7
"""Between these, a pixel's way is one of its six neighbours."""


class Flooding(NamedTuple):
    """How finely a map is cut into basins."""

    level_ground: float = 0.04
    """Edge strength under which the map counts as level, with one seed."""
    sigma: float = 1.0
    """Of the Gaussian that smooths the map first, in working pixels."""
    least_foreground: float = 0.5
    """Below this probability of foreground, a pixel is background."""


def find_basins(maps: Maps, spacing: Sequence[float], flooding: Flooding, workers: Workers) -> np.ndarray:
    """Return int32 basins numbered from 1, with 0 for the background.

    The background is where foreground is unlikely, and what runs down to there. So an object ends at the crest of its
    edge even if the foreground spills over. The maps' pixels are `spacing` working pixels apart along the last axes.
    Slices along a further axis have nothing to do with each other.
    """
    edges, foreground = maps
    ground = _smooth(edges, [flooding.sigma / each for each in spacing], flooding.level_ground, workers)
    _, height, width = ground.shape
    ways = np.empty((ground.size // width, width), np.uint8)
    parts = split_into_strips(ways.shape)

    def survey(rows: slice) -> None:
        _lowest_neighbours(ground, len(spacing) - 2, rows.start, ways[rows])
        if foreground is not None:
            np.copyto(ways[rows], OUTSIDE, where=foreground.reshape(ways.shape)[rows] < flooding.least_foreground)

    workers.map("Finding objects", survey, parts, brief=True)
    out = workers.call(
        "Finding objects", lambda: label_components(ways.reshape(edges.shape) == HOLLOW, axes=len(spacing))
    )
    steps = np.array([0, -height * width, -width, -1, 1, width, height * width, 0])

    def descend(rows: slice) -> None:
        _run_down(ways.reshape(-1), steps, rows.start * width, rows.stop * width, out.reshape(-1))

    workers.map("Finding objects", descend, parts, brief=True)
    return np.maximum(out, 0, out=out)


def _smooth(edges: np.ndarray, sigmas: list[float], floor: float, workers: Workers) -> np.ndarray:
    """Return (z, y, x) under a Gaussian filter along the last axes, and no lower than `floor`."""
    *along_z, along_y, along_x = (cv2.getGaussianKernel(2 * int(3 * s + 0.5) + 1, s, cv2.CV_32F) for s in sigmas)
    edges = edges.reshape(-1, *edges.shape[-2:])
    out = np.empty(edges.shape, np.float32)

    def smooth(job: tuple[int, slice]) -> None:
        z, rows = job
        (around,) = grow_box((rows,), (len(along_y) // 2,), edges.shape[1:2])
        part = edges[z, around]
        for weights in along_z:
            slices = mirror_indices(z - len(weights) // 2, z + len(weights) // 2 + 1, len(edges))
            part = np.einsum("z,zyx->yx", weights[:, 0], edges[slices, around])
        part = cv2.sepFilter2D(part, -1, along_x, along_y, borderType=cv2.BORDER_REFLECT)
        np.maximum(part[relative_box((rows,), (around,))], f32(floor), out=out[z, rows])

    workers.map("Finding objects", smooth, product(range(len(edges)), split_into_strips(edges.shape[1:])), brief=True)
    return out


@kernel
def _lowest_neighbours(ground: np.ndarray, z_step: int, first: int, ways: np.ndarray) -> None:
    """Fill the rows of `ways`, which count from `first` through all slices."""
    depth, height, width = ground.shape
    for row in range(len(ways)):
        z, y = divmod(first + row, height)
        here, out = ground[z, y], ways[row]
        front, back = ground[max(z - z_step, 0), y], ground[min(z + z_step, depth - 1), y]
        above, below = ground[z, max(y - 1, 0)], ground[z, min(y + 1, height - 1)]
        for x in range(width):
            left, right = here[u64(max(x - 1, 0))], here[u64(min(x + 1, width - 1))]
            least, way = here[x], HOLLOW
            for k, value in enumerate((front[x], above[x], left, right, below[x], back[x])):
                way, least = k + 1 if value < least else way, min(value, least)
            out[x] = way


@kernel
def _run_down(ways: np.ndarray, steps: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    """Give each pixel still at 0 the number at the foot of its slope, or -1 for the background.

    Threads may meet on a slope, where they write the same.
    """
    for i in range(start, stop):
        foot = i
        while out[u64(foot)] == 0 and ways[u64(foot)] != OUTSIDE:
            foot += steps[ways[u64(foot)]]
        number = out[u64(foot)] or -1
        out[u64(foot)] = number
        at = i
        while at != foot:
            out[u64(at)] = number
            at += steps[ways[u64(at)]]
