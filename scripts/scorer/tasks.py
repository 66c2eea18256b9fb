"""What a user might bring: some annotation to train on, and other images of the same kind with their true objects."""

from functools import cache
from typing import NamedTuple

import cv2
import imageio.v3 as iio
import numpy as np
from scenes import draw_style, make_scene
from scipy import ndimage

import structured_edges as se
from structured_edges.evaluation.objects import count_overlaps
from structured_edges.image.components import label_components

LICENSED_SETS = {
    "axon_sem": 7,
    "bbbc039": 5,
    "dsb2018_histology": 8,
    "emps_particles": 10,
    "flyem_3d": 8,
    "gravel": 7,
    "ovule_nuclei_3d": 2,
    "superalloy": 6,
    "usiigaci_phase": 7,
}
"""The sets whose licences allow a bundled model, each with its number of tasks. Only training splits are read."""
MADE_UP_SETS = {"made-up objects": 22, "made-up mosaics": 18}
MOSAICS = ("flyem_3d", "isbi2012", "made-up mosaics", "metal_grains")
SCORED_PIXELS = 1_000_000
AMOUNTS = (12, "all", 12, 40, 12, 6, "all", 12)
"""The objects that are painted, task by task."""
KINDS = {"plain": 1, "scattered": 0.25, "corrected": 0.35}
"""How many tasks of each kind a set has, for each of its plain ones.

In a scattered task, the painted objects lie anywhere and there are no background strokes. In a corrected one, the
errors of a first forest are painted too.
"""
CORRECTIONS = 30


class Task(NamedTuple):
    arguments: dict
    """Those of `train`."""
    scored: list
    """Pairs of an image and its true objects."""


@cache
def read_pairs(folder):
    """Return the images of a training split with their labels. Volumes give pictures that are made of their slices."""
    pairs = []
    for path in sorted((folder / "train/images").iterdir()):
        image = iio.imread(path)
        labels = iio.imread(next((folder / "train/labels").glob(f"{path.stem}.*"))).astype(np.int32)
        if labels.ndim == 2:
            pairs.append((image, labels))
            continue
        for slices in np.linspace(0, len(image) - 1, 27).astype(int).reshape(3, 3, 3):
            numbered = labels[slices] + (labels[slices] > 0) * (labels.max() * np.arange(9).reshape(3, 3, 1, 1))
            pairs.append(tuple(np.block([list(row) for row in each]) for each in (image[slices], numbered)))
    return pairs


def tidy(labels, is_mosaic):
    """Number the connected objects, without specks, and give the lines of a mosaic to its cells."""
    labels = label_components(labels)
    labels *= np.bincount(labels.ravel())[labels] >= 8
    return labels[tuple(ndimage.distance_transform_edt(labels == 0, None, False, True))] if is_mosaic else labels


