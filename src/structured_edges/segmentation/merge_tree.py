"""A boundary map to objects at every level from fine to coarse. Works in 2D and 3D."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..forest.maps import Maps
from ..image.components import label_graph
from ..image.windows import split_into_strips
from ..runtime.compiling import kernel, u64
from ..runtime.workers import Workers
from .borders import LENGTH, STRENGTH, Borders, measure_borders
from .lineage import Lineage
from .merging import order_merges
from .watershed import Flooding, find_basins


@dataclass(frozen=True)
class MergeTree:
    """Basins, numbered from 1 with background as 0, and their merges.

    The nodes of the tree are first the basins, and then one for each merge. Parents follow their children.
    """

    basins: np.ndarray
    sizes: np.ndarray
    """The pixels of each basin."""
    merges: np.ndarray
    """(merge, 2): a basin from each of the two nodes that merge."""
    levels: np.ndarray
    """The value of `merge` above which each merge is made. It is never lower for a parent than for its child."""
    borders: Borders
    """Those of all neighbouring basins, the weakest first."""
    wanted: np.ndarray | None = None
    """Whether each basin belongs to a selected object. A region without such a basin is no object."""
    absorbs_unwanted: bool = False
    """Whether such a region joins a neighbour if it has one, and not the background."""
    chances: np.ndarray | None = None
    """The probability that each node is an object."""

    @classmethod
    def of(cls, maps: Maps, spacing: Sequence[float], flooding: Flooding, workers: Workers) -> "MergeTree":
        """Merge basins in order of the mean strength of their borders. `spacing` is as in `find_basins`."""
        basins = find_basins(maps, spacing, flooding, workers)
        sizes = count_pixels(basins)
        borders = measure_borders(basins, maps.boundary, [1] * len(spacing), 1, workers)
        sums, lengths = borders.sums[:, STRENGTH], borders.sums[:, LENGTH]
        merges, levels = workers.call(
            "Joining basins", lambda: order_merges(len(sizes), borders.pairs, sums, lengths, workers.stop)
        )
        return cls(basins, sizes, merges, levels, borders.take(np.argsort(borders.strengths, kind="stable")))

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage.of(self.sizes, self.merges)

    def cut(self, merge: float, min_size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each basin's object, and each object's confidence from label 0 on.

        Objects under `min_size` join a neighbour, or else the background.
        """
        count = len(self.sizes)
        made = np.flatnonzero(self.levels < merge)
        regions = label_graph(count, self.merges[made])
        is_wanted = np.ones(count, bool) if self.wanted is None else (np.bincount(regions, self.wanted) > 0)[regions]
        is_kept = is_wanted | self.absorbs_unwanted
        is_kept[0] = False
        objects = self._absorb_scraps(regions, is_kept, is_wanted, min_size)
        sizes = np.bincount(objects, self.sizes * is_kept)
        is_object = (sizes >= max(min_size, 1)) & (np.bincount(objects, is_wanted) > 0)
        numbers = (np.cumsum(is_object) * is_object).astype(np.int32)[objects]

        confidence = np.full(1 + np.count_nonzero(is_object), np.nan, np.float32)
        if self.chances is not None:
            tops = np.zeros(count, int)
            tops[regions] = np.arange(count)
            np.maximum.at(tops, regions[self.merges[made, 0]], count + made)
            confidence[1:] = (
                np.bincount(objects, self.sizes * self.chances[tops[regions]])[is_object] / sizes[is_object]
            )
        return numbers, confidence

    def _absorb_scraps(
        self, objects: np.ndarray, is_kept: np.ndarray, is_wanted: np.ndarray, min_size: int
    ) -> np.ndarray:
        """Join each kept object that is too small, or not wanted, to the neighbour across its weakest border."""
        pairs = self.borders.pairs[is_kept[self.borders.pairs].all(axis=1)]
        while True:
            pairs = pairs[objects[pairs[:, 0]] != objects[pairs[:, 1]]]
            ends = objects[pairs]
            is_scrap = (np.bincount(objects, self.sizes) < min_size) | (np.bincount(objects, is_wanted) == 0)
            border, side = np.nonzero(is_scrap[ends])
            if not len(border):
                return objects
            weakest = border[np.unique(ends[border, side], return_index=True)[1]]
            objects = label_graph(len(is_scrap), ends[weakest])[objects]

    def draw(self, merge: float, min_size: int, out: np.ndarray, workers: Workers) -> np.ndarray:
        """Fill `out` with the objects, and return their confidence from label 0 on."""
        numbers, confidence = self.cut(merge, min_size)

        def fill(rows: slice) -> None:
            out[rows] = numbers.take(self.basins[rows])

        workers.map("Numbering objects", fill, split_into_strips(out.shape), brief=True)
        return confidence


def count_pixels(basins: np.ndarray) -> np.ndarray:
    """Return the size of each basin. `np.bincount` would first copy them to 64 bits."""
    sizes = np.zeros(basins.max() + 1, np.int64)
    _count_runs(basins.reshape(-1), sizes)
    return sizes


@kernel
def _count_runs(labels: np.ndarray, sizes: np.ndarray) -> None:
    start = 0
    for i in range(1, len(labels)):
        if labels[u64(i)] != labels[u64(i - 1)]:
            sizes[labels[start]] += i - start
            start = i
    sizes[labels[start]] += len(labels) - start
