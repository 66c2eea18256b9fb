"""Maps and scores of annotation from only those trees that never saw it."""

from itertools import chain, zip_longest
from math import prod
from typing import NamedTuple

import numpy as np

from ..detection.detector import Detector
from ..detection.thinning import MARGIN, suppress_non_maxima
from ..evaluation.boundaries import BoundaryMatcher, space_thresholds
from ..evaluation.scores import Scores
from ..forest.model import FOLDS, Forest
from ..image.windows import Window
from ..runtime.workers import Workers
from ..training.examples import Example
from ..training.folds import Folds

THRESHOLDS = space_thresholds(24)
SMALLEST_SIDE = 256
SURROUNDINGS = 40
"""Objects that were painted one by one are scored with this many pixels round them, into which a wrong one can leak."""


class Scene(NamedTuple):
    """An example to score, with the window of it that each fold holds."""

    example: Example
    parts: list[tuple[int, Window]]
    matcher: BoundaryMatcher


class Holdout:
    """A sample of the annotation of about `pixels` pixels."""

    def __init__(
        self, examples: list[Example], folds: Folds, tolerance: float, pixels: float, workers: Workers
    ) -> None:
        self.workers = workers

        def make_scene(item: tuple[Example, Example]) -> Scene:
            example, piece = item
            margin = SURROUNDINGS if example.is_partial else 0
            piece = piece.narrowed(piece.window.grown(margin).meeting(example.around))
            own = [(fold, part.window) for fold, part in folds.parts if part.truths is example.truths]
            parts = [(fold, _extend(part, example.window, margin).meeting(piece.window)) for fold, part in own]
            truths = [piece.truth(annotator) for annotator in range(len(piece.truths))]
            matcher = BoundaryMatcher(truths, tolerance / max(piece.zoom), workers)
            return Scene(piece, [part for part in parts if min(part[1].shape) > 0], matcher)

        self.scenes = workers.map("Choosing settings", make_scene, choose_pieces(examples, pixels))
        self._attractions: dict[tuple[object, ...], np.ndarray | None] = {}

    def votes(self, forest: Forest) -> list[np.ndarray]:
        """Return (layer, y, x) for each scene."""
        fold_forests = forest.fold_forests()
        layers = len(forest.leaves.outputs)
        out = [np.zeros((layers, *scene.example.window.shape), np.float32) for scene in self.scenes]

        def fill(job: tuple[Scene, np.ndarray, int, Window]) -> None:
            scene, votes, fold, window = job
            detector = make_detector(fold_forests[fold], scene.example)
            votes[(..., *window.within(scene.example.window))] = detector.vote(scene.example.source, window)

        jobs = [(scene, votes, *part) for scene, votes in zip(self.scenes, out, strict=True) for part in scene.parts]
        self.workers.map("Scoring on held-out annotation", fill, jobs)
        return out

    def maps(self, forest: Forest, votes: list[np.ndarray]) -> list[np.ndarray]:
        """Turn each scene's votes into maps, with the forest's sharpening."""

        def finish(number: int) -> np.ndarray:
            example = self.scenes[number].example
            detector = make_detector(forest, example)
            if not detector.sharpen:
                return detector.finish(votes[number].copy(), None)
            key = number, forest.settings.scale, forest.learnt.snap_to, forest.learnt.snap_channel
            if key not in self._attractions:
                self._attractions[key] = detector.measure_attraction(example.source, example.window)
            return detector.finish(votes[number].copy(), self._attractions[key])

        return self.workers.map("Scoring on held-out annotation", finish, range(len(self.scenes)))

    def scores(self, forest: Forest, votes: list[np.ndarray]) -> Scores:
        """Score the boundaries that these votes give."""

        def count(job: tuple[Scene, np.ndarray]) -> np.ndarray:
            scene, maps = job
            thinned = suppress_non_maxima(np.pad(maps[0], MARGIN, "symmetric"))
            return scene.matcher.counts(thinned, THRESHOLDS, self.workers.quiet(1))

        jobs = zip(self.scenes, self.maps(forest, votes), strict=True)
        counts = self.workers.map("Scoring on held-out annotation", count, jobs)
        return Scores.of(THRESHOLDS, np.array(counts), [""] * len(counts))


def make_detector(forest: Forest, example: Example) -> Detector:
    """Return a detector of all of a forest's outputs, for the image of an example."""
    settings = forest.settings
    return Detector(forest, example.zoom, settings.multiscale, settings.sharpen, False, forest.has_foreground)


def choose_pieces(examples: list[Example], pixels: float) -> list[tuple[Example, Example]]:
    """Return examples, each with a piece of it, of about this many `pixels` together.

    The examples take turns, and each gives its piece with the most boundary first.
    """
    side = max(int((pixels / min(len(examples), FOLDS)) ** 0.5), SMALLEST_SIDE)
    spread_out = np.argsort(np.arange(len(examples)) * 0.618034 % 1)
    ranked = []
    first_pieces = 0
    for example in (examples[number] for number in spread_out):
        if first_pieces >= pixels:
            break
        pieces = [(int(piece.truth().boundaries().sum()), piece) for piece in example.pieces(side, tight=False)]
        pieces.sort(key=lambda item: -item[0])
        if own := [(example, piece) for length, piece in pieces if length]:
            ranked.append(own)
            first_pieces += prod(own[0][1].window.shape)

    chosen = []
    for item in filter(None, chain.from_iterable(zip_longest(*ranked))):
        if pixels <= 0:
            break
        chosen.append(item)
        pixels -= prod(item[1].window.shape)
    return chosen


def _extend(part: Window, whole: Window, margin: int) -> Window:
    """Move those sides of a part outwards that are also sides of the whole."""
    grown = whole.grown(margin)
    return Window(*(outer if own == side else own for own, side, outer in zip(part, whole, grown, strict=True)))
