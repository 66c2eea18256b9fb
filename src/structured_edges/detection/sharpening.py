"""Sharpening for mean leaves, which have no segments: the image's own step or crest draws the boundary to itself."""

import numpy as np

from ..image.filters import blur, plan_taps, resample
from ..image.pixels import SliceReader
from ..image.windows import Window, Zoom
from ..runtime.compiling import f32, kernel

KINDS = ("step", "dark line", "bright line")
MARGIN = 8
"""Pixels that `contrast` needs round its result."""
FAINT = f32(0.004)


def attraction(source: SliceReader, window: Window, scale: Zoom, kind: str, channel: int) -> np.ndarray:
    """Return `contrast` for a window of the image. It is measured at the working scale, if that is coarser."""
    scale = min(scale[0], 1), min(scale[1], 1)
    rows, columns = (
        plan_taps(window.top, window.bottom, 1 / scale[0]),
        plan_taps(window.left, window.right, 1 / scale[1]),
    )
    image = source.working(Window(rows.start, rows.stop, columns.start, columns.stop).grown(MARGIN), scale)
    found = contrast(image, kind, channel)[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return found if scale == (1, 1) else resample(found[None].copy(), rows, columns)[0]


def contrast(image: np.ndarray, kind: str, channel: int) -> np.ndarray:
    """Return, from -1 to 1, how much more each pixel of (channel, y, x) looks like this kind of boundary than its
    surroundings do. Missing depth attracts nothing."""
    if kind == "step":
        guide = np.zeros(image.shape[1:], np.float32)
        for plane in blur(image, 1):
            _add_slope(plane.reshape(-1), image.shape[2], guide.reshape(-1))
        np.sqrt(guide, out=guide)
    else:
        smooth = blur(image[channel], 1)
        crest = smooth - blur(smooth, 3)
        guide = np.fmax(crest if kind == "bright line" else -crest, 0)
    _against(guide.reshape(-1), blur(guide, 3).reshape(-1))
    return guide


@kernel
def _add_slope(plane: np.ndarray, width: int, squares: np.ndarray) -> None:
    above, left, right, below = plane, plane[width - 1 :], plane[width + 1 :], plane[2 * width :]
    squares = squares[width:-width]
    for i in range(len(squares)):
        y, x = below[i] - above[i], right[i] - left[i]
        squares[i] += y * y + x * x if y * y + x * x > 0 else f32(0)


@kernel
def _against(guide: np.ndarray, around: np.ndarray) -> None:
    for i in range(len(guide)):
        guide[i] = (guide[i] - around[i]) / (guide[i] + around[i] + FAINT)
