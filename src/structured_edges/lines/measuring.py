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


def measure_angles(steps: np.ndarray) -> np.ndarray:
    """Return the direction of (y, x) vectors in radians, anticlockwise from the x axis as an image is shown."""
    return np.arctan2(-steps[:, 0], steps[:, 1])


def average_directions(steps: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean direction of each group of steps, in degrees from 0 up to 180, and its alignment.

    A line has no forward or backward, so angles are doubled before they are averaged by length. Alignment is the
    length of that mean: 1 if all steps are parallel, and 0 if no direction is preferred. An empty group has NaN.
    """
    lengths = np.hypot(*steps.T)
    doubled = 2 * measure_angles(steps)
    totals = np.bincount(groups, lengths, count)
    totals = np.where(totals > 0, totals, np.nan)
    cosines = np.bincount(groups, lengths * np.cos(doubled), count) / totals
    sines = np.bincount(groups, lengths * np.sin(doubled), count) / totals
    return np.degrees(np.arctan2(sines, cosines) / 2).round(6) % 180, np.hypot(sines, cosines)


def count_directions(steps: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Return (group, bin): the length that runs in each direction."""
    bins = 180 // DIRECTION_STEP
    nearest = np.rint(np.degrees(measure_angles(steps)) / DIRECTION_STEP).astype(np.int64) % bins
    return np.bincount(groups * bins + nearest, np.hypot(*steps.T), count * bins).reshape(count, bins).astype(float)
