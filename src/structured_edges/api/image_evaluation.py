"""One image's predictions against its annotation."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..annotation.berkeley import read_berkeley_truths
from ..annotation.ground_truth import GroundTruth, find_regions, interpret_labels, mark_borders
from ..annotation.label_images import as_integer_labels, as_label_array
from ..annotation.line_masks import settle_line_masks
from ..annotation.meaning import Meaning
from ..annotation.settling import settle_labels
from ..errors import InputError
from ..evaluation.boundaries import BoundaryMatcher
from ..evaluation.lines import score_lines
from ..evaluation.objects import score_slice, score_volume
from ..evaluation.scores import LineScores
from ..forest.objects import ObjectScores
from ..image.arrays import Array, Index
from ..image.image import Image
from ..image.stack import Stack, as_stack
from ..runtime.workers import Workers
from .line_evaluation import DrawLines
from .predictions import Predictions


class SliceCounts(NamedTuple):
    """The result of `BoundaryMatcher.counts` for one slice."""

    name: str
    counts: np.ndarray


class PartScores(NamedTuple):
    """The scores of one slice or volume."""

    slices: list[SliceCounts]
    objects: list[ObjectScores]
    """One for each annotator, if objects are scored."""
    lines: list[LineScores]
    """One for each slice, if lines are scored."""


@dataclass(frozen=True)
class Reference:
    """The annotation that an image is scored against."""

    label_images: list[Array]
    """One for each annotator, in the order of the predictions' stack."""
    meaning: Meaning
    mask: Array | None
    berkeley_truths: list[GroundTruth]
    """One for each annotator of a BSDS file, which takes the place of label images."""

    @classmethod
    def of(cls, annotators: list[Any], meaning: Meaning | None, mask: Array, stack: Stack, volume: bool) -> "Reference":
        """Return the reference from label images, or from the paths of BSDS files."""
        if mask is not None:
            mask = as_label_array(stack.arrange(mask, "mask"), stack.shape, "mask")
        if isinstance(annotators[0], str | os.PathLike):
            truths = [truth for path in annotators for truth in read_berkeley_truths(path, stack.shape)]
            return cls([], Meaning("background"), mask, truths)
        if meaning is None:
            raise InputError("Say what label 0 means: unpainted='background', 'boundary' or 'unlabelled'.")
        for labels in annotators:
            if volume and isinstance(labels, Image):
                as_stack(labels).require_volume()
        label_images = [as_label_array(stack.arrange(labels), stack.shape) for labels in annotators]
        count = len(label_images)
        return cls(settle_labels(label_images, [meaning] * count, [mask] * count), meaning, mask, [])

    def with_line_masks(self, expected: bool) -> "Reference":
        """Return the reference in which a thin mask stands for its centre lines, as it does in training."""
        if not self.label_images:
            return self
        return replace(self, meaning=settle_line_masks(self.label_images, self.meaning, expected))

    def read_labels(self, index: Index) -> list[np.ndarray]:
        return [as_integer_labels(np.asarray(labels[index])) for labels in self.label_images]

    def interpret_found(self, index: Index, found: np.ndarray) -> Meaning:
        """Return the meaning of a label image that is scored.

        Its labels are all objects, unless it is a copy of the annotation and has the very same strokes.
        """
        meaning = self.meaning
        strokes = []
        for label in (meaning.background_label, meaning.boundary_label):
            annotations = self.read_labels(index) if label else []
            is_copy = any(np.array_equal(found == label, each == label) for each in annotations)
            strokes.append(label if is_copy else None)
        return Meaning(meaning.unpainted, *strokes)

    def read_mask(self, index: Index) -> np.ndarray | None:
        return None if self.mask is None else np.asarray(self.mask[index]) != 0

    def read_truths(self, index: Index) -> list[GroundTruth]:
        """Return each annotator's truth for a slice, or none if it is not annotated.

        A slice without paint is annotated only if 0 is background: it is then known to be empty.
        """
        if self.berkeley_truths:
            return self.berkeley_truths
        inside = self.read_mask(index)
        if inside is not None and not inside.any():
            return []
        planes = self.read_labels(index)
        if self.meaning.unpainted != "background" and not any(plane.any() for plane in planes):
            return []
        return [interpret_labels(plane, self.meaning, inside) for plane in planes]


@dataclass(frozen=True, kw_only=True)
class ImageEvaluation:
    """Scores an image one slice at a time or, with `volume`, one volume at a time."""

    name: str
    predictions: Predictions
    reference: Reference
    tolerance: float
    """In pixels."""
    thresholds: np.ndarray
    volume: bool
    draw_lines: DrawLines | None = None

    def score(self, workers: Workers) -> list[PartScores]:
        stack = self.predictions.stack
        if self.volume:
            stack.require_volume()
        indices = list(np.ndindex(stack.shape[: -3 if self.volume else -2]))
        return workers.nested("Scoring", self._score_part, indices)

    def _score_part(self, index: Index, workers: Workers) -> PartScores:
        # `z` indexes a slice within the part, so it is () if the part is itself a slice.
        slices = list(np.ndindex(self.predictions.stack.shape[len(index) : -2]))
        read = workers.map("Reading labels", lambda z: self.reference.read_truths((*index, *z)), slices)
        truths = {z: each for z, each in zip(slices, read, strict=True) if each}
        scores = PartScores([], [], [])
        if not truths:
            return scores

        edges, found = self.predictions.predict(index, workers)
        meaning = None if found is None else self.reference.interpret_found(index, found)
        regions = None
        for z, slice_truths in truths.items():
            inside = self.reference.read_mask((*index, *z))
            if found is not None and meaning is not None and (edges is None or not self.volume):
                read_found = workers.call("Reading objects", partial(find_regions, found[z], meaning, inside))
                regions = read_found.regions
            slice_edges = edges[z] if edges is not None else mark_borders(read_found.regions) | read_found.lines
            matcher = workers.call("Scoring", partial(BoundaryMatcher, slice_truths, self.tolerance, workers, inside))
            name = self.name + (str([*index, *z]) if index or z else "")
            scores.slices.append(SliceCounts(name, matcher.counts(slice_edges, self.thresholds, workers)))
            if self.draw_lines is not None:
                scores.lines.append(score_lines(self.draw_lines((*index, *z), workers), matcher, workers))
        if found is not None and meaning is not None:
            for label in filter(None, (meaning.background_label, meaning.boundary_label)):
                found = found * (found != label)
            scores.objects.extend(workers.call("Scoring objects", partial(self._match, index, found, regions, truths)))
        return scores

    def _match(
        self, index: Index, found: np.ndarray, regions: Any, truths: dict[Index, list[GroundTruth]]
    ) -> list[ObjectScores]:
        """Score the objects of a part against each annotator's. `regions` are those of `found`, if that is a slice."""
        inside = self.reference.read_mask(index)
        label_images = self.reference.read_labels(index)
        if self.volume:
            return [
                score_volume(found, labels, {z: each[annotator] for z, each in truths.items()}, inside)
                for annotator, labels in enumerate(label_images)
            ]
        return [
            score_slice(found, regions, labels, truths[()][annotator], inside)
            for annotator, labels in enumerate(label_images)
        ]
