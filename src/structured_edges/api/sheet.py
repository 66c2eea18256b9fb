"""One image's predictions against its annotation."""

import os
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..annotations import Meaning, Truth, interpret
from ..errors import InputError
from ..evaluation.berkeley import berkeley_truths
from ..evaluation.judge import Judge
from ..evaluation.scores import ObjectScores
from ..label_images import label_array, off_canvas, whole_numbers
from ..objects.scoring import score_objects, score_volume
from ..progress import Workers
from ..stack import Array, Index
from .predictions import Predictions


class Row(NamedTuple):
    name: str
    counts: np.ndarray


class Sheet:
    """One image's predictions and annotation."""

    def __init__(
        self,
        name: str,
        predictions: Predictions,
        people: list[Any],
        meaning: Meaning | None,
        mask: Array,
        objects: Array,
        radius: float,
        levels: np.ndarray,
        volume: bool,
    ) -> None:
        self.name, self.predictions, self.meaning, self.radius, self.levels = name, predictions, meaning, radius, levels
        shape, self.axes = predictions.shape, 3 if volume else 2
        if len(shape) < self.axes:
            raise InputError(f"A volume needs z, y and x axes, but the edge map has shape {shape}.")
        self.indices = list(np.ndindex(shape[: -self.axes]))
        self.mask = None if mask is None else label_array(mask, shape, "mask")
        self.objects = None if objects is None else label_array(objects, shape, "objects")
        self.berkeley = isinstance(people[0], str | os.PathLike)
        if meaning is None and not self.berkeley:
            raise InputError("Say what label 0 means: unpainted='background', 'boundary' or 'unlabelled'.")
        self.people = people if self.berkeley else [label_array(each, shape) for each in people]
        if not self.berkeley and meaning is not None and not meaning.has_strokes:
            self.people = off_canvas(self.people)

    def _truths(self, index: Index) -> tuple[list[Truth], np.ndarray | None]:
        """Return each person's truth, or none for a slice that is not annotated, and the mask."""
        inside = None if self.mask is None else np.asarray(self.mask[index]) != 0
        if self.berkeley or self.meaning is None:
            return [truth for path in self.people for truth in berkeley_truths(path, self.predictions.shape)], inside
        planes = [np.asarray(each[index]) for each in self.people]
        if index and not any(plane.any() for plane in (planes if inside is None else [inside])):
            return [], inside
        return [interpret(plane, self.meaning, inside) for plane in planes], inside

    def score(self, index: Index, workers: Workers) -> tuple[list[Row], list[ObjectScores]]:
        """Return a row for each annotated slice of a slice or volume, and how its objects match each person's."""
        slices = list(np.ndindex(self.predictions.shape[-self.axes : -2]))
        read = workers.map("Reading labels", lambda z: self._truths((*index, *z)), slices)
        if not (annotated := {z: each for z, each in zip(slices, read, strict=True) if each[0]}):
            return [], []
        rows, (edges, found) = [], self.predictions.at(index, workers)
        for z, (truths, inside) in annotated.items():
            judge = workers.call("Scoring", partial(Judge, truths, self.radius, workers, inside))
            name = self.name + (str([*index, *z]) if index or z else "")
            rows.append(Row(name, judge.counts(edges[z], self.levels, workers)))
        truths_of = {z: truths for z, (truths, _) in annotated.items()}
        return rows, workers.call("Scoring objects", lambda: self._matched(index, found, truths_of))

    def _matched(self, index: Index, found: np.ndarray | None, truths: dict[Index, list[Truth]]) -> list[ObjectScores]:
        if self.objects is not None:
            found = whole_numbers(np.asarray(self.objects[index]))
        if found is None:
            return []
        if self.axes == 2:
            return [score_objects(found, truth) for truth in truths[()]]
        return [
            score_volume(found, np.asarray(labels[index]), {z: each[person] for z, each in truths.items()})
            for person, labels in enumerate(self.people)
        ]
