"""Adjust mean leaves together, so that the sum of their votes fits the annotation.

A leaf's mean is the best that it can say alone. But a pixel gets a hundred votes, and logistic regression on all of
them lets each leaf say what the others miss, also beyond its own label. This follows Ren, Cao, Wei and Sun's global
refinement of random forests, with overlapping patches. Small trees refine so do better than large plain ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, prod
from typing import NamedTuple, cast

import cv2
import numpy as np

from ..forest.mean_leaves import STEPS, MeanLeaves, apply_logistic, count_votes_per_pixel, sum_leaf_maps
from ..forest.model import FOLDS, Forest
from ..forest.traversal import KernelLayout
from ..image.filters import blur
from ..runtime.compiling import f32, kernel
from ..runtime.simd import AREA, SIDE, fill_patch, load_patch, store_patch
from ..runtime.workers import Workers
from .augmentation import AugmentedCrop, draw_crops
from .examples import Example
from .folds import Folds

RIM = SIDE // 2
HELD_PIXELS = 12_000_000
"""Crops are prepared in groups of this many pixels, which bounds the memory."""
DAMPING = f32(2.2)
BATCH_PIXELS, FEWEST_BATCHES = 400_000, 8


class RefinementSample(NamedTuple):
    """One crop: the leaves reached, and uint8 (layer, y, x) of what they should give and how much that counts."""

    leaves: np.ndarray
    wanted: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray
    """A bit for each fold that must not learn from a pixel."""


class LeafRefiner:
    """The crops that one forest's leaves are fitted to."""

    def __init__(
        self, forest: Forest, examples: list[Example], folds: Folds | None, rng: np.random.Generator, workers: Workers
    ) -> None:
        self.forest = forest
        self.folds = folds
        self.rng = rng
        self.workers = workers
        settings = self.settings = forest.settings
        self.crops = list(
            draw_crops(examples, settings, settings.refine_views, settings.refine_megapixels * 1e6, 0, rng)
        )
        self.crops = [self.crops[i] for i in rng.permutation(len(self.crops))]
        widest = max(crop.shape[1] for crop in self.crops) + 2 * SIDE
        self.trees = KernelLayout(
            forest.trees, forest.input_spec, settings, widest // settings.shrink + 2 * settings.patch_size + 1
        )
        self.pixels = sum(prod(crop.shape) for crop in self.crops)
        self.held: list[RefinementSample] = []

    def _make_sample(self, crop: AugmentedCrop) -> RefinementSample:
        settings = self.settings
        trees = self.trees
        image = crop.image((trees.feature_radius + trees.rim) * settings.shrink + RIM)
        leaves = trees.leaves(image, trees.rim, settings.voting, settings.stride, (0, 0))
        shape = [(side - 1) * settings.stride + SIDE for side in leaves.shape[1:]]
        inner = np.s_[..., SIDE : SIDE + crop.shape[0], SIDE : SIDE + crop.shape[1]]
        layers = len(self.forest.leaves.outputs)
        counts = np.zeros((2 * layers, *crop.shape), np.float32)
        for truth in crop.example.truths:
            counts += crop.marks(truth, 1)[1][: 2 * layers, 1:-1, 1:-1]
        wanted, weights = np.zeros((2, layers, *shape), np.uint8)
        wanted[inner] = counts[::2] * (255 / np.maximum(counts[1::2], 1))
        weights[inner] = counts[1::2] * f32(255 / len(crop.example.truths)) * crop.covers(crop.example.window)
        held_out = np.zeros(shape, np.uint8)
        if self.folds:
            held_out[inner] = self.folds.held_out(crop, settings)
        return RefinementSample(leaves, wanted, weights, held_out)

    def _list_groups(self, count: int) -> Iterator[list[RefinementSample]]:
        """Yield the samples of the first `count` crops. The first group is kept, as it is often the only one."""
        groups = ceil(self.pixels / HELD_PIXELS)
        for number, start in enumerate(range(0, count, size := ceil(len(self.crops) / groups))):
            samples = self.held if number == 0 else []
            samples += self.workers.map(
                "Refining leaves", self._make_sample, self.crops[start + len(samples) : min(start + size, count)]
            )
            yield samples[: count - start]

    def refine(self, forest: Forest, by_folds: bool, share: float = 1) -> Forest:
        """Fit all trees as one or, `by_folds`, each fold's trees by themselves on what they may see.

        `forest` has this refiner's trees, and its leaves are the start. A `share` of the crops is used.
        """
        settings = self.settings
        maps = cast(MeanLeaves, forest.leaves).maps.astype(np.float32)
        count = ceil(share * len(self.crops))
        teams = [(slice(fold, None, FOLDS), 1 << fold) for fold in range(FOLDS)] if by_folds else [(slice(None), 0)]
        size = max(1, round(min(BATCH_PIXELS * len(self.crops) / self.pixels, count / FEWEST_BATCHES)))
        # Copies of the annotation hold nothing new, so the steps taken on all visits to a pixel share one budget.
        visits = settings.refine_passes * max(1, share * (1 + max(crop.number for crop in self.crops)))
        done = 0
        total = settings.refine_passes * count
        for samples in self._list_groups(count):
            for _ in range(settings.refine_passes):
                order = self.rng.permutation(len(samples))
                for start in range(0, len(order), size):
                    batch = [samples[i] for i in order[start : start + size]]
                    self._step(maps, batch, teams, settings.refine / visits, 1 - done / total)
                    done += len(batch)
                    self.workers.report("Refining leaves", done, total)
        return replace(forest, leaves=MeanLeaves(np.rint(maps, out=maps).clip(-127, 127).astype(np.int8)))

    def _step(
        self, maps: np.ndarray, batch: list[RefinementSample], teams: list[tuple[slice, int]], rate: float, pace: float
    ) -> None:
        """Take one step of descent. A thread has a whole crop, and then a whole tree, so their number has no effect."""
        settings = self.settings
        quiet = self.workers.quiet()

        def find_slopes(job: tuple[RefinementSample, slice, int]) -> tuple[np.ndarray, np.ndarray]:
            sample, voters, bit = job
            leaves = np.ascontiguousarray(sample.leaves[voters])
            error = blur(sum_leaf_maps(leaves, settings.stride, maps, maps.shape[1]), settings.smooth)
            apply_logistic(
                error.reshape(-1),
                f32(settings.voting / len(leaves) / STEPS / count_votes_per_pixel(settings, settings.stride)),
            )
            curvature = np.zeros(sample.held_out.shape, np.float32)
            for layer in zip(error, sample.wanted, sample.weights, strict=True):
                flat = (each.reshape(-1) for each in (*layer, sample.held_out, curvature))
                _compute_slopes(*flat, bit, f32(settings.boundary_weight))
            most = cv2.dilate(curvature, np.ones((SIDE, SIDE), np.uint8), anchor=(0, 0))
            return blur(error, settings.smooth), most[:: settings.stride, :: settings.stride].copy()

        found = quiet.map("", find_slopes, [(sample, *team) for team in teams for sample in batch], brief=True)
        curvatures = np.zeros(len(maps), np.float32)

        def move(voter: int) -> None:
            own = list(zip(batch, found[voter % len(teams) * len(batch) :], strict=False))
            for sample, (_, curvature) in own:
                _add_curvature(sample.leaves[voter], curvature, curvatures)
            for sample, (error, curvature) in own:
                _descend(
                    sample.leaves[voter],
                    settings.stride,
                    error,
                    curvature,
                    curvatures,
                    f32(rate),
                    f32(pace),
                    maps.reshape(-1),
                )

        quiet.map("", move, range(settings.voting), brief=True)


