"""The brightness levels that bring an image of any dtype and exposure to about 0 to 1.

Each slice is measured by itself, so bleaching or a flash in one frame does nothing to the others; a volume is measured
as a whole. What lies in one place does not count: padding, a burnt-in bar, debris. Uneven illumination is removed. And
a field with little but noise is not stretched: its noise stays as faint as it was in training.
"""

from typing import NamedTuple

import numpy as np

from .input_spec import InputSpec
from .sampling import Sample, compute_quantiles, draw_sample
from .shading import Shading, fit_shading

TAIL = 0.002
"""This share of the values lies below the range, and as much above it."""
NOISIER = 4
"""An image may be stretched until its noise is this many times as strong as it was in training."""
ONLY_NOISE = 7
ONLY_COARSE_NOISE = 10
"""A range of less than this many times the noise may hold nothing else."""
PADDING_GAP = 0.5
"""Padding or a caption lies at least this many ranges beyond the rest of the image."""
PADDING_RIM = 0.02
"""Up to this share of the rest may be blended with it."""
OUTLYING = 2.0
"""A block is left out if it reaches this many ranges beyond the middle of what most blocks hold."""


class Spread(NamedTuple):
    """Robust statistics of each channel, as float64 arrays."""

    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    noise: np.ndarray
    """The standard deviation of the noise, judged by neighbouring pixels in the smooth parts."""
    coarse_noise: np.ndarray
    """The same, judged by pixels a few apart. It includes texture."""


class Levels(NamedTuple):
    """``(value - low) / span`` normalises each channel, once any `shading` is removed."""

    low: np.ndarray
    span: np.ndarray
    """0 for a channel in which nothing but one value was seen."""
    median: np.ndarray
    """It stands in for missing values."""
    shading: Shading | None = None


def measure_spread(
    overview: np.ndarray, shape: tuple[int, ...], input_spec: InputSpec
) -> tuple[Spread, Shading | None]:
    """Measure a slice or volume of this `shape`, from its overview. The spread is that after the shading is removed."""
    sample = draw_sample(overview)
    if input_spec.depth_channel is not None:
        depth = sample.values[input_spec.depth_channel]
        depth[depth <= 0] = np.nan
    spread = _summarise(sample)
    if _mask_padding(sample, spread):
        spread = _summarise(sample)
    if _mask_outlying_blocks(sample, spread, input_spec):
        spread = _summarise(sample)

    shading = None
    # In a photograph or a depth map, a gradient is part of the scene.
    if not input_spec.rgb and input_spec.depth_channel is None:
        ranges = spread.high - spread.low
        shading = fit_shading(sample, shape, spread.median, np.where(ranges > 0, ranges, 1))
    if shading is not None:
        spread = _summarise(shading.remove_from_sample(sample))
    if input_spec.rgb:
        colours = input_spec.colours
        spread.low[colours] = spread.low[colours].min()
        spread.high[colours] = spread.high[colours].max()
        for statistic in (spread.median, spread.noise, spread.coarse_noise):
            statistic[colours] = statistic[colours].mean()
    return spread, shading


def _summarise(sample: Sample) -> Spread:
    channels = len(sample.values)
    missing = np.isnan(sample.values)
    low, median, high = compute_quantiles(sample.values.reshape(channels, -1), (TAIL, 0.5, 1 - TAIL))
    noises = (_estimate_noise(np.where(missing, np.nan, grain)) for grain in sample[1:])
    return Spread(*np.nan_to_num([low, median, high, *noises]))


def _estimate_noise(grain: np.ndarray) -> np.ndarray:
    """Return each channel's noise from its (channel, block, point) grain."""
    # A block of one value is clipped, and says nothing of the noise elsewhere.
    grain = np.where(np.fmax.reduce(grain, axis=-1, keepdims=True) > 0, grain, np.nan)
    # The lower quartile is that of the smooth parts. For Gaussian noise it is 0.637 standard deviations.
    noise = compute_quantiles(grain.reshape(len(grain), -1), (0.25,))[0] / 0.637
    for channel in np.flatnonzero(noise == 0):
        # Noise of less than one grey level leaves most neighbours equal. Its mean grain is about 1.6 deviations.
        if (mean := compute_quantiles(grain[channel].mean(axis=-1), (0.25,))[0]) > 0:
            grey_level = grain[channel][grain[channel] > 0].min()
            noise[channel] = max(mean / 1.6, grey_level / 4)
    return noise


