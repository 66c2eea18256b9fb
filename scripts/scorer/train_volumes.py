"""Train the scorer of the borders in volumes, and write it into the package.

python scripts/scorer/train_volumes.py DATA_FOLDER [CACHE_FOLDER]

Forests are trained on one block and run on another. Their basins are then merged, first by edge strength and in later
rounds by the scorer of the round before, and every border that comes up is a lesson.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from network import fit_network
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic
from structured_edges.api.segmentation import plan_segmentation
from structured_edges.evaluation.objects import count_overlaps
from structured_edges.forest.maps import Maps
from structured_edges.forest.objects import Scorer
from structured_edges.runtime.workers import Workers
from structured_edges.segmentation.selection.scorer import BUNDLED
from structured_edges.segmentation.volumes.evidence import FEATURES
from structured_edges.segmentation.volumes.joining import build_volume_tree

ROUNDS = 3
SMALLEST = 300
"""Objects of fewer voxels count neither as true nor as false."""


def read_blocks(folder):
    paths = sorted((folder / "train/images").iterdir())
    return [(tifffile.imread(path), tifffile.imread(folder / "train/labels" / path.name)) for path in paths]


def make_noisy(make, size, z_step, seed):
    """Return a made-up block, blurred along z and with more noise, as a confocal microscope would see it."""
    image, labels = make((96, 96, 96), size, seed)
    image = ndimage.gaussian_filter1d(image.astype(np.float32), z_step, axis=0)
    image += np.random.default_rng(seed).normal(0, image.std() * (0.3 + 0.1 * (seed % 7)), image.shape)
    return image[::z_step], labels[::z_step]


def list_tasks(data):
    """Yield a kind, a function that returns a block to train on and one to score, the z step, and the slices' step."""
    neurites = read_blocks(data / "flyem_3d")
    for number in range(6):
        blocks = [neurites[(number + turn * (1 + number // 3)) % 3] for turn in (0, 1)]
        z_step = 2 if number == 4 else 1
        blocks = [[each[::z_step] for each in block] for block in blocks]
        yield "flyem_3d", lambda blocks=blocks: blocks, z_step, (25 // z_step, 1)[number % 2]
    (nuclei,) = read_blocks(data / "ovule_nuclei_3d")
    halves = [[each[part] for each in nuclei] for part in (np.s_[:50], np.s_[50:])]
    for number in range(4):
        yield "ovule_nuclei_3d", lambda number=number: halves[:: (-1) ** number], 2.24, (13, 1)[number // 2]
    for number, size in enumerate((16, 20, 24, 28, 20, 28)):
        make = synthetic.nuclei if number < 4 else synthetic.tissue
        z_step = 1 + number % 2
        arguments = [(make, size, z_step, 2 * number + turn) for turn in (0, 1)]
        yield "made-up", lambda arguments=arguments: [make_noisy(*each) for each in arguments], z_step, 24 // z_step
    # The neurites' voxels are cubes, so turned blocks give further forests, which make other mistakes.
    for number in range(12):
        axes = np.roll(range(3), 1 + number % 2)
        blocks = [neurites[(number + turn * (1 + number // 6)) % 3] for turn in (0, 1)]
        blocks = [[each.transpose(axes) for each in block] for block in blocks]
        yield "flyem_3d", lambda blocks=blocks: blocks, 1, (32, 32, 32, 1)[number % 4]


def run_task(read, z_step, slice_step, path):
    """Return a forest, its maps of the scored block, their zoom, and that block's objects. They are kept at `path`."""
    if not path.exists():
        (image, labels), (other, truth) = read()
        mask = np.zeros(labels.shape, bool)
        mask[slice_step - 1 :: slice_step] = True
        options = {"volume": True, "pixel_size": (z_step, 1, 1)}
        forest = se.train(image, labels * mask, mask=mask, unpainted="background", **options)
        segmenter = plan_segmentation(other, forest, **options)
        maps = [each for each in segmenter.detect(segmenter.box, Workers()) if each is not None]
        forest.save(path.with_suffix(".forest"))
        np.savez(path, maps=maps, zoom=segmenter.zoom, truth=truth)
    with np.load(path) as arrays:
        return se.load(path.with_suffix(".forest")), Maps(*arrays["maps"]), arrays["zoom"], arrays["truth"]


def gather_lessons(forest, maps, zoom, truth, scorer):
    """Merge a block's basins. Return the features, targets and weights of the borders, and the objects' counts."""
    rounds = []
    tree = build_volume_tree(maps, zoom, forest, Workers(), scorer, lambda *shown: rounds.append(shown))
    overlaps = count_overlaps(tree.basins, truth.astype(np.int64), np.ones(truth.shape, bool)).toarray()[:, 1:]

    def add_up(regions):
        totals = np.zeros((regions.max() + 1, overlaps.shape[1]))
        np.add.at(totals, regions, overlaps)
        return totals

    lessons = []
    for regions, pairs, features, _ in rounds:
        totals = add_up(regions)
        sizes = totals.sum(axis=1)
        owners = totals.argmax(axis=1)[pairs]
        purities = (totals.max(axis=1) / np.maximum(sizes, 1))[pairs]
        weights = purities.prod(axis=1) * np.minimum(sizes[pairs].min(axis=1), 10 * SMALLEST) ** 0.5
        lessons.append((features, owners[:, 0] != owners[:, 1], weights))

    totals = add_up(tree.cut(*forest.learnt.fill_limits(tuple(zoom)))[0])
    found, true = totals.sum(axis=1)[1:, None], totals.sum(axis=0)[1:]
    matches = 3 * totals[1:, 1:] > found + true
    matched = matches[:, true >= SMALLEST].sum()
    counts = matched, matched + np.sum((found[:, 0] >= SMALLEST) & ~matches.any(axis=1)), np.sum(true >= SMALLEST)
    return *map(np.concatenate, zip(*lessons, strict=True)), np.array(counts)


def make_plain_scorer():
    """Return a scorer that goes by mean edge strength alone."""
    first = np.zeros((FEATURES + 1, 1), np.float32)
    first[[0, -1], 0] = 1, 10
    return Scorer(first, np.float32([[1], [0]]), np.float32([[3], [-30]]))


def report(title, tasks, lessons):
    totals = {}
    for (kind, _), lesson in zip(tasks, lessons, strict=True):
        totals[kind] = totals.get(kind, 0) + lesson[-1]
    print(title, *(f"{kind} {2 * matched / (found + true):.3f}" for kind, (matched, found, true) in totals.items()))


def fit(tasks, title):
    scorer = make_plain_scorer()
    lessons = []
    for number in range(ROUNDS):
        latest = [gather_lessons(*task, scorer) for _, task in tasks]
        report(f"{title}, round {number}:", tasks, latest)
        lessons += [
            (features, targets, weights / weights.sum()) for features, targets, weights, _ in latest if len(targets)
        ]
        features, targets, weights = map(np.concatenate, zip(*lessons, strict=True))
        scorer = fit_network(features, np.float32(targets[:, None]), weights, 3000, np.random.default_rng(0), (24, 8))
    return scorer


if __name__ == "__main__":
    cache = Path(sys.argv[2] if len(sys.argv) > 2 else tempfile.mkdtemp())
    listed = enumerate(list_tasks(Path(sys.argv[1])))
    tasks = [(kind, run_task(*task, cache / f"volume-{number}.npz")) for number, (kind, *task) in listed]
    scorer = fit(tasks, "All")
    np.savez(BUNDLED / "volumes_scorer.npz", **scorer._asdict())
    report("Trained on all:", tasks, [gather_lessons(*task, scorer) for _, task in tasks])
    for left_out in ("flyem_3d", "ovule_nuclei_3d"):
        scorer = fit([task for task in tasks if task[0] != left_out], f"Without {left_out}")
        own = [task for task in tasks if task[0] == left_out]
        report("Left out of training:", own, [gather_lessons(*task, scorer) for _, task in own])
