"""What `evaluate` scores: edge maps, label images, or what a forest finds in images."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..annotation.label_images import as_integer_labels, as_label_array, is_segmentation
from ..annotation.meaning import Meaning
from ..annotation.settling import UnfitLabels, settle_labels
from ..detection.pipeline import thin_edges
from ..errors import InputError
from ..forest.model import Forest
from ..image.arrays import Array, Index
from ..image.image import Image
from ..image.stack import Stack, as_stack
from ..runtime.workers import Workers
from ..segmentation.segmenter import Segmenter
from .detection import plan_detection
from .segmentation import plan_linking


class Prediction(NamedTuple):
    """What was found in one slice or volume."""

    edges: np.ndarray | None
    """Thin edges, or None if the outlines of the objects are the edges."""
    objects: np.ndarray | None


class Predictions(NamedTuple):
    """The predictions for an image, which are made one slice or volume at a time."""

    stack: Stack
    """It gives their shape, and the order of their axes."""
    predict: Callable[[Index, Workers], Prediction]


def predict_with_forest(image: Image | Array, forest: Forest, objects: bool, **options: Any) -> Predictions:
    """Return what a forest finds. The `options` are those of `detect`."""
    detection, stack = plan_detection(image, forest, foreground=objects and forest.has_foreground, **options)
    segmenter = Segmenter(detection, stack, stack.box)
    linker = plan_linking(segmenter)

    def predict(index: Index, workers: Workers) -> Prediction:
        box = (*(slice(i, i + 1) for i in index), *stack.box[len(index) :])
        maps = segmenter.detect(box, workers)
        found = None
        if objects and linker is not None:
            own = replace(linker, box=box)
            found = own.label(own.build_part, None, None, workers).labels.reshape(maps.boundary.shape)
        elif objects:
            found = segmenter.label_maps(maps, workers)
        return Prediction(thin_edges(maps.boundary, workers), found)

    return Predictions(stack, predict)


def read_edge_map(edge_map: Image | Array, nms: bool) -> Predictions:
    """Return an edge map from any tool as strengths from 0 to 1."""
    stack = as_stack(edge_map)
    channels = np.asarray(stack.data)
    if (channels[..., 1:3] != channels[..., :1]).any():
        raise InputError("An edge map has one channel, but this is a colour image: give a forest to detect with.")
    edges = channels[..., 0]
    if edges.dtype.kind in "ui" and is_segmentation(edges):
        raise InputError("This is a label image, not an edge map: to score it, give objects=True or --objects.")
    lowest = float(np.fmin.reduce(edges, axis=None))
    highest = float(np.fmax.reduce(edges, axis=None))
    full_scale = 1 if edges.dtype.kind == "f" or highest <= 1 else 65535 if edges.itemsize == 2 else 255
    if lowest < -1e-3 or highest > 1.001 * full_scale:
        raise InputError(f"Edge maps must run from 0 to {full_scale}, but one runs from {lowest:g} to {highest:g}.")

    def predict(index: Index, workers: Workers) -> Prediction:
        strengths = edges[index] if full_scale == 1 else np.divide(edges[index], full_scale, dtype=np.float32)
        return Prediction(thin_edges(strengths, workers) if nms else strengths, None)

    return Predictions(stack, predict)


def predict_nothing(image: Image | Array) -> Predictions:
    """Return predictions on the grid of an image, for `replace_objects` to fill."""
    return Predictions(as_stack(image), lambda index, workers: Prediction(None, None))


def replace_objects(predictions: Predictions, objects: Image | Array, meaning: Meaning, mask: Array) -> Predictions:
    """Return the predictions with a label image from any tool as their objects. Its 0 has the given `meaning`."""
    stack = predictions.stack
    labels = as_label_array(stack.arrange(objects, "objects"), stack.shape, "objects")
    # The annotation's labels for strokes mean nothing here, but what it says about a black and white mask does.
    meanings = [Meaning(meaning.unpainted, meaning.background_label)]
    if meaning.background_label:
        meanings.append(Meaning(meaning.unpainted))
    for each in meanings:
        try:
            (labels,) = settle_labels([labels], [each], [mask])
        except UnfitLabels:
            continue  # a poor result is scored as it is
        except InputError as error:
            raise InputError(f"The objects to score: {error}") from None

    def predict(index: Index, workers: Workers) -> Prediction:
        return Prediction(predictions.predict(index, workers).edges, as_integer_labels(np.asarray(labels[index])))

    return Predictions(stack, predict)
