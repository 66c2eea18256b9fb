"""Uneven illumination: vignetting, a gradient across the field, or dimming with depth.

The model is ``pixel = background(place) + gain(place) * scene``, where the background and the logarithm of the gain are
quadratic in y and x, and linear in z. Each is applied only if it varies much and explains most of what the blocks
show, so an evenly lit image stays exactly as it is, however unevenly its objects are spread.
"""

from dataclasses import dataclass

import numpy as np

from .filters import plan_taps, resample
from .sampling import BLOCKS, Sample, choose_slices, compute_quantiles
from .windows import Window

GRID = 32
"""The surfaces are computed on a grid of this side, and interpolated from there."""
SMALLEST_SIDE = 128
FEWEST_BLOCKS = 16
FAINTEST_BLOCK = 0.45
"""A block says nothing of the gain if its ratio of range to noise is below this share of the well-filled blocks'."""
STEEPEST_STEP = 0.62
"""Nor does it if its range is below this share of a neighbour's: illumination changes slowly, so it is partly empty."""
RANGE_EXPLAINED = 0.72, 0.86
"""A surface fitted to the blocks' ranges is not trusted if it explains the first share of their variance, and is
trusted in full from the second. The limits are high, as the ranges also follow what the blocks happen to hold."""
RANGE_SPREAD = 0.45, 0.7
"""The same for the logarithm of its ratio between bright and dim parts."""
GRAIN_EXPLAINED = 0.28, 0.45
GRAIN_SPREAD = 0.3, 0.42
"""The same for a surface fitted to the fine grain, which depends less on the scene."""
AGREEMENT = 0.2, 0.5
"""That one also needs this correlation with the first."""
BACKGROUND_EXPLAINED_WITH_GAIN = 0.5, 0.7
BACKGROUND_EXPLAINED = 0.8, 0.92
BACKGROUND_SPREAD = 0.08, 0.16
"""The same for the background, as a share of the image's range."""


@dataclass(frozen=True)
class Shading:
    """The illumination of one slice or volume of this `shape`."""

    shape: tuple[int, ...]
    level: np.ndarray
    """For each channel, the background's typical value."""
    unit: np.ndarray
    """For each channel, the range of values that `remove` turns into 1."""
    background: np.ndarray
    """(channel, term): the background less its `level`, in that unit, as coefficients of `_compute_terms`."""
    log_gain: np.ndarray
    """(term,): the logarithm of the gain, which all channels share."""
    log_gain_limits: tuple[float, float]
    """The gain is not extrapolated far beyond its values in the blocks that it was fitted to."""

    def _compute_surfaces(self, terms: np.ndarray) -> np.ndarray:
        """Return (1 + channel, place): the inverse of the gain, and then each channel's background."""
        inverse_gain = np.exp(-np.clip(terms @ self.log_gain, *self.log_gain_limits))
        return np.vstack([inverse_gain, self.background @ terms.T])

    def remove(self, pixels: np.ndarray, window: Window, z: int = 0) -> np.ndarray:
        """Return float32 (y, x, channel): the pixels of a window of slice `z`, as if they were evenly lit."""
        terms = _compute_terms(self.shape, np.array([z]), GRID)
        # Rounding makes the grid the same whatever dtype and unit the image has.
        grid = (np.rint(self._compute_surfaces(terms) * 4096) / 4096).astype(np.float32).reshape(-1, GRID, GRID)
        rows = plan_taps(window.top, window.bottom, self.shape[-2] / GRID, GRID)
        columns = plan_taps(window.left, window.right, self.shape[-1] / GRID, GRID)
        surfaces = resample(grid[:, rows.start : rows.stop, columns.start : columns.stop].copy(), rows, columns)
        with np.errstate(over="ignore"):
            even = ((pixels - self.level) / self.unit).astype(np.float32)
        even -= np.moveaxis(surfaces[1:], 0, -1)
        even *= surfaces[0, ..., None]
        return even

    def remove_from_sample(self, sample: Sample) -> Sample:
        """Return the sample of the evenly lit image."""
        terms = _compute_terms(self.shape, _sampled_slices(self.shape), BLOCKS)
        inverse_gain, *background = self._compute_surfaces(terms)[..., None]
        factor = inverse_gain / self.unit[:, None, None]
        values = (sample.values - self.level[:, None, None]) * factor - np.array(background) * inverse_gain
        return Sample(values, sample.fine_grain * factor, sample.coarse_grain * factor)


def _sampled_slices(shape: tuple[int, ...]) -> np.ndarray:
    return choose_slices(shape[0] if len(shape) == 3 else 1)


def _compute_terms(shape: tuple[int, ...], slices: np.ndarray, side: int) -> np.ndarray:
    """Return (place, term): 1, y, x, y², x², yx and in a volume z, at the centres of side × side cells of `slices`."""
    centres = (2 * np.arange(side) + 1) / side - 1
    z, y, x = (each.ravel() for each in np.meshgrid(2 * slices / shape[0] - 1, centres, centres, indexing="ij"))
    return np.column_stack([np.ones_like(y), y, x, y * y, x * x, y * x, *([z] if len(shape) == 3 else [])])


