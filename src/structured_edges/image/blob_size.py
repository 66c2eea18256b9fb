"""The size of the bright blobs in an image, for a forest that is to find nuclei at any magnification.

Each maximum of a scale space of differences of Gaussians votes for its size. The strong ones decide, so neither the
specks inside nuclei nor the clumps that nuclei form do.
"""

import cv2
import numpy as np
from scipy import ndimage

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
DIAMETER_PER_SIGMA = 3.5
"""A disc answers most strongly to the difference of two Gaussians if it is this much wider than the narrower one."""
FAINTEST = 0.04
"""Maxima below this, in an image whose range is about 1, are noise."""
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
    votes = np.zeros(LEVELS)
    for index in dict.fromkeys(indices[int(share * len(indices))] for share in shares):
        source = SliceReader.of(stack, index, input_spec, measure_levels_at(stack, index, input_spec))
        for window in dict.fromkeys(tiles[int(share * len(tiles))] for share in shares):
            votes += _count_votes(source.normalised(window)[0].clip(-0.2, 1.2))
    if not votes.any():
        return None
    peak = ndimage.gaussian_filter1d(votes, 0.8, mode="constant").argmax()
    levels = np.arange(LEVELS)
    level = np.average(levels, weights=votes * (np.abs(levels - peak) <= 1))
    return float(DIAMETER_PER_SIGMA * FIRST_SIGMA * 2 ** (level / 2))


def _count_votes(image: np.ndarray) -> np.ndarray:
    """Return for each level the summed votes of its maxima. The image is halved after every second level."""
    votes = np.zeros(LEVELS)
    sigma = FIRST_SIGMA
    blurred = cv2.GaussianBlur(image, (0, 0), sigma)
    finer = None
    peaks = np.zeros(image.shape, np.float32)
    for level in range(LEVELS + 1):
        coarser = cv2.GaussianBlur(blurred, (0, 0), sigma)
        response = blurred - coarser
        highest = cv2.dilate(response, np.ones((3, 3), np.uint8))
        if finer is not None:
            # The maxima of the level before count if this level is weaker there.
            rows, columns = np.nonzero(peaks)
            step = 1 if peaks.shape == response.shape else 2
            strengths = peaks[rows, columns]
            strengths = strengths[strengths > highest[rows // step, columns // step]]
            votes[level - 1] = np.sum(strengths**3) * 2 ** (0.75 * level)
            finer = finer[::step, ::step]
        is_peak = (response >= highest) & (response > FAINTEST)
        peaks = response * (is_peak if finer is None else is_peak & (response > finer))
        finer = highest
        blurred = coarser
        sigma *= np.sqrt(2)
        if level % 2:
            blurred = np.ascontiguousarray(blurred[::2, ::2])
            sigma /= 2
        if min(blurred.shape) < 4:
            break
    return votes
