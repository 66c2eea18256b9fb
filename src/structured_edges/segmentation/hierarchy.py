"""The objects of an image at every level from fine to coarse, kept so that another level costs no new detection."""

import numpy as np

from ..runtime.workers import Progress, Workers
from .segmenter import Segmenter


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

    def cut(
        self,
        merge: float | None = None,
        min_size: int | None = None,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Return the objects at one level.

        Parameters
        ----------
        merge, min_size, threads, progress
            As in `segment`.

        Returns
        -------
        ndarray of int32
            The label image that `segment` returns for the same arguments.

        Raises
        ------
        InputError
            If `merge` or `min_size` is beyond its limits.
        """
        workers = Workers(threads, progress)
        return self._segmenter.label(lambda number, _: self._trees[number], merge, min_size, workers)
