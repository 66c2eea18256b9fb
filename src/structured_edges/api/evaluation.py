"""`evaluate`."""

import os
from dataclasses import replace
from math import hypot
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..annotation.meaning import Meaning
from ..errors import InputError
from ..evaluation.boundaries import space_thresholds
from ..evaluation.scores import LineScores, Scores
from ..forest.objects import ObjectScores
from ..image.arrays import Array
from ..image.image import Image
from ..lines.result import Lines
from ..runtime.workers import Progress, Workers
from .arguments import as_list, for_each, paired
from .forests import ForestLike, as_forest
from .image_evaluation import ImageEvaluation, PartScores, Reference
from .line_evaluation import draw_given_lines, trace_edge_map, trace_with_forest
from .predictions import predict_nothing, predict_with_forest, read_edge_map, replace_objects

BERKELEY_TOLERANCE = 0.0075
"""As a share of the image's diagonal."""
MOST_TOLERANCE = 100
"""In pixels."""
MOST_THRESHOLDS = 999
DETECTION_OPTIONS = {"channel_axis", "channels", "multiscale", "sharpen", "pixel_size"}


def evaluate(
    edge_maps: Image | Array | list[Image | Array],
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
    lines: bool | Lines | list[Lines] | None = None,
    volume: bool = False,
    names: list[str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scores:
    """Score edges against annotation by the Berkeley protocol, objects by their overlap, and traced lines.

    Parameters
    ----------
    edge_maps : Image or array or list of these
        Edge maps from any tool: floats from 0 to 1, or integers that fill 8 or 16 bits. With `forest` these are
        images instead, and with ``objects=True`` label images. An item may be a function that returns the array, so
        that few are in memory at once.
    labels : Image or array or list of these
        As in `train`. An item may also be the path of a BSDS ``.mat`` file, which needs no `unpainted`. A
        thin mask of lines stands for its centre lines, unless `objects` are asked for.
    unpainted : {"background", "boundary", "unlabelled"}
        What 0 means in `labels`, and in any label images that are scored. With "background", a slice without paint is
        known to be empty, and what is found there is false. Otherwise it is left out.
    forest : Forest or str or path, optional
        Score the thinned edges and the objects that this forest finds.
    mask : array of bool or list of these, optional
        Score only where this is true. Use it to leave out the slices of a stack that nobody has labelled.
    background_label, boundary_label : int, optional
        As in `train`.
    tolerance : float, optional
        How many pixels an edge may lie from the boundary that it matches; at most 100.
    relative_tolerance : float, optional
        The same as a share of the image's diagonal. If neither is given, this is Berkeley's 0.0075.
    thresholds : int, optional
        How many evenly spaced thresholds to try.
    nms : bool, optional
        Thin the edge maps first. Soft maps need this.
    objects : bool or array or list of array, optional
        Label images to score as objects, beside the edges. With `forest`, its own objects are scored unless this is
        False. Without, True says that `edge_maps` are label images, whose outlines are the edges.
    lines : bool or Lines or list of Lines, optional
        Also score traced lines: those that are given or, if True, those that `trace` finds with `forest` or in the
        edge maps. By default they are scored if the forest has learnt from lines alone.
    volume : bool, optional
        Match objects in 3D, and let a forest work in 3D.
    names : list of str, optional
        What to call each image in the result.
    threads, progress : optional
        As in `detect`.
    **options
        With `forest`: `channel_axis`, `channels`, `multiscale`, `sharpen` and `pixel_size`, as in `detect`.
        `pixel_size` may be a list with an item for each image.

    Returns
    -------
    Scores

    Raises
    ------
    InputError
        If the arrays do not fit each other, the labels cannot mean what `unpainted` says or show no boundary, or an
        option is beyond its limits.

    References
    ----------
    P. Arbeláez, M. Maire, C. Fowlkes and J. Malik, "Contour Detection and Hierarchical Image Segmentation",
    IEEE TPAMI, 2011.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> _, labels = synthetic.nuclei((96, 96))
    >>> one_missing = labels * (labels != labels[labels > 0][0])
    >>> scores = se.evaluate(one_missing, labels, unpainted="background", objects=True, tolerance=2)
    >>> scores.objects.missed, scores.objects.false
    (1, 0)
    """
    meaning = None if unpainted is None else Meaning(unpainted, background_label, boundary_label)
    items = paired(edge_maps, labels, mask)
    _check_options(tolerance, relative_tolerance, thresholds, forest is not None, options)
    given_objects = [None] * len(items) if objects is None or isinstance(objects, bool) else as_list(objects)
    names = names or [str(number) for number in range(len(items))]
    given_lines = [None] * len(items) if lines is None or isinstance(lines, bool) else as_list(lines)
    if not len(given_objects) == len(given_lines) == len(names) == len(items):
        raise InputError(f"objects, lines and names must have one item for each of the {len(items)} images.")
    levels = space_thresholds(thresholds)
    model = None if forest is None else as_forest(forest)
    expects_lines = model is not None and model.learnt.lines_only
    traces = expects_lines if lines is None else lines is True
    pixel_sizes = for_each(options.pop("pixel_size", None), edge_maps, "pixel_size")

    def score_image(number: int, workers: Workers) -> list[PartScores]:
        source, annotators, inside = items[number]
        source = _load(source)
        annotators = [annotator for each in annotators for annotator in as_list(_load(each))]
        if model is not None:
            # BSDS files and boundary strokes show no objects to score a forest's against.
            shows_objects = not isinstance(annotators[0], str | os.PathLike) and boundary_label is None
            with_objects = shows_objects and not expects_lines if objects is None else objects is True
            pixel_size = _load(pixel_sizes[number])
            predictions = predict_with_forest(
                source, model, with_objects, volume=volume, pixel_size=pixel_size, **options
            )
        elif objects is True:
            predictions = predict_nothing(source)
        else:
            predictions = read_edge_map(source, nms)
        reference = Reference.of(annotators, meaning, _load(inside), predictions.stack, volume)
        if objects is None or objects is False:
            reference = reference.with_line_masks(expects_lines)
        draw_lines = None
        if (own_lines := given_lines[number]) is not None:
            draw_lines = draw_given_lines(own_lines, predictions.stack)
        elif traces and model is not None:
            draw_lines = trace_with_forest(source, model, pixel_size=pixel_size, **options)
        elif traces:
            draw_lines = trace_edge_map(predictions.stack, workers)
        found = source if objects is True and model is None else _load(given_objects[number])
        if found is not None:
            predictions = replace_objects(predictions, found, reference.meaning, reference.mask)
        return ImageEvaluation(
            name=names[number],
            predictions=predictions,
            reference=reference,
            tolerance=_choose_tolerance(tolerance, relative_tolerance, predictions.stack.shape),
            thresholds=levels,
            volume=volume,
            draw_lines=draw_lines,
        ).score(workers)

    images = Workers(threads, progress).nested("Scoring", score_image, range(len(items)))
    slices = [each for parts in images for part in parts for each in part.slices]
    object_scores = [each for parts in images for part in parts for each in part.objects]
    counts = np.array([each.counts for each in slices])
    if not slices or not counts[:, 0, 1].any():
        raise InputError("The labels show no boundary to score against.")
    summed = sum(object_scores, ObjectScores()) if object_scores else None
    scores = Scores.of(levels, counts, [each.name for each in slices], summed)
    line_scores = [each for parts in images for part in parts for each in part.lines]
    return replace(scores, lines=sum(line_scores, LineScores())) if line_scores else scores


def _check_options(
    tolerance: object, relative_tolerance: object, thresholds: object, has_forest: bool, options: dict[str, Any]
) -> None:
    if tolerance is not None and relative_tolerance is not None:
        raise InputError("Give tolerance or relative_tolerance, not both.")
    for value in (tolerance, relative_tolerance):
        if value is not None and not (isinstance(value, Real) and float(value) >= 0):
            raise InputError(f"The tolerance must be a number of at least 0, not {value!r}.")
    if not isinstance(thresholds, Integral) or not 1 <= int(thresholds) <= MOST_THRESHOLDS:
        raise InputError(f"thresholds must be a whole number from 1 to {MOST_THRESHOLDS}, not {thresholds!r}.")
    if unknown := options.keys() - DETECTION_OPTIONS:
        raise InputError(f"{min(unknown)} is not an option of evaluate.")
    if options and not has_forest:
        raise InputError(f"{min(options)} is not an option for edge maps: give a forest too.")


def _choose_tolerance(tolerance: float | None, relative_tolerance: float | None, shape: tuple[int, ...]) -> float:
    """Return the tolerance in pixels for an image of this shape."""
    if tolerance is None:
        share = BERKELEY_TOLERANCE if relative_tolerance is None else relative_tolerance
        tolerance = share * hypot(*shape[-2:])
    if tolerance > MOST_TOLERANCE:
        raise InputError(f"The tolerance comes to {tolerance:.0f} pixels; give one of at most {MOST_TOLERANCE}.")
    return tolerance


def _load(item: Any) -> Any:
    """Return an argument's item, which may be given as a function that reads it."""
    return item() if callable(item) else item
