"""The public data, the amounts of annotation, and timing, as the benchmarks share them."""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import structured_edges as se
from structured_edges.annotation.ground_truth import mark_outlines
from structured_edges.files.formats import read_labels
from structured_edges.files.pairing import pair_files

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("STRUCTURED_EDGES_DATA", ROOT.parent / "shared/data"))
IMAGES = ROOT / "docs/images"


def split(folder, name):
    """Return the images and labels of FOLDER/NAME/images and FOLDER/NAME/labels."""
    pairs = pair_files(folder / name / "images", folder / name / "labels").pairs
    return [se.read_image(image).data for image, _ in pairs], [read_labels(path)[0] for _, path in pairs]


def photographs(name):
    """Return the images of a BSDS500 split, and the paths of their ground truth."""
    pairs = pair_files(DATA / "bsds500/images" / name, DATA / "bsds500/groundTruth" / name).pairs
    return [se.read_image(image).data for image, _ in pairs], [path for _, path in pairs]


def train_on_photographs(name="train", **options):
    images, paths = photographs(name)
    return se.train(images, [read_labels(path) for path in paths], unpainted="background", **options)


def dozen(labels, centre=None):
    """Return the twelve objects nearest a point, numbered from 3."""
    ids = np.flatnonzero(np.bincount(labels.ravel())[1:] >= 30) + 1
    centre = np.array(labels.shape) / 2 if centre is None else centre
    distances = np.hypot(*(ndimage.center_of_mass(labels > 0, labels, ids) - centre).T)
    numbers = np.zeros(labels.max() + 1, np.int32)
    chosen = ids[np.argsort(distances, kind="stable")[:12]]
    numbers[chosen] = 3 + np.arange(len(chosen))
    return numbers[labels]


def without_lines(labels):
    """Give the pixels of drawn boundaries to the nearest region."""
    return labels[tuple(ndimage.distance_transform_edt(labels == 0, None, False, True))]


def distance_to_outline(labels):
    return ndimage.distance_transform_edt(~mark_outlines(labels))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def median_seconds(function, rounds=5):
    return float(np.median([timed(function)[0] for _ in range(rounds)]))


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def row(*cells):
    """Print a row of a Markdown table."""
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
