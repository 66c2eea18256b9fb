"""A stack, or a box of one, a tile a thread. Arrays in memory and the chunks of lazy ones both come through here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from math import ceil, prod
from typing import Protocol, Self

import numpy as np

from ..image.arrays import Index, is_lazy
from ..image.normalisation import Levels
from ..image.pixels import SliceReader
from ..image.slabs import average_slab, weigh_neighbours
from ..image.stack import Stack
from ..image.stack_levels import measure_levels_at
from ..image.windows import Box, Window, box_shape, grow_box, pad_by_reflection
from ..runtime.workers import Workers
from . import thinning
from .detector import Detector

Place = tuple[int | slice, ...]
SMALLEST_TILE = 160 * 160
"""Below this many pixels, a tile's halo costs more than another thread gains."""


class Job(Protocol):
    """Something that can be computed for any box of a stack from the pixels round that box."""

    @property
    def layers(self) -> int: ...

    @property
    def halo(self) -> tuple[int, ...]:
        """How far the pixels are needed along each of the last axes."""

    def __call__(self, pixels: np.ndarray, held: Box, wanted: Box, workers: Workers) -> np.ndarray:
        """Return float32 (layer, ..., y, x) for `wanted`, from (..., y, x, channel) that covers `held`."""


def compute_box(job: Job, stack: Stack, box: Box, workers: Workers) -> np.ndarray:
    """Compute a box of a stack now, reading no more of it than that needs."""
    if isinstance(job, Detection):
        job = job.measure_levels(stack, box, workers)
    held = grow_box(box, job.halo, stack.shape)
    pixels = stack.data[held]
    if is_lazy(pixels):
        from ..image.scheduling import compute_array

        pixels = compute_array(pixels, workers, "Reading the image")
    return job(pixels, held, box, workers)


def _each_tile(
    held: Box,
    wanted: Box,
    tile: tuple[int, int],
    work: Callable[[Index, Window, Place], None],
    stage: str,
    workers: Workers,
) -> None:
    """Call `work` with a slice's index among those held, a window of it, and the place of that in the result."""
    whole = Window.of(wanted)
    height, width = whole.shape
    leading = [range(axis.start, axis.stop) for axis in wanted[:-2]]
    slices = prod(map(len, leading))
    rows, columns = ceil(height / tile[0]), ceil(width / tile[1])
    # Cut a small job further, until all threads get as many tiles.
    while (count := slices * rows * columns) % workers.threads and count < 4 * workers.threads:
        if height * width < 2 * rows * columns * SMALLEST_TILE:
            break
        rows, columns = (rows + 1, columns) if height / rows > width / columns else (rows, columns + 1)

    def run(job: tuple[Index, Window]) -> None:
        index, window = job
        source, target = (tuple(i - axis.start for i, axis in zip(index, box, strict=False)) for box in (held, wanted))
        work(source, window, (slice(None), *target, *window.within(whole)))

    workers.map(stage, run, product(product(*leading), whole.split(rows, columns)), brief=True)


def read_slab(
    planes: np.ndarray,
    index: int,
    weights: tuple[float, ...],
    detector: Detector,
    levels: Levels,
    shape: tuple[int, ...],
    held: Window,
) -> SliceReader:
    """Return a reader of one of some planes, averaged with its neighbours. They hold a window of planes of `shape`."""
    pixels = average_slab(planes, index, weights)
    return SliceReader(Stack(pixels), (), detector.forest.input_spec, levels, shape, held)


