"""The size, shape and intensity of each object of one slice or volume.

The definitions are those of scikit-image's `regionprops`, against which they are tested. They are computed here for all
objects in one pass, which is many times as fast, and also gives outlines in 3D and for pixels that are not square.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from ..annotation.label_images import as_integer_labels
from ..errors import InputError
from ..files.exchange.tables import Table
from ..image.arrays import Array, Index
from ..image.windows import split_into_strips
from ..runtime.workers import Workers
from .object_sums import ShapeSums, add_intensities, add_shapes, measure_hulls

STATISTICS = ("mean", "std", "min", "max", "total")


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


def read_objects(objects: Array, index: Index) -> np.ndarray:
    """Return one slice or volume of a label image as integers."""
    labels = as_integer_labels(np.asarray(objects[index]))
    if labels.dtype == bool or labels.min() < 0:
        raise InputError("The objects must be a label image: 0 for background, and a positive number for each object.")
    return labels


def list_labels(labels: np.ndarray) -> np.ndarray:
    """Return the values other than 0 of a label image, in rising order."""
    flat = labels.ravel()
    run_starts = flat[1:][flat[1:] != flat[:-1]]
    values = np.unique(np.concatenate([flat[:1], run_starts]))
    return values[values != 0]


def _rank_labels(labels: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return int32 of shape (z, y, x), in which the labels that are `present` are numbered from 1."""
    labels = labels.reshape(-1, *labels.shape[-2:])
    largest = int(present.max(initial=0))
    if largest == len(present):
        return np.require(labels, np.int32, ["C", "W"])
    lookup = None
    if largest <= labels.size:
        lookup = np.zeros(largest + 1, np.int32)
        lookup[present] = np.arange(1, len(present) + 1)
    ranks = np.empty(labels.shape, np.int32)
    for z, rows in product(range(len(labels)), split_into_strips(labels.shape[1:])):
        strip = labels[z, rows]
        ranks[z, rows] = np.searchsorted(present, strip, "right") if lookup is None else lookup[strip]
    return ranks


def measure_objects(
    labels: np.ndarray, pixels: np.ndarray | None, spacing: np.ndarray, workers: Workers
) -> Measurements:
    """Measure a 2D or 3D label image. `pixels` has the same axes, and then the channels."""
    ndim = labels.ndim
    present = list_labels(labels)
    ranks = _rank_labels(labels, present)
    directions = plan_directions(tuple(spacing))
    steps = np.array([(0,) * (3 - ndim) + direction.step for direction in directions])
    channels = 0 if pixels is None else pixels.shape[-1]

    sums = ShapeSums.zeros(len(present), len(steps))
    pixels_seen = np.zeros(len(present), np.int64)
    intensity_sums = np.zeros((len(present), 6, channels))
    strips = list(product(range(len(ranks)), split_into_strips(ranks.shape[1:])))
    for number, (z, rows) in enumerate(strips):
        workers.report("Measuring objects", number, len(strips))
        add_shapes(ranks, z, rows.start, rows.stop, steps, sums)
        if pixels is not None:
            values = np.array(pixels[rows] if ndim == 2 else pixels[z, rows], np.float64, order="C")
            add_intensities(ranks[z, rows].reshape(-1), values.reshape(-1, channels), pixels_seen, intensity_sums)

    sizes = sums.sizes.astype(float)
    offsets = sums.moments[:, -ndim:] / sizes[:, None]
    products = (sums.products + np.triu(sums.products, 1).transpose(0, 2, 1))[:, -ndim:, -ndim:]
    covariances = products / sizes[:, None, None] - offsets[:, :, None] * offsets[:, None, :]
    solidities = np.full(len(present), np.nan)
    if ndim == 2:
        # The first direction is along x.
        solidities = sizes / measure_hulls(ranks[0], sums.runs[:, 0].copy())
    return Measurements(
        labels=present,
        centres=(sums.anchors[:, -ndim:] + offsets) * spacing,
        sizes=sizes * spacing.prod(),
        covariances=covariances * np.outer(spacing, spacing),
        outlines=sums.runs @ np.array([direction.weight for direction in directions]),
        solidities=solidities,
        touches_border=_mark_border_objects(ranks, len(present)),
        intensities=_summarise_intensities(intensity_sums, sizes[:, None]),
    )


def _mark_border_objects(ranks: np.ndarray, count: int) -> np.ndarray:
    touches = np.zeros(count + 1, bool)
    for axis, length in enumerate(ranks.shape):
        if length > 1:  # an axis of length 1 has no inside, so it does not count
            touches[ranks.take([0, -1], axis)] = True
    return touches[1:]


def _summarise_intensities(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the `STATISTICS` from what `add_intensities` has summed."""
    _, differences, squares, least, greatest, totals = sums.transpose(1, 0, 2)
    with np.errstate(invalid="ignore"):  # infinite pixels give NaN
        deviations = np.sqrt(np.maximum(squares / sizes - (differences / sizes) ** 2, 0))
    return np.stack([totals / sizes, deviations, least, greatest, totals], axis=1)


class Direction(NamedTuple):
    """The lines through the grid that join each pixel to one of its neighbours."""

    step: tuple[int, ...]
    weight: float
    """What each run of an object's pixels along these lines adds to its outline."""


@lru_cache(8)
def plan_directions(spacing: tuple[float, ...]) -> list[Direction]:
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
    return [Direction(tuple(step), weight) for step, weight in zip(steps.tolist(), weights.tolist(), strict=True)]


def measure_hull(positions: np.ndarray, shape: tuple[int, ...]) -> float:
    """Return what `measure_hulls` does for one object, from (2, pixel) `positions` in a bounding box of `shape`."""
    return cv2.contourArea(cv2.convexHull(positions.T.astype(np.int32, order="C"))) + sum(shape) - 1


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
