"""Many polylines in two flat arrays, so that all are measured at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..runtime.compiling import kernel
from .chains import Chains

SMOOTHING = 1.5
"""The standard deviation, in points, of the Gaussian that takes the steps of the pixel grid out of a curve."""
BATCH = 1 << 20
"""Curves are measured about this many points at a time, so that those of a whole slide need little more memory."""


@dataclass(frozen=True, eq=False)
class Curves:
    """Polylines of at least two points each. A closed one repeats its first point.

    Curve ``i`` has two *tips*: ``2 * i`` at its first point and ``2 * i + 1`` at its last.
    """

    points: np.ndarray
    """(point, 2) as (y, x): the curves, one after another."""
    starts: np.ndarray
    """Curve ``i`` is ``points[starts[i]:starts[i + 1]]``."""

    @classmethod
    def from_list(cls, paths: Sequence[np.ndarray]) -> "Curves":
        return cls(np.concatenate([np.empty((0, 2)), *paths]), np.cumsum([0, *map(len, paths)]))

    @classmethod
    def concatenate(cls, parts: Sequence["Curves"]) -> "Curves":
        sizes = np.concatenate([[0], *(part.sizes for part in parts)])
        return cls(np.concatenate([part.points for part in parts]), np.cumsum(sizes))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def to_list(self) -> list[np.ndarray]:
        return [self.points[start:stop] for start, stop in pairwise(self.starts.tolist())]

    @property
    def sizes(self) -> np.ndarray:
        """The number of points in each curve."""
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The curve of each point."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, keep: np.ndarray) -> "Curves":
        """Return the curves for which `keep` is true."""
        return Curves(self.points[np.repeat(keep, self.sizes)], np.append(0, np.cumsum(self.sizes[keep])))

    def cut(self, start: int, stop: int) -> "Curves":
        """Return the curves ``start:stop``."""
        starts = self.starts[start : stop + 1]
        return Curves(self.points[starts[0] : starts[-1]], starts - starts[0])

    def map_batches(self, function: Callable[["Curves"], np.ndarray]) -> np.ndarray:
        """Return the rows that `function` gives for all curves, calling it on a few at a time."""
        firsts = np.unique(np.searchsorted(self.starts, np.arange(0, len(self.points) + 1, BATCH), "right") - 1)
        return np.concatenate([function(self.cut(*ends)) for ends in pairwise([*firsts.tolist(), len(self)])])

    def measure_steps(self) -> np.ndarray:
        """Return the vector from each point to the next of its curve. It is zero at the last."""
        steps = np.zeros_like(self.points)
        np.subtract(self.points[1:], self.points[:-1], out=steps[:-1])
        steps[self.starts[1:] - 1] = 0
        return steps

    def sum_each(self, values: np.ndarray) -> np.ndarray:
        """Add up one value a point over each curve."""
        return np.add.reduceat(values, self.starts[:-1]) if len(self) else values[:0]

    def measure_lengths(self, spacing: np.ndarray | float = 1) -> np.ndarray:
        """Return the length of each curve, where a pixel has this (y, x) `spacing`."""
        return self.map_batches(lambda batch: batch.sum_each(np.hypot(*(batch.measure_steps() * spacing).T)))

    def find_tip_positions(self, depth: int = 0) -> np.ndarray:
        """Return the index of the point that lies `depth` points in from each tip, or of the far tip if nearer."""
        first = self.starts[:-1]
        last = self.starts[1:] - 1
        steps = np.minimum(last - first, depth)
        return np.column_stack([first + steps, last - steps]).ravel()

    def find_tip_points(self, depth: int = 0) -> np.ndarray:
        """Return the (tip, 2) points at `find_tip_positions`."""
        return self.points[self.find_tip_positions(depth)]

    def measure_headings(self, near: int, far: int, spacing: np.ndarray | float = 1) -> np.ndarray:
        """Return (tip, 2): the unit vector into each curve, between the points at these two depths from the tip.

        A curve that is too short for that is measured from the tip itself.
        """
        is_long = np.repeat(self.sizes > 2 * near, 2)
        origins = np.where(is_long[:, None], self.find_tip_points(near), self.find_tip_points())
        vectors = (self.find_tip_points(far) - origins) * spacing
        return vectors / np.maximum(np.hypot(*vectors.T), 1e-9)[:, None]

    def join(self, chains: Chains) -> "Curves":
        """Return one curve for each chain, whose links are these curves."""
        # Each curve but the first of a chain leaves out the point that it shares with the one before.
        steps = np.append(0, np.cumsum(self.sizes[chains.sides // 2] - 1))
        starts = steps[chains.starts] + np.arange(len(chains.starts))
        points = np.empty((starts[-1], 2))
        _join(np.ascontiguousarray(self.points), self.starts, chains.sides, chains.starts, points)
        return Curves(points, starts)

    def simplify(self, tolerance: float) -> "Curves":
        """Keep just enough points that the curves move by about this many pixels. The tips stay."""
        # A chord of length s lies s² / 8 times the curvature from its arc, which gives the points needed for each step.
        bends = np.hypot(*np.diff(self.measure_steps(), axis=0, prepend=0).T)
        is_kept = np.diff(np.floor(np.cumsum(np.sqrt(bends / (8 * tolerance)))), prepend=0) > 0
        is_kept[self.find_tip_positions()] = True
        return Curves(self.points[is_kept], np.append(0, np.cumsum(is_kept))[self.starts])

    def smooth(self, is_loop: np.ndarray) -> "Curves":
        """Smooth each curve between its tips, which stay. Where `is_loop`, the curve is smoothed all round instead."""
        offsets = np.arange(-4, 5)
        weights = np.exp(-0.5 * (offsets / SMOOTHING) ** 2)
        smoothed = np.empty(self.points.shape)
        _smooth(np.ascontiguousarray(self.points), self.starts, is_loop, weights, smoothed)
        return Curves(smoothed, self.starts)


@kernel
def _join(points: np.ndarray, starts: np.ndarray, sides: np.ndarray, chain_starts: np.ndarray, out: np.ndarray) -> None:
    filled = 0
    for chain in range(len(chain_starts) - 1):
        for link in range(chain_starts[chain], chain_starts[chain + 1]):
            first = starts[sides[link] // 2]
            last = starts[sides[link] // 2 + 1] - 1
            for depth in range(int(link > chain_starts[chain]), last + 1 - first):
                point = last - depth if sides[link] % 2 else first + depth
                out[filled, 0] = points[point, 0]
                out[filled, 1] = points[point, 1]
                filled += 1


@kernel
def _smooth(points: np.ndarray, starts: np.ndarray, is_loop: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    radius = len(weights) // 2
    for curve in range(len(starts) - 1):
        first = starts[curve]
        steps = starts[curve + 1] - 1 - first
        for i in range(steps + 1):
            # Towards a tip the window narrows on both sides, so that the curve keeps its length.
            reach = radius if is_loop[curve] else min(radius, i, steps - i)
            y, x, total = 0.0, 0.0, 0.0
            for offset in range(-reach, reach + 1):
                other = first + ((i + offset) % steps if is_loop[curve] else i + offset)
                weight = weights[radius + offset] / weights[radius]
                y += weight * points[other, 0]
                x += weight * points[other, 1]
                total += weight
            out[first + i, 0] = y / total
            out[first + i, 1] = x / total
