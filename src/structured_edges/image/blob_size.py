"""The size of the bright blobs in an image, for a forest that is to find nuclei at any magnification.

A difference of Gaussians answers most strongly to blobs of its own size. The mean cube of that answer is large for
bright blobs, and about 0 for noise, texture and plain edges, which answer as often below 0 as above.
"""

import cv2
import numpy as np

from .input_spec import InputSpec
from .pixels import SliceReader
from .stack import Stack
from .stack_levels import measure_levels_at
from .windows import Window

SIDE = 720
WINDOWS = 3
"""The size is measured in so many windows of this side, spread through all slices."""
FIRST_SIGMA = 1.1
LEVELS = 14
"""Each level's Gaussian is √2 times as wide as the last one's."""
DIAMETER_PER_SIGMA = 3.4
"""A disc answers most strongly to the difference of two Gaussians if it is this much wider than the narrower one."""
FAINTEST = 1e-7
"""A mean cube below this, in an image whose range is about 1, is chance."""
TOLERATED = 1.25
"""Blobs within this factor of the wanted size are left as they are."""


def choose_zoom(stack: Stack, input_spec: InputSpec, wanted: float) -> float:
    """Return the enlargement that makes the blobs about `wanted` pixels across. It is the same for all of a stack."""
    diameter = measure_blob_diameter(stack, input_spec)
    if diameter is None or 1 / TOLERATED < wanted / diameter < TOLERATED:
        return 1
    return float(2 ** (np.round(4 * np.log2(wanted / diameter)) / 4))


def measure_blob_diameter(stack: Stack, input_spec: InputSpec) -> float | None:
    """Return the typical diameter in pixels of the blobs in the first channel, or None if there are none."""
    indices = list(stack.indices())
    tiles = list(Window.whole(stack.shape).tiles(SIDE, SIDE))
    shares = (np.arange(WINDOWS) + 0.5) / WINDOWS
    skews = np.zeros(LEVELS)
    count = 0
    for index in dict.fromkeys(indices[int(share * len(indices))] for share in shares):
        source = SliceReader.of(stack, index, input_spec, measure_levels_at(stack, index, input_spec))
        for window in dict.fromkeys(tiles[int(share * len(tiles))] for share in shares):
            count += 1
            skews += _measure_skew(source.normalised(window)[0].clip(-0.2, 1.2))
    # Hot pixels answer most at the first level, which therefore does not count as a peak.
    heights = np.append(skews.clip(0) / count, 0)
    is_peak = (heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]) & (heights[1:-1] > FAINTEST)
    if not is_peak.any():
        return None
    peak = 1 + np.argmax(heights[1:-1] * is_peak)
    # The top of the parabola through the peak and its neighbours.
    before, top, after = heights[peak - 1 : peak + 2]
    level = peak + (after - before) / (2 * (2 * top - before - after))
    return float(DIAMETER_PER_SIGMA * FIRST_SIGMA * 2 ** (level / 2))


def _measure_skew(image: np.ndarray) -> np.ndarray:
    """Return the mean cube of each level's difference of Gaussians. The image is halved after every second level."""
    skews = np.zeros(LEVELS)
    sigma = FIRST_SIGMA
    blurred = cv2.GaussianBlur(image, (0, 0), sigma)
    for level in range(LEVELS):
        coarser = cv2.GaussianBlur(blurred, (0, 0), sigma)
        response = blurred - coarser
        skews[level] = np.mean(response * response * response)
        blurred = coarser
        sigma *= np.sqrt(2)
        if level % 2:
            blurred = np.ascontiguousarray(blurred[::2, ::2])
            sigma /= 2
        if min(blurred.shape) < 6:
            break
    return skews
