"""The objects of an image at every level from fine to coarse, kept so that another level costs no new detection."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..image.windows import box_shape, grow_box, relative_box, shift_box
from ..runtime.workers import Progress, Workers
from .objects import Candidate, Objects
from .segmenter import Segmenter

REACH = {2: 5, 3: 2}
"""Candidates are sought within this many typical diameters of a point, in a slice and in a volume."""
NEAR = 4
"""A point on the background stands for a basin within this many pixels."""
GROWTH = 1.12
"""Of candidates that differ in size by less than this factor, only the best is offered."""


class Hierarchy:
    """The candidate objects of an image. Get one from `build_hierarchy`.

    Attributes
    ----------
    zoom : tuple of float
        The enlargement along each spatial axis that brings the image's pixels to those of the forest.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> hierarchy = se.build_hierarchy(synthetic.nuclei((96, 96))[0], "nuclei")
    >>> bool(hierarchy.cut(merge=0.1).max() >= hierarchy.cut(merge=0.9).max())
    True
    """

    def __init__(self, segmenter: Segmenter, workers: Workers) -> None:
        self._segmenter = segmenter
        self._trees = workers.nested("Finding objects", segmenter.build_part, range(len(segmenter.parts)))
        self.zoom = segmenter.zoom

    def select(
        self,
        merge: float | None = None,
        min_size: int | None = None,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Objects:
        """Return the objects at one level, with their confidence.

        Parameters
        ----------
        merge, min_size, threads, progress
            As in `segment`.

        Returns
        -------
        Objects
            What `find_objects` returns for the same arguments.

        Raises
        ------
        InputError
            If `merge` or `min_size` is beyond its limits.
        """
        segmenter = self._segmenter
        objects = segmenter.label(lambda number, _: self._trees[number], merge, min_size, Workers(threads, progress))
        return objects._replace(labels=segmenter.stack.restore(objects.labels))

    def cut(self, merge: float | None = None, min_size: int | None = None) -> np.ndarray:
        """Return the label image of `select`.

        Parameters
        ----------
        merge, min_size
            As in `segment`.

        Returns
        -------
        ndarray of int32

        Raises
        ------
        InputError
            If `merge` or `min_size` is beyond its limits.
        """
        return self.select(merge, min_size).labels

    def candidates_at(self, point: Sequence[int]) -> tuple[list[Candidate], int]:
        """List the regions that might be the object at a pixel, whether or not they were selected.

        Parameters
        ----------
        point : sequence of int
            An index into the label image.

        Returns
        -------
        candidates : list of Candidate
            From small to large, each with a ``box``, a ``mask`` in that, and a ``confidence``. It is empty far inside
            the background.
        best : int
            The position in that list of the likeliest.

        Raises
        ------
        InputError
            If the point lies outside the label image.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> from structured_edges import synthetic
        >>> hierarchy = se.build_hierarchy(synthetic.nuclei((96, 96))[0], "nuclei")
        >>> candidates, best = hierarchy.candidates_at(np.argwhere(hierarchy.cut() == 3)[50])
        >>> candidates[best].confidence > 0.5
        True
        """
        segmenter = self._segmenter
        stack = segmenter.stack
        shape = box_shape(segmenter.box)
        if len(point) != len(shape) or not all(0 <= point[at] < n for at, n in zip(stack.order, shape, strict=True)):
            raise InputError(f"The point {tuple(point)} lies outside the objects.")
        pixel = tuple(slice(int(point[position]), int(point[position]) + 1) for position in stack.order)
        places = [relative_box(part, segmenter.box) for part in segmenter.parts]
        number = next(
            n
            for n, place in enumerate(places)
            if all(a.start <= b.start < a.stop for a, b in zip(place, pixel, strict=True))
        )
        found = self._list_candidates(number, relative_box(pixel, places[number]))

        candidates = []
        for box, mask, confidence in found:
            box = shift_box(box, places[number])
            candidates.append(
                Candidate(tuple(box[axis] for axis in np.argsort(stack.order)), stack.restore(mask), confidence)
            )
        return candidates, self._choose_best(candidates)

    def _list_candidates(self, number: int, pixel: tuple[slice, ...]) -> list[Candidate]:
        """Return the nodes of a part's tree that hold a pixel of that part, and that end within reach of it."""
        segmenter = self._segmenter
        tree = self._trees[number]
        basins = tree.basins.reshape(box_shape(segmenter.parts[number]))
        zooms = segmenter.detection.zoom
        near = basins[grow_box(pixel, (NEAR,) * len(zooms), basins.shape)]
        basin = basins[pixel].item() or int(np.bincount(near[near > 0], minlength=1).argmax())
        if not basin:
            return []

        path = tree.lineage.list_ancestors(basin)
        steps = np.zeros(len(tree.lineage.parents), int)
        steps[path] = np.arange(1, len(path) + 1)
        steps = tree.lineage.hand_down(steps)[: len(tree.sizes)]
        sizes = np.cumsum(np.bincount(steps, tree.sizes, len(path) + 1)[1:])
        reach = REACH[len(zooms)] * segmenter.forest.learnt.diameter
        window = grow_box(pixel, tuple(int(reach / zoom) for zoom in zooms), basins.shape)
        joined = steps[basins[window]]
        is_whole = np.cumsum(np.bincount(joined.ravel(), minlength=len(path) + 1)[1:]) == sizes
        is_large = sizes >= min(segmenter.forest.learnt.scale_min_size(zooms), sizes[is_whole].max(initial=0))
        chances = np.full(len(path), np.nan) if tree.chances is None else tree.chances[path]

        offered: list[int] = []
        for step in np.flatnonzero(is_whole & is_large).tolist():
            if not offered or sizes[step] > GROWTH * sizes[offered[-1]]:
                offered.append(step)
            elif chances[step] > chances[offered[-1]]:
                offered[-1] = step
        candidates = []
        for step in offered:
            mask = (joined > 0) & (joined <= step + 1)
            (box,) = ndimage.find_objects(mask.view(np.uint8))
            candidates.append(Candidate(shift_box(box, window), mask[box], float(chances[step])))
        return candidates

    def _choose_best(self, candidates: list[Candidate]) -> int:
        """Take the most confident candidate or, for a forest that gives no confidence, that of the most usual size."""
        merits = np.array([each.confidence for each in candidates])
        if np.isnan(merits).any():
            zooms = self._segmenter.detection.zoom
            usual = (0.85 * self._segmenter.forest.learnt.diameter) ** len(zooms) / np.prod(zooms)
            merits = -np.abs(np.log([each.mask.sum() / usual for each in candidates]))
        return int(merits.argmax()) if candidates else 0
