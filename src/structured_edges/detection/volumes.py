"""The maps of a volume, from planes in all three directions.

A plane shows the boundaries that cross it, and those change slowly from one plane to the next. So only every second or
third plane is looked at. A boundary that lies in a plane cannot be seen there, so the weakest of the three directions
is left out of the edge strength.
"""

from dataclasses import dataclass, replace
from itertools import product
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..image.arrays import Index
from ..image.normalisation import Levels
from ..image.slabs import remove_shading, weigh_neighbours
from ..image.spacing import MOST_ZOOM, has_z
from ..image.stack import Stack
from ..image.windows import Box, Window, box_shape, grow_box
from ..runtime.compiling import f32, helper, kernel
from ..runtime.workers import Workers
from .detector import Detector
from .pipeline import Detection, Thinning, read_slab

PLANE_DISTANCE = 2.0
"""The planes that are looked at lie about this many working pixels apart."""
PLANE_SLABS = 1.3
"""Where planes are averaged with their neighbours, they may lie this many standard deviations of that apart."""
VOTING_SHARE = 0.25
"""This share of the trees votes at each position, in turns. Three directions make up for the others."""


class _Direction(NamedTuple):
    """The planes across one axis."""

    axis: int
    detector: Detector
    step: int
    weights: tuple[float, ...]
    """Those of a plane's neighbours."""


