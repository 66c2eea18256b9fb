"""The regions of a volume and the borders between them, with statistics that add up when regions merge.

Lengths are in the forest's pixels, so the voxel size is allowed for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...forest.maps import Maps
from ...runtime.compiling import kernel, u64
from ...runtime.workers import Workers
from ..borders import Borders, measure_borders

VOLUME, INSIDE, FOREGROUND, CUT_OFF, FIRST_MOMENTS, SECOND_MOMENTS = 0, 1, 2, 3, slice(4, 7), slice(7, 13)
"""The columns of a region: its volume; the integrals over it of edge strength and of foreground; its area on the faces
of the volume; and the integrals of z, y, x and of zz, yy, xx, zy, zx, yx."""


class RegionGraph(NamedTuple):
    """Region 0 is the background."""

    regions: np.ndarray
    borders: Borders

    @classmethod
    def of(cls, basins: np.ndarray, maps: Maps, spacing: Sequence[float], workers: Workers) -> "RegionGraph":
        """Measure the basins of a volume whose voxels have this `spacing`."""
        count = int(basins.max()) + 1
        steps = np.array(spacing, float)
        faces = steps.prod() / steps
        edges = np.ascontiguousarray(maps.boundary)
        foreground = edges if maps.foreground is None else np.ascontiguousarray(maps.foreground)
        regions = np.zeros((count, SECOND_MOMENTS.stop))
        workers.call("Measuring basins", lambda: _measure_regions(basins, edges, foreground, steps, regions))
        if maps.foreground is None:
            regions[:, FOREGROUND] = regions[:, VOLUME]
        for axis in range(3):
            for end in (0, -1):
                regions[:, CUT_OFF] += faces[axis] * np.bincount(basins.take(end, axis).ravel(), minlength=count)
        return cls(regions, measure_borders(basins, edges, faces.tolist(), 0, workers))

    def merge(self, targets: np.ndarray) -> "RegionGraph":
        """Return the graph in which region ``k`` has become part of region ``targets[k]``. 0 must stay 0."""
        regions = np.column_stack([np.bincount(targets, column) for column in self.regions.T])
        first, second = targets[self.borders.pairs.T]
        apart = first != second
        return RegionGraph(regions, Borders.gather(first[apart], second[apart], self.borders.sums[apart]))


@kernel
def _measure_regions(
    basins: np.ndarray, edges: np.ndarray, foreground: np.ndarray, steps: np.ndarray, regions: np.ndarray
) -> None:
    """Add each run of voxels along x at once. A voxel counts as a small box, so that no region is flat."""
    depth, height, width = basins.shape
    voxel = steps[0] * steps[1] * steps[2]
    for k in range(depth):
        for j in range(height):
            z, y = k * steps[0], j * steps[1]
            start = 0
            while start < width:
                stop, basin = start, basins[k, j, start]
                inside = filled = 0.0
                while stop < width and basins[k, j, u64(stop)] == basin:
                    inside += edges[k, j, u64(stop)]
                    filled += foreground[k, j, u64(stop)]
                    stop += 1
                volume, length, x = (stop - start) * voxel, (stop - start) * steps[2], (start + stop - 1) / 2 * steps[2]
                own = regions[basin]
                own[VOLUME] += volume
                own[INSIDE] += inside * voxel
                own[FOREGROUND] += filled * voxel
                zz, yy, xx = z * z + steps[0] ** 2 / 12, y * y + steps[1] ** 2 / 12, x * x + length**2 / 12
                for column, value in enumerate((z, y, x, zz, yy, xx, z * y, z * x, y * x)):
                    own[CUT_OFF + 1 + column] += volume * value
                start = stop
