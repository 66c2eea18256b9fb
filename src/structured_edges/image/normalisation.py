"""The brightness levels that bring an image of any dtype and exposure to about 0 to 1.

They are measured once for a whole stack, on a sample that depends on its shape alone. So tiles have no seams, films
do not flicker, and a lazy array gets the levels of the same data in memory while few of its chunks are read.
"""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from .arrays import is_lazy
from .input_spec import InputSpec
from .stack import Stack

SLICES = 16
BANDS, BAND_WIDTH, BANDED_ABOVE = 6, 192, 4096
TAIL = 0.002
NOISIER = 4
ONLY_NOISE = 8
"""A range of less than this many times the noise may hold nothing else."""
PADDED_FRAME, PADDING_GAP, PADDING_RIM = 0.2, 2, 0.02
"""Padding covers this share of the frame, lies this many ranges below the rest, and blends into this share of that."""


class Spread(NamedTuple):
    """Robust statistics of each channel, as float64 arrays."""

    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    noise: np.ndarray


class Levels(NamedTuple):
    """``(value - low) / span`` is the normalised value of each channel; `median` stands in for missing ones."""

    low: np.ndarray
    span: np.ndarray
    median: np.ndarray


@lru_cache(64)
def _pairs(size: int, count: int) -> np.ndarray:
    """Return `count` pairs of adjacent indices, spread unevenly so that no pattern in the image falls between them."""
    count = max(1, min(count, size // 2))
    places = (np.arange(count) + np.arange(count) * 0.618034 % 1) / count
    if size > BANDED_ABOVE:
        band, within = np.divmod(places * BANDS, 1)
        places = (band + 0.5) / BANDS + (within - 0.5) * BAND_WIDTH / size
    first = np.unique((places * (size - 1)).astype(np.intp))
    return np.minimum(first[:, None] + [0, 1], size - 1).ravel()


def _sample(stack: Stack) -> np.ndarray:
    """Return squares of 2×2 pixels as (corner, channel, slice, y, x)."""
    *leading, height, width = stack.shape
    chosen = np.unique(np.linspace(0, prod(leading) - 1, min(SLICES, prod(leading))).astype(int))
    side = int(np.clip((height * width) ** 0.5 / 9, 40, 256 / len(chosen) ** 0.5))
    ys, xs = _pairs(height, side), _pairs(width, side)
    slices = (stack.data[np.unravel_index(i, leading)] if leading else stack.data for i in chosen)
    sample = np.concatenate([np.asarray(np.take(plane[ys], xs, axis=1)) for plane in slices])
    squares = sample.reshape(-1, 2, len(xs) // 2, 2, stack.channels).transpose(1, 3, 4, 0, 2)
    return squares.astype(np.float64, order="C").reshape(4, stack.channels, len(chosen), -1, len(xs) // 2)


def spread(stack: Stack, input_spec: InputSpec) -> Spread:
    """Measure each channel. Values that are not finite, lone hot or dead pixels, and padding do not count."""
    a, b, c, d = sample = _sample(stack)
    if input_spec.depth_channel is not None:
        depth = sample[:, input_spec.depth_channel]
        depth[depth <= 0] = np.nan
    with np.errstate(invalid="ignore"):
        # The middle two of a square's four values. NaN sorts last.
        inner = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
        grain = np.abs(a - b - c + d)
        values = np.where(np.isfinite(grain), (inner[0] + inner[1]) / 2, np.nan)
    statistics = _statistics(values, grain)
    frame = np.concatenate([values[..., 0, :], values[..., -1, :], values[..., 0], values[..., -1]], axis=-1)
    for c in np.flatnonzero((frame == statistics[0, :, None, None]).mean(axis=(1, 2)) >= PADDED_FRAME):
        statistics[:, c] = _within_padding(values[c], grain[c], statistics[:, c])
    if input_spec.rgb:
        shared = statistics[:, input_spec.colours]
        statistics[:, input_spec.colours] = [
            [shared[0].min()],
            [shared[1].mean()],
            [shared[2].max()],
            [shared[3].mean()],
        ]
    return Spread(*statistics)


def _statistics(values: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Return the four rows of a `Spread` from (channel, ...) samples."""
    values, grain = (np.sort(each.reshape(len(each), -1)) for each in (values, grain))
    last, rows = np.maximum(np.isfinite(values).sum(axis=1) - 1, 0), np.arange(len(values))
    low, median, high = (values[rows, np.rint(last * share).astype(int)] for share in (TAIL, 0.5, 1 - TAIL))
    # The lower quartile is that of the smooth parts. For Gaussian noise it is 0.637 standard deviations.
    statistics = np.array([low, median, high, grain[rows, last // 4] / 0.637])
    statistics[:, np.isnan(median)] = 0
    return statistics


def _within_padding(values: np.ndarray, grain: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    """Measure a channel again without its lowest value, if that is a border such as registration leaves.

    Far below an image that has contrast of its own, such a border would take all of the range.
    """
    blank = statistics[0]
    if (values > blank).mean() < 0.5:
        return statistics
    start, end = np.quantile(values[values > blank], [PADDING_RIM, 1 - TAIL])
    inside = values >= start - (end - start) / 2
    low, _, high, noise = rest = _statistics(values[inside][None], grain[inside][None])[:, 0]
    return rest if low - blank > PADDING_GAP * (high - low) and high - low > ONLY_NOISE * noise > 0 else statistics


def levels(stack: Stack, input_spec: InputSpec, measured: Spread | None = None) -> Levels:
    """Return the levels of a stack. One with little but noise keeps the noise as faint as it was in training."""
    low, median, high, noise = measured or spread(stack, input_spec)
    # An image may be stretched until its noise is NOISIER times that of training, but not if it is nothing else.
    with np.errstate(all="ignore"):
        only_noise = np.nan_to_num(np.clip(2 - 2 * (high - low) / noise / ONLY_NOISE, 0, 1))
    span = np.maximum(high - low, input_spec.contrast * noise * (1 + (NOISIER - 1) * only_noise))
    for channel in np.flatnonzero(span == 0):
        # The sample is flat, but there may be something small that it missed.
        span[channel] = _furthest(stack, int(channel), median[channel]) or 1
    padded, centred = low - (span - (high - low)) * input_spec.resting, median - span * input_spec.resting
    return Levels(padded + only_noise * (centred - padded), span, median)


def _furthest(stack: Stack, channel: int, level: float) -> float:
    data = stack.data[..., channel]

    def furthest(block: np.ndarray) -> float:
        ends = np.array([np.fmin.reduce(block, axis=None), np.fmax.reduce(block, axis=None)], float)
        return float(np.abs(ends[np.isfinite(ends)] - level).max(initial=0))

    if not is_lazy(data):
        return furthest(data)
    one = (1,) * data.ndim
    return float(data.map_blocks(lambda block: np.full(one, furthest(block)), chunks=one, meta=np.empty(one)).max())


def learnt(input_spec: InputSpec, measured: list[Spread], backgrounds: list[np.ndarray | None]) -> InputSpec:
    """Return `input_spec` with the contrast and resting level of these training images.

    An empty field rests at the level of the annotated background, or for an image without any, at its median.
    """
    measured = [
        each if level is None else each._replace(median=level)
        for each, level in zip(measured, backgrounds, strict=True)
    ]
    low, median, high, noise = np.array(measured)[:, :, input_spec.colours or [0]].transpose(1, 0, 2)
    varied = high > low
    if not varied.any():
        return input_spec
    span = (high - low)[varied]
    contrast = np.percentile(span / np.maximum(noise[varied], span / 1000), 10) / NOISIER
    resting = np.median((median - low)[varied] / span)
    return input_spec.changed(contrast=float(np.clip(contrast, 4, 50)), resting=float(np.clip(resting, 0, 1)))
