"""The size, shape and intensity of each object of one slice or volume."""

from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..files.exchange.tables import Table
from ..runtime.workers import Workers

STATISTICS = ("mean", "std", "min", "max", "total")
REPORT_EVERY = 256
"""Objects between two reports of progress."""


class Measurements(NamedTuple):
    """One row for each object, in rising order of label. Lengths are in the unit of the spacing."""

    labels: np.ndarray
    centres: np.ndarray
    """(object, axis), from the centre of the first pixel."""
    sizes: np.ndarray
    """Area or volume."""
    covariances: np.ndarray
    """(object, axis, axis) of the pixels' positions."""
    outlines: np.ndarray
    """Perimeter or surface area."""
    solidities: np.ndarray
    """NaN in a volume."""
    touches_border: np.ndarray
    intensities: np.ndarray
    """(object, statistic, channel), in the order of `STATISTICS`."""


def list_labels(labels: np.ndarray) -> np.ndarray:
    """Return the values other than 0 of a label image, in rising order."""
    flat = labels.ravel()
    run_starts = flat[1:][flat[1:] != flat[:-1]]
    values = np.unique(np.concatenate([flat[:1], run_starts]))
    return values[values != 0]


def measure_objects(
    labels: np.ndarray, pixels: np.ndarray | None, spacing: np.ndarray, workers: Workers
) -> Measurements:
    """Measure a 2D or 3D label image. `pixels` has the same axes, and then the channels.

    scikit-image's regions supply each object's pixels. The moments, outline and hull are taken from those here:
    its own take five times as long, and its perimeter needs square pixels and two dimensions.
    """
    from skimage.measure import regionprops  # slow to import

    present = list_labels(labels)
    count = len(present)
    if count and present[-1] > labels.size // 16 + count:
        # regionprops makes a list as long as the largest label.
        labels = np.searchsorted(present, labels, "right")
    result = Measurements(
        labels=present,
        centres=np.empty((count, labels.ndim)),
        sizes=np.empty(count),
        covariances=np.empty((count, labels.ndim, labels.ndim)),
        outlines=np.empty(count),
        solidities=np.full(count, np.nan),
        touches_border=np.empty(count, bool),
        intensities=np.empty((count, len(STATISTICS), 0 if pixels is None else pixels.shape[-1])),
    )
    directions = _plan_directions(tuple(spacing))
    for row, region in enumerate(regionprops(labels, pixels, cache=False)):
        if row % REPORT_EVERY == 0:
            workers.report("Measuring objects", row, count)
        mask = region.image
        positions = np.array(mask.nonzero())
        size = positions.shape[1]
        centre = positions.sum(axis=1) / size
        offsets = positions - centre[:, None]
        result.sizes[row] = size
        result.centres[row] = centre + region.bbox[: labels.ndim]
        result.covariances[row] = offsets @ offsets.T / size
        result.outlines[row] = _measure_outline(mask, size, directions)
        result.touches_border[row] = any(
            # An axis of length 1 has no inside, so it does not count.
            length > 1 and (part.start == 0 or part.stop == length)
            for part, length in zip(region.slice, labels.shape, strict=True)
        )
        if labels.ndim == 2:
            result.solidities[row] = size / _measure_hull(positions, mask.shape)
        if pixels is not None:
            result.intensities[row] = _summarise(pixels[region.slice][mask])
    return result._replace(
        centres=result.centres * spacing,
        sizes=result.sizes * spacing.prod(),
        covariances=result.covariances * np.outer(spacing, spacing),
    )


class _Direction(NamedTuple):
    """The lines through the grid that join each pixel to one of its neighbours."""

    here: tuple[slice, ...]
    neighbour: tuple[slice, ...]
    weight: float
    """What each run of an object's pixels along these lines adds to its outline."""


