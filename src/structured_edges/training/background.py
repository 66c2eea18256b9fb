"""What is background, where only some objects are painted. It is decided by looks, before any tree is grown.

A pixel is *unlike the objects* if nearly all of the pixels that resemble it, in brightness and texture, are not painted
as objects. One such test answers two questions:

- Without background strokes, the surroundings of the painted objects are background where they are unlike the
  objects, provided that most of them are. In a mosaic, the surroundings are more of the same.
- Among boundary strokes, background strokes may be scribbles inside cells that say only "no boundary here". They are
  background only if most of what lies under them is unlike the objects.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ..annotation.ground_truth import distance_to, fill_from_nearest, mark_outlines
from ..features.looks import measure_looks
from ..runtime.workers import Workers
from .examples import Example

DIAMETER = 24
"""Larger objects are reduced to this many pixels across, so that texture is measured in proportion to them."""
REACH = 0.5
"""The surroundings of an object end this many typical diameters from it."""
MOST_REACH = 40
SAMPLES = 1500
NEIGHBOURS = 12
MOST_ALIKE = 1
"""A pixel is unlike the objects if at most this many of its nearest neighbours in looks lie in one."""
UNLIKE_SHARE = 0.65
"""Grains that each have their own grey reach a little less than this by chance."""
FEWEST_OBJECTS = 3
"""Fewer than this do not show how much objects differ among themselves."""
LEAST_BACKGROUND = 0.01
"""Full labels that leave less than this share unpainted are a mosaic with a few gaps, and show no background."""
PARTS = 4
MOST_EXAMPLES = 12


class _View(NamedTuple):
    """An example with its surroundings, reduced in size."""

    example: Example
    looks: np.ndarray
    """(y, x, measure)"""
    parts: np.ndarray
    """The objects, each with what lies nearest to it, are dealt into `PARTS` parts."""
    objects: np.ndarray
    others: np.ndarray
    """The pixels that may be background."""


def settle_background(examples: list[Example], diameter: float | None, workers: Workers) -> list[Example]:
    """Return the examples with the background that their looks imply. `diameter` is that of the painted objects."""
    truths = [example.truths[0] for example in examples]
    has_strokes = any(truth.background.any() for truth in truths)
    has_lines = any(truth.lines.any() for truth in truths)
    if has_strokes and all(example.unpainted == "background" for example in examples):
        share = sum(truth.background.sum() for truth in truths) / sum(truth.known.sum() for truth in truths)
        return examples if share >= LEAST_BACKGROUND else list(map(_drop_background, examples))
    is_open = all(example.unpainted == "unlabelled" and len(example.truths) == 1 for example in examples)
    if diameter is None or not is_open or (has_strokes and not has_lines):
        return examples

    chosen = examples[:: -(-len(examples) // MOST_EXAMPLES)]
    differ = False
    if sum(np.count_nonzero(np.unique(example.truth().regions)) for example in chosen) >= FEWEST_OBJECTS:
        stage = "Looking for the background"
        views = workers.map(stage, lambda item: _make_view(*item, diameter, has_strokes), enumerate(chosen))
        unlike = _mark_unlike(views, workers)
        differ = sum(map(np.sum, unlike)) > UNLIKE_SHARE * sum(view.others.sum() for view in views)

    if has_strokes and not differ:
        return list(map(_drop_background, examples))
    if differ and not has_strokes:
        marked = {id(old): _add_background(view, own) for old, view, own in zip(chosen, views, unlike, strict=True)}
        return [marked.get(id(example), example) for example in examples]
    return examples


def _make_view(number: int, example: Example, diameter: float, has_strokes: bool) -> _View:
    reach = min(REACH * diameter / max(example.zoom), MOST_REACH)
    example = example.narrowed(example.window.grown(int(reach)).meeting(example.around))
    zoom_y, zoom_x = (zoom * min(1, DIAMETER / diameter) for zoom in example.zoom)
    image = example.source.working(example.window.scaled((zoom_y, zoom_x)), (zoom_y, zoom_x))

    truth = example.truth()
    objects = (truth.regions > 0) & truth.known
    parts = (fill_from_nearest(truth.regions, objects).astype(np.int32) + number) % PARTS
    if has_strokes:
        # Scribbles keep clear of boundaries, so they are compared with the objects' insides.
        others = truth.background
        objects &= distance_to(mark_outlines(truth.regions)) > reach / 4
    else:
        others = (distance_to(objects) <= reach) & ~truth.known
    parts, objects, others = (_resize(each.astype(np.uint8), image.shape[1:]) for each in (parts, objects, others))
    return _View(example, measure_looks(image), parts, objects > 0, others > 0)


def _resize(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _mark_unlike(views: list[_View], workers: Workers) -> list[np.ndarray]:
    """Mark those of each view's other pixels that are unlike the objects. A pixel is not compared with its own part."""
    objects = np.concatenate([view.looks[view.objects] for view in views])
    object_parts = np.concatenate([view.parts[view.objects] for view in views])
    others = np.concatenate([view.looks[view.others] for view in views])
    other_parts = np.concatenate([view.parts[view.others] for view in views])
    unlike = np.zeros(len(others), bool)

    def compare(part: int) -> None:
        samples = [objects[object_parts != part], others[other_parts != part]]
        count = min(SAMPLES, *map(len, samples))
        if count >= NEIGHBOURS:
            known = np.concatenate([each[np.linspace(0, len(each) - 1, count).astype(int)] for each in samples])
            spread = known.std(axis=0) + 1e-3
            nearest = cKDTree(known / spread).query(others[other_parts == part] / spread, NEIGHBOURS, eps=1)[1]
            unlike[other_parts == part] = (nearest < count).sum(axis=1) <= MOST_ALIKE

    workers.map("Looking for the background", compare, range(PARTS))
    marks = [view.others.copy() for view in views]
    for own, values in zip(marks, np.split(unlike, np.cumsum([own.sum() for own in marks])), strict=False):
        own[own] = values
    return marks


def _add_background(view: _View, unlike: np.ndarray) -> Example:
    # The rim of such an area may be that of an object which nobody has painted.
    inner = cv2.erode((unlike | ~view.others).view(np.uint8), np.ones((3, 3), np.uint8)) & view.others
    example = view.example
    (truth,) = example.truths
    background = np.zeros(truth.known.shape, bool)
    background[example.window.within(example.around)] = _resize(inner, example.window.shape)
    return replace(
        example, truths=[replace(truth, known=truth.known | background, background=background & ~truth.known)]
    )


def _drop_background(example: Example) -> Example:
    nowhere = np.broadcast_to(False, example.around.shape)
    return replace(example, truths=[replace(truth, background=nowhere) for truth in example.truths])
