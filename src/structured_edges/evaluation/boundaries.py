"""An edge map and people's boundaries to counts of matched pixels at each threshold, by the Berkeley protocol."""

import numpy as np

from ..annotation.ground_truth import GroundTruth, distance_to
from ..image.windows import split_into_strips
from ..runtime.compiling import kernel, u64
from ..runtime.workers import Workers
from .bitmaps import Grid, count, thin
from .matching import Reach, match, reach

FAINTEST = 1e-6
HIT, MISS, FALSE_EDGE = 1, 2, 3
TASK_WORDS = 1 << 16
"""Thresholds share a task until their bitmaps add up to this."""


def space_thresholds(number: int) -> np.ndarray:
    return np.arange(1, number + 1) / (number + 1)


class BoundaryMatcher:
    """Compares edge maps of one slice with its annotation."""

    def __init__(
        self, truths: list[GroundTruth], radius: float, workers: Workers, mask: np.ndarray | None = None
    ) -> None:
        self.scored = np.any([truth.known for truth in truths], axis=0)
        """Where an edge can be called right or wrong."""
        if mask is not None and not mask.all():
            # The boundary that an edge beside the mask's rim belongs to may lie outside it.
            self.scored &= distance_to(~mask) > radius + 1
        self.grid, self.reach, self.stop = Grid(self.scored.shape, int(radius)), reach(radius), workers.stop
        self.lines = np.array([self.grid.packed(truth.boundaries() & self.scored) for truth in truths])
        for lines, truth in zip(self.lines, truths, strict=True):
            if truth.regions.any():
                thin(lines, self.grid.height, self.grid.origin, self.stop)

    def counts(self, edges: np.ndarray, levels: np.ndarray, workers: Workers) -> np.ndarray:
        """Return int64 (threshold, 4): true pixels found, true pixels, predictions that are right, predictions."""
        grid, levels = self.grid, levels.astype(np.float32)
        ranks = np.zeros(edges.shape, np.min_scalar_type(len(levels)))

        def rank(rows: slice) -> None:
            values = edges[rows].astype(np.float32, copy=False)
            chosen = (values >= levels[0]) & self.scored[rows]
            ranks[rows][chosen] = np.searchsorted(levels, values[chosen], "right")

        workers.map("Scoring", rank, split_into_strips(edges.shape), brief=True)
        digits = np.array([grid.packed(ranks & 1 << bit) for bit in range(len(levels).bit_length())])
        counts, step = np.zeros((len(levels), 4), np.int64), max(1, TASK_WORDS // grid.words)

        def score(first: int) -> None:
            _count(digits, first, self.lines, grid.height, grid.origin, self.reach, self.stop, counts[first:][:step])

        workers.map("Scoring", score, range(0, len(levels), step))
        return counts

    def verdicts(self, edges: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Judge by the first person at one threshold.

        Return a uint8 image of HIT and FALSE_EDGE on the thinned edges and MISS on the boundary that none matches,
        and a row of `counts`.
        """
        grid = self.grid
        pixels = np.array([grid.packed((edges >= max(threshold, FAINTEST)) & self.scored), self.lines[0]])
        thin(pixels[0], grid.height, grid.origin, self.stop)
        match(pixels, grid.height, self.reach, True, self.stop, free := np.empty_like(pixels))
        out, hits = np.zeros(edges.shape, np.uint8), pixels[0] & ~free[0]
        for verdict, bitmap in ((MISS, free[1]), (HIT, hits), (FALSE_EDGE, free[0])):
            out[grid.unpacked(bitmap)] = verdict
        return out, np.array([count(each) for each in (hits, pixels[1], hits, pixels[0])])


@kernel
def _count(
    digits: np.ndarray,
    first: int,
    lines: np.ndarray,
    height: int,
    origin: int,
    near: Reach,
    stop: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill the `counts` of the thresholds from `first`. `digits` are the bits of how many each pixel reaches."""
    words = digits.shape[1]
    pixels, free, wrong = np.empty((2, words), np.uint64), np.empty((2, words), np.uint64), np.empty(words, np.uint64)
    edges, truth = pixels[0], pixels[1]
    for level in range(len(counts)):
        edges[:] = 0
        for bit in range(len(digits)):
            # A higher digit overrules the comparison of the lower ones, unless it is the same in both numbers.
            digit, zero = digits[bit], u64((first + level) >> bit & 1) - u64(1)
            for i in range(words):
                edges[i] = (digit[i] & edges[i]) | (zero & (digit[i] | edges[i]))
        thin(edges, height, origin, stop)
        wrong[:] = ~u64(0)
        for annotator in range(len(lines)):
            for i in range(words):
                truth[i] = lines[annotator, i]
            # An edge is right if it matches anyone, so with several people it matters which are left over.
            match(pixels, height, near, len(lines) > 1, stop, free)
            for i in range(words):
                wrong[i] &= free[0, i]
            counts[level, 0] += count(truth) - count(free[1])
            counts[level, 1] += count(truth)
        counts[level, 2], counts[level, 3] = count(edges) - count(wrong), count(edges)
