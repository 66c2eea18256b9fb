"""A stack, or a box of one, a tile a thread. Arrays in memory and the chunks of lazy ones both come through here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from math import ceil, prod
from typing import Protocol

import numpy as np

from ..image.arrays import Index, is_lazy
from ..image.normalisation import Levels
from ..image.pixels import SliceReader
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


@dataclass(frozen=True)
class Detection:
    """The edges of a stack of this `shape`, slice by slice or, with `z_zoom`, in all three directions."""

    detector: Detector
    shape: tuple[int, ...]
    z_zoom: float | None = None
    levels: Mapping[Index, Levels] = field(default_factory=dict)
    """Those of each slice or volume that has been measured. A box can be computed once its own are here."""

    @property
    def layers(self) -> int:
        return self.detector.layers

    @property
    def zoom(self) -> tuple[float, ...]:
        """The enlargement along each spatial axis that gives the pixel size of the training images."""
        return self.detector.zoom if self.z_zoom is None else (self.z_zoom, *self.detector.zoom)

    def __dask_tokenize__(self) -> tuple[object, ...]:
        """Identify the job. The levels follow from the data, which dask identifies by itself."""
        return self.detector.__dask_tokenize__(), self.shape, self.z_zoom

    def measure_levels(self, stack: Stack, box: Box, workers: Workers) -> "Detection":
        """Return this job with the levels of the slices or volumes that a box touches."""
        indices = product(*(range(axis.start, axis.stop) for axis in box[: -len(self.zoom)]))
        missing = [index for index in indices if index not in self.levels]
        measure = partial(measure_levels_at, stack, input_spec=self.detector.forest.input_spec)
        measured = workers.map("Measuring brightness", measure, missing, brief=not is_lazy(stack.data))
        return replace(self, levels={**self.levels, **dict(zip(missing, measured, strict=True))})

    @property
    def _directions(self) -> list[tuple[list[int], Detector]]:
        """For each way to slice: the order of the axes, and the detector for the last two of them."""
        *leading, y, x = axes = list(range(len(self.shape)))
        if self.z_zoom is None:
            return [(axes, self.detector)]
        *leading, z = leading
        sideways = [replace(self.detector, zoom=(self.z_zoom, zoom)) for zoom in self.detector.zoom]
        return [(axes, self.detector), ([*leading, y, z, x], sideways[1]), ([*leading, x, z, y], sideways[0])]

    @property
    def halo(self) -> tuple[int, ...]:
        return (max(detector.halo for _, detector in self._directions),) * len(self.zoom)

    def __call__(self, pixels: np.ndarray, held: Box, wanted: Box, workers: Workers) -> np.ndarray:
        if self.detector.nms and self.z_zoom is not None:  # the three directions are joined before they are thinned
            around = grow_box(wanted, Thinning.halo, self.shape)
            soft = replace(self, detector=replace(self.detector, nms=False))(pixels, held, around, workers)
            return Thinning()(soft[0, ..., None], around, wanted, workers)
        job = self
        if self.z_zoom is not None:
            job, pixels = self._remove_shading(pixels, held)
        out = np.empty((self.layers, *box_shape(wanted)), np.float32)
        for direction in range(len(self._directions)):
            job._add_direction(direction, pixels, held, wanted, out, workers)
        if self.z_zoom is not None:
            out /= 3
        return out

    def _find_levels(self, index: Index, held: Box) -> Levels:
        """Return the levels for an index among the slices that are held."""
        leading = held[: -len(self.zoom)]
        return self.levels[tuple(i + axis.start for i, axis in zip(index, leading, strict=False))]

    def _remove_shading(self, pixels: np.ndarray, held: Box) -> tuple["Detection", np.ndarray]:
        """Light volumes evenly, before they are cut into side views. Return the job for those pixels, and them."""
        shadings = {index: self._find_levels(index, held).shading for index in np.ndindex(pixels.shape[:-3])}
        if not any(shadings.values()):
            return self, pixels
        even = pixels.astype(np.result_type(pixels, np.float32))
        for index, shading in shadings.items():
            if shading is not None:
                even[index] = shading.remove(pixels[index], Window.of(held), held[-3].start + index[-1])
        return replace(self, levels={key: each._replace(shading=None) for key, each in self.levels.items()}), even

    def _add_direction(
        self, direction: int, pixels: np.ndarray, held: Box, wanted: Box, out: np.ndarray, workers: Workers
    ) -> None:
        """Detect in the slices of one direction. The first fills `out`, and the others add to it."""
        order, detector = self._directions[direction]
        stack = Stack(pixels.transpose(*order, -1))
        held, wanted = (tuple(box[axis] for axis in order) for box in (held, wanted))
        out = out.transpose(0, *(axis + 1 for axis in order))
        shape = self.shape[order[-2]], self.shape[order[-1]]

        def work(index: Index, window: Window, place: Place) -> None:
            levels = self._find_levels(index, held)
            source = SliceReader(stack, index, detector.forest.input_spec, levels, shape, Window.of(held))
            layers = detector.detect(source, window)
            out[place] = out[place] + layers if direction else layers

        stage = "Detecting edges" + ("" if self.z_zoom is None else f", direction {direction + 1} of 3")
        _each_tile(held, wanted, detector.tile, work, stage, workers)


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
