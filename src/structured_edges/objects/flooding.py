"""A boundary map to the basins of its watershed. Works in 2D and 3D."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ..progress import Workers

FLAT = 0.04
"""Edge strength under which the map counts as level ground, with one seed."""
SMOOTH = 1.0
BLOCKS = {2: (512, 512), 3: (64, 128, 128)}
OVERLAP = {2: 24, 3: 8}
"""Blocks are flooded apart, which keeps the time linear and Cancel prompt. Slopes are shorter than this."""


def basins(edges: np.ndarray, foreground: np.ndarray | None, spacing: Sequence[float], workers: Workers) -> np.ndarray:
    """Return int32 basins numbered from 1, with 0 where the chance of `foreground` is under a half.

    The maps' pixels are `spacing` working pixels apart along each axis.
    """
    sigmas = SMOOTH / np.asarray(spacing)
    overlaps = np.ceil(OVERLAP[edges.ndim] * np.maximum(sigmas, 1)).astype(int)
    sides = np.maximum(BLOCKS[edges.ndim], 4 * overlaps)
    blocks = []
    for index in np.ndindex(*-(-np.array(edges.shape) // sides)):
        start = index * sides
        first = np.maximum(start - overlaps, 0)
        blocks.append(
            [
                tuple(map(slice, low, low + size))
                for low, size in ((start, sides), (first, start + sides + overlaps - first), (start - first, sides))
            ]
        )
    ground, lowest = np.empty(edges.shape, np.float32), np.empty(edges.shape, bool)
    outside = np.zeros(edges.shape, bool) if foreground is None else foreground < 0.5

    def level(block: list[tuple[slice, ...]]) -> None:
        own, around, inner = block
        heights = np.maximum(ndimage.gaussian_filter(edges[around], sigmas, truncate=3), FLAT)
        ground[own], lowest[own] = heights[inner], (heights <= _beside(heights, np.minimum))[inner] & ~outside[own]

    workers.map("Finding objects", level, blocks)
    seeds, count = ndimage.label(lowest)
    # The background floods too, so that an object ends at the crest of its edge even if the foreground spills over.
    seeds[outside] = background = count + 1
    out = seeds.copy()

    def flood(block: list[tuple[slice, ...]]) -> None:
        own, around, inner = block
        wet = _beside(seeds[around] == 0, np.logical_or)  # of a level area, only the rim goes into the queue
        flooded = watershed(ground[around], seeds[around] * wet, mask=wet)
        np.copyto(out[own], flooded[inner], where=wet[inner])

    workers.map("Finding objects", flood, blocks)
    if (dry := out == 0).any():  # on a slope whose foot is beyond the overlap
        out[dry] = ndimage.label(dry)[0][dry] + background
    out[out == background] = 0
    return out


def _beside(values: np.ndarray, join: np.ufunc) -> np.ndarray:
    """Join each value with those of its nearest neighbours. This is several times as fast as scipy's filters."""
    out = values.copy()
    for axis in range(values.ndim):
        parts = [(slice(None),) * axis + (part,) for part in (slice(None, -1), slice(1, None))]
        for here, there in (parts, parts[::-1]):
            join(out[here], values[there], out=out[here])
    return out
