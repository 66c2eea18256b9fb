"""The graph that curves form, and the directions in which they run."""

from typing import NamedTuple

import numpy as np

from ..image.components import label_graph
from .curves import Curves

DIRECTION_STEP = 15
"""The width, in degrees, of the bins in a histogram of directions. They are centred on its multiples."""


class Graph(NamedTuple):
    """Ends and junctions, and the branches between them. Nodes and branches are numbered from 0."""

    nodes: np.ndarray
    """(node, 2) as (y, x), in pixels."""
    degrees: np.ndarray
    """How many branches meet at each node: 1 at an end, 3 or more at a junction, 2 on a ring that has neither."""
    pieces: np.ndarray
    """The connected piece that each node belongs to."""
    slices: np.ndarray
    """The slice that each node lies in, counted through the whole stack."""
    branches: np.ndarray
    """(branch, 2): the nodes at which each branch starts and ends."""


def build_graph(curves: Curves, slices: np.ndarray) -> Graph:
    """Join the curves whose tips are the same point of the same slice."""
    tips = np.column_stack([np.repeat(slices, 2), curves.find_tip_points()])
    order = np.lexsort(tips.T[::-1])
    is_new = np.diff(tips[order], axis=0, prepend=np.nan).any(axis=1)
    nodes = tips[order[is_new]]
    numbers = np.empty(len(tips), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    branches = numbers.reshape(-1, 2)
    pieces = label_graph(len(nodes), branches)
    return Graph(nodes[:, 1:], np.bincount(numbers), pieces, nodes[:, 0].astype(np.int64), branches)


def measure_directions(curves: Curves, spacing: np.ndarray) -> np.ndarray:
    """Return (curve, 3): the length of each curve, and the two parts of the sum of its steps with doubled angles.

    A line has no forward or backward, so angles are doubled before they are added. Rows add up over many curves.
    """

    def measure(batch: Curves) -> np.ndarray:
        down, right = (batch.measure_steps() * spacing).T
        lengths = np.hypot(down, right)
        divisors = np.maximum(lengths, 1e-30)
        return batch.sum_each(np.column_stack([lengths, (right**2 - down**2) / divisors, -2 * down * right / divisors]))

    return curves.map_batches(measure)


def average_directions(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean direction and the alignment for each row of `measure_directions`. They are NaN without length.

    The direction is in degrees from 0 up to 180, anticlockwise from the x axis as an image is shown. Alignment is 1
    if all steps are parallel, and 0 if no direction is preferred.
    """
    cosines, sines = sums[:, 1:].T / np.where(sums[:, 0] > 0, sums[:, 0], np.nan)
    return np.degrees(np.arctan2(sines, cosines) / 2).round(6) % 180, np.hypot(sines, cosines)


def count_directions(curves: Curves, spacing: np.ndarray) -> np.ndarray:
    """Return the length of all curves that runs in each direction."""
    bins = 180 // DIRECTION_STEP

    def count(batch: Curves) -> np.ndarray:
        down, right = (batch.measure_steps() * spacing).T
        nearest = np.rint(np.degrees(np.arctan2(-down, right)) / DIRECTION_STEP).astype(np.int64) % bins
        return np.bincount(nearest, np.hypot(down, right), bins)[None]

    return curves.map_batches(count).sum(axis=0, dtype=float)