@dataclass(frozen=True)
class Detection:
    """The edges of a stack of this `shape`, slice by slice."""

    detector: Detector
    shape: tuple[int, ...]
    z_zoom: float | None = None
    """How many of the forest's pixels apart the slices are, if they are those of a volume."""
    levels: Mapping[Index, Levels] = field(default_factory=dict)
    """Those of each slice or volume that has been measured. A box can be computed once its own are here."""

    @property
    def layers(self) -> int:
        return self.detector.layers

    @property
    def zoom(self) -> tuple[float, ...]:
        """The enlargement along each spatial axis that gives the pixel size of the training images."""
        return self.detector.zoom

    def __dask_tokenize__(self) -> tuple[object, ...]:
        """Identify the job. The levels follow from the data, which dask identifies by itself."""
        return self.detector.__dask_tokenize__(), self.shape, self.z_zoom, self.zoom

    def measure_levels(self, stack: Stack, box: Box, workers: Workers) -> Self:
        """Return this job with the levels of the slices or volumes that a box touches."""
        indices = product(*(range(axis.start, axis.stop) for axis in box[: -len(self.zoom)]))
        missing = [index for index in indices if index not in self.levels]
        if not missing:
            return self
        measure = partial(measure_levels_at, stack, input_spec=self.detector.forest.input_spec)
        measured = workers.map("Measuring brightness", measure, missing, brief=not is_lazy(stack.data))
        return replace(self, levels={**self.levels, **dict(zip(missing, measured, strict=True))})

    def find_levels(self, index: Index, held: Box) -> Levels:
        """Return the levels for an index among the slices or volumes that are held."""
        return self.levels[tuple(i + axis.start for i, axis in zip(index, held, strict=False))]

    @property
    def neighbours(self) -> tuple[float, ...]:
        """The weights of the slices that each is averaged with, as it was when the forest was trained on a volume."""
        return () if self.z_zoom is None else weigh_neighbours(self.detector.forest.input_spec.slab, self.z_zoom)

    @property
    def halo(self) -> tuple[int, ...]:
        within = (self.detector.halo,) * 2
        return (len(self.neighbours), *within) if self.neighbours else within

    def __call__(self, pixels: np.ndarray, held: Box, wanted: Box, workers: Workers) -> np.ndarray:
        out = np.empty((self.layers, *box_shape(wanted)), np.float32)
        detector, shape, neighbours = self.detector, self.shape[-2:], self.neighbours

        def work(index: Index, window: Window, place: Place) -> None:
            levels = self.find_levels(index, held)
            if neighbours:
                needed = window.grown(detector.halo).clipped(shape)
                planes = pixels[index[:-1]][(slice(None), *needed.within(Window.of(held)))]
                source = read_slab(planes, index[-1], neighbours, detector, levels, shape, needed)
            else:
                source = SliceReader(Stack(pixels), index, detector.forest.input_spec, levels, shape, Window.of(held))
            out[place] = detector.detect(source, window)

        _each_tile(held, wanted, detector.tile, work, "Detecting edges", workers)
        return out


def open_slice(detection: Detection, stack: Stack, index: Index) -> SliceReader:
    """Return a reader of one slice, as the forest sees it."""
    input_spec = detection.detector.forest.input_spec
    levels = measure_levels_at(stack, index, input_spec)
    if not (weights := detection.neighbours):
        return SliceReader.of(stack, index, input_spec, levels)
    first = max(index[-1] - len(weights), 0)
    planes = np.asarray(stack.data[(*index[:-1], slice(first, index[-1] + len(weights) + 1))])
    whole = Window.whole(stack.shape)
    return read_slab(planes, index[-1] - first, weights, detection.detector, levels, stack.shape[-2:], whole)


@dataclass(frozen=True)
class Thinning:
    """Non-maximum suppression of any edge map, or with `angles` the direction across its edges."""

    angles: bool = False
    layers: int = 1
    halo: tuple[int, ...] = (thinning.MARGIN, thinning.MARGIN)

    def __call__(self, pixels: np.ndarray, held: Box, wanted: Box, workers: Workers) -> np.ndarray:
        out, outer = np.empty((1, *box_shape(wanted)), np.float32), Window.of(held)

        def work(index: Index, window: Window, place: Place) -> None:
            padded = window.grown(thinning.MARGIN)
            inside = padded.clipped((outer.bottom, outer.right))
            edges = pixels[index][inside.within(outer)][..., 0].astype(np.float32, order="C")
            edges[~np.isfinite(edges)] = 0
            out[place] = (thinning.measure_orientation if self.angles else thinning.suppress_non_maxima)(
                pad_by_reflection(edges, inside, padded)
            )

        _each_tile(held, wanted, (256, 512), work, "Thinning edges", workers)
        return out


def thin_edges(edges: np.ndarray, workers: Workers) -> np.ndarray:
    """Apply non-maximum suppression to each slice of an edge map in memory."""
    stack = Stack(edges[..., None])
    return compute_box(Thinning(), stack, stack.box, workers)[0]
