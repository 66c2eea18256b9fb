"""`Ridges`, from which lines are selected again and again, and corrected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..annotation.meaning import Meaning
from ..errors import InputError
from ..image.arrays import Array, Index
from ..image.image import Image
from ..image.windows import Window
from ..lines import painting as paint
from ..lines.branches import Branches
from ..lines.network import Network
from ..lines.result import Lines
from ..lines.ridges import MARGIN
from ..lines.routing import find_strongest_path
from ..runtime.workers import Progress, Workers
from .line_sources import LineSource
from .line_steps import assemble_lines, check_limits, find_tiles, map_slices, select_branches

LONGEST_ROUTE = 2048
"""The greatest distance, in working pixels, between two points that a path is sought between."""


@dataclass(frozen=True, eq=False, repr=False)
class Ridges:
    """Every ridge of an image's edge map, from which lines are selected in a moment. `find_ridges` returns them.

    Points have one coordinate for each axis of the image but the channels: those of the slice, with time first, and
    then y and x.

    Examples
    --------
    Delete a line by painting background over it:

    >>> import numpy as np
    >>> import structured_edges as se
    >>> x = np.tile(np.arange(60), (50, 1))
    >>> ridges = se.find_ridges(np.exp(-((x - 20) ** 2) / 4) + np.exp(-((x - 40) ** 2) / 4))
    >>> annotation = np.zeros((50, 60), int)
    >>> annotation[ridges.cover_line(ridges.trace(), 0)] = 1
    >>> ridges.impose(annotation, se.Meaning("unlabelled", background_label=1)).trace()
    <1 line, 49 px long in all>
    """

    source: LineSource
    networks: dict[Index, Network]

    @property
    def threshold(self) -> float:
        """The threshold that `trace` takes by default."""
        return self.source.threshold

    def trace(
        self,
        threshold: float | None = None,
        *,
        min_length: float = 0,
        follow_crossings: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Lines:
        """Select the ridges that are lines.

        Parameters
        ----------
        threshold, min_length, follow_crossings, threads, progress
            As in the function `trace`.

        Returns
        -------
        Lines

        Raises
        ------
        InputError
            If an option is beyond its limits.
        """
        source = self.source
        check_limits(threshold, min_length)
        level = float(threshold or source.threshold)

        def select(index: Index, workers: Workers) -> Branches:
            return select_branches(source, index, self.networks[index], level, workers)

        return assemble_lines(
            source, map_slices(source, select, Workers(threads, progress)), min_length, follow_crossings
        )

    def impose(
        self,
        annotation: Image | Array,
        meaning: Meaning,
        *,
        complete: Array | None = None,
        changed: Sequence[slice] | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "Ridges":
        """Return the ridges as they are with this annotation, in place of any that they were found with.

        Parameters
        ----------
        annotation, meaning, complete, threads, progress
            As in the function `trace`.
        changed : tuple of slice, optional
            The only region in which the annotation differs from the last. Edges are detected again only round it.

        Returns
        -------
        Ridges

        Raises
        ------
        InputError
            If the annotation does not have the image's shape.
        """
        source = self.source
        workers = Workers(threads, progress)
        painting = source.check_painting(annotation, meaning, complete)
        box = source.stack.box_of(changed)
        window = self._find_window(np.array([[axis.start, axis.stop] for axis in box[-2:]]).T, MARGIN + paint.REACH)
        networks = dict(self.networks)
        for index, network in self.networks.items():
            if min(window.shape) > 0 and all(axis.start <= i < axis.stop for i, axis in zip(index, box, strict=False)):
                networks[index] = network.with_tiles(window, find_tiles(source, index, window, painting, workers))
        return replace(self, networks=networks)

    def find_path(self, start: Sequence[float], end: Sequence[float]) -> np.ndarray:
        """Find the strongest path between two points of one slice.

        Parameters
        ----------
        start, end : sequence of float
            The points. Each moves onto a ridge, if one is within about two pixels.

        Returns
        -------
        ndarray of float, shape (n, 2)
            The (y, x) points of the path. It is straight if the map is empty between them.

        Raises
        ------
        InputError
            If the points lie outside the image, in different slices, or too far apart.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> y, x = np.mgrid[:50, -50:50]
        >>> arc = np.exp(-((np.hypot(y, x) - 30) ** 2) / 4)
        >>> path = se.find_ridges(arc).find_path((5, 20), (5, 80))
        >>> round(float(path[:, 0].max()))
        30
        """
        source = self.source
        if len(start) != len(source.box) or len(end) != len(source.box):
            raise InputError(f"Each point must have {len(source.box)} coordinates, one for each axis of the image.")
        points = np.array([start, end], float)
        limits = np.array([[axis.start - 0.5, axis.stop - 0.5] for axis in source.box])
        if not ((points >= limits[:, 0]) & (points < limits[:, 1])).all():
            raise InputError("Both points must lie inside the part of the image that was traced.")
        index, other_index = (tuple(np.floor(point[:-2] + 0.5).astype(int).tolist()) for point in points)
        if index != other_index:
            raise InputError("Both points must lie in the same slice.")
        ends = source.to_working(points[:, -2:])
        distance = int(np.hypot(*(ends[0] - ends[1])))
        if distance > LONGEST_ROUTE:
            raise InputError(f"The points are over {LONGEST_ROUTE / min(source.zoom):.0f} pixels apart: go in steps.")
        window = self._find_window(points[:, -2:], min(20 + distance // 2, 200))
        corner = np.array([window.top, window.left])
        path = find_strongest_path(source.read(index, window, None, Workers()), *(ends - corner))
        return source.to_image(path + corner)

    def cover_path(self, path: np.ndarray, index: Index = ()) -> tuple[np.ndarray, ...]:
        """Return the pixels of a boundary stroke along a path.

        Parameters
        ----------
        path : ndarray of float, shape (n, 2)
            The (y, x) points, as `find_path` returns them.
        index : tuple of int, optional
            The slice, in a stack.

        Returns
        -------
        tuple of ndarray of int
            An index into the annotation, as `numpy.nonzero` returns one.
        """
        return self._as_index(index, paint.list_stroke_pixels(path, self.source.stack.shape))

    def cover_line(self, lines: Lines, line: int, radius: float | None = None) -> tuple[np.ndarray, ...]:
        """Return the pixels on which background must be painted to delete one line and spare the others.

        Parameters
        ----------
        lines : Lines
            A result of `trace`.
        line : int
            The position of the line in ``lines.paths``.
        radius : float, optional
            How far to reach from the line, in pixels. By default it is just enough. A line that was painted with a
            wide brush needs more.

        Returns
        -------
        tuple of ndarray of int
            An index into the annotation, as `numpy.nonzero` returns one.
        """
        first, last = np.searchsorted(lines.slices, lines.slices[line] + np.arange(2))
        brush = paint.BRUSH / min(self.source.zoom)
        curves = lines.curves.cut(first, last)
        pixels = paint.list_erasing_pixels(curves, line - first, brush, radius or brush, self.source.stack.shape)
        return self._as_index(tuple(lines.indices[line]), pixels)

    def _as_index(self, index: Index, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        columns = [*(np.full(len(pixels), i) for i in index), *pixels.T]
        return tuple(columns[axis] for axis in np.argsort(self.source.stack.order))

    def _find_window(self, points: np.ndarray, margin: int) -> Window:
        """Return the window of the working map that holds these (y, x) of the image, with a margin."""
        return paint.find_bounds(self.source.to_working(points), margin, self.source.shape)
