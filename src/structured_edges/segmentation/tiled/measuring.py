"""The measurements of objects of any size, put together from those of their pieces in each tile."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ...image.arrays import Array
from ...image.streaming import choose_client, read_box, stream_results
from ...image.windows import Box, box_start, grow_box, relative_box
from ...runtime.workers import Workers
from ..measurements import Measurements, list_labels, measure_hull, measure_objects, plan_directions, read_objects
from .grid import MOST_AT_ONCE, TileGrid

LARGEST_LOOKUP = 1 << 27
"""Labels up to this are renumbered through a table, and larger ones by a search."""


class _Pieces(NamedTuple):
    """Measurements of the parts of objects in one tile."""

    measured: Measurements
    hulls: dict[int, np.ndarray]
    """In 2D, the (y, x) corners of the convex hull of each label that other tiles hold too."""


class _ListLabels:
    """The task that lists the labels of a tile."""

    def __init__(self, labels: Array, grid: TileGrid) -> None:
        self.labels = labels
        self.grid = grid

    def __call__(self, tile: int, _: Workers) -> np.ndarray:
        return list_labels(read_objects(read_box(self.labels, self.grid.box(tile)), ()))


class _MeasureTile:
    """The task that measures a tile."""

    def __init__(self, labels: Array, pixels: Array | None, spacing: np.ndarray, grid: TileGrid, shared: np.ndarray):
        self.labels = labels
        self.pixels = pixels
        self.spacing = spacing
        self.grid = grid
        self.shared = shared
        """The labels that lie in several tiles."""

    def __call__(self, tile: int, workers: Workers) -> _Pieces:
        box = self.grid.box(tile)
        around = grow_box(box, self.grid.halo, self.grid.shape)
        inner = relative_box(box, around)
        labels = read_objects(read_box(self.labels, around), ())
        present = list_labels(labels[inner])
        ranks = _rank(labels, present)
        own = ranks[inner]

        pixels = None if self.pixels is None else read_box(self.pixels, box)
        measured = measure_objects(own, pixels, self.spacing, workers)
        measured = measured._replace(
            labels=present,
            centres=measured.centres + box_start(box) * self.spacing,
            outlines=measured.outlines - _measure_seams(ranks, inner, self.spacing, len(present)),
            touches_border=_mark_border_objects(own, box, self.grid.shape, len(present)),
        )
        hulls = {}
        if own.ndim == 2 and len(rows := np.flatnonzero(np.isin(present, self.shared))):
            places = ndimage.find_objects(own)
            for row in rows:
                corners = cv2.convexHull(cv2.findNonZero((own[places[row]] == row + 1).view(np.uint8)))
                hulls[int(present[row])] = corners.reshape(-1, 2)[:, ::-1] + box_start(places[row]) + box_start(box)
        return _Pieces(measured, hulls)


def _rank(labels: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Number the labels that are `present` from 1, and the others 0."""
    if (largest := int(labels.max())) > LARGEST_LOOKUP:
        return np.searchsorted(present, labels, "right").astype(np.int32) * np.isin(labels, present)
    lookup = np.zeros(largest + 1, np.int32)
    lookup[present] = np.arange(1, len(present) + 1)
    return lookup[labels]


def _measure_seams(ranks: np.ndarray, inner: Box, spacing: np.ndarray, count: int) -> np.ndarray:
    """Return how much of each piece's outline is only a cut: where a run of its pixels goes on in the next tile."""
    outside = ranks > 0
    outside[inner] = False
    beyond = np.column_stack(np.unravel_index(np.flatnonzero(outside), ranks.shape))
    values = ranks[tuple(beyond.T)]
    first, stop = np.array([(axis.start, axis.stop) for axis in inner]).T
    seams = np.zeros(count + 1)
    for direction in plan_directions(tuple(spacing)):
        before = beyond - direction.step
        inside = ((before >= first) & (before < stop)).all(axis=1)
        goes_on = ranks[tuple(before[inside].T)] == values[inside]
        seams += direction.weight * np.bincount(values[inside][goes_on], minlength=count + 1)
    return seams[1:]


