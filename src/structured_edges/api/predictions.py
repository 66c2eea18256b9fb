"""What `evaluate` scores: edge maps, label images, or what a forest finds in images."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..annotation.ground_truth import mark_borders
from ..annotation.label_images import as_integer_labels, is_segmentation
from ..detection.pipeline import thin_edges
from ..errors import InputError
from ..forest.model import Forest
from ..image.arrays import Array, Index, as_array
from ..runtime.workers import Workers
from ..segmentation.segmenter import Segmenter
from .detection import plan_detection


class Predictions(NamedTuple):
    """The edges, and the objects if there are any, of each slice or volume of an image."""

    shape: tuple[int, ...]
    at: Callable[[Index, Workers], tuple[np.ndarray, np.ndarray | None]]


def of_forest(image: Array, forest: Forest, objects: bool, **options: Any) -> Predictions:
    detection, stack = plan_detection(image, forest, foreground=objects and forest.has_foreground, **options)
    segmenter = Segmenter(detection, stack, stack.box)

    def at(index: Index, workers: Workers) -> tuple[np.ndarray, np.ndarray | None]:
        maps = segmenter.detect((*(slice(i, i + 1) for i in index), *stack.box[len(index) :]), workers)
        found = segmenter.label_maps(maps, workers) if objects else None
        return thin_edges(maps.boundary, workers), found

    return Predictions(stack.shape, at)


def of_objects(objects: Array) -> Predictions:
    objects = as_array(objects, "objects")

    def at(index: Index, _: Workers) -> tuple[np.ndarray, np.ndarray]:
        found = as_integer_labels(np.asarray(objects[index]))
        return mark_borders(found), found

    return Predictions(objects.shape, at)


def of_maps(edges: Array, nms: bool) -> Predictions:
    edges = np.asarray(as_array(edges, "edge map"))
    if edges.ndim == 3 and edges.shape[-1] in (3, 4):
        if (edges[..., :3] != edges[..., :1]).any():
            raise InputError("An edge map has one channel, but this is a colour image: give a forest to detect with.")
        edges = edges[..., 0]
    if edges.dtype.kind in "ui" and is_segmentation(edges):
        raise InputError("This is a label image, not an edge map: to score it, give objects=True or --objects.")
    low, high = (float(each.reduce(edges, axis=None)) for each in (np.fmin, np.fmax))
    top = 1 if edges.dtype.kind == "f" or high <= 1 else 255 if edges.itemsize != 2 else 65535
    if low < -1e-3 or high > 1.001 * top:
        raise InputError(f"Edge maps must run from 0 to {top}, but one runs from {low:g} to {high:g}.")

    def at(index: Index, workers: Workers) -> tuple[np.ndarray, None]:
        strengths = edges[index] if top == 1 else np.divide(edges[index], top, dtype=np.float32)
        return thin_edges(strengths, workers) if nms else strengths, None

    return Predictions(edges.shape, at)
