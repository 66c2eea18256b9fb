"""One image's predictions against its annotation."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..annotation.berkeley import read_berkeley_truths
from ..annotation.ground_truth import GroundTruth, interpret_labels
from ..annotation.label_images import as_integer_labels, as_label_array, with_background
from ..annotation.meaning import Meaning
from ..errors import InputError
from ..evaluation.boundaries import BoundaryMatcher
from ..evaluation.objects import score_objects, score_volume
from ..evaluation.scores import ObjectScores
from ..image.arrays import Array, Index
from ..runtime.workers import Workers
from .predictions import Predictions


class Row(NamedTuple):
    name: str
    counts: np.ndarray


@dataclass(frozen=True)
class Annotation:
    """Each person's label image or, if there is no `meaning`, the truths of BSDS files."""

    annotators: list[Any]
    meaning: Meaning | None
    mask: Array | None

    @classmethod
    def of(cls, annotators: list[Any], meaning: Meaning | None, mask: Array, shape: tuple[int, ...]) -> "Annotation":
        mask = None if mask is None else as_label_array(mask, shape, "mask")
        if isinstance(annotators[0], str | os.PathLike):
            return cls([truth for path in annotators for truth in read_berkeley_truths(path, shape)], None, mask)
        if meaning is None:
            raise InputError("Say what label 0 means: unpainted='background', 'boundary' or 'unlabelled'.")
        annotators = [as_label_array(each, shape) for each in annotators]
        return cls(with_background(annotators) if meaning.is_plain else annotators, meaning, mask)

    def at(self, index: Index) -> tuple[list[GroundTruth], np.ndarray | None]:
        """Return each person's truth, or none for a slice that is not annotated, and the mask."""
        inside = None if self.mask is None else np.asarray(self.mask[index]) != 0
        if self.meaning is None:
            return self.annotators, inside
        planes = [np.asarray(each[index]) for each in self.annotators]
        if index and not any(plane.any() for plane in (planes if inside is None else [inside])):
            return [], inside
        return [interpret_labels(plane, self.meaning, inside) for plane in planes], inside


@dataclass(frozen=True, kw_only=True)
class ImageEvaluation:
    name: str
    predictions: Predictions
    annotation: Annotation
    objects: Array | None
    """A label image to score in place of the predictions' own."""
    radius: float
    levels: np.ndarray
    volume: bool

    def scores(self, workers: Workers) -> list[tuple[list[Row], list[ObjectScores]]]:
        """Return for each slice or volume a row an annotated slice, and how its objects match each person's."""
        shape, axes = self.predictions.shape, 3 if self.volume else 2
        if len(shape) < axes:
            raise InputError(f"A volume needs z, y and x axes, but the edge map has shape {shape}.")
        return workers.nested("Scoring", self._score, list(np.ndindex(shape[:-axes])))

    def _score(self, index: Index, workers: Workers) -> tuple[list[Row], list[ObjectScores]]:
        slices = list(np.ndindex(self.predictions.shape[len(index) : -2]))
        read = workers.map("Reading labels", lambda z: self.annotation.at((*index, *z)), slices)
        if not (annotated := {z: each for z, each in zip(slices, read, strict=True) if each[0]}):
            return [], []
        rows, (edges, found) = [], self.predictions.at(index, workers)
        for z, (truths, inside) in annotated.items():
            judge = workers.call("Scoring", partial(BoundaryMatcher, truths, self.radius, workers, inside))
            name = self.name + (str([*index, *z]) if index or z else "")
            rows.append(Row(name, judge.counts(edges[z], self.levels, workers)))
        if self.objects is not None:
            found = as_integer_labels(np.asarray(self.objects[index]))
        if found is None:
            return rows, []
        truths_of = {z: truths for z, (truths, _) in annotated.items()}
        return rows, workers.call("Scoring objects", lambda: self._matched(index, found, truths_of))

    def _matched(self, index: Index, found: np.ndarray, truths: dict[Index, list[GroundTruth]]) -> list[ObjectScores]:
        if (meaning := self.annotation.meaning) and meaning.is_plain:
            (found,) = with_background([found])
        if not self.volume:
            return [score_objects(found, truth) for truth in truths[()]]
        return [
            score_volume(found, np.asarray(labels[index]), {z: each[annotator] for z, each in truths.items()})
            for annotator, labels in enumerate(self.annotation.annotators)
        ]
