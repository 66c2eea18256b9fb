"""The steps from an edge map to `Lines`, which `trace` and `Ridges` share."""

from collections.abc import Callable
from functools import partial
from math import prod
from numbers import Real
from typing import TypeVar

import numpy as np

from ..errors import InputError
from ..image.arrays import Index
from ..image.windows import Window
from ..lines.blocks import HALO, cut_curves, sew_branches
from ..lines.branches import Branches, build_branches
from ..lines.curves import Curves
from ..lines.network import Network
from ..lines.painting import Painting
from ..lines.result import Lines
from ..lines.ridges import MARGIN, RidgeTile, find_tile_ridges
from ..lines.selection import LOWEST_THRESHOLD, select_links
from ..lines.widths import measure_widths
from ..runtime.workers import Workers
from .line_sources import LineSource

Result = TypeVar("Result")
BLOCK = 2048
"""The edge map is computed in blocks of at most this side in working pixels, and twice this in the image's."""
WHOLE_PIXELS = 4096**2
"""Of a slice with more working pixels, not even all ridges are held at once: each block selects its own lines."""
SEWING_REACH = 2
"""In working pixels."""
POLARITY = {"bright line": 1, "dark line": -1, "step": 0}


def check_limits(threshold: float | None, min_length: float) -> None:
    """Refuse options that are beyond their limits."""
    if not isinstance(min_length, Real) or not min_length >= 0:
        raise InputError(f"min_length must be a number of at least 0, not {min_length!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and LOWEST_THRESHOLD <= float(threshold) <= 1):
        raise InputError(f"threshold must be a number from {LOWEST_THRESHOLD} to 1, not {threshold!r}.")


def map_slices(source: LineSource, function: Callable[[Index, Workers], Result], workers: Workers) -> list[Result]:
    """Return `function` of each slice that is traced."""
    return workers.nested("Tracing lines", function, source.list_slices())


def _list_blocks(source: LineSource, window: Window) -> list[Window]:
    height, width = (max(int(BLOCK * min(2 * zoom, 1)), 4 * MARGIN) for zoom in source.zoom)
    return list(window.tiles(height, width))


def _find_tile(
    source: LineSource, index: Index, painting: Painting | None, window: Window, workers: Workers
) -> RidgeTile:
    held = window.grown(MARGIN).clipped(source.shape)
    return find_tile_ridges(source.read(index, held, painting, workers), held, window, source.shape)


def find_tiles(
    source: LineSource, index: Index, window: Window, painting: Painting | None, workers: Workers
) -> list[RidgeTile]:
    """Find the ridges in a window of the working map, a block at a time."""
    return workers.nested("Finding ridges", partial(_find_tile, source, index, painting), _list_blocks(source, window))


def build_network(source: LineSource, index: Index, painting: Painting | None, workers: Workers) -> Network:
    """Find the ridges of one slice."""
    return Network.from_tiles(find_tiles(source, index, Window.whole(source.shape), painting, workers), source.shape)


def select_branches(source: LineSource, index: Index, network: Network, threshold: float, workers: Workers) -> Branches:
    """Return the lines of one slice, in the image's pixels."""
    curves, strengths = build_branches(network, select_links(network, threshold, source.end_price))
    curves = Curves(source.to_image(curves.points), curves.starts)
    return Branches(curves, strengths, _measure_widths(source, index, curves, workers))


def _measure_widths(source: LineSource, index: Index, curves: Curves, workers: Workers) -> np.ndarray:
    """Return the widths in the layout's unit, if there is an image to measure them in."""
    if source.detection is None:
        return np.full(len(curves), np.nan)
    polarity = POLARITY[source.detection.detector.forest.learnt.snap_to]
    read = partial(source.read_image, index)
    widths = measure_widths(curves, read, source.stack.shape[-2:], source.zoom, polarity, workers)
    return widths * source.layout.spacing[1] / source.zoom[1]


def trace_slice(
    source: LineSource, index: Index, painting: Painting | None, threshold: float, workers: Workers
) -> Branches:
    """Find and select the lines of one slice, of any size."""
    if prod(source.shape) <= WHOLE_PIXELS:
        return select_branches(source, index, build_network(source, index, painting, workers), threshold, workers)

    def trace_block(block: Window, workers: Workers) -> tuple[Branches, np.ndarray]:
        tile = _find_tile(source, index, painting, block.grown(HALO).clipped(source.shape), workers)
        network = Network.from_tiles([tile], source.shape)
        curves, strengths = build_branches(network, select_links(network, threshold, source.end_price))
        widths = _measure_widths(source, index, Curves(source.to_image(curves.points), curves.starts), workers)
        parts, parents, is_cut = cut_curves(curves, block)
        return Branches(
            Curves(source.to_image(parts.points), parts.starts), strengths[parents], widths[parents]
        ), is_cut

    blocks = workers.nested("Tracing lines", trace_block, _list_blocks(source, Window.whole(source.shape)))
    return workers.call("Joining lines", lambda: sew_branches(blocks, SEWING_REACH / min(source.zoom)))


def assemble_lines(source: LineSource, found: list[Branches], min_length: float, follow_crossings: bool) -> Lines:
    """Put the branches of all slices together, and apply the options that concern whole lines."""
    curves, strengths, widths = Branches.concatenate(found)
    slices = np.repeat(np.arange(len(found)), [len(each.curves) for each in found])
    lines = Lines(curves, slices, strengths, widths, source.layout)
    if min_length:
        pieces = lines.graph.pieces[lines.graph.branches[:, 0]]
        lengths = curves.measure_lengths(source.layout.spacing)
        lines = lines.take(np.bincount(pieces, lengths)[pieces] >= min_length)
    return lines.follow_crossings() if follow_crossings else lines
