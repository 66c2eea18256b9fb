"""What the painted objects are like, the scorer adapted to them, and how well held-out objects are found."""

from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..evaluation.objects import count_overlaps, score_overlaps
from ..forest.maps import Maps
from ..forest.model import Forest
from ..forest.objects import ObjectModel, ObjectScores, Scorer
from ..image.windows import Zoom
from ..runtime.workers import Workers
from ..segmentation.merge_tree import MergeTree
from ..segmentation.selection.candidates import FLOODING, Candidates
from ..segmentation.selection.descriptors import describe, summarise_painted
from ..segmentation.selection.overlaps import match_nodes
from ..segmentation.selection.scorer import adapt_scorer, compute_chances, compute_hidden, load_bundled_scorer
from ..segmentation.selection.sums import Sums, sum_regions
from ..training.examples import Example
from .holdout import Holdout
from .mosaics import is_mosaic

STAGE = "Learning what the objects are like"
FEWEST_WHOLE = 3
"""Objects that the image's border cuts are measured only if there are fewer whole ones than this."""
LOWEST_SCORE = 0.1


class _JudgedCandidates(NamedTuple):
    """The candidates of a held-out scene, against its annotation."""

    candidates: Candidates
    hidden: np.ndarray
    overlaps: sparse.csr_array
    ious: np.ndarray
    is_known: np.ndarray
    """Whether the annotation tells how good each candidate is."""
    is_first_half: np.ndarray


def choose_min_size(areas: np.ndarray) -> int:
    return int(max(4, min(np.median(areas) / 12, np.percentile(areas, 5) / 2))) if len(areas) else 10


def learn_objects(forest: Forest, holdout: Holdout, maps: list[np.ndarray], is_held_out: bool) -> Forest:
    """Return the forest with a model of its objects. `maps` are the (layer, y, x) results for the holdout's scenes.

    Unless they come from trees that never saw the scenes, they flatter the forest, and give no score.
    """
    if forest.learnt.lines_only or not holdout.scenes:
        return forest
    workers = holdout.workers
    inner = workers.quiet(1)
    examples = [scene.example for scene in holdout.scenes]
    scenes = [
        (example, Maps(*own), example.scale(forest.settings)) for example, own in zip(examples, maps, strict=True)
    ]
    trees = workers.map(STAGE, lambda scene: MergeTree.of(*scene[1:], FLOODING, inner), scenes)
    jobs = list(zip(trees, scenes, strict=True))
    painted, is_whole = map(
        np.hstack, zip(*workers.map(STAGE, lambda job: _describe_painted(job[0], *job[1], inner), jobs), strict=True)
    )
    if not len(is_whole):
        return forest
    typical = summarise_painted(painted[:, is_whole] if is_whole.sum() >= FEWEST_WHOLE else painted)
    scorer = load_bundled_scorer("objects")
    # Where there is background, the threshold suits edges against that. Those between objects are fainter.
    merge = round(max(forest.learnt.threshold / (1 + forest.has_foreground), 0.1), 2)
    forest = replace(forest, objects=ObjectModel(typical, scorer)).with_values(merge=merge, selected_at=merge)
    forest = forest.with_values(is_mosaic=is_mosaic(forest, examples, workers))
    if not is_held_out:
        return forest

    all_judged = workers.map(STAGE, lambda job: _judge_candidates(job[0], *job[1], forest, inner), jobs)
    scorers = workers.map(STAGE, lambda halves: _adapt(scorer, all_judged, halves), [(True, False), (True,), (False,)])
    scores = sum(
        (_score(forest, *each, *scorers[1:]) for each in zip(examples, all_judged, strict=True)), ObjectScores()
    )
    forest = replace(forest, objects=ObjectModel(typical, scorers[0])).with_values(object_counts=astuple(scores))
    if forest.learnt.is_mosaic:
        # F1 is greatest if objects are kept whose chance is over half of it. Where all are doubtful, the usual least
        # score would melt a mosaic into a few large regions.
        forest = forest.with_values(least_score=float(np.clip(scores.f1 / 2, LOWEST_SCORE, forest.learnt.least_score)))
    return forest


def _describe_painted(
    tree: MergeTree, example: Example, maps: Maps, spacing: Zoom, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (descriptor, object) of the painted objects, and whether each is whole."""
    truth = example.truth()
    regions = (truth.regions * truth.known).astype(np.int32)
    count = regions.max() + 1
    # Where the annotation does not say what lies beside an object, the maps do.
    is_open = ~truth.background if example.unpainted == "unlabelled" else ~truth.known
    regions[(regions == 0) & is_open & (tree.basins > 0)] = count
    sums = Sums.of(sum_regions(regions, count + 1, maps, workers)[1:count])
    is_object = sums.area > 4
    return describe(sums, spacing)[:, is_object], sums.frame[is_object] == 0


def _judge_candidates(
    tree: MergeTree, example: Example, maps: Maps, spacing: Zoom, forest: Forest, workers: Workers
) -> _JudgedCandidates:
    truth = example.truth()
    assert forest.objects is not None
    candidates = Candidates.of(tree, maps, spacing, forest.objects.typical, forest.learnt.is_mosaic, workers)
    overlaps = count_overlaps(tree.basins, truth.regions, truth.known)
    ious, is_known = (each[candidates.nodes] for each in match_nodes(candidates.family, overlaps))
    sums = Sums.of(candidates.family.table[candidates.nodes])
    is_first_half = sums.x / sums.area < tree.basins.shape[1] / 2
    hidden = compute_hidden(load_bundled_scorer("objects"), candidates.features)
    return _JudgedCandidates(candidates, hidden, overlaps, ious, is_known, is_first_half)


def _adapt(scorer: Scorer, all_judged: list[_JudgedCandidates], halves: tuple[bool, ...]) -> Scorer:
    """Adapt a scorer to the candidates in these halves of the scenes."""
    rows = [judged.is_known & np.isin(judged.is_first_half, halves) for judged in all_judged]
    parts = [
        (judged.hidden[own], judged.ious[own], judged.candidates.weights[own])
        for judged, own in zip(all_judged, rows, strict=True)
    ]
    return adapt_scorer(scorer, *map(np.concatenate, zip(*parts, strict=True)))


def _score(forest: Forest, example: Example, judged: _JudgedCandidates, first: Scorer, second: Scorer) -> ObjectScores:
    """Score a scene's objects. The scorers were adapted to its `first` and `second` half, and each judges the other."""
    learnt = forest.learnt
    chances = np.where(
        judged.is_first_half[:, None], compute_chances(second, judged.hidden), compute_chances(first, judged.hidden)
    )
    tree = judged.candidates.select(chances, learnt)
    numbers, _ = tree.cut(*learnt.fill_limits(example.zoom))
    return score_overlaps(judged.overlaps, joined=numbers)
