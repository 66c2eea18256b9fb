"""Annotated volumes to examples: planes in all three directions, each averaged with its neighbours."""

from dataclasses import dataclass
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from ..annotation.annotated_image import AnnotatedImage
from ..annotation.planes import Plane, VolumeAnnotation, survey_volumes
from ..image.arrays import Array, Index, is_lazy
from ..image.input_spec import InputSpec
from ..image.normalisation import Levels, Spread, choose_levels, learn_brightness, measure_spread
from ..image.pixels import SliceReader
from ..image.slabs import THICK_SECTIONS, average_slab, remove_shading, weigh_neighbours
from ..image.spacing import compute_zoom
from ..image.stack import Stack
from ..image.stack_levels import measure_levels_at, read_overview
from ..image.windows import Box, whole_box
from ..runtime.workers import Workers
from .blocks import Block, read_blocks, require_boundaries
from .examples import Example, measure_background, settle_annotation

MOST_PLANES = 24
"""Of a body that was painted in 3D, this many planes are learnt from in each direction. Neighbours say the same."""
LOADED_BYTES = 1 << 28
"""A lazy volume up to this size is read once, as each side view would read all of its chunks again."""
HELD_PIXELS = 1 << 21
"""A plane up to this size is averaged once. Of a larger one, only the windows that are used are."""
SLAB_PER_NOISE = 25.0
THINNEST_SLAB, WIDEST_SLAB = 1.2, 2.5
SLAB_PER_DIAMETER = 0.1
"""The slab, in pixels, is `SLAB_PER_NOISE` times the noise's share of the range, within these limits.

With less noise than the thinnest slab stands for, averaging costs more detail than it gains, and there is none.
"""


class AnnotatedVolume(NamedTuple):
    """The volume at a `position` in a stack, with its annotated planes."""

    stack: Stack
    position: Index
    pixels: Array
    zoom: tuple[float, float, float]
    annotation: VolumeAnnotation
    planes: dict[Plane, list[Block]]


@dataclass(frozen=True)
class _SlabPlane:
    """A plane of a volume as a (row, column, channel) array, evenly lit and averaged as it is read."""

    volume: Array
    plane: Plane
    weights: tuple[float, ...]
    levels: Levels
    dtype = np.dtype(np.float64)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.volume.shape[: self.plane.axis] + self.volume.shape[self.plane.axis + 1 :]

    def __getitem__(self, window: Box) -> np.ndarray:
        axis, index = self.plane
        reach = len(self.weights)
        across = slice(max(index - reach, 0), min(index + reach + 1, self.volume.shape[axis]))
        box = (*window[:axis], across, *window[axis:])
        pixels, _ = remove_shading(np.asarray(self.volume[box]), self.levels, box)
        return average_slab(np.moveaxis(pixels, axis, 0), index - across.start, self.weights)


def find_annotated_volumes(
    annotated: list[AnnotatedImage], pixel_size: float | None, workers: Workers
) -> list[AnnotatedVolume]:
    """Read the annotation of volumes. `pixel_size` is the forest's, in micrometres."""
    for item in annotated:
        item.stack.require_volume()
    volumes = []
    for item in settle_annotation(annotated, workers):
        zoom = compute_zoom(item.stack.pixel_size, pixel_size)
        for index, annotation in survey_volumes(item, workers).items():
            chosen = _choose_planes(annotation, zoom[0])
            found = workers.map("Reading labels", partial(_read_plane, annotation), chosen)
            planes = {plane: blocks for plane, blocks in zip(chosen, found, strict=True) if blocks}
            pixels = item.stack.data[index]
            if is_lazy(pixels) and pixels.nbytes <= LOADED_BYTES and any(plane.axis for plane in planes):
                pixels = np.asarray(pixels)
            if planes:
                volumes.append(AnnotatedVolume(item.stack, index, pixels, zoom, annotation, planes))
    require_boundaries([block for volume in volumes for blocks in volume.planes.values() for block in blocks])
    return volumes


def _choose_planes(annotation: VolumeAnnotation, z_step: float) -> list[Plane]:
    """Return every plane that was painted by itself, and some of those that cut a body."""
    has_side_views = z_step < THICK_SECTIONS
    in_body = annotation.body & has_side_views
    indices = [[*np.flatnonzero(annotation.slices & ~in_body), *_spread_out(np.flatnonzero(in_body))]]
    for axis in (1, 2):
        side_views = _spread_out(annotation.list_side_views(axis)) if has_side_views else np.zeros(0, int)
        indices.append([*np.flatnonzero(annotation.painted[axis]), *side_views])
    return [Plane(axis, int(index)) for axis in range(3) for index in sorted(indices[axis])]