def _mark_border_objects(ranks: np.ndarray, box: Box, shape: tuple[int, ...], count: int) -> np.ndarray:
    touches = np.zeros(count + 1, bool)
    for axis, (part, length) in enumerate(zip(box, shape, strict=True)):
        for end, is_border in ((0, part.start == 0), (-1, part.stop == length)):
            if is_border and length > 1:
                touches[ranks.take(end, axis)] = True
    return touches[1:]


def _take(measured: Measurements, rows: np.ndarray) -> Measurements:
    return Measurements(*(column[rows] for column in measured))


def _combine(pieces: Measurements, pixel_size: float) -> Measurements:
    """Return one row for each label, in rising order. The solidity is that of its first piece."""
    pieces = _take(pieces, np.argsort(pieces.labels, kind="stable"))
    labels, firsts, objects = np.unique(pieces.labels, return_index=True, return_inverse=True)

    def add(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, firsts)

    sizes = add(pieces.sizes)
    shares = (pieces.sizes / sizes[objects])[:, None]
    centres = add(shares * pieces.centres)
    offsets = pieces.centres - centres[objects]
    covariances = add(shares[..., None] * (pieces.covariances + offsets[:, :, None] * offsets[:, None, :]))

    means, deviations, lows, highs, totals = pieces.intensities.transpose(1, 0, 2)
    with np.errstate(invalid="ignore"):  # infinite pixels give NaN
        total = add(totals)
        mean = total / np.rint(sizes / pixel_size)[:, None]
        deviation = np.sqrt(add(shares * (deviations**2 + (means - mean[objects]) ** 2)))
    extremes = np.minimum.reduceat(lows, firsts), np.maximum.reduceat(highs, firsts)
    return Measurements(
        labels=labels,
        centres=centres,
        sizes=sizes,
        covariances=covariances,
        outlines=add(pieces.outlines),
        solidities=pieces.solidities[firsts],
        touches_border=np.logical_or.reduceat(pieces.touches_border, firsts),
        intensities=np.stack([mean, deviation, *extremes, total], axis=1),
    )


def measure_in_tiles(
    labels: Array, pixels: Array | None, spacing: np.ndarray, workers: Workers
) -> Iterator[Measurements]:
    """Do what `measure_objects` does for arrays of any size. Each object is yielded once its last tile is measured."""
    grid = TileGrid.plan(labels.shape, (1,) * labels.ndim)
    client = choose_client(labels) and (choose_client(labels if pixels is None else pixels))
    sharing = len(grid), MOST_AT_ONCE[labels.ndim], client, workers

    lists = list(stream_results(_ListLabels(labels, grid), *sharing, "Listing objects"))
    tiles = np.repeat(np.arange(len(grid)), [len(each) for each in lists])
    every, last, uses = np.unique(np.concatenate(lists)[::-1], return_index=True, return_counts=True)
    shared = every[uses > 1]
    last_tiles = tiles[::-1][last]

    waiting = None
    hulls: dict[int, list[np.ndarray]] = {}
    task = _MeasureTile(labels, pixels, spacing, grid, shared)
    for tile, pieces in enumerate(stream_results(task, *sharing, "Measuring objects")):
        for label, corners in pieces.hulls.items():
            hulls.setdefault(label, []).append(corners)
        parts = [pieces.measured] if waiting is None else [waiting, pieces.measured]
        measured = _combine(Measurements(*map(np.concatenate, zip(*parts, strict=True))), spacing.prod())
        is_whole = last_tiles[np.searchsorted(every, measured.labels)] == tile
        waiting = _take(measured, ~is_whole)
        whole = _take(measured, is_whole)
        for row in np.flatnonzero(np.isin(whole.labels, list(hulls))):
            corners = np.concatenate(hulls.pop(int(whole.labels[row])))
            area = measure_hull((corners - corners.min(axis=0)).T, tuple(np.ptp(corners, axis=0) + 1))
            whole.solidities[row] = whole.sizes[row] / spacing.prod() / area
        yield whole
