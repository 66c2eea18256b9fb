"""The settings of `segment` that best give back the held-out objects."""

import numpy as np
from scipy import ndimage, sparse

from ..evaluation.objects import count_overlaps, score_overlaps
from ..evaluation.scores import ObjectScores
from ..forest.maps import Maps
from ..forest.model import Forest
from ..segmentation.merge_tree import MergeTree
from .holdout import Holdout, Scene

MERGES = np.arange(1, 20) / 20
PULL = 0.05
"""The F1 that a level must gain, for each unit of distance from the likely one, to be preferred to it."""


def smallest_object(areas: np.ndarray) -> int:
    return int(max(4, min(np.median(areas) / 12, np.percentile(areas, 5) / 2))) if len(areas) else 10


def best_merge(forest: Forest, holdout: Holdout, votes: list[np.ndarray]) -> float:
    learnt, maps = forest.learnt, holdout.maps(forest, votes)

    def scored(job: tuple[Scene, np.ndarray]) -> list[ObjectScores]:
        example, truth = job[0].example, job[0].example.truth()
        hierarchy = MergeTree.of(Maps(*job[1]), example.scale(forest.settings), holdout.workers.quiet(1))
        shared = count_overlaps(hierarchy.basins, truth.regions, truth.known)
        scores = []
        for merge in MERGES:
            numbers = hierarchy.numbers(merge, learnt.scale_min_size(example.zoom))
            joining = sparse.csr_array((np.ones(len(numbers), np.int64), (numbers, np.arange(len(numbers)))))
            scores.append(score_overlaps(joining @ shared))
        return scores

    scenes = holdout.workers.map("Choosing how objects merge", scored, zip(holdout.scenes, maps, strict=True))
    totals = [sum(each, ObjectScores()) for each in zip(*scenes, strict=True)]
    f1 = ndimage.gaussian_filter1d([each.f1 for each in totals], 1.5, mode="nearest")
    # A few objects say little, so the fewer there are the harder the pull.
    pull = PULL + 3 / max(totals[0].true, 1)
    # Where there is background, the threshold suits edges against that. Those between objects are fainter.
    likely = learnt.threshold / 2 if forest.has_foreground else learnt.threshold
    return float(MERGES[np.argmax(f1 - pull * np.abs(MERGES - likely))])