@kernel
def _compute_slopes(
    probabilities: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    held_out: np.ndarray,
    curvature: np.ndarray,
    bit: int,
    emphasis: float,
) -> None:
    """Turn `probabilities` into the slope of the weighted log-loss, and raise `curvature` to its second derivative."""
    for i in range(len(probabilities)):
        probability, target = probabilities[i], f32(wanted[i]) * f32(1 / 255)
        weight = f32(weights[i]) * f32(1 / 255) if held_out[i] & np.uint8(bit) == 0 else f32(0)
        for_it, against = weight * target * emphasis, weight * (f32(1) - target)
        probabilities[i] = against * probability - for_it * (f32(1) - probability)
        # Where the vote is confidently wrong, the curvature is small but a long step would overshoot.
        curvature[i] = max(
            curvature[i], (for_it + against) * probability * (f32(1) - probability), abs(probabilities[i]) * f32(0.25)
        )


@kernel
def _add_curvature(leaves: np.ndarray, curvature: np.ndarray, sums: np.ndarray) -> None:
    for y in range(leaves.shape[0]):
        for x in range(leaves.shape[1]):
            sums[leaves[y, x]] += curvature[y, x]


@kernel
def _descend(
    leaves: np.ndarray,
    stride: int,
    error: np.ndarray,
    curvature: np.ndarray,
    sums: np.ndarray,
    rate: float,
    pace: float,
    maps: np.ndarray,
) -> None:
    """Step against the error. A leaf that the batch reaches often takes at most about a Newton step."""
    layers, height, width = error.shape
    for y in range(leaves.shape[0]):
        for x in range(leaves.shape[1]):
            if curvature[y, x] > 0:
                step = fill_patch(f32(2 * STEPS) * pace * rate / (f32(1) + rate * sums[leaves[y, x]] * DAMPING))
                for layer in range(layers):
                    at = (leaves[y, x] * layers + layer) * AREA
                    slope = load_patch(error, (layer * height + y * stride) * width + x * stride, width)
                    store_patch(maps, at, SIDE, load_patch(maps, at, SIDE) - step * slope)
