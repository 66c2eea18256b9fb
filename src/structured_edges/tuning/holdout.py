"""Maps and scores of annotation from only those trees that never saw it."""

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

LEVELS = space_thresholds(24)


class Scene(NamedTuple):
    """An example to score, with the window of it that each fold holds."""

    example: Example
    parts: list[tuple[int, Window]]
    judge: BoundaryMatcher


class Holdout:
    """A sample of the annotation of about `pixels` pixels."""

    def __init__(
        self, examples: list[Example], folds: Folds, tolerance: float, pixels: float, workers: Workers
    ) -> None:
        self.workers, chosen = workers, []
        # Spread over the examples, and within one take the piece with the most boundary.
        for i in np.argsort(np.arange(len(examples)) * 0.618034 % 1):
            if pixels <= 0:
                break
            side = int(max(pixels / min(len(examples), FOLDS), 256**2) ** 0.5)
            pieces = list(examples[i].pieces(side, tight=False))
            lengths = [piece.truth().boundaries().sum() for piece in pieces]
            for k in np.argsort(lengths)[::-1][: FOLDS // min(len(examples), FOLDS)]:
                if lengths[k]:
                    chosen.append((examples[i], pieces[k]))
                    pixels -= prod(pieces[k].window.shape)

        def scene(item: tuple[Example, Example]) -> Scene:
            example, piece = item
            parts = [
                (fold, part.window.meeting(piece.window)) for fold, part in folds.parts if part.truths is example.truths
            ]
            truths = [piece.truth(annotator) for annotator in range(len(piece.truths))]
            judge = BoundaryMatcher(truths, tolerance / max(piece.zoom), workers)
            return Scene(piece, [part for part in parts if min(part[1].shape) > 0], judge)

        self.scenes = workers.map("Choosing settings", scene, chosen)

    def _detector(self, forest: Forest, scene: Scene) -> Detector:
        settings = forest.settings
        return Detector(forest, scene.example.zoom, settings.multiscale, settings.sharpen, False, forest.has_foreground)

    def votes(self, forest: Forest) -> list[np.ndarray]:
        """Return (layer, y, x) for each scene."""
        teams = forest.fold_forests()
        out = [np.zeros((1 + forest.has_foreground, *scene.example.window.shape), np.float32) for scene in self.scenes]

        def fill(job: tuple[Scene, np.ndarray, int, Window]) -> None:
            scene, votes, fold, window = job
            source, whole = scene.example.source, scene.example.window
            votes[(..., *window.within(whole))] = self._detector(teams[fold], scene).vote(source, window)

        jobs = [(scene, votes, *part) for scene, votes in zip(self.scenes, out, strict=True) for part in scene.parts]
        self.workers.map("Scoring on held-out annotation", fill, jobs)
        return out

    def maps(self, forest: Forest, votes: list[np.ndarray]) -> list[np.ndarray]:
        def finish(job: tuple[Scene, np.ndarray]) -> np.ndarray:
            detector, example = self._detector(forest, job[0]), job[0].example
            return detector.finish(
                job[1].copy(), detector.measure_attraction(example.source, example.window) if detector.sharpen else None
            )

        return self.workers.map("Scoring on held-out annotation", finish, zip(self.scenes, votes, strict=True))

    def scores(self, forest: Forest, votes: list[np.ndarray]) -> Scores:
        def counts(job: tuple[Scene, np.ndarray]) -> np.ndarray:
            return job[0].judge.counts(
                suppress_non_maxima(np.pad(job[1][0], MARGIN, "symmetric")), LEVELS, self.workers.quiet(1)
            )

        found = self.workers.map(
            "Scoring on held-out annotation", counts, zip(self.scenes, self.maps(forest, votes), strict=True)
        )
        return Scores.of(LEVELS, np.array(found), [""] * len(found))
