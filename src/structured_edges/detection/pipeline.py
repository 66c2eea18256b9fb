"""A whole stack in memory, one tile a thread."""

from collections.abc import Callable
from math import ceil, prod

import numpy as np

from ..errors import InputError
from ..forest import Forest
from ..levels import Levels
from ..pixels import Source
from ..progress import Workers
from ..stack import Array, Index, Stack, as_array
from ..windows import Window
from .detector import Detector

SMALLEST_TILE = 160 * 160
"""Below this many pixels, a tile's halo costs more than another thread gains."""


def fitted(image: Array, forest: Forest, channel_axis: int | None) -> Stack:
    """Arrange an image's axes and channels as the forest expects them."""
    wanted, data = forest.intake.channels, as_array(image, "image")
    if channel_axis is None and data.ndim > 2 and data.shape[-1] == wanted > 1:
        channel_axis = -1
    stack = Stack.of(data, channel_axis, wanted)
    if stack.channels == wanted:
        return stack
    if wanted == 3 and stack.channels == 4 and (forest.intake.rgb or channel_axis in (-1, data.ndim - 1)):
        return Stack(stack.data[..., :3])
    looks_like_channels = channel_axis is None and 3 in stack.shape[:-2]
    if forest.intake.rgb and wanted == 3 and stack.channels == 1 and not looks_like_channels:
        return Stack(np.broadcast_to(stack.data, (*stack.shape, 3)))
    raise InputError(
        f"The forest needs {wanted} channel{'s' * (wanted > 1)}, but the image of shape {data.shape} has "
        f"{stack.channels} with channel_axis={channel_axis}: give the channel_axis that holds them, or use another forest."
    )


def jobs(shape: tuple[int, ...], tile: tuple[int, int], threads: int) -> list[tuple[Index, Window]]:
    """Cut a stack into windows of at most `tile`, and into more where that keeps all threads busy."""
    (height, width), slices = shape[-2:], prod(shape[:-2])
    rows, columns = ceil(height / tile[0]), ceil(width / tile[1])
    while (n := slices * rows * columns) % threads and n < 4 * threads and height * width > 2 * rows * columns * SMALLEST_TILE:
        rows, columns = (rows + 1, columns) if height / rows > width / columns else (rows, columns + 1)
    windows = list(Window.whole(shape).split(rows, columns))
    return [(index, window) for index in np.ndindex(shape[:-2]) for window in windows]


def fill(out: np.ndarray, tile: tuple[int, int], compute: Callable[[Index, Window], np.ndarray], stage: str, workers: Workers) -> np.ndarray:
    """Fill `out`, (layer, ..., y, x), a window at a time."""

    def run(job: tuple[Index, Window]) -> None:
        out[(slice(None), *job[0], *job[1].slices)] = compute(*job)

    workers.map(stage, run, jobs(out.shape[1:], tile, workers.threads))
    return out


def detect_maps(stack: Stack, levels: Levels, detector: Detector, workers: Workers) -> np.ndarray:
    """Return float32 (layer, ..., y, x)."""

    def compute(index: Index, window: Window) -> np.ndarray:
        return detector.maps(Source.of(stack, index, detector.forest.intake, levels), window)

    out = np.empty((detector.layers, *stack.shape), np.float32)
    return fill(out, detector.tile, compute, "Detecting edges", workers)
