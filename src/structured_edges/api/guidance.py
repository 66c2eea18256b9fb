"""Help while annotating: what will be learnt, where the edges are wrong, and where to paint next."""

from typing import Any, NamedTuple

import numpy as np

from ..annotation.entries import Entry
from ..annotation.ground_truth import GroundTruth, interpret_labels
from ..annotation.meaning import Meaning
from ..errors import InputError
from ..evaluation.boundaries import BoundaryMatcher
from ..evaluation.scores import f_measure, recall_precision
from ..image.arrays import Array
from ..image.image import Image
from ..image.spacing import PixelSize, compute_zoom
from ..runtime.workers import Workers
from ..tuning import guidance
from ..tuning.pipeline import TOLERANCE
from .detection import detect
from .forests import ForestLike, as_forest

MOST_TOLERANCE = 100
"""In pixels. Matching takes time in proportion to its square."""


class EdgeErrors(NamedTuple):
    """What `find_errors` returns."""

    verdicts: np.ndarray
    """uint8: 1 on the edges that are right, 2 on the boundary that is missed, and 3 on false edges."""
    recall: float
    precision: float
    f_measure: float
    tolerance: float
    """The distance in the image's pixels within which an edge was matched."""


def _read_truth(labels: Array, meaning: Meaning, complete: Array | None) -> GroundTruth:
    labels = np.asarray(labels)
    if labels.ndim != 2 or (complete is not None and complete.shape != labels.shape):
        raise InputError(f"The labels, and any mask, must be one 2D slice, but have shape {labels.shape}.")
    parts = Entry("", None, labels, meaning, complete).parts()
    return guidance.join_truths([interpret_labels(labels, meaning, mask) for meaning, mask in parts])


def preview_annotation(labels: Array, meaning: Meaning, *, complete: Array | None = None) -> np.ndarray:
    """Show what training will take from one slice of annotation.

    Parameters
    ----------
    labels : array of int, shape (y, x)
        The painted labels.
    meaning : Meaning
        What label 0 is, and which labels are strokes.
    complete : array of bool, shape (y, x), optional
        The areas in which every object is painted.

    Returns
    -------
    ndarray of uint8
        1 where a boundary is learnt, 0 where the absence of one is learnt, and 2 where nothing is.

    Raises
    ------
    InputError
        If the labels are not a 2D label image.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> labels = np.zeros((30, 30), int)
    >>> labels[:, :4] = 7
    >>> se.preview_annotation(labels, se.Meaning("unlabelled"))[0, :9].tolist()
    [0, 0, 0, 1, 1, 0, 2, 2, 2]
    """
    return guidance.draw_targets(_read_truth(labels, meaning, complete))


def find_errors(
    edges: Array,
    labels: Array,
    meaning: Meaning,
    forest: ForestLike,
    *,
    complete: Array | None = None,
    threshold: float | None = None,
    pixel_size: PixelSize = None,
) -> EdgeErrors:
    """Mark the right, missed and false edges of one slice, as strictly as the forest's held-out score does.

    Parameters
    ----------
    edges : array of float, shape (y, x)
        The result of ``detect(image, forest, nms=True)``.
    labels, meaning, complete
        As in `preview_annotation`. Edges count only where the labels say something.
    forest : Forest or str or path
        The forest that found the edges.
    threshold : float, optional
        Weaker edges are left out. By default, the forest's own.
    pixel_size : float or tuple of float, optional
        The image's, in micrometres. With it, the tolerance is the same length as it was in the training images.

    Returns
    -------
    EdgeErrors
        With the fields `verdicts` (1 right, 2 missed, 3 false), `recall`, `precision`, `f_measure` and `tolerance`.

    Raises
    ------
    InputError
        If the labels are not a 2D label image of the edges' shape.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, labels = synthetic.nuclei((96, 96))
    >>> errors = se.find_errors(se.detect(image, "nuclei", nms=True), labels, se.Meaning("background"), "nuclei")
    >>> errors.f_measure > 0.8
    True
    """
    learnt = as_forest(forest).learnt
    truth = _read_truth(labels, meaning, complete)
    if edges.shape != truth.known.shape:
        raise InputError(f"The edges have shape {edges.shape}, but the labels have {truth.known.shape}.")
    zoom = max(compute_zoom(pixel_size, learnt.pixel_size)[1:])
    tolerance = min((learnt.tolerance or TOLERANCE) / zoom, MOST_TOLERANCE)
    matcher = BoundaryMatcher([truth], tolerance, Workers())
    verdicts, counts = matcher.verdicts(np.asarray(edges), learnt.threshold if threshold is None else threshold)
    recall, precision = recall_precision(counts)
    return EdgeErrors(verdicts, float(recall), float(precision), float(f_measure(recall, precision)), tolerance)


def measure_uncertainty(image: Image | Array, forest: ForestLike, **options: Any) -> np.ndarray:
    """Map where the trees of a forest disagree about the edges.

    Parameters
    ----------
    image, forest
        As in `detect`.
    **options
        Any of `channel_axis`, `channels`, `pixel_size`, `region`, `threads` and `progress`, as in `detect`.

    Returns
    -------
    ndarray of float32
        From 0, where all agree, to 1.

    Raises
    ------
    InputError
        If the image does not fit the forest.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, labels = synthetic.nuclei((96, 96))
    >>> se.measure_uncertainty(image, "nuclei").shape
    (96, 96)
    """
    forests = as_forest(forest).fold_forests()
    maps = [np.asarray(detect(image, each, multiscale=False, sharpen=0, **options)) for each in forests]
    return guidance.measure_disagreement(maps)


def suggest_places(
    uncertainty: Array, *, known: Array | None = None, object_size: float | None = None
) -> list[tuple[int, int]]:
    """Find the places where painting would teach a forest most.

    Parameters
    ----------
    uncertainty : array of float, shape (y, x)
        One slice of the result of `measure_uncertainty`.
    known : array of bool, shape (y, x), optional
        Where nothing is to be suggested, such as ``preview_annotation(labels, meaning) < 2``.
    object_size : float, optional
        The diameter of a typical object, in pixels.

    Returns
    -------
    list of (int, int)
        Up to eight (y, x) centres, the best first.

    Raises
    ------
    InputError
        If the arrays are not 2D and of one shape.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> uncertainty = np.zeros((99, 99))
    >>> uncertainty[36:45, 56:65] = 1
    >>> se.suggest_places(uncertainty, object_size=9)
    [(40, 60)]
    """
    uncertainty = np.asarray(uncertainty, np.float32)
    known = np.zeros(uncertainty.shape, bool) if known is None else np.asarray(known, bool)
    if uncertainty.ndim != 2 or known.shape != uncertainty.shape:
        raise InputError(f"The uncertainty, and any mask, must be one 2D slice, but has shape {uncertainty.shape}.")
    return guidance.find_uncertain_places(uncertainty, known, object_size)