def _spread_out(indices: np.ndarray) -> np.ndarray:
    count = min(len(indices), MOST_PLANES)
    return indices[(2 * np.arange(count) + 1) * len(indices) // max(2 * count, 1)]


def _read_plane(annotation: VolumeAnnotation, plane: Plane) -> list[Block]:
    shape = annotation.annotators[0].shape
    own_shape = shape[: plane.axis] + shape[plane.axis + 1 :]
    read = partial(annotation.read, plane)
    return read_blocks(
        read, (), own_shape, annotation.locate(plane), annotation.meaning, annotation.mask is not None, plane.axis > 0
    )


def gather_volume_examples(
    volumes: list[AnnotatedVolume], input_spec: InputSpec, workers: Workers
) -> tuple[list[Example], InputSpec]:
    """Learn the volumes' brightness and how far to average across planes. Return the examples, and those."""

    def measure(volume: AnnotatedVolume) -> Spread:
        overview = read_overview(volume.stack, volume.position)
        spread, shading = measure_spread(overview, volume.stack.shape[-3:], input_spec)
        plane, blocks = next(iter(volume.planes.items()))
        reader = _make_reader(volume, plane, input_spec, choose_levels(spread, shading, input_spec))
        background = measure_background(reader, blocks)
        return spread if background is None else spread._replace(median=background)

    spreads = workers.map("Measuring brightness", measure, volumes)
    z_step = float(np.median([volume.zoom[0] for volume in volumes]))
    slab = _choose_slab(volumes, spreads, input_spec) if z_step < THICK_SECTIONS else 0.0
    learnt = learn_brightness(input_spec, spreads).changed(volume=True, z_step=z_step, slab=slab)

    examples = []
    for volume in volumes:
        levels = measure_levels_at(volume.stack, volume.position, learnt)
        readers = workers.map(
            "Reading the image", partial(_make_reader, volume, input_spec=learnt, levels=levels), volume.planes
        )
        for (plane, blocks), reader in zip(volume.planes.items(), readers, strict=True):
            if plane.axis == 0 and volume.zoom[0] >= THICK_SECTIONS:
                # Thick sections are segmented one by one, each with its own levels.
                index = (*volume.position, plane.number)
                reader = SliceReader.of(volume.stack, index, learnt, measure_levels_at(volume.stack, index, learnt))
            rows, columns = volume.zoom[: plane.axis] + volume.zoom[plane.axis + 1 :]
            examples += [Example.of(reader, block, (rows, columns)) for block in blocks]
    return examples, learnt


def _make_reader(volume: AnnotatedVolume, plane: Plane, input_spec: InputSpec, levels: Levels) -> SliceReader:
    pixels: Array = _SlabPlane(volume.pixels, plane, weigh_neighbours(input_spec.slab, volume.zoom[plane.axis]), levels)
    if prod(pixels.shape[:2]) <= HELD_PIXELS and not (plane.axis and is_lazy(volume.pixels)):
        pixels = pixels[whole_box(pixels.shape[:2])]
    return SliceReader.of(Stack(pixels), (), input_spec, levels._replace(shading=None))


def _measure_diameter(volumes: list[AnnotatedVolume]) -> float | None:
    """Return the diameter of the cross-section that a typical piece of outline belongs to, in the forest's pixels."""
    areas = [
        np.bincount(block.truths[0].regions[block.truths[0].known])[1:] * prod(volume.zoom) / volume.zoom[plane.axis]
        for volume in volumes
        for plane, blocks in volume.planes.items()
        for block in blocks
    ]
    diameters = np.sqrt(4 / np.pi * np.concatenate(areas))
    return float(np.quantile(diameters, 0.5, weights=diameters, method="inverted_cdf")) if diameters.any() else None


def _choose_slab(volumes: list[AnnotatedVolume], spreads: list[Spread], input_spec: InputSpec) -> float:
    """Averaging pays where there is noise, and costs where objects are thin. Return its width in pixels."""
    colours = input_spec.colours or [0]
    ranges = np.array([(spread.high - spread.low)[colours] for spread in spreads])
    noises = np.array([spread.noise[colours] for spread in spreads])
    noise = np.median(noises[ranges > 0] / ranges[ranges > 0]) if ranges.any() else 0
    thinnest = SLAB_PER_DIAMETER * (_measure_diameter(volumes) or 10)
    if SLAB_PER_NOISE * noise < THINNEST_SLAB:
        return 0.0
    return round(float(min(SLAB_PER_NOISE * noise, WIDEST_SLAB, thinnest)), 2)
