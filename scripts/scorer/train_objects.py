"""Train the scorer of objects, write it into the package, and score it with each set left out of its training.

python scripts/scorer/train_objects.py DATA_FOLDER [CACHE_FOLDER]

A forest is trained for each task. The candidates that it gives on the task's other images are the lessons.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from network import fit_network
from scipy import sparse
from tasks import LICENSED_SETS, MADE_UP_SETS, MOSAICS, list_tasks, make_task

import structured_edges as se
from structured_edges.api.segmentation import plan_segmentation
from structured_edges.evaluation.objects import count_overlaps, score_overlaps
from structured_edges.forest.maps import Maps
from structured_edges.forest.objects import ObjectScores
from structured_edges.runtime.workers import Workers
from structured_edges.segmentation.merge_tree import MergeTree
from structured_edges.segmentation.selection.candidates import FLOODING, Candidates
from structured_edges.segmentation.selection.overlaps import match_nodes
from structured_edges.segmentation.selection.scorer import BUNDLED, compute_chances, compute_hidden, draw_targets
from structured_edges.segmentation.watershed import Flooding

STEPS = 5000
MADE_UP_WEIGHT = 0.6
MANY_OBJECTS = 60
"""A task with fewer objects than this counts less."""


class Lesson(NamedTuple):
    """The candidates of one scored image."""

    candidates: Candidates
    ious: np.ndarray
    overlaps: sparse.csr_array
    plain: ObjectScores
    """The score of a plain cut of the same maps."""


def run_task(data, cache, task):
    """Keep a task's forest, and its maps of the scored images with their true objects."""
    path = cache / "{}-{}-{}.npz".format(*task)
    if not path.exists():
        arguments, scored = make_task(data, *task)
        forest = se.train(**arguments, threads=1)
        arrays = {}
        for number, (image, labels) in enumerate(scored):
            segmenter = plan_segmentation(image, forest, channel_axis=arguments["channel_axis"])
            maps = [each for each in segmenter.detect(segmenter.box, Workers(1)) if each is not None]
            arrays |= {f"maps{number}": np.array(maps, np.float16), f"labels{number}": labels}
        forest.save(path.with_suffix(".forest"))
        np.savez(path, **arrays)
    return path


def score_cut(tree, overlaps, learnt):
    numbers, _ = tree.cut(learnt.merge, learnt.min_size)
    return score_overlaps(overlaps, joined=numbers)


def read_lessons(name, path):
    """Return what a task's forest has learnt, and a lesson for each scored image."""
    forest = se.load(path.with_suffix(".forest"))
    spacing = (forest.settings.scale,) * 2
    workers = Workers(1)
    lessons = []
    with np.load(path) as arrays:
        for number in range(len(arrays) // 2):
            maps = Maps(*arrays[f"maps{number}"].astype(np.float32))
            truth = arrays[f"labels{number}"], np.ones(maps.boundary.shape, bool)
            plain, tree = (MergeTree.of(maps, spacing, each, workers) for each in (Flooding(), FLOODING))
            is_mosaic = name in MOSAICS and not forest.has_foreground
            candidates = Candidates.of(tree, maps, spacing, forest.objects.typical, is_mosaic, workers)
            overlaps = count_overlaps(tree.basins, *truth)
            ious = match_nodes(candidates.family, overlaps)[0][candidates.nodes]
            plain_score = score_cut(plain, count_overlaps(plain.basins, *truth), forest.learnt)
            lessons.append(Lesson(candidates, ious, overlaps, plain_score))
    return forest.learnt, lessons


def fit(tasks):
    features, ious, odds = [], [], []
    for name, _, lessons in tasks:
        features += [lesson.candidates.features for lesson in lessons]
        ious.append(np.concatenate([lesson.ious for lesson in lessons]))
        weights = np.concatenate([lesson.candidates.weights for lesson in lessons])
        share = min(1, np.sum(ious[-1] > 0.5) / MANY_OBJECTS + 0.1) * (MADE_UP_WEIGHT if name in MADE_UP_SETS else 1)
        odds.append(weights * share / weights.sum())
    targets = draw_targets(np.concatenate(ious))
    return fit_network(np.concatenate(features), targets, np.concatenate(odds), STEPS, np.random.default_rng(0))


def score_task(learnt, lessons, scorer):
    """Return the F1 of a plain cut, and that of the selection."""
    plain = selected = ObjectScores()
    for candidates, _, overlaps, plain_score in lessons:
        chances = compute_chances(scorer, compute_hidden(scorer, candidates.features))
        plain += plain_score
        selected += score_cut(candidates.select(chances, learnt), overlaps, learnt)
    return plain.f1, selected.f1


if __name__ == "__main__":
    cache = Path(sys.argv[2] if len(sys.argv) > 2 else tempfile.mkdtemp())
    with ProcessPoolExecutor() as pool:
        paths = list(pool.map(partial(run_task, Path(sys.argv[1]), cache), list_tasks()))
    tasks = [(name, *read_lessons(name, path)) for (name, *_), path in zip(list_tasks(), paths, strict=True)]
    np.savez(BUNDLED / "objects_scorer.npz", **fit(tasks)._asdict())
    print("| Set left out | One cut | Selection |")
    for left_out in LICENSED_SETS:
        scorer = fit([task for task in tasks if task[0] != left_out])
        scores = [score_task(learnt, lessons, scorer) for name, learnt, lessons in tasks if name == left_out]
        print("| {} | {:.2f} | {:.2f} |".format(left_out, *np.mean(scores, axis=0)), flush=True)
