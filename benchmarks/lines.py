"""Traced lines beside scikit-image's `sato` ridge filter, and what tracing costs beside `detect`.

python benchmarks/lines.py accuracy | speed | zarr [SIDE]
"""

import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import zarr
from common import DATA, peak_gigabytes, row, split
from scipy import ndimage
from skimage.filters import sato
from skimage.morphology import remove_small_objects, skeletonize

import structured_edges as se
from structured_edges import synthetic
from structured_edges.annotation.ground_truth import interpret_labels
from structured_edges.evaluation.boundaries import BoundaryMatcher
from structured_edges.evaluation.lines import score_lines
from structured_edges.evaluation.scores import LineScores
from structured_edges.runtime.workers import Workers

TOLERANCE = 2.3
SATO_SIGMAS = ((1,), (1.5,), (2,), (3,), (1, 2), (1, 2, 3), (2, 3, 4))
SATO_SHARES = np.geomspace(0.02, 0.3, 16)
"""The shares of all pixels that the thresholds let through."""
SATO_SPECK = 30


def score(masks, truths):
    total = LineScores()
    for mask, truth in zip(masks, truths, strict=True):
        centre_lines = interpret_labels((truth > 0).astype(np.uint8), se.Meaning("background", boundary_label=1))
        total += score_lines(mask, BoundaryMatcher([centre_lines], TOLERANCE, Workers(1)), Workers(1))
    return total


def describe(scores):
    return f"{scores.f:.3f} / {scores.length_ratio:.2f} / {scores.pieces / scores.slices:.0f}"


def best_sato(images, truths, dark):
    """Threshold, drop specks and thin, with the scales and the threshold that are best on these very images."""
    # Of a retina, take the green channel, and leave out the rim of the field of view.
    fields = [ndimage.binary_erosion(each[..., 0] > 40, iterations=6) if each.ndim == 3 else 1 for each in images]
    greys = [(each[..., 1] if each.ndim == 3 else each).astype(np.float32) for each in images]
    trials = []
    for sigmas in SATO_SIGMAS:
        responses = [sato(grey, sigmas, black_ridges=dark) * field for grey, field in zip(greys, fields, strict=True)]
        for threshold in np.quantile(responses, 1 - SATO_SHARES):
            masks = [remove_small_objects(each > threshold, max_size=SATO_SPECK, connectivity=2) for each in responses]
            trials.append(score(masks, truths))
    return max(trials, key=lambda scores: scores.f)


def paint_strokes(mask, side=200):
    """Return the lines of the busiest square as boundary strokes, with background along every 24th row of it."""
    busiest = np.unravel_index(
        ndimage.uniform_filter(skeletonize(mask) * 1.0, side, mode="constant").argmax(), mask.shape
    )
    square = np.zeros(mask.shape, bool)
    square[tuple(slice(max(0, middle - side // 2), middle + side // 2) for middle in busiest)] = True
    rows = (np.arange(len(mask)) % 24 < 4)[:, None]
    return square * (2 * skeletonize(mask) + rows * (ndimage.distance_transform_edt(~mask) > 2))


def list_sets():
    """Yield a name, whether the lines are dark, and the training and the test images with their masks."""
    if (folder := DATA / "drive_vessels").is_dir():
        yield "DRIVE retinal vessels", True, split(folder, "train"), split(folder, "test")
    for make, width, side in ((synthetic.fibres, 3, 384), (synthetic.cracks, 2.5, 384), (synthetic.cracks, 7, 640)):
        images, masks = map(list, zip(*(make((side, side), width, seed) for seed in range(100, 108)), strict=True))
        name = f"Synthetic {make.__name__}, {width} pixels wide"
        yield name, make is synthetic.cracks, (images[:4], masks[:4]), (images[4:], masks[4:])


def accuracy():
    row("F / length ratio / pieces", "Masks", "Strokes in one square", "sato")
    for name, dark, (images, masks), (test_images, truths) in list_sets():
        strokes = paint_strokes(masks[0] > 0)
        forests = [
            se.train(images, masks, unpainted="background"),
            se.train(images[0], strokes, unpainted="unlabelled", background_label=1, boundary_label=2),
        ]
        ours = [score([se.trace(image, forest).mask() for image in test_images], truths) for forest in forests]
        row(name, *map(describe, ours), describe(best_sato(test_images, truths, dark)))
    if (folder := DATA / "drive_vessels/test").is_dir():
        first, second = (
            [se.read_image(path).data > 0 for path in sorted((folder / name).iterdir())]
            for name in ("labels", "second_observer")
        )
        row("DRIVE's second observer", describe(score(map(skeletonize, second), first)))


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def train_on_fibres():
    image, mask = synthetic.fibres((512, 512))
    forest = se.train(image, mask, unpainted="background")
    se.trace(image, forest).table()
    return synthetic.fibres((1024, 1024), seed=1)[0], forest


def speed():
    tile, forest = train_on_fibres()
    cases = [(f"Fibres, {1024 * repeats}²", np.tile(tile, (repeats, repeats)), forest) for repeats in (1, 4, 8)]
    if (folder := DATA / "drive_vessels").is_dir():
        images, masks = split(folder, "train")
        cases.append(("A retina", split(folder, "test")[0][0], se.train(images, masks, unpainted="background")))
    row("CPU time", "detect", "trace", "ratio")
    for name, image, forest in cases:
        rounds = range(7 if image.size < 2e6 else 1)
        times = [[cpu_seconds(function, image, forest) for function in (se.detect, se.trace)] for _ in rounds]
        detect, trace = np.median(times, axis=0) / (image.shape[0] * image.shape[1]) * 1e9
        row(name, f"{detect:.0f} ns a pixel", f"{trace:.0f} ns a pixel", f"{trace / detect:.2f}")


def from_zarr(side="32768"):
    side = int(side)
    tile, forest = train_on_fibres()
    in_memory = cpu_seconds(se.trace, np.tile(tile, (2, 2)), forest) / (4 * tile.size)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        array = zarr.create_array("in.zarr", shape=(side, side), dtype="u2", chunks=tile.shape)
        for top in range(0, side, len(tile)):
            array[top : top + len(tile)] = np.tile(tile, side // len(tile))
        start = time.process_time()
        lines = se.trace(array, forest)
        tracing = time.process_time() - start
        writing = sum(cpu_seconds(se.export_lines, name, lines) for name in ("lines.csv", "lines.zarr"))
    row(
        f"{side}²: {lines}",
        f"{tracing:.0f} s of CPU, {in_memory * side**2 / tracing:.0%} of the speed in memory",
        f"{writing:.0f} s for the table and the mask",
        f"{peak_gigabytes():.2f} GB",
    )


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or [""]
    {"accuracy": accuracy, "speed": speed, "zarr": from_zarr}.get(name, lambda: sys.exit(__doc__))(*arguments)
