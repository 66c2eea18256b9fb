"""An edge map and annotators' boundaries to counts of matched pixels at each threshold, by the Berkeley protocol."""

import threading

import numpy as np

from ..annotation.ground_truth import GroundTruth, distance_to
from ..image.windows import split_into_strips
from ..runtime.compiling import kernel, u64
from ..runtime.workers import Workers
from .bitmaps import Grid, count_pixels, thin
from .matching import Neighbourhood, Workspace, match, plan_neighbourhood

FAINTEST = 1e-6
"""The least strength that is an edge, even at a threshold of 0."""
HIT, MISS, FALSE_EDGE = 1, 2, 3
TASK_WORDS = 1 << 16
"""Thresholds share a task until their bitmaps add up to this many words."""


def space_thresholds(number: int) -> np.ndarray:
    """Return evenly spaced thresholds strictly between 0 and 1."""
    return np.arange(1, number + 1) / (number + 1)


class BoundaryMatcher:
    """Compares edge maps of one slice with its annotation.

    Parameters
    ----------
    truths : list of GroundTruth
        One for each annotator.
    radius : float
        How many pixels an edge may lie from the boundary that it matches.
    workers : Workers
        Matching ends early when these are stopped.
    mask : ndarray of bool, optional
        The mask that the truths were made with.
    """

    def __init__(
        self, truths: list[GroundTruth], radius: float, workers: Workers, mask: np.ndarray | None = None
    ) -> None:
        self.scored = np.any([truth.known for truth in truths], axis=0)
        """Where an edge can be called right or wrong."""
        if mask is not None and not mask.all():
            # The boundary that an edge beside the mask's rim belongs to may lie outside it.
            self.scored &= distance_to(~mask) > radius + 1
        self.grid = Grid(self.scored.shape, int(radius))
        self.neighbourhood = plan_neighbourhood(radius)
        self.stop = workers.stop
        self.lines = np.array([self.grid.pack(truth.boundaries() & self.scored) for truth in truths])
        """Each annotator's boundaries as a bitmap."""
        for lines, truth in zip(self.lines, truths, strict=True):
            if truth.regions.any():
                thin(lines, self.grid.height, self.grid.origin, self.stop)

    def counts(self, edges: np.ndarray, levels: np.ndarray, workers: Workers) -> np.ndarray:
        """Return int64 (threshold, 4): true pixels found, true pixels, predictions that are right, predictions."""
        grid = self.grid
        levels = levels.astype(np.float32)
        ranks = np.zeros(edges.shape, np.min_scalar_type(len(levels)))
        is_present = np.zeros(len(levels) + 1, bool)

        def rank(rows: slice) -> None:
            """Note how many thresholds each pixel reaches."""
            values = edges[rows].astype(np.float32, copy=False)
            chosen = (values >= levels[0]) & self.scored[rows]
            reached = np.searchsorted(levels, values[chosen], "right")
            ranks[rows][chosen] = reached
            is_present[reached] = True

        workers.map("Scoring", rank, split_into_strips(edges.shape), brief=True)
        digits = np.array([grid.pack(ranks & (1 << bit)) for bit in range(len(levels).bit_length())])

        # A threshold gives the same edges as the one before unless some pixel lies between them. So the outlines of
        # objects, which have one strength, are matched once.
        is_new = is_present[:-1].copy()
        is_new[0] = True
        distinct = np.flatnonzero(is_new)
        counts = np.zeros((len(distinct), 4), np.int64)
        step = max(1, TASK_WORDS // grid.words)
        most_pixels = np.count_nonzero(ranks) + max(map(count_pixels, self.lines))
        own = threading.local()

        def score(first: int) -> None:
            if not hasattr(own, "workspace"):
                own.workspace = Workspace.allocate(grid.words, most_pixels)
            task = slice(first, first + step)
            geometry = (grid.height, grid.origin, self.neighbourhood)
            _count_matches(digits, distinct[task], self.lines, *geometry, own.workspace, self.stop, counts[task])

        workers.map("Scoring", score, range(0, len(distinct), step))
        return counts[np.cumsum(is_new) - 1]

    def verdicts(self, edges: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Judge by the first annotator at one threshold.

        Return a uint8 image of HIT and FALSE_EDGE on the thinned edges and MISS on the boundary that none matches,
        and a row of `counts`.
        """
        grid = self.grid
        predicted = grid.pack((edges >= max(threshold, FAINTEST)) & self.scored)
        true = self.lines[0]
        thin(predicted, grid.height, grid.origin, self.stop)
        workspace = Workspace.allocate(grid.words, count_pixels(predicted) + count_pixels(true))
        workspace.pixels[:] = predicted, true
        match(workspace, grid.height, self.neighbourhood, True, self.stop)
        false, missed = workspace.free
        hits = predicted & ~false

        verdicts = np.zeros(edges.shape, np.uint8)
        for verdict, bitmap in ((MISS, missed), (HIT, hits), (FALSE_EDGE, false)):
            verdicts[grid.unpack(bitmap)] = verdict
        return verdicts, np.array([count_pixels(each) for each in (hits, true, hits, predicted)])


@kernel
def _count_matches(
    digits: np.ndarray,
    thresholds: np.ndarray,
    lines: np.ndarray,
    height: int,
    origin: int,
    neighbourhood: Neighbourhood,
    workspace: Workspace,
    stop: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill a row of `counts` for each of the `thresholds`, which are given by their numbers from 0.

    `digits` has a bitmap for each binary digit of the number of thresholds that a pixel reaches, the lowest first.
    """
    words = digits.shape[1]
    edges = workspace.pixels[0]
    truth = workspace.pixels[1]
    unmatched = workspace.free
    wrong = np.empty(words, np.uint64)
    for row in range(len(counts)):
        # Find the pixels whose number is greater than the threshold's, 64 at a time. A higher digit overrules the
        # comparison of the lower ones, unless it is the same in both numbers.
        edges[:] = 0
        for bit in range(len(digits)):
            digit = digits[bit]
            ones_if_zero = u64((thresholds[row] >> bit) & 1) - u64(1)
            for i in range(words):
                edges[i] = (digit[i] & edges[i]) | (ones_if_zero & (digit[i] | edges[i]))
        thin(edges, height, origin, stop)

        wrong[:] = ~u64(0)
        for annotator in range(len(lines)):
            for i in range(words):
                truth[i] = lines[annotator, i]
            # An edge is right if it matches anyone, so with several annotators it matters which are left over.
            match(workspace, height, neighbourhood, len(lines) > 1, stop)
            for i in range(words):
                wrong[i] &= unmatched[0, i]
            counts[row, 0] += count_pixels(truth) - count_pixels(unmatched[1])
            counts[row, 1] += count_pixels(truth)
        counts[row, 2] = count_pixels(edges) - count_pixels(wrong)
        counts[row, 3] = count_pixels(edges)
