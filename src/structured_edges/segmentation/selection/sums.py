"""Sums over the pixels and outlines of regions. Those of a merged region follow from its parts' in constant time."""

from typing import NamedTuple

import numpy as np

from ...forest.maps import Maps
from ...image.windows import split_into_strips
from ...runtime.compiling import helper, kernel, u64
from ...runtime.workers import Workers
from ..borders import Borders, measure_weakness
from ..lineage import Lineage


class Sums(NamedTuple):
    """One value for each region. Areas and lengths are counts of pixels and of their sides."""

    area: np.ndarray
    y: np.ndarray
    x: np.ndarray
    yy: np.ndarray
    xx: np.ndarray
    yx: np.ndarray
    edge: np.ndarray
    foreground: np.ndarray
    foreground_squared: np.ndarray
    shore: np.ndarray
    """The length of outline against the background."""
    shore_edge: np.ndarray
    frame: np.ndarray
    """The length of outline along the image's border, which is no part of `outline`."""
    outline: np.ndarray
    outline_edge: np.ndarray
    outline_weak: np.ndarray
    reach: np.ndarray
    """(8, region): the greatest y, -y, x, -x, y + x, -y - x, y - x and x - y."""

    @classmethod
    def of(cls, table: np.ndarray) -> "Sums":
        """Name the columns of a table with a row for each region."""
        columns = np.ascontiguousarray(table.T)
        return cls(*columns[:REACH], columns[REACH:])  # type: ignore[call-arg]


AREA, Y, X, YY, XX, YX, EDGE, FOREGROUND, FOREGROUND_SQUARED, SHORE, SHORE_EDGE, FRAME, OUTLINE = range(13)
REACH = len(Sums._fields) - 1
COLUMNS = REACH + 8


def sum_regions(regions: np.ndarray, count: int, maps: Maps, workers: Workers) -> np.ndarray:
    """Return a table of sums for the labels below `count` of (..., y, x). Label 0 is not measured."""
    table = np.zeros((count, COLUMNS))
    table[:, REACH:] = -np.inf
    height, width = regions.shape[-2:]
    foreground = maps.boundary if maps.foreground is None else maps.foreground
    planes = [np.ascontiguousarray(each).reshape(-1, width) for each in (regions, maps.boundary, foreground)]

    def add(rows: slice) -> None:
        _add_rows(*planes, rows.start, rows.stop, height, table)

    # All strips add to one table, so they take turns.
    workers.quiet(1).map("Measuring candidates", add, split_into_strips(planes[0].shape), brief=True)
    if maps.foreground is None:
        table[:, FOREGROUND] = table[:, FOREGROUND_SQUARED] = table[:, AREA]
    return table


@helper
def _add_side(table: np.ndarray, region: int, other: int, strength: float) -> None:
    """Add one side of a pixel to the outline of a region, which has the `other` beyond it."""
    table[region, OUTLINE] += 1
    table[region, OUTLINE + 1] += strength
    table[region, OUTLINE + 2] += measure_weakness(strength)
    if other == 0:
        table[region, SHORE] += 1
        table[region, SHORE_EDGE] += strength


@kernel
def _add_rows(
    regions: np.ndarray,
    edges: np.ndarray,
    foreground: np.ndarray,
    start: int,
    stop: int,
    height: int,
    table: np.ndarray,
) -> None:
    """Add some rows, which count through slices of this `height`, a run of equal labels at a time."""
    width = regions.shape[1]
    for row in range(start, stop):
        y = row % height
        last = -1
        while last + 1 < width:
            first = last = last + 1
            region = regions[row, first]
            while last + 1 < width and regions[row, u64(last + 1)] == region:
                last += 1
            if region == 0:
                continue
            edge_sum = foreground_sum = foreground_squares = 0.0
            for column in range(first, last + 1):
                x = u64(column)
                edge_sum += edges[row, x]
                foreground_sum += foreground[row, x]
                foreground_squares += foreground[row, x] ** 2
                if y > 0 and regions[row - 1, x] != region:
                    _add_side(table, region, regions[row - 1, x], max(edges[row, x], edges[row - 1, x]))
                if y < height - 1 and regions[row + 1, x] != region:
                    _add_side(table, region, regions[row + 1, x], max(edges[row, x], edges[row + 1, x]))
            if first > 0:
                _add_side(table, region, regions[row, first - 1], max(edges[row, first], edges[row, first - 1]))
            if last < width - 1:
                _add_side(table, region, regions[row, last + 1], max(edges[row, last], edges[row, last + 1]))

            length = last + 1 - first
            middle = (first + last) / 2
            table[region, AREA] += length
            table[region, Y] += length * y
            table[region, X] += length * middle
            table[region, YY] += length * y * y
            table[region, XX] += length * (middle * middle + (length * length - 1) / 12)
            table[region, YX] += length * y * middle
            table[region, EDGE] += edge_sum
            table[region, FOREGROUND] += foreground_sum
            table[region, FOREGROUND_SQUARED] += foreground_squares
            table[region, FRAME] += (first == 0) + (last == width - 1) + length * ((y == 0) + (y == height - 1))
            for k, reach in enumerate((y, -y, last, -first, y + last, -y - first, y - first, last - y)):
                table[region, REACH + k] = max(table[region, REACH + k], reach)


class Family(NamedTuple):
    """The nodes of a merge tree with their sums."""

    lineage: Lineage
    seams: np.ndarray
    """(node, 3): the length, summed strength and summed weakness of the border between the children."""
    table: np.ndarray
    """The sums of each node."""


def sum_nodes(table: np.ndarray, lineage: Lineage, borders: Borders) -> Family:
    """Extend the basins' table to all nodes."""
    count = len(lineage.parents)
    family = Family(lineage, np.zeros((count, 3)), np.empty((count, COLUMNS)))
    family.table[: len(table)] = table
    _add_nodes(*borders, lineage.children, lineage.links, lineage.link_nodes, family.seams, family.table)
    return family


@kernel
def _add_nodes(
    pairs: np.ndarray,
    borders: np.ndarray,
    children: np.ndarray,
    links: np.ndarray,
    link_nodes: np.ndarray,
    seams: np.ndarray,
    table: np.ndarray,
) -> None:
    # Follow the older link of two basins until they meet. The last link is the merge that closed their border.
    for border in range(len(pairs)):
        first, second = pairs[border, 0], pairs[border, 1]
        node = 0
        while first != second:
            if link_nodes[second] < link_nodes[first]:
                first, second = second, first
            node = link_nodes[first]
            if node == len(children):
                return  # The merging was cancelled.
            first = links[first]
        for k in range(3):
            seams[node, k] += borders[border, k]

    for node in range(len(links), len(children)):
        larger, smaller = children[node, 0], children[node, 1]
        for k in range(REACH):
            table[node, k] = table[larger, k] + table[smaller, k]
        for k in range(REACH, COLUMNS):
            table[node, k] = max(table[larger, k], table[smaller, k])
        for k in range(3):
            table[node, OUTLINE + k] -= 2 * seams[node, k]
