"""Objects from twelve painted ones on nine kinds of image, and how well the scores rank what is wrong.

python benchmarks/objects.py

For each set, the twelve objects nearest the middle of the first training image are painted, with a few background
strokes, and six test images are segmented. To see whether bad images are noticed, each is also spoilt in four ways.
"""

import numpy as np
from common import DATA, distance_to_outline, dozen, row, split, without_lines
from scipy import ndimage
from scipy.stats import mannwhitneyu, spearmanr

import structured_edges as se
from structured_edges.evaluation.objects import count_overlaps, score_overlaps

SETS = ("axon_sem", "bbbc039", "dsb2018_histology", "ecoli_phase", "gravel", "superalloy", "usiigaci_phase")
MOSAICS = ("isbi2012", "metal_grains")
TEST_IMAGES = 6


def paint(labels, is_mosaic):
    painted = dozen(labels)
    if not is_mosaic:
        y, x = np.indices(labels.shape)
        near = (abs(y - len(labels) // 2) < 128) & (abs(x - labels.shape[1] // 2) < 128)
        painted[near & (y % 64 < 7) & (labels == 0) & (distance_to_outline(labels) > 3)] = 1
    return painted


def spoil(image, rng):
    """Yield the image out of focus and with noise, each a little and much."""
    for sigma in (1.5, 4):
        yield ndimage.gaussian_filter(image.astype(np.float32), sigma, axes=(0, 1))
    for share in (0.3, 1):
        yield image + rng.normal(0, share * image.std(), image.shape)


def compare(labels, truth):
    """Return the scores of a label image, and whether each of its objects matches a true one."""
    overlaps = count_overlaps(labels, truth.astype(np.int64), np.ones(truth.shape, bool))
    shared = overlaps.toarray()
    matches = 3 * shared > shared.sum(axis=0) + shared.sum(axis=1)[:, None]
    return score_overlaps(overlaps), matches[1:, 2:].any(axis=1)


def measure(name):
    tidy = without_lines if name in MOSAICS else np.asarray
    images, labels = split(DATA / name, "train")
    forest = se.train(images[0], paint(tidy(labels[0]), name in MOSAICS), unpainted="unlabelled", background_label=1)
    rng = np.random.default_rng(0)
    clean, objects, per_image = [], [], []
    for image, truth in list(zip(*split(DATA / name, "test"), strict=True))[:TEST_IMAGES]:
        for version in (image, *spoil(image, rng)):
            found, confidence = se.find_objects(version, forest)
            scores, is_right = compare(found, tidy(truth))
            doubt = 1 - confidence[1:].mean() if len(is_right) else 1
            per_image.append((1 - scores.f1, doubt, se.novelty(version, forest)))
            if version is image:
                clean.append(scores)
                objects += zip(confidence[1:], is_right, strict=True)

    confidence, is_right = map(np.array, zip(*objects, strict=True))
    area = mannwhitneyu(confidence[is_right], confidence[~is_right]).statistic / is_right.sum() / (~is_right).sum()
    errors, doubts, novelties = np.transpose(per_image)
    held_out = forest.learnt.object_scores
    f1 = sum(clean[1:], clean[0]).f1
    return f1, held_out.f1 if held_out else np.nan, area, spearmanr(errors, doubts)[0], spearmanr(errors, novelties)[0]


if __name__ == "__main__":
    row("Set", "F1", "Held-out F1", "Confidence: area under ROC", "Rank correlation: confidence", "novelty")
    results = []
    for name in sorted(SETS + MOSAICS):
        results.append(measure(name))
        row(name, *(f"{value:.2f}" for value in results[-1]))
    row("Mean", *(f"{value:.2f}" for value in np.nanmean(results, axis=0)))
