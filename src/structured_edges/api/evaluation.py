"""`evaluate`."""

import os
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..annotations import Meaning, Truth, interpret, label_array, whole_numbers
from ..errors import InputError
from ..evaluation import matching
from ..evaluation.scores import ObjectScores, Scores
from ..evaluation.truths import Judge, berkeley_truths
from ..objects.scoring import score_objects
from ..progress import Progress, Workers
from ..stack import Array, as_array
from ..training.examples import as_list, for_each, paired
from .detection import ForestLike, as_forest, detect
from .detection import nms as thinned
from .segmentation import segment

BERKELEY_TOLERANCE = 0.0075
MOST_TOLERANCE = 100


def evaluate(
    edge_maps: Array | list[Array],
    labels: Any,
    *,
    unpainted: str | None = None,
    forest: ForestLike | None = None,
    mask: Array | list[Array] | None = None,
    background_label: int | None = None,
    boundary_label: int | None = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    thresholds: int = 99,
    nms: bool = False,
    objects: bool | Array | list[Array] | None = None,
    names: list[str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scores:
    """Score edges against annotation by the Berkeley protocol.

    Parameters
    ----------
    edge_maps
        One edge map or a list, from any tool: floats from 0 to 1, or integers that fill 8 or 16 bits. With `forest`,
        these are images instead. An item may be a function that returns the array, so that few are held at once.
    labels, unpainted, mask, background_label, boundary_label
        As in `train`. An item of `labels` may also be the path of a BSDS ``.mat`` file, which needs no `unpainted`.
    forest
        Detect with this forest, with NMS and any `options` of `detect`. `pixel_size` may be a list, one item an image.
    tolerance, relative_tolerance
        How far an edge may lie from the boundary that it matches, in pixels or as a share of the image's diagonal.
        The default is Berkeley's 0.0075 of the diagonal.
    thresholds
        How many evenly spaced thresholds to try.
    nms
        Thin the edge maps first. Soft maps need this.
    objects
        Label images to score as objects too. With `forest` its own are scored, unless this is False.
    names
        What to call each image in the result.
    """
    meaning = None if unpainted is None else Meaning(unpainted, background_label, boundary_label)
    items, workers = paired(edge_maps, labels, mask), Workers(threads, progress)
    if tolerance is not None and relative_tolerance is not None:
        raise InputError("Give tolerance or relative_tolerance, not both.")
    if not all(each is None or (isinstance(each, Real) and each >= 0) for each in (tolerance, relative_tolerance)):
        raise InputError("The tolerance must be a number of at least 0.")
    if not isinstance(thresholds, Integral) or not 1 <= thresholds <= 999:
        raise InputError(f"thresholds must be a whole number from 1 to 999, not {thresholds!r}.")
    if forest is None and (options or objects is True):
        raise InputError(f"{min(options, default='objects=True')} is not an option for edge maps: give a forest too.")
    given = [None] * len(items) if objects is None or isinstance(objects, bool) else as_list(objects)
    names = names or [str(number) for number in range(len(items))]
    if not len(given) == len(names) == len(items):
        raise InputError(f"objects and names must have one item for each of the {len(items)} images.")
    levels, model = matching.thresholds(thresholds), None if forest is None else as_forest(forest)
    sizes = for_each(options.pop("pixel_size", None), edge_maps, "pixel_size")

    def score(number: int, workers: Workers) -> list[tuple[str, np.ndarray, ObjectScores | None]]:
        (source, people, inside), found = items[number], given[number]
        source, inside, found = (each() if callable(each) else each for each in (source, inside, found))
        people = [person for each in people for person in as_list(each() if callable(each) else each)]
        berkeley = isinstance(people[0], str | os.PathLike)
        if model is None:
            edges = _strengths(source)
            edges = thinned(edges, threads=workers.threads) if nms else edges
        else:
            shared = {"threads": workers.threads, "progress": workers.report, "pixel_size": sizes[number], **options}
            edges = detect(source, model, nms=True, **shared)
            if objects is True or (objects is None and not berkeley and boundary_label is None):
                found = segment(source, model, **shared)
        share = BERKELEY_TOLERANCE if relative_tolerance is None else relative_tolerance
        radius = share * float(np.hypot(*edges.shape[-2:])) if tolerance is None else tolerance
        if radius > MOST_TOLERANCE:
            raise InputError(f"The tolerance comes to {radius:.0f} pixels; give one of at most {MOST_TOLERANCE}.")
        rows, check = [], partial(workers.report, "Scoring", number, len(items))
        for index, truths, within in _slices(people, inside, edges.shape, meaning):
            counts = Judge(truths, radius, within).counts(np.asarray(edges[index]), levels, check)
            matched = None
            if found is not None:
                ours = whole_numbers(np.asarray(label_array(found, edges.shape, "objects")[index]))
                matched = sum((score_objects(ours, truth) for truth in truths), ObjectScores())
            rows.append((names[number] + (str(list(index)) if index else ""), counts, matched))
        return rows

    rows = [row for each in workers.nested("Scoring", score, range(len(items))) for row in each]
    if not any(counts[0, 1] for _, counts, _ in rows):
        raise InputError("The labels show no boundary to score against.")
    matched = [each for _, _, each in rows if each is not None]
    counts = np.array([counts for _, counts, _ in rows])
    return Scores.of(levels, counts, [name for name, _, _ in rows], sum(matched, ObjectScores()) if matched else None)


def _strengths(edges: Array) -> np.ndarray:
    edges = np.asarray(as_array(edges, "edge map"))
    if edges.ndim == 3 and edges.shape[-1] in (3, 4):
        if (edges[..., :3] != edges[..., :1]).any():
            raise InputError("An edge map has one channel, but this is a colour image: give a forest to detect with.")
        edges = edges[..., 0]
    top = 1 if edges.dtype.kind == "f" or edges.max() <= 1 else 255 if edges.itemsize != 2 else 65535
    edges = np.nan_to_num(edges / top)
    if edges.min() < -1e-3 or edges.max() > 1.001:
        raise InputError(f"Edge maps must run from 0 to 1, but one runs from {edges.min():g} to {edges.max():g}.")
    return edges


def _slices(
    people: list[Any], mask: Array, shape: tuple[int, ...], meaning: Meaning | None
) -> list[tuple[tuple[int, ...], list[Truth], np.ndarray | None]]:
    """Return each annotated slice with its people's truths and its mask."""
    mask = None if mask is None else np.asarray(label_array(mask, shape, "mask")) != 0
    if isinstance(people[0], str | os.PathLike):
        return [((), [truth for path in people for truth in berkeley_truths(path, shape)], mask)]
    if meaning is None:
        raise InputError("Say what label 0 means: unpainted='background', 'boundary' or 'unlabelled'.")
    people, found = [label_array(each, shape) for each in people], []
    for index in np.ndindex(shape[:-2]):
        planes, inside = [np.asarray(each[index]) for each in people], None if mask is None else mask[index]
        if not index or (any(plane.any() for plane in planes) if inside is None else inside.any()):
            found.append((index, [interpret(plane, meaning, inside) for plane in planes], inside))
    return found