def _fit_surface(terms: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit (..., block) values by least squares, with less weight on outliers.

    Return the (..., term) coefficients, the typical residual, and the share of the variance that a surface explains.
    """
    blocks, count = terms.shape
    weights = np.ones(values.shape)
    ridge = 1e-3 * np.diag([0] + [1] * (count - 1))
    for _ in range(4):
        weighted = terms.T * weights[..., None, :]
        coefficients = np.linalg.solve(weighted @ terms + ridge, weighted @ values[..., None])[..., 0]
        residuals = np.abs(values - coefficients @ terms.T)
        # For Gaussian residuals, this is their standard deviation.
        scatter = np.sort(residuals)[..., blocks * 2 // 3] + 1e-6
        weights = 1 / (1 + (residuals / (2 * scatter[..., None])) ** 2) ** 2
    scatter = scatter * (blocks / (blocks - count)) ** 0.5
    variance = (_measure_variation(coefficients @ terms.T) / 2.56) ** 2
    return coefficients, scatter, variance / (variance + scatter**2)


def _measure_variation(values: np.ndarray) -> np.ndarray:
    """Return the range of the middle 80% of some values, which for Gaussian ones is 2.56 standard deviations."""
    low, high = compute_quantiles(values, (0.1, 0.9))
    return high - low


def _ramp(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return np.interp(values, limits, (0, 1))


def fit_shading(sample: Sample, shape: tuple[int, ...], level: np.ndarray, unit: np.ndarray) -> Shading | None:
    """Return the illumination of a slice or volume, or None if it is even.

    `level` and `unit` are each channel's median and range.
    """
    if min(shape[-2:]) < SMALLEST_SIDE:
        return None
    terms = _compute_terms(shape, _sampled_slices(shape), BLOCKS)
    quantiles = (compute_quantiles(sample.values, (0.02, 0.5, 0.98)) - level[:, None]) / unit[:, None]
    ranges = (quantiles[2] - quantiles[0]).mean(axis=0)
    # The mean of the smoother parts is steadier than any one quantile, above all where the values are quantised.
    smoother = np.sort(sample.fine_grain)[..., : sample.fine_grain.shape[-1] * 7 // 10]
    grain = (smoother.mean(axis=-1) / unit[:, None]).mean(axis=0)
    # A block of one value is clipped, and shows no illumination.
    present = np.isfinite(quantiles).all(axis=(0, 1)) & (ranges > 0)
    if present.sum() < FEWEST_BLOCKS:
        return None
    filled = _find_filled_blocks(np.where(present, ranges, 0), grain)
    log_gain, limits = _fit_gain(terms, ranges, grain, filled)
    has_gain = bool(log_gain.any())
    backgrounds = _fit_backgrounds(terms[present], quantiles[..., present], has_gain)
    if not has_gain and not backgrounds[:, 1:].any():
        return None
    return Shading(shape, level, unit, backgrounds, log_gain, limits)


def _find_filled_blocks(ranges: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Mark the blocks that hold enough of the scene for their range to show how brightly they are lit."""
    contrast = np.nan_to_num(ranges / np.maximum(grain, 1e-3))
    grid = np.pad(ranges.reshape(-1, BLOCKS, BLOCKS), [(0, 0), (1, 1), (1, 1)])
    neighbours = np.maximum.reduce([grid[:, :-2, 1:-1], grid[:, 2:, 1:-1], grid[:, 1:-1, :-2], grid[:, 1:-1, 2:]])
    is_strong = contrast > FAINTEST_BLOCK * compute_quantiles(contrast, (0.8,))[0]
    return is_strong & (ranges > STEEPEST_STEP * neighbours.ravel())


def _fit_gain(
    terms: np.ndarray, ranges: np.ndarray, grain: np.ndarray, filled: np.ndarray
) -> tuple[np.ndarray, tuple[float, float]]:
    """Fit the logarithm of the gain to the blocks. Return the coefficients, and the limits of the fitted values."""
    grainy = (grain > 0) & np.isfinite(ranges)
    if filled.sum() < FEWEST_BLOCKS:
        return np.zeros(terms.shape[1]), (0, 0)
    by_range, _, explained = _fit_surface(terms[filled], np.log(ranges[filled]))
    surface = terms[filled] @ by_range
    range_trust = _ramp(explained, RANGE_EXPLAINED) * _ramp(_measure_variation(surface), RANGE_SPREAD)
    range_trust *= _ramp(filled.mean(), (0.4, 0.55))
    coefficients = range_trust * by_range
    if range_trust < 1 and grainy.sum() >= FEWEST_BLOCKS:
        by_grain, _, explained = _fit_surface(terms[grainy], np.log(grain[grainy]))
        other = terms[filled] @ by_grain
        grain_trust = _ramp(explained, GRAIN_EXPLAINED) * _ramp(_measure_variation(other), GRAIN_SPREAD)
        if grain_trust:
            grain_trust *= _ramp(np.nan_to_num(np.corrcoef(surface, other)[0, 1]), AGREEMENT)
        coefficients += (1 - range_trust) * grain_trust * (by_range + 2 * by_grain) / 3
    fitted = terms[filled] @ coefficients
    coefficients[0] -= fitted.mean()
    fitted -= fitted.mean()
    return coefficients, (1.2 * fitted.min(), 1.2 * fitted.max())


def _fit_backgrounds(terms: np.ndarray, quantiles: np.ndarray, has_gain: bool) -> np.ndarray:
    """Fit the blocks' floors, medians or ceilings, whichever is smoothest: backgrounds can be dark, grey or bright.

    Those are the first axis of (3, channel, block) `quantiles`. Return (channel, term).
    """
    coefficients, scatter, explained = _fit_surface(terms, quantiles)
    smoothest = scatter.argmin(axis=0), np.arange(quantiles.shape[1])
    coefficients = coefficients[smoothest]
    fitted = coefficients @ terms.T
    if has_gain:
        trust = _ramp(explained[smoothest], BACKGROUND_EXPLAINED_WITH_GAIN)
    else:
        trust = _ramp(explained[smoothest], BACKGROUND_EXPLAINED) * _ramp(_measure_variation(fitted), BACKGROUND_SPREAD)
    coefficients *= trust[:, None]
    coefficients[:, 0] += (1 - trust) * fitted.mean(axis=1)
    return coefficients
