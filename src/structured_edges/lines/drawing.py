"""Curves to pixels."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ..evaluation.bitmaps import Grid, thin
from ..image.arrays import Array
from ..image.windows import Window
from .curves import Curves

CHUNK = 2048
MARGIN = 8
"""Pixels round a window that are drawn too, so that windows agree where they meet."""


def thin_mask(mask: np.ndarray) -> np.ndarray:
    """Thin a 2D mask to lines one pixel wide."""
    grid = Grid(mask.shape, 1)
    bitmap = grid.pack(mask)
    thin(bitmap, grid.height, grid.origin, np.zeros(1, np.uint8))
    return grid.unpack(bitmap)


def list_pixels(curves: Curves) -> np.ndarray:
    """Return the (y, x) of the pixels that curves pass through, without gaps. Some are listed more than once."""
    return curves.map_batches(_list_pixels)


def _list_pixels(curves: Curves) -> np.ndarray:
    steps = curves.measure_steps()
    counts = np.floor(np.abs(steps).max(axis=1, initial=0)).astype(np.int64) + 1
    origins = np.repeat(np.arange(len(steps)), counts)
    shares = (np.arange(len(origins)) - (np.cumsum(counts) - counts)[origins]) / counts[origins]
    return np.floor(curves.points[origins] + shares[:, None] * steps[origins] + 0.5).astype(np.int32)


def draw_pixels(pixels: np.ndarray, window: Window) -> np.ndarray:
    """Return a window of the mask, one pixel wide, of the result of `list_pixels`."""
    around = window.grown(MARGIN)
    local = pixels - np.array([around.top, around.left], np.int32)
    local = local[((local >= 0) & (local < around.shape)).all(axis=1)]
    mask = np.zeros(around.shape, bool)
    mask[local[:, 0], local[:, 1]] = True
    return thin_mask(mask)[window.within(around)]


def draw_links(links: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask, one pixel wide, of straight links between (link, 2, 2) points."""
    curves = Curves(links.reshape(-1, 2), 2 * np.arange(len(links) + 1))
    return draw_pixels(list_pixels(curves), Window.whole(shape))


def draw_lazily(slices: list[Curves], window: Window) -> Array:
    """Return a window of the dask mask (slice, y, x) of each slice's curves.

    A chunk's task holds only the pixels near it.
    """
    import dask.array  # slow to import

    chunks = list(window.grid(CHUNK))
    columns = -(-window.shape[1] // CHUNK)
    masks = []
    for curves in slices:
        tasks = map(dask.delayed(draw_pixels), _sort_into_chunks(list_pixels(curves), chunks), chunks)
        parts = [dask.array.from_delayed(task, chunk.shape, bool) for task, chunk in zip(tasks, chunks, strict=True)]
        masks.append(dask.array.block([parts[i : i + columns] for i in range(0, len(parts), columns)]))
    return dask.array.stack(masks)


def _sort_into_chunks(pixels: np.ndarray, chunks: list[Window]) -> Iterator[np.ndarray]:
    """Yield the pixels within `MARGIN` of each chunk. The chunks come row by row."""
    for (top, bottom), row in groupby((chunk.grown(MARGIN) for chunk in chunks), lambda around: around[:2]):
        strip = pixels[(pixels[:, 0] >= top) & (pixels[:, 0] < bottom)]
        for around in row:
            yield strip[(strip[:, 1] >= around.left) & (strip[:, 1] < around.right)]
