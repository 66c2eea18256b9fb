"""Kernels that add up what the pixels of each object contribute to its measurements.

They take `ranks`: an int32 image of shape (z, y, x) in which the objects are numbered from 1 without gaps. Each adds
one strip of it to the totals, and strips must come in order. Row ``rank - 1`` of a total belongs to an object.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.compiling import helper, kernel


class ShapeSums(NamedTuple):
    """Sums over the pixels of each object."""

    sizes: np.ndarray
    anchors: np.ndarray
    """(object, 3): its first pixel. Positions count from there, so that their squares lose no precision."""
    moments: np.ndarray
    """(object, 3): the sums of z, y and x."""
    products: np.ndarray
    """(object, 3, 3): the sums of their products, in the upper triangle."""
    runs: np.ndarray
    """(object, direction): how many runs of pixels it has along each direction."""

    @classmethod
    def zeros(cls, objects: int, directions: int) -> "ShapeSums":
        return cls(
            sizes=np.zeros(objects, np.int64),
            anchors=np.zeros((objects, 3), np.int64),
            moments=np.zeros((objects, 3)),
            products=np.zeros((objects, 3, 3)),
            runs=np.zeros((objects, directions), np.int64),
        )


@helper
def _find_run_end(row: np.ndarray, start: int) -> int:
    end = start + 1
    while end < len(row) and row[end] == row[start]:
        end += 1
    return end


@kernel
def add_shapes(ranks: np.ndarray, z: int, top: int, bottom: int, steps: np.ndarray, sums: ShapeSums) -> None:
    """Add rows `top` to `bottom` of slice `z`. `steps` has the (z, y, x) step of each direction, with z >= 0."""
    depth, height, width = ranks.shape
    for y in range(top, bottom):
        end = 0
        while end < width:
            start = end
            end = _find_run_end(ranks[z, y], start)
            rank = ranks[z, y, start]
            if rank == 0:
                continue
            _add_moments(sums, rank - 1, z, y, start, end - start)
            for direction in range(len(steps)):
                next_z = z + steps[direction, 0]
                next_y = y + steps[direction, 1]
                step_x = steps[direction, 2]
                # A run ends at each pixel whose next one is not of the object.
                ends = end - start
                if next_z < depth and 0 <= next_y < height:
                    for x in range(max(start + step_x, 0), min(end + step_x, width)):
                        ends -= ranks[next_z, next_y, x] == rank
                sums.runs[rank - 1, direction] += ends


@helper
def _add_moments(sums: ShapeSums, row: int, z: int, y: int, x: int, length: int) -> None:
    """Add a run of pixels along x."""
    anchor = sums.anchors[row]
    if sums.sizes[row] == 0:
        anchor[0] = z
        anchor[1] = y
        anchor[2] = x
    sums.sizes[row] += length
    middle = (float(z - anchor[0]), float(y - anchor[1]), x - anchor[2] + (length - 1) / 2)
    for i in range(3):
        sums.moments[row, i] += length * middle[i]
        for j in range(i, 3):
            sums.products[row, i, j] += length * middle[i] * middle[j]
    sums.products[row, 2, 2] += length * (length * length - 1.0) / 12  # the run's own spread about its middle


@kernel
def add_intensities(ranks: np.ndarray, values: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> None:
    """Add (pixel, channel) `values` with their flat `ranks` to (object, 6, channel) `sums` that start as zeros.

    The six are the first value, the sums of the differences from it and of their squares, the least value, the
    greatest, and the total. A NaN makes all that it enters NaN.
    """
    for pixel in range(len(ranks)):
        row = ranks[pixel] - 1
        if row < 0:
            continue
        for channel in range(values.shape[1]):
            value = values[pixel, channel]
            if counts[row] == 0:
                sums[row, 0, channel] = sums[row, 3, channel] = sums[row, 4, channel] = value
            difference = value - sums[row, 0, channel]
            sums[row, 1, channel] += difference
            sums[row, 2, channel] += difference * difference
            sums[row, 3, channel] = np.minimum(sums[row, 3, channel], value)
            sums[row, 4, channel] = np.maximum(sums[row, 4, channel], value)
            sums[row, 5, channel] += value
        counts[row] += 1


@kernel
def measure_hulls(ranks: np.ndarray, run_counts: np.ndarray) -> np.ndarray:
    """Return the area of the convex hull of each object's pixels, as squares, in a 2D image of `ranks`.

    `run_counts` are their numbers of runs along x, so none lies on more rows than that.
    """
    firsts = np.empty(len(run_counts), np.int64)
    total = 0
    for row in range(len(run_counts)):
        firsts[row] = total
        total += run_counts[row]
    ends = firsts.copy()
    # For each object in turn, and each image row that it lies on: y, its first x, and minus its last x.
    extents = np.empty((total, 3), np.int32)
    for y in range(ranks.shape[0]):
        end = 0
        while end < ranks.shape[1]:
            start = end
            end = _find_run_end(ranks[y], start)
            row = ranks[y, start] - 1
            if row < 0:
                continue
            if ends[row] == firsts[row] or extents[ends[row] - 1, 0] != y:
                extents[ends[row], 0] = y
                extents[ends[row], 1] = start
                ends[row] += 1
            extents[ends[row] - 1, 2] = 1 - end

    areas = np.zeros(len(run_counts))
    corners = np.empty(ranks.shape[0], np.int64)
    for row in range(len(run_counts)):
        own = extents[firsts[row] : ends[row]]
        # The hull of the squares is that of their centres, and a rim as large as the bounding box's sides, less 1.
        areas[row] = own[-1, 0] - own[0, 0] + 1
        for side in range(1, 3):
            areas[row] -= _integrate_lower_hull(own, side, corners)
    return areas


@helper
def _integrate_lower_hull(points: np.ndarray, column: int, corners: np.ndarray) -> float:
    """Return the integral of the convex function below ``points[:, column]`` over ``points[:, 0]``, plus its minimum.

    This is Andrew's monotone chain. `corners` is room for its stack.
    """
    count = 0
    for c in range(len(points)):
        while count > 1:
            a, b = corners[count - 2], corners[count - 1]
            slope_to_b = (points[b, column] - points[a, column]) * (points[c, 0] - points[a, 0])
            slope_to_c = (points[c, column] - points[a, column]) * (points[b, 0] - points[a, 0])
            if slope_to_b < slope_to_c:
                break
            count -= 1
        corners[count] = c
        count += 1
    integral = 0.0
    least = points[0, column]
    for i in range(1, count):
        a, b = corners[i - 1], corners[i]
        integral += (points[a, column] + points[b, column]) / 2 * (points[b, 0] - points[a, 0])
        least = min(least, points[b, column])
    return integral + least
