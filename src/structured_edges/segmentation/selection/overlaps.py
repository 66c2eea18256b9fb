"""How well each node of a merge tree matches the true objects."""

import numpy as np
from scipy import sparse

from ...runtime.compiling import kernel
from .sums import AREA, Family

LARGEST = 5
"""A node of more than this many times an object's area is not compared with it."""


def match_nodes(family: Family, overlaps: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's best intersection over union, and whether the annotation suffices to tell it.

    `overlaps` is what `count_overlaps` gives for the basins. It suffices for a node of which most is annotated, or
    which holds most of a painted object.
    """
    areas = family.table[:, AREA].copy()
    by_truth = overlaps.tocsc()
    unknown = family.lineage.add_up(by_truth[:, [0]].toarray()[:, 0])
    ious, shares, scratch = np.zeros((3, len(areas)))
    arrays = (each.astype(np.int64) for each in (by_truth.indptr, by_truth.indices, by_truth.data))
    _climb(family.lineage.parents, areas, *arrays, ious, shares, scratch)
    return ious, (unknown < areas / 2) | (shares > 0.5)


@kernel
def _climb(
    parents: np.ndarray,
    areas: np.ndarray,
    starts: np.ndarray,
    basins: np.ndarray,
    pixels: np.ndarray,
    ious: np.ndarray,
    shares: np.ndarray,
    shared: np.ndarray,
) -> None:
    """For each node, fill the best IoU, and the greatest share that it holds of an object."""
    for column in range(2, len(starts) - 1):
        size = 0
        for entry in range(starts[column], starts[column + 1]):
            size += pixels[entry]
        # The first climb adds up the shared pixels. The second uses them, and clears them for the next object.
        for is_first in (True, False):
            for entry in range(starts[column], starts[column + 1]):
                node = basins[entry]
                while node > 0 and areas[node] <= LARGEST * size:
                    if is_first:
                        shared[node] += pixels[entry]
                    else:
                        ious[node] = max(ious[node], shared[node] / (areas[node] + size - shared[node]))
                        shares[node] = max(shares[node], shared[node] / size)
                        shared[node] = 0
                    node = parents[node] if parents[node] != node else 0
