"""What speaks for and against each border of a region graph, as numbers that mean the same for any kind of image.

Edge strength is measured against the forest's threshold, and sizes against the painted cross-sections.
"""

from typing import NamedTuple

import numpy as np

from ..borders import LENGTH, STRENGTH
from .graph import CUT_OFF, FIRST_MOMENTS, FOREGROUND, INSIDE, SECOND_MOMENTS, VOLUME, RegionGraph

FEATURES = 24
FAINT = 0.1
"""Strengths are compared by their logarithms, after this share of the threshold is added."""


class Guide(NamedTuple):
    """What the annotation says of the objects."""

    threshold: float
    """The edge strength from which a boundary is likely."""
    diameter: float
    """That of a typical painted cross-section, in the forest's pixels."""


def measure_fill(regions: np.ndarray) -> np.ndarray:
    """Return the logarithm of the share that each region fills of the ellipsoid with its moments: 0 if it is one."""
    volume = regions[:, VOLUME]
    z, y, x = regions[:, FIRST_MOMENTS].T / volume
    zz, yy, xx, zy, zx, yx = regions[:, SECOND_MOMENTS].T / volume - [z * z, y * y, x * x, z * y, z * x, y * x]
    determinant = zz * (yy * xx - yx**2) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return np.log(volume / (4 / 3 * np.pi * np.sqrt(125 * np.maximum(determinant, 1e-12))))


def order_by_size(graph: RegionGraph, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the smaller and the larger region of each of these borders."""
    first, second = graph.borders.pairs[rows].T
    is_swapped = graph.regions[first, VOLUME] > graph.regions[second, VOLUME]
    return np.where(is_swapped, second, first), np.where(is_swapped, first, second)


def describe_borders(graph: RegionGraph, rows: np.ndarray, guide: Guide) -> np.ndarray:
    """Return (border, feature) for some borders between regions. The first feature is the mean strength."""

    def compare(strength: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(strength, 0) / guide.threshold + FAINT)

    def add_round_regions(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.ravel(), values.repeat(2), len(regions))

    regions, (pairs, sums) = graph
    surfaces = add_round_regions(sums[:, LENGTH])
    outlines = add_round_regions(sums[:, STRENGTH])
    whole_surfaces = surfaces + regions[:, CUT_OFF]
    volumes = regions[:, VOLUME]
    with np.errstate(all="ignore"):  # the background may be empty
        fills = measure_fill(regions)
        own_features = [
            np.minimum(np.log(volumes / guide.diameter**3) / 3, 0.7),
            compare(regions[:, INSIDE] / volumes),
            regions[:, FOREGROUND] / volumes,
            add_round_regions(sums[:, LENGTH] * (pairs[:, 0] == 0)) / whole_surfaces,
            regions[:, CUT_OFF] / whole_surfaces,
            np.maximum(fills, -1.5),
        ]

    area, strength, weakness, squares = sums[rows].T
    mean = strength / area
    deviation = np.sqrt(np.maximum(squares / area - mean**2, 0))
    features = [compare(mean), weakness / area, compare(mean - deviation), compare(mean + deviation)]
    features.append(np.log(area / guide.diameter**2) / 2)
    smaller, larger = order_by_size(graph, rows)
    for side in (smaller, larger):
        # One more unit of area at the border's own strength stands in where a region has no other border.
        rest_of_outline = (outlines[side] - strength + mean) / (surfaces[side] - area + 1)
        features += [
            np.sqrt(area / whole_surfaces[side]),
            np.log(area) / 2 - np.log(volumes[side]) / 3,
            compare(rest_of_outline),
            *(each[side] for each in own_features),
        ]
    union = regions[smaller] + regions[larger]
    mean_fill = (fills[smaller] * volumes[smaller] + fills[larger] * volumes[larger]) / union[:, VOLUME]
    features.append(np.tanh(5 * (measure_fill(union) - mean_fill)))
    return np.array(features, np.float32).T.copy()