def resize(pair, zoom):
    image, labels = pair
    if zoom == 1:
        return pair
    smooth = cv2.resize(
        image.astype(np.float32), None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    return smooth, cv2.resize(labels, smooth.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def paint(labels, count, together, with_strokes, rng):
    """Paint objects, so many `together` and the rest anywhere, and some background with label 1."""
    numbers = np.flatnonzero(np.bincount(labels.ravel())[1:] >= 40) + 1
    centres = np.array(ndimage.center_of_mass(labels > 0, labels, numbers))
    place = centres[rng.integers(len(centres))]
    nearest = numbers[np.argsort(np.hypot(*(centres - place).T))]
    chosen = np.concatenate([nearest[:together], rng.permutation(nearest[together:])])[:count]
    painted = (labels + 1) * np.isin(labels, chosen)
    if with_strokes:
        y, x = np.indices(labels.shape)
        strokes = (y % 64 < 7) & (np.abs(y - place[0]) < 128) & (np.abs(x - place[1]) < 128)
        painted[strokes & (ndimage.distance_transform_edt(labels == 0) > 3)] = 1
    return painted


def correct(arguments, pairs, rng):
    """Return the arguments with corrections on these images, of which the first is painted already."""
    forest = se.train(**arguments, preset="quick", threads=1)
    painted = [arguments["labels"][0], *(np.zeros_like(labels) for _, labels in pairs[1:])]
    errors = []
    for (image, truth), own in zip(pairs, painted, strict=True):
        found = se.segment(image, forest, channel_axis=arguments["channel_axis"], threads=1)
        shared = count_overlaps(found, truth, np.ones(truth.shape, bool)).toarray()[:, 1:]
        is_matched = (3 * shared > shared.sum(axis=0) + shared.sum(axis=1)[:, None])[1:].any(axis=0)
        missed = np.flatnonzero(~is_matched & (shared.sum(axis=0) >= 20))
        errors += [(own, np.flatnonzero(truth == label), label + 1) for label in missed[missed > 0]]
        clear = found * (ndimage.distance_transform_edt(truth == 0) > 2)
        false = np.flatnonzero(2 * np.bincount(clear.ravel(), minlength=len(shared)) > shared.sum(axis=1))
        errors += [(own, np.flatnonzero(clear == label), 1) for label in false[false > 0]]
    # Large errors are likelier to be seen.
    order = np.argsort([rng.exponential() / np.sqrt(len(pixels)) for _, pixels, _ in errors])
    for own, pixels, value in (errors[number] for number in order[:CORRECTIONS]):
        own.flat[pixels] = value
    kept = [number for number, own in enumerate(painted) if own.any()]
    return arguments | {"images": [pairs[i][0] for i in kept], "labels": [painted[i] for i in kept]}


def list_tasks():
    """Return the arguments of `make_task` for all tasks."""
    return [
        (name, number, kind)
        for name, count in (LICENSED_SETS | MADE_UP_SETS).items()
        for kind, share in KINDS.items()
        for number in range(round(count * share))
    ]


def make_task(data, name, number, kind):
    """Return one of the tasks of a set."""
    rng = np.random.default_rng([number + 100 * list(KINDS).index(kind), *name.encode()])
    is_scattered = kind == "scattered"
    is_mosaic = name in MOSAICS
    if name in MADE_UP_SETS:
        style = draw_style(is_mosaic, rng)
        pairs = [make_scene(style, rng) for _ in range(3)]
    else:
        pairs = read_pairs(data / name)
        pairs = [pairs[number]] if name == "emps_particles" else [pairs[i] for i in rng.permutation(len(pairs))[:12]]
        zoom = 1 if number < 4 else rng.choice([0.7, 1, 1.3])
        pairs = [resize(pair, zoom * (1.5 if name == "flyem_3d" else 1)) for pair in pairs]
        pairs = [(image, tidy(labels, is_mosaic)) for image, labels in pairs]

    amount = AMOUNTS[number % len(AMOUNTS)] if kind == "plain" else 12
    if len(pairs) == 1:
        # One image is a task by itself, so its halves stand in for two.
        halves = zip(*(np.array_split(each, 2, axis=number % 2) for each in pairs[0]), strict=True)
        pairs = sorted(halves, key=lambda pair: -len(np.unique(pair[1])))
    trained = min(len(pairs) // 2, 4) if amount == "all" else 1
    images, labels = map(list, zip(*pairs[:trained], strict=True))
    arguments = {"images": images, "channel_axis": -1 if images[0].ndim == 3 else None, "rng": number}
    if amount == "all":
        arguments |= {"labels": labels, "unpainted": "boundary" if is_mosaic else "background"}
    else:
        painted = paint(labels[0], amount, 0 if is_scattered else 12, not is_mosaic and not is_scattered, rng)
        arguments |= {"labels": [painted], "unpainted": "unlabelled", "background_label": 1}
    if kind == "corrected":
        trained = min(3, len(pairs) - 1)
        arguments = correct(arguments, pairs[:trained], rng)
    rest = pairs[trained:]
    return Task(arguments, rest[: max(1, round(SCORED_PIXELS / rest[0][1].size))])