def _mask_padding(sample: Sample, spread: Spread) -> bool:
    """Set to NaN a flat area at either end of the range, if it lies far from a rest that has contrast of its own.

    That is a border left by registration or stitching, or a burnt-in bar or caption. Return whether there was any.
    """
    found = False
    for channel, (values, grain) in enumerate(zip(sample.values, sample.fine_grain, strict=True)):
        for sign, end in ((1, spread.low[channel]), (-1, spread.high[channel])):
            flat = (values == end) & (grain == 0)
            if not 0 < flat.sum() < values.size / 2:
                continue
            distances = sign * (values - end)
            rest = distances[distances > 0]
            if not len(rest):
                continue
            start, stop = compute_quantiles(rest, (PADDING_RIM, 1 - PADDING_RIM))
            if start <= PADDING_GAP * (stop - start):
                continue
            inside = distances >= start - (stop - start) * PADDING_GAP / 2
            noise = compute_quantiles(grain[inside], (0.25,))[0] / 0.637
            if stop - start > 0.6 * ONLY_NOISE * noise > 0:
                values[~inside & (distances == 0).any(axis=-1, keepdims=True)] = np.nan
                found = True
    return found


def _mask_outlying_blocks(sample: Sample, spread: Spread, input_spec: InputSpec) -> bool:
    """Set to NaN the blocks that hold something far brighter or darker than the others. Return whether there were any.

    The others are those with the contrast of an image, so a lone object in an empty field is no outlier.
    """
    found = False
    floors, ceilings = compute_quantiles(sample.values, (0, 1))
    for channel in input_spec.colours:
        floor, ceiling = floors[channel], ceilings[channel]
        filled = ceiling - floor > max(input_spec.contrast, ONLY_NOISE / 2) * spread.noise[channel]
        if filled.sum() < 4:
            continue
        low = compute_quantiles(floor[filled], (0.25,))[0]
        high = compute_quantiles(ceiling[filled], (0.75,))[0]
        reach = (OUTLYING - 0.5) * (high - low)
        outlying = (ceiling > high + reach) | (floor < low - reach)
        sample.values[channel, outlying] = np.nan
        found |= bool(outlying.any())
    return found


def choose_levels(spread: Spread, shading: Shading | None, input_spec: InputSpec) -> Levels:
    """Return the levels that stretch an image's range, but no further than its noise allows."""
    extent = spread.high - spread.low
    with np.errstate(all="ignore"):
        # Noise that neighbours share does not average out in the forest's blurred channels, so it must be fainter.
        sharing = np.nan_to_num(np.clip(spread.coarse_noise / spread.noise, 1, NOISIER), nan=1)
    fine = _measure_emptiness(extent, spread.noise, min(ONLY_NOISE, 2 * input_spec.contrast))
    coarse = _measure_emptiness(extent, spread.coarse_noise, min(ONLY_COARSE_NOISE, 2 * input_spec.coarse_contrast))
    fine_floor = input_spec.contrast * spread.noise * (1 + (NOISIER - 1) * fine)
    coarse_floor = input_spec.coarse_contrast * spread.coarse_noise * (1 + (NOISIER * sharing - 1) * coarse)
    span = np.maximum.reduce([extent, fine_floor, coarse_floor])
    emptiness = np.maximum(fine, coarse)
    padded = spread.low - (span - extent) * input_spec.resting
    centred = spread.median - span * input_spec.resting
    return Levels(padded + emptiness * (centred - padded), span, spread.median, shading)


def _measure_emptiness(extent: np.ndarray, noise: np.ndarray, limit: float) -> np.ndarray:
    """Return 0 for a range of `limit` times the noise or more, and 1 for two thirds of that or less."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.clip(3 - 3 * extent / noise / limit, 0, 1))


def measure_levels(overview: np.ndarray, shape: tuple[int, ...], input_spec: InputSpec) -> Levels:
    """Return the levels of a slice or volume of this `shape`, from its overview."""
    return widen_flat_channels(choose_levels(*measure_spread(overview, shape, input_spec), input_spec), overview)


def widen_flat_channels(levels: Levels, pixels: np.ndarray) -> Levels:
    """Where the sample saw only one value, take the span from any small thing among `pixels` that it missed."""
    span = levels.span.copy()
    for channel in np.flatnonzero(span == 0):
        values = pixels[..., channel]
        ends = np.array([np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)], float)
        if levels.shading is not None:
            ends = (ends - levels.shading.level[channel]) / levels.shading.unit[channel]
        span[channel] = np.abs(ends[np.isfinite(ends)] - levels.median[channel]).max(initial=0)
    return levels._replace(span=span)


def learn_brightness(input_spec: InputSpec, spreads: list[Spread]) -> InputSpec:
    """Return `input_spec` with the contrast of these training images, and the level at which an empty field rests.

    That level is their `median`, which the caller sets to the level of the annotated background if there is any.
    """
    low, median, high, noise, coarse_noise = np.array(spreads)[:, :, input_spec.colours or [0]].transpose(1, 0, 2)
    varied = high > low
    if not varied.any():
        return input_spec
    extent = (high - low)[varied]
    contrast, coarse_contrast = (
        np.percentile(extent / np.maximum(each[varied], extent / 1000), 10) / NOISIER for each in (noise, coarse_noise)
    )
    return input_spec.changed(
        contrast=float(np.clip(contrast, 4, 50)),
        coarse_contrast=float(np.clip(coarse_contrast, 1, 25)),
        resting=float(np.clip(np.median((median - low)[varied] / extent), 0, 1)),
    )