class _Planes(NamedTuple):
    """How each wanted position along an axis is interpolated between the planes that are looked at."""

    indices: np.ndarray
    before: np.ndarray
    after: np.ndarray
    share: np.ndarray
    """That of the plane after."""

    @classmethod
    def plan(cls, wanted: slice, step: int, length: int) -> "_Planes":
        """The planes lie on a grid of the whole volume, so that a result does not depend on the box."""
        positions = np.arange(wanted.start, wanted.stop)
        before = positions // step * step
        after = np.minimum(-(-positions // step) * step, length - 1)
        share = (positions - before) / np.maximum(after - before, 1)
        indices = np.union1d(before, after)
        before, after = np.searchsorted(indices, [before, after]).astype(np.uint32)
        return cls(indices, before, after, share.astype(np.float32))


@dataclass(frozen=True)
class VolumeDetection(Detection):
    """The edges of a stack whose last three axes are a volume, with slices that are `z_zoom` pixels apart."""

    @property
    def zoom(self) -> tuple[float, ...]:
        return (self.z_zoom or 1, *self.detector.zoom)

    def slice_by_slice(self) -> Detection:
        """Return the job that looks only at the slices, for sections that are too thick for side views."""
        return Detection(self.detector, self.shape, self.z_zoom)

    @property
    def _directions(self) -> list[_Direction]:
        z_step = self.zoom[0] / self.zoom[2]
        if not 1 / MOST_ZOOM <= z_step <= MOST_ZOOM:
            raise InputError(
                f"The slices are {z_step:.3g} pixels apart, too far from cubes for side views: work slice by slice."
            )
        forest = self.detector.forest
        slab = forest.input_spec.slab
        distance = max(PLANE_DISTANCE / forest.settings.scale, PLANE_SLABS * slab)
        voters = min(forest.settings.voting, ceil(forest.settings.trees * VOTING_SHARE))
        directions = []
        for axis, spacing in enumerate(self.zoom):
            rows, columns = self.zoom[:axis] + self.zoom[axis + 1 :]
            detector = replace(self.detector, zoom=(rows, columns), voters=voters)
            step = max(1, int(distance / spacing + 0.25))
            directions.append(_Direction(axis, detector, step, weigh_neighbours(slab, spacing)))
        return directions

    @property
    def halo(self) -> tuple[int, ...]:
        directions = self._directions
        within = max(direction.detector.halo for direction in directions)
        return tuple(max(within, each.step + len(each.weights) + Thinning.halo[0]) for each in directions)

    def __call__(self, pixels: np.ndarray, held: Box, wanted: Box, workers: Workers) -> np.ndarray:
        if self.detector.nms:  # the three directions are joined before they are thinned
            around = grow_box(wanted, Thinning.halo, self.shape)
            soft = replace(self, detector=replace(self.detector, nms=False))(pixels, held, around, workers)
            return Thinning()(soft[0, ..., None], around, wanted, workers)
        out = np.empty((self.layers, *box_shape(wanted)), np.float32)
        for index in np.ndindex(pixels.shape[:-4]):
            volume, levels = remove_shading(pixels[index], self.find_levels(index, held), held[-3:])
            self._detect_volume(volume, levels, held[-3:], wanted[-3:], out[(slice(None), *index)], workers)
        return out

    def _detect_volume(
        self, volume: np.ndarray, levels: Levels, held: Box, wanted: Box, out: np.ndarray, workers: Workers
    ) -> None:
        shape = self.shape[-3:]
        directions = self._directions
        planes = [_Planes.plan(wanted[each.axis], each.step, shape[each.axis]) for each in directions]
        found = [
            np.empty((len(each.indices), self.layers, *box_shape(_without(wanted, axis))), np.float32)
            for axis, each in enumerate(planes)
        ]

        def detect_plane(job: tuple[_Direction, int]) -> None:
            (axis, detector, _, weights), number = job
            index = planes[axis].indices[number] - held[axis].start
            around, whole = Window.of(_without(held, axis)), Window.of(_without(wanted, axis))
            source = read_slab(
                np.moveaxis(volume, axis, 0), index, weights, detector, levels, _without(shape, axis), around
            )
            for window in whole.tiles(*detector.tile):
                found[axis][(number, ..., *window.within(whole))] = detector.detect(source, window)

        jobs = [(each, number) for each in directions for number in range(len(planes[each.axis].indices))]
        workers.map("Detecting edges", detect_plane, jobs, brief=True)

        def join_slice(job: Index) -> None:
            layer, z = job
            before, after, share = (each[z] for each in planes[0][1:])
            front = found[0][before, layer] + share * (found[0][after, layer] - found[0][before, layer])
            across_y = np.ascontiguousarray(found[1][:, layer, z])
            across_x = np.ascontiguousarray(found[2][:, layer, z].T)
            _join(front, across_y, *planes[1][1:], across_x, *planes[2][1:], layer == 0)
            out[layer, z] = front

        workers.map("Joining the directions", join_slice, product(*map(range, out.shape[:2])), brief=True)


def plan_job(detector: Detector, stack: Stack, z_zoom: float, volume: bool) -> Detection:
    """Return the job for a stack whose pixel size puts its slices `z_zoom` of the forest's pixels apart."""
    input_spec = detector.forest.input_spec
    if input_spec.volume and not has_z(stack.pixel_size):
        z_zoom = input_spec.z_step
    if volume:
        stack.require_volume()
        return VolumeDetection(detector, stack.shape, z_zoom)
    if not weigh_neighbours(input_spec.slab, input_spec.z_step):
        return Detection(detector, stack.shape)
    if len(stack.shape) < 3 or stack.axes[-3] == "T":
        raise InputError(
            "This forest was trained on a volume and reads the slices round each one, but the image has no z axis: "
            "give it the whole volume (with a region for one slice), or train without volume."
        )
    return Detection(detector, stack.shape, z_zoom)


def _without(items: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return items[:axis] + items[axis + 1 :]


@helper
def _between(before: float, after: float, share: float) -> float:
    return before + share * (after - before)


@kernel
def _join(
    front: np.ndarray,
    across_y: np.ndarray,
    y_before: np.ndarray,
    y_after: np.ndarray,
    y_share: np.ndarray,
    across_x: np.ndarray,
    x_before: np.ndarray,
    x_after: np.ndarray,
    x_share: np.ndarray,
    drop_weakest: bool,
) -> None:
    """Average a slice's own map, in place, with the rows and the columns that the side views have of it."""
    for y in range(front.shape[0]):
        upper, lower, columns = across_y[y_before[y]], across_y[y_after[y]], across_x[y]
        for x in range(front.shape[1]):
            first = front[y, x]
            second = _between(upper[x], lower[x], y_share[y])
            third = _between(columns[x_before[x]], columns[x_after[x]], x_share[x])
            if drop_weakest:
                front[y, x] = (max(first, second) + max(min(first, second), third)) * f32(0.5)
            else:
                front[y, x] = (first + second + third) / f32(3)
