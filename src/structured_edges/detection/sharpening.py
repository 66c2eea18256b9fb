"""Sharpening for mean leaves, which have no segments to adjust as the paper does.

Instead, log-odds are added where the image has the kind of detail that the annotated boundaries have: a step in
brightness, a dark line or a bright line. That attracts a wide band of votes to the detail inside it.
"""

import numpy as np

from ..image.filters import blur, plan_taps, resample
from ..image.pixels import SliceReader
from ..image.windows import Window, Zoom
from ..runtime.compiling import f32, kernel
from ..runtime.memory import allocate_scratch

KINDS = ("step", "dark line", "bright line")
MARGIN = 8
"""`contrast` is not meaningful within this many pixels of the border."""
FAINT = f32(0.004)
"""Detail weaker than this share of the image's range attracts little, however flat its surroundings are."""


def attraction(source: SliceReader, window: Window, scale: Zoom, kind: str, channel: int) -> np.ndarray:
    """Return `contrast` for a window of the image. If the working `scale` is below 1, it is measured at that scale."""
    scale = min(scale[0], 1), min(scale[1], 1)
    rows = plan_taps(window.top, window.bottom, 1 / scale[0])
    columns = plan_taps(window.left, window.right, 1 / scale[1])
    working_window = Window(rows.start, rows.stop, columns.start, columns.stop)
    image = source.working(working_window.grown(MARGIN), scale)
    result = contrast(image, kind, channel)[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return result if scale == (1, 1) else resample(result[None].copy(), rows, columns)[0]


def contrast(image: np.ndarray, kind: str, channel: int) -> np.ndarray:
    """Return, from -1 to 1, how much more each pixel looks like this `kind` of boundary than its surroundings do.

    `image` is float32 (channel, y, x). Steps are sought in all channels, and lines in the given one. Missing depth
    attracts nothing.
    """
    if kind == "step":
        response = allocate_scratch(image.shape[1:])
        response.fill(0)
        for plane in blur(image, 1):
            _add_squared_gradient(plane.ravel(), image.shape[2], response[1:-1].ravel())
        np.sqrt(response, out=response)
    else:
        smooth = blur(image[channel], 1)
        above_surroundings = smooth - blur(smooth, 3)
        response = np.fmax(above_surroundings if kind == "bright line" else -above_surroundings, 0)
    _compare_with_local_mean(response.ravel(), blur(response, 3).ravel())
    return response


@kernel
def _add_squared_gradient(plane: np.ndarray, width: int, out: np.ndarray) -> None:
    """`out` covers all rows of the flat `plane` but the first and the last."""
    above, left, right, below = plane, plane[width - 1 :], plane[width + 1 :], plane[2 * width :]
    for i in range(len(out)):
        dy, dx = below[i] - above[i], right[i] - left[i]
        squared = dy * dy + dx * dx
        out[i] += squared if squared > 0 else f32(0)  # The comparison is false for NaN.


@kernel
def _compare_with_local_mean(response: np.ndarray, local_mean: np.ndarray) -> None:
    for i in range(len(response)):
        response[i] = (response[i] - local_mean[i]) / (response[i] + local_mean[i] + FAINT)
