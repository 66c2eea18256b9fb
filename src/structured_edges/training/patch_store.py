"""All crops' planes and labels in a few flat arrays, and the patches that a tree draws from them.

There is no feature matrix: a patch is an offset into the planes, and a feature is two more.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..features.planes import count_planes, write_planes
from ..features.table import compute_offsets, measure_feature_radius
from ..forest.model import LEAF_KINDS
from ..image.input_spec import InputSpec
from ..runtime.compiling import kernel
from ..runtime.simd import SIDE
from ..runtime.workers import Workers
from ..settings import Settings
from .augmentation import KNOWN, OUTLINE, AugmentedCrop, draw_crops
from .examples import Example
from .folds import Folds

MOST_BYTES = 1_700_000_000
CELLS_A_PATCH = 10
NEAR, FAR, FIRST_FOLD = 1, 2, 4
"""Bits of a cell's kind: annotated and near a boundary; annotated and far from one; held out from each fold's trees."""
RIM = SIDE // 2


@dataclass(frozen=True)
class SamplingMap:
    """One person's labels of one crop, and the first rows of its planes and marks."""

    kinds: np.ndarray
    """For each cell, the bits `NEAR` or `FAR`, and those of the folds that hold it out."""
    tally: np.ndarray
    """How many cells there are of each of the 256 kinds."""
    plane_row: int
    mark_row: int


class PatchStore:
    """The training data of one forest."""

    def __init__(
        self,
        examples: list[Example],
        input_spec: InputSpec,
        settings: Settings,
        table: np.ndarray,
        folds: Folds | None,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.settings = settings
        self.input_spec = input_spec
        self.folds = folds
        self.feature_radius, self.rim = measure_feature_radius(table, settings)
        depth = count_planes(input_spec, settings)
        cells = min(MOST_BYTES // (2 * depth), max(1_000_000, CELLS_A_PATCH * settings.patches * settings.trees))
        crops = list(
            draw_crops(examples, settings, settings.views, cells * settings.shrink**2, self.feature_radius, rng)
        )
        width = max(crop.shape[1] for crop in crops)
        plane_rows = np.cumsum([0] + [crop.shape[0] // settings.shrink + 2 * self.feature_radius for crop in crops])
        mark_rows = np.cumsum([0] + [(crop.shape[0] + SIDE) * len(crop.example.truths) for crop in crops])

        # Planes come last, so that the reads of one patch fall close together.
        self.planes = np.zeros((plane_rows[-1], width // settings.shrink + 2 * self.feature_radius, depth), np.int16)
        self.offsets = compute_offsets(table, 1, self.planes.shape[1] * depth, depth)
        has_segments = LEAF_KINDS[settings.leaves].has_segments
        self.has_foreground = not has_segments and any(
            truth.background.any() and truth.regions.any() for example in examples for truth in example.truths
        )
        self.marks = np.zeros((1 + self.has_foreground, mark_rows[-1], width + SIDE), np.uint8)
        """Whether a pixel is a boundary, and whether it is an object: 0 for unknown, 1 for no and 2 for yes."""
        needs_segments = has_segments or settings.code == "pairs"
        self.segments = np.zeros(self.marks.shape[1:] if needs_segments else (0, 0), np.uint8)
        """Region numbers, wrapped round: they need only differ within a patch."""
        jobs = zip(crops, plane_rows.tolist(), mark_rows.tolist(), strict=False)
        self.sampling_maps = [
            sampling_map for each in workers.map("Computing channels", self._fill, jobs) for sampling_map in each
        ]

    def _fill(self, job: tuple[AugmentedCrop, int, int]) -> list[SamplingMap]:
        crop, plane_row, mark_row = job
        settings = self.settings
        shrink = settings.shrink
        height, width = (length // shrink + 2 * self.feature_radius for length in crop.shape)
        planes = np.empty((height, self.planes.shape[2], width), np.int16)
        write_planes(crop.image((self.feature_radius + self.rim) * shrink), self.input_spec, settings, self.rim, planes)
        _interleave(planes, self.planes[plane_row : plane_row + height])

        cells = np.s_[::shrink, ::shrink]
        inside = crop.covers(crop.example.window)[cells]
        held_out = self.folds.held_out(crop, settings)[cells] * np.uint8(FIRST_FOLD) if self.folds else 0
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * settings.positive_radius - 1,) * 2)
        sampling_maps = []
        for regions, marks in (crop.marks(truth, RIM) for truth in crop.example.truths):
            place = np.s_[..., mark_row : mark_row + len(regions), : regions.shape[1]]
            self.marks[place] = np.add(marks[::2], marks[1::2], dtype=np.uint8)[: len(self.marks)]
            if self.segments.size:
                self.segments[place] = regions
            near = cv2.dilate(marks[OUTLINE].view(np.uint8), disc)[RIM:-RIM, RIM:-RIM][cells]
            kinds = ((FAR - near) + held_out) * (inside & marks[KNOWN, RIM:-RIM, RIM:-RIM][cells])
            sampling_maps.append(SamplingMap(kinds, np.bincount(kinds.ravel(), minlength=256), plane_row, mark_row))
            mark_row += len(regions)
        return sampling_maps

    def draw(self, fold: int | None, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return, for a tree's patches, the offsets of their centres in `planes` and of their frames in `marks`."""
        settings = self.settings
        values = np.arange(256)
        allowed = values & (0 if fold is None else FIRST_FOLD << fold) == 0
        wanted = [allowed & (values & kind > 0) for kind in (NEAR, FAR)]
        available = np.array([sampling_map.tally for sampling_map in self.sampling_maps]) @ np.transpose(wanted)
        # Where one kind runs short, as in a dense mosaic, the other makes up the number, but only so far.
        totals = available.sum(axis=0)
        near = min(totals[0], max(int(settings.patches * settings.positive_share), settings.patches - totals[1]))
        far = min(totals[1], settings.patches - near, max(4 * near, 100))
        shares = [rng.multivariate_hypergeometric(each, n) for each, n in zip(available.T, (near, far), strict=True)]
        centres, frames = [], []
        for sampling_map, *numbers in zip(self.sampling_maps, *shares, strict=True):
            choices = zip((np.flatnonzero(kind.take(sampling_map.kinds)) for kind in wanted), numbers, strict=True)
            chosen = np.sort(np.concatenate([rng.choice(cells, n, False, shuffle=False) for cells, n in choices]))
            y, x = np.divmod(chosen, sampling_map.kinds.shape[1])
            centres.append(
                (sampling_map.plane_row + self.feature_radius + y) * self.planes.shape[1] + self.feature_radius + x
            )
            frames.append((sampling_map.mark_row + y * settings.shrink) * self.marks.shape[2] + x * settings.shrink)
        return np.concatenate(centres) * self.planes.shape[2], np.concatenate(frames)


@kernel
def _interleave(planes: np.ndarray, out: np.ndarray) -> None:
    for y in range(planes.shape[0]):
        for x in range(planes.shape[2]):
            for plane in range(planes.shape[1]):
                out[y, x, plane] = planes[y, plane, x]