@lru_cache(8)
def _plan_directions(spacing: tuple[float, ...]) -> list[_Direction]:
    """Return the 4 directions of a slice or the 13 of a volume, weighted for Crofton's formula."""
    from scipy.spatial import SphericalVoronoi

    ndim = len(spacing)
    steps = np.array([step for step in product((-1, 0, 1), repeat=ndim) if step > (0,) * ndim])
    lengths = np.linalg.norm(steps * spacing, axis=1)
    units = steps * spacing / lengths[:, None]
    # Each direction stands for all those that are nearer to it than to any other.
    shares = SphericalVoronoi(np.concatenate([units, -units])).calculate_areas()[: len(steps)]
    # By Cauchy's formula, a convex outline is its mean projection times π in 2D, and times 4 in 3D.
    weights = (np.pi if ndim == 2 else 4) * shares / shares.sum() * np.prod(spacing) / lengths
    sides = {-1: slice(None, -1), 0: slice(None), 1: slice(1, None)}
    return [
        _Direction(tuple(sides[-each] for each in step), tuple(sides[each] for each in step), weight)
        for step, weight in zip(steps.tolist(), weights.tolist(), strict=True)
    ]


def _measure_outline(mask: np.ndarray, size: int, directions: list[_Direction]) -> float:
    # A run of n pixels has n - 1 pairs of neighbours, so pixels less pairs are runs.
    return sum(
        weight * (size - np.count_nonzero(mask[here] & mask[neighbour])) for here, neighbour, weight in directions
    )


def _measure_hull(positions: np.ndarray, shape: tuple[int, ...]) -> float:
    """Return the area in pixels of the convex hull of the pixels' squares: that of their centres, and a rim."""
    return cv2.contourArea(cv2.convexHull(positions.T.astype(np.int32, order="C"))) + sum(shape) - 1


def _summarise(values: np.ndarray) -> list[Any]:
    """Return the `STATISTICS` of (pixel, channel) values."""
    values = values.T.astype(np.float64, order="C")
    total = values.sum(axis=1)
    mean = total / values.shape[1]
    with np.errstate(invalid="ignore"):  # infinite pixels give NaN
        deviation = np.sqrt(np.square(values - mean[:, None]).sum(axis=1) / values.shape[1])
    return [mean, deviation, values.min(axis=1), values.max(axis=1), total]


def describe_shapes(measured: Measurements, unit: str) -> Table:
    """Return the columns of size and shape."""
    sizes = measured.sizes
    outlines = measured.outlines
    variances = np.linalg.eigvalsh(measured.covariances).clip(0).T
    if len(variances) == 3:
        minor, middle, major = np.sqrt(20 * variances)
        diameters = np.cbrt(6 * sizes / np.pi)
        return {
            f"volume_{unit}3": sizes,
            f"diameter_{unit}": diameters,
            f"surface_{unit}2": outlines,
            f"major_axis_{unit}": major,
            f"middle_axis_{unit}": middle,
            f"minor_axis_{unit}": minor,
            "sphericity": np.minimum(np.pi * diameters**2 / outlines, 1),
        }
    minor, major = 4 * np.sqrt(variances)
    (yy, xy), (_, xx) = measured.covariances.transpose(1, 2, 0)
    return {
        f"area_{unit}2": sizes,
        f"diameter_{unit}": np.sqrt(4 * sizes / np.pi),
        f"perimeter_{unit}": outlines,
        f"major_axis_{unit}": major,
        f"minor_axis_{unit}": minor,
        # The y axis points down, so this is anticlockwise on the screen. Rounding keeps 0 from becoming 180.
        "angle_deg": np.degrees(np.arctan2(-2 * xy, xx - yy) / 2).round(9) % 180,
        "eccentricity": np.sqrt(1 - np.divide(minor, major, out=np.ones_like(major), where=major > 0) ** 2),
        "circularity": np.minimum(4 * np.pi * sizes / outlines**2, 1),
        "solidity": measured.solidities,
    }
