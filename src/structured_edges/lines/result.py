"""`Lines`, the result of `trace`."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from ..image.arrays import Array
from ..image.windows import Box, Window, box_shape, box_start
from .crossings import follow_through_junctions, join_curves
from .curves import Curves
from .drawing import draw_lazily, draw_pixels, list_pixels
from .measuring import DIRECTION_STEP, Graph, average_directions, build_graph, count_directions


@dataclass(frozen=True, eq=False, repr=False)
class Lines:
    """Lines that were traced in an image or a stack. `trace` returns them.

    Attributes
    ----------
    paths : list of ndarray of float, shape (n, 2)
        The (y, x) points of each line, about a pixel apart, with (0, 0) at the centre of the image's first pixel.
        Lines that meet share a point exactly, and a closed line ends on its first point.
    indices : ndarray of int, shape (line, k)
        The slice that each line lies in: its index along each of the axes before y and x, with time first.
    graph : Graph
        Ends and junctions, and the branches between them, as arrays: ``nodes`` (y, x), their ``degrees``, and
        ``branches`` (pairs of nodes). Branch ``i`` is ``paths[i]``, unless crossings were followed.
    pixel_size : tuple of float or None
        (y, x) in micrometres, if it is known.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> y, x = np.mgrid[-32:33, -32:33]
    >>> cross = np.exp(-np.minimum(y**2, x**2) / 4)
    >>> lines = se.trace(cross)
    >>> lines
    <4 lines, 128 px long in all>
    >>> lines.graph.degrees.tolist()
    [1, 1, 1, 4, 1]
    """

    curves: Curves
    slices: np.ndarray
    """The slice of each curve, counted through `box`. They are in rising order."""
    strengths: np.ndarray
    widths: np.ndarray
    """In micrometres, or in pixels without a `pixel_size`."""
    box: Box
    """The part of the stack that was traced."""
    axes: str
    order: tuple[int, ...]
    """The position of each axis of the stack in the user's image."""
    pixel_size: tuple[float, ...] | None
    unjoined: "Lines | None" = None
    """The branches that these lines were joined from, if crossings were followed."""

    def __len__(self) -> int:
        return len(self.curves)

    def __repr__(self) -> str:
        length = self._physical.measure_lengths().sum()
        return f"<{len(self):,} line{'s' * (len(self) != 1)}, {length:,.4g} {self._unit} long in all>"

    @cached_property
    def paths(self) -> list[np.ndarray]:
        return self.curves.to_list()

    @cached_property
    def graph(self) -> Graph:
        return build_graph(self.curves, self.slices) if self.unjoined is None else self.unjoined.graph

    @property
    def indices(self) -> np.ndarray:
        return self._slice_indices[self.slices]

    @property
    def stacked_paths(self) -> list[np.ndarray]:
        """`paths` with the indices of each one's slice before y and x, as `export_lines` takes them."""
        points = np.column_stack([self.indices[self.curves.owners], self.curves.points])
        return Curves(points, self.curves.starts).to_list()

    @cached_property
    def _slice_indices(self) -> np.ndarray:
        """(slice, k): the indices of every slice that was traced."""
        leading = self.box[:-2]
        shape = box_shape(leading)
        return np.indices(shape).reshape(len(shape), prod(shape)).T + np.array(box_start(leading), np.int64)

    @property
    def _unit(self) -> str:
        return "px" if self.pixel_size is None else "um"

    @property
    def _physical(self) -> Curves:
        return self.curves if self.pixel_size is None else self.curves.scale(self.pixel_size)

    def _name_indices(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        names = {"T": "frame", "Z": "slice"}
        return {names.get(self.axes[axis], f"index_{axis}"): column for axis, column in enumerate(indices.T)}

    def _is_at_border(self, points: np.ndarray) -> np.ndarray:
        window = Window.of(self.box)
        is_outer = (points < (window.top + 1, window.left + 1)) | (points > (window.bottom - 2, window.right - 2))
        return is_outer[:, 0] | is_outer[:, 1]

    def take(self, keep: np.ndarray) -> "Lines":
        """Return only some of the lines.

        Parameters
        ----------
        keep : ndarray of bool
            One value for each line.

        Returns
        -------
        Lines
            Their graph is made anew, from the ends of those that are kept.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> y, x = np.mgrid[-32:33, -64:65]
        >>> lines = se.trace(np.exp(-np.minimum(y**2, x**2) / 4))
        >>> lines.take(lines.table()["length_px"] > 50)
        <2 lines, 128 px long in all>
        """
        keep = np.asarray(keep, bool)
        return replace(
            self,
            curves=self.curves.take(keep),
            slices=self.slices[keep],
            strengths=self.strengths[keep],
            widths=self.widths[keep],
            unjoined=None,
        )

    def follow_crossings(self) -> "Lines":
        """Join the branches that go on straight through a junction, so that each fibre is one line.

        Returns
        -------
        Lines
            They have the same `graph`.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> y, x = np.mgrid[-32:33, -32:33]
        >>> se.trace(np.exp(-np.minimum(y**2, x**2) / 4)).follow_crossings()
        <2 lines, 128 px long in all>
        """
        if self.unjoined is not None or not len(self):
            return self
        chains = follow_through_junctions(self._physical, self.graph.branches, self.slices)
        branches = chains.sides // 2
        lengths = self._physical.measure_lengths()[branches]

        def average(values: np.ndarray) -> np.ndarray:
            weights = lengths * np.isfinite(values[branches])
            sums = np.add.reduceat(weights * np.nan_to_num(values[branches]), chains.starts[:-1])
            with np.errstate(invalid="ignore"):
                return sums / np.add.reduceat(weights, chains.starts[:-1])

        return replace(
            self,
            curves=join_curves(self.curves, chains),
            slices=self.slices[branches[chains.starts[:-1]]],
            strengths=average(self.strengths),
            widths=average(self.widths),
            unjoined=self,
        )

    def table(self) -> dict[str, np.ndarray]:
        """Measure each line.

        Returns
        -------
        dict of str to ndarray
            Columns with a row for each of `paths`. Lengths end in ``_um``, or in ``_px`` without a pixel size.

            - ``line``: its number, from 1. In a stack, ``frame``, ``slice`` or ``index_0`` follow.
            - ``y``, ``x``: its middle point.
            - ``length``: along the line.
            - ``straightness``: the distance between its ends over its length. A closed line has 0.
            - ``direction_deg``: its mean direction, from 0 up to 180, anticlockwise from the x axis as shown.
            - ``strength``: the mean of the edge map along it.
            - ``width``: the full width at half maximum of the image's mean profile across it. It is NaN for a step
              from dark to bright, for a very short line, and if only an edge map was given.
            - ``piece``: the connected network that it belongs to, from 1.
            - ``free_ends``: how many of its two ends meet no other line.
            - ``touches_border``: whether it may go on outside the image.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> y, x = np.mgrid[:41, :41]
        >>> table = se.trace(np.exp(-((y + x - 40) ** 2) / 8), pixel_size=0.5).table()
        >>> table["length_um"].round(), table["direction_deg"].round()
        (array([28.]), array([45.]))
        """
        curves = self._physical
        unit = self._unit
        lengths = curves.measure_lengths()
        tips = curves.find_tip_points()
        middles = curves.points[curves.starts[:-1] + curves.sizes // 2]
        nodes = self._find_tip_nodes()
        return {
            "line": np.arange(1, len(self) + 1),
            **self._name_indices(self.indices),
            f"y_{unit}": middles[:, 0],
            f"x_{unit}": middles[:, 1],
            f"length_{unit}": lengths,
            "straightness": np.minimum(np.hypot(*(tips[::2] - tips[1::2]).T) / np.maximum(lengths, 1e-30), 1),
            "direction_deg": average_directions(curves.measure_steps(), curves.owners, len(self))[0],
            "strength": self.strengths,
            f"width_{unit}": self.widths,
            "piece": self.graph.pieces[nodes[:, 0]] + 1,
            "free_ends": (self.graph.degrees[nodes] == 1).sum(axis=1),
            "touches_border": self._is_at_border(self.curves.find_tip_points()).reshape(-1, 2).any(axis=1),
        }

    def _find_tip_nodes(self) -> np.ndarray:
        """Return (line, 2): the nodes of `graph` at which each line starts and ends."""
        if self.unjoined is None:
            return self.graph.branches
        # Every tip of a joined line is the tip of a branch, so both together have just the nodes of the branches.
        both = Curves.concatenate([self.curves, self.unjoined.curves])
        return build_graph(both, np.append(self.slices, self.unjoined.slices)).branches[: len(self)]

    def summary(self) -> dict[str, np.ndarray]:
        """Measure the whole network of each slice.

        Returns
        -------
        dict of str to ndarray
            Columns with a row for each slice, also for those without lines.

            - ``lines``, ``pieces``, ``junctions`` and ``ends``: counts. A line that leaves the image does not end.
            - ``length_um``, the total, and ``length_per_area_per_um``. Without a pixel size the unit is ``px``.
            - ``direction_deg``, the mean by length, and ``alignment``, from 0 (none) to 1 (all lines parallel).
            - ``length_at_0_deg_um``, ``length_at_15_deg_um`` and so on: the histogram of directions.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> y, x = np.mgrid[-32:33, -32:33]
        >>> summary = se.trace(np.exp(-np.minimum(y**2, x**2) / 4)).summary()
        >>> summary["junctions"], summary["length_at_90_deg_px"].round()
        (array([1]), array([64.]))
        """
        count = len(self._slice_indices)
        graph = self.graph
        unit = self._unit
        steps = self._physical.measure_steps()
        slice_of_step = self.slices[self.curves.owners]
        histogram = count_directions(steps, slice_of_step, count)
        direction, alignment = average_directions(steps, slice_of_step, count)
        area = prod(box_shape(self.box[-2:])) * prod(self.pixel_size or ())
        first_nodes = np.unique(graph.pieces, return_index=True)[1]
        is_end = (graph.degrees == 1) & ~self._is_at_border(graph.nodes)
        return {
            **self._name_indices(self._slice_indices),
            "lines": np.bincount(self.slices, minlength=count),
            "pieces": np.bincount(graph.slices[first_nodes], minlength=count),
            "junctions": np.bincount(graph.slices[graph.degrees > 2], minlength=count),
            "ends": np.bincount(graph.slices[is_end], minlength=count),
            f"length_{unit}": histogram.sum(axis=1),
            f"length_per_area_per_{unit}": histogram.sum(axis=1) / area,
            "direction_deg": direction,
            "alignment": alignment,
            **{f"length_at_{i * DIRECTION_STEP}_deg_{unit}": column for i, column in enumerate(histogram.T)},
        }

    def mask(self, *, lazy: bool = False) -> Array:
        """Draw the lines, one pixel wide.

        Parameters
        ----------
        lazy : bool, optional
            Return a dask array, for an image that does not fit in memory.

        Returns
        -------
        array of bool
            It has the shape of the image, or of the region that was traced, less the channel axis.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> ridge = np.tile(np.exp(-np.arange(-8, 9) ** 2 / 4), (30, 1))
        >>> se.trace(ridge).mask().sum(axis=0)[6:11]
        array([ 0,  0, 30,  0,  0])
        """
        shape = box_shape(self.box)
        corner = np.array(box_start(self.box[-2:]), np.int32)
        curve_starts = np.searchsorted(self.slices, np.arange(len(self._slice_indices) + 1))
        pixels = [list_pixels(self.curves.cut(*curve_starts[i : i + 2])) - corner for i in range(len(curve_starts) - 1)]
        if lazy:
            mask = draw_lazily(pixels, shape)
        else:
            mask = np.array([draw_pixels(each, Window.whole(shape)) for each in pixels]).reshape(shape)
        return mask.transpose(np.argsort(self.order).tolist())
