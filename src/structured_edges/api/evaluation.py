"""`evaluate`."""

import os
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..annotation.label_images import as_label_array
from ..annotation.meaning import Meaning
from ..errors import InputError
from ..evaluation.boundaries import space_thresholds
from ..evaluation.scores import ObjectScores, Scores
from ..image.arrays import Array
from ..runtime.workers import Progress, Workers
from .arguments import as_list, for_each, paired
from .forests import ForestLike, as_forest
from .image_evaluation import Annotation, ImageEvaluation, Row
from .predictions import of_forest, of_maps, of_objects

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
    volume: bool = False,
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
        Label images to score as objects too. With `forest` its own are scored, unless this is False. Without, True
        says that `edge_maps` are label images, whose outlines are the edges.
    volume
        Treat the last axis of slices as z: a forest works in 3D, and objects are matched in 3D.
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
    if forest is None and options:
        raise InputError(f"{min(options)} is not an option for edge maps: give a forest too.")
    if unknown := options.keys() - {"channel_axis", "channels", "multiscale", "sharpen", "pixel_size"}:
        raise InputError(f"{min(unknown)} is not an option of evaluate.")
    given = [None] * len(items) if objects is None or isinstance(objects, bool) else as_list(objects)
    names = names or [str(number) for number in range(len(items))]
    if not len(given) == len(names) == len(items):
        raise InputError(f"objects and names must have one item for each of the {len(items)} images.")
    levels, model = space_thresholds(thresholds), None if forest is None else as_forest(forest)
    sizes = for_each(options.pop("pixel_size", None), edge_maps, "pixel_size")

    def score(number: int, workers: Workers) -> list[tuple[list[Row], list[ObjectScores]]]:
        source, annotators, inside = items[number]
        source, inside, found, size = map(_loaded, (source, inside, given[number], sizes[number]))
        annotators = [annotator for each in annotators for annotator in as_list(_loaded(each))]
        if model is None:
            predictions = of_objects(source) if objects is True else of_maps(source, nms)
        else:
            has_objects = not isinstance(annotators[0], str | os.PathLike) and boundary_label is None
            wanted = has_objects if objects is None else objects is True
            predictions = of_forest(source, model, wanted, volume=volume, pixel_size=size, **options)
        share = BERKELEY_TOLERANCE if relative_tolerance is None else relative_tolerance
        radius = share * float(np.hypot(*predictions.shape[-2:])) if tolerance is None else tolerance
        if radius > MOST_TOLERANCE:
            raise InputError(f"The tolerance comes to {radius:.0f} pixels; give one of at most {MOST_TOLERANCE}.")
        return ImageEvaluation(
            name=names[number],
            predictions=predictions,
            annotation=Annotation.of(annotators, meaning, inside, predictions.shape),
            objects=None if found is None else as_label_array(found, predictions.shape, "objects"),
            radius=radius,
            levels=levels,
            volume=volume,
        ).scores(workers)

    parts = [part for each in workers.nested("Scoring", score, range(len(items))) for part in each]
    rows, matched = [row for each, _ in parts for row in each], [one for _, each in parts for one in each]
    if not any(row.counts[0, 1] for row in rows):
        raise InputError("The labels show no boundary to score against.")
    counts = np.array([row.counts for row in rows])
    return Scores.of(levels, counts, [row.name for row in rows], sum(matched, ObjectScores()) if matched else None)


def _loaded(item: Any) -> Any:
    return item() if callable(item) else item
