"""`Lines`, the result of `trace`."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from math import prod

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from ..image.windows import Box, Window, box_shape
from .branches import Branches
from .crossings import follow_through_junctions
from .curves import Curves
from .drawing import draw_lazily, draw_pixels, list_pixels
from .layout import Layout
from .measuring import DIRECTION_STEP, Graph, average_directions, build_graph, count_directions, measure_directions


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
    """The slice of each curve, counted through the part that was traced. They are in rising order."""
    strengths: np.ndarray
    widths: np.ndarray
    """In micrometres, or in pixels without a `pixel_size`."""
    layout: Layout
    unjoined: "Lines | None" = None
    """The branches that these lines were joined from, if crossings were followed."""

    def __len__(self) -> int:
        return len(self.curves)

    def __repr__(self) -> str:
        length = self.curves.measure_lengths(self.layout.spacing).sum()
        figure = f"{length:,.0f}" if length >= 1000 else f"{length:.3g}"
        return f"<{len(self):,} line{'s' * (len(self) != 1)}, {figure} {self.layout.unit} long in all>"

    @cached_property
    def paths(self) -> list[np.ndarray]:
        return self.curves.to_list()

    @cached_property
    def graph(self) -> Graph:
        return build_graph(self.curves, self.slices) if self.unjoined is None else self.unjoined.graph

    @property
    def indices(self) -> np.ndarray:
        return self.layout.slice_indices[self.slices]

    @property
    def pixel_size(self) -> tuple[float, ...] | None:
        return None if self.layout.voxel_size is None else self.layout.voxel_size[-2:]

    def split_into_slices(self) -> dict[tuple[int, ...], Curves]:
        """Return the curves of each slice that was traced, by its indices."""
        indices = map(tuple, self.layout.slice_indices.tolist())
        firsts = np.searchsorted(self.slices, np.arange(len(self.layout.slice_indices) + 1))
        return {index: self.curves.cut(*ends) for index, ends in zip(indices, pairwise(firsts), strict=True)}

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

        Raises
        ------
        InputError
            If `keep` is anything else, such as the numbers of lines.

        Examples
        --------
        >>> import numpy as np
        >>> import structured_edges as se
        >>> y, x = np.mgrid[-32:33, -64:65]
        >>> lines = se.trace(np.exp(-np.minimum(y**2, x**2) / 4))
        >>> lines.take(lines.table()["length_px"] > 50)
        <2 lines, 128 px long in all>
        """
        keep = np.asarray(keep)
        if keep.shape != (len(self),) or (keep.dtype != bool and len(self)):
            raise InputError(f"keep must be True or False for each of the {len(self)} lines.")
        keep = keep.astype(bool)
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
        chains = follow_through_junctions(self.curves, self.graph.branches, self.slices, self.layout.spacing)
        curves, strengths, widths = Branches(self.curves, self.strengths, self.widths).join(chains)
        slices = self.slices[chains.sides[chains.starts[:-1]] // 2]
        return Lines(curves, slices, strengths, widths, self.layout, unjoined=self)

    def table(self) -> dict[str, np.ndarray]:
        """Measure each line.

        Returns
        -------
        dict of str to ndarray
            Columns with a row for each of `paths`. Lengths end in ``_um``, or in ``_px`` without a pixel size.

            - ``line``: its number, from 1. In a stack, ``frame``, ``time_s`` or ``slice`` follow.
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
        layout = self.layout
        unit = layout.unit
        sums = measure_directions(self.curves, layout.spacing)
        lengths = sums[:, 0]
        tips = self.curves.find_tip_points()
        spans = np.hypot(*((tips[::2] - tips[1::2]) * layout.spacing).T)
        middles = self.curves.points[self.curves.starts[:-1] + self.curves.sizes // 2] * layout.spacing
        nodes = self._find_tip_nodes()
        return {
            "line": np.arange(1, len(self) + 1),
            **layout.name_indices(self.indices),
            f"y_{unit}": middles[:, 0],
            f"x_{unit}": middles[:, 1],
            f"length_{unit}": lengths,
            "straightness": np.minimum(spans / np.maximum(lengths, 1e-30), 1),
            "direction_deg": average_directions(sums)[0],
            "strength": self.strengths,
            f"width_{unit}": self.widths,
            "piece": self.graph.pieces[nodes[:, 0]] + 1,
            "free_ends": (self.graph.degrees[nodes] == 1).sum(axis=1),
            "touches_border": layout.is_at_border(tips).reshape(-1, 2).any(axis=1),
        }

    def _find_tip_nodes(self) -> np.ndarray:
        """Return (line, 2): the nodes of `graph` at which each line starts and ends."""
        if self.unjoined is None:
            return self.graph.branches
        # Every tip of a joined line is the tip of a branch, so both together have just the nodes of the branches.
        tips = np.concatenate([self.curves.find_tip_points(), self.unjoined.curves.find_tip_points()])
        both = Curves(tips, np.arange(0, len(tips) + 1, 2))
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
        layout = self.layout
        unit = layout.unit
        graph = self.graph
        slices = self.split_into_slices().values()
        count = len(slices)
        histogram = np.array([count_directions(curves, layout.spacing) for curves in slices])
        sums = np.array([measure_directions(curves, layout.spacing).sum(axis=0) for curves in slices])
        direction, alignment = average_directions(sums)
        area = prod(box_shape(layout.box[-2:])) * layout.spacing.prod()
        first_nodes = np.unique(graph.pieces, return_index=True)[1]
        is_end = (graph.degrees == 1) & ~layout.is_at_border(graph.nodes)
        return {
            **layout.name_indices(layout.slice_indices),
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
        return self.layout.blank_stack.restore(draw_lines(self, self.layout.box, lazy))


def draw_lines(lines: Lines, box: Box, lazy: bool) -> Array:
    """Return the mask of any box of the stack that lines were traced in, in the order of that stack's axes."""
    traced = lines.split_into_slices()
    indices = product(*(range(axis.start, axis.stop) for axis in box[:-2]))
    slices = [traced.get(index, Curves.from_list([])) for index in indices]
    window = Window.of(box)
    if lazy:
        return draw_lazily(slices, window).reshape(box_shape(box))
    mask = np.empty((len(slices), *window.shape), bool)
    for plane, curves in zip(mask, slices, strict=True):
        plane[:] = draw_pixels(list_pixels(curves), window)
    return mask.reshape(box_shape(box))
