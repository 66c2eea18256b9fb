"""What jobs do. Nothing here runs on the GUI thread or changes a layer."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from .. import warming
from ..annotation.entries import Entry, UnusedLabels
from ..annotation.ground_truth import GroundTruth, interpret_labels
from ..annotation.label_images import as_integer_labels, as_label_array, refuse_pictures
from ..annotation.meaning import Meaning
from ..api.batch import process as process
from ..api.detection import as_forest as as_forest
from ..api.detection import plan_detection
from ..api.evaluation import MOST_TOLERANCE
from ..api.project import Project, area_mask
from ..api.segmentation import Segmenter
from ..detection.pipeline import Detection, Thinning, compute_box, fitted
from ..errors import InputError
from ..evaluation.boundaries import BoundaryMatcher
from ..evaluation.scores import f_measure, recall_precision
from ..files.formats import read_labels
from ..forest.model import Forest
from ..image.stack import Array, Stack, as_array, blank_labels, is_lazy
from ..image.windows import Box, box_shape, box_start
from ..runtime.workers import Progress, Workers
from ..tuning import guidance
from ..tuning.pipeline import TOLERANCE
from .keeping import TrainingSnapshot
from .layers import ImageSelection

MOST_LABEL_PIXELS = 1 << 29

_levels: weakref.WeakKeyDictionary[Any, tuple[Any, Any]] = weakref.WeakKeyDictionary()


def warm(progress: Progress) -> None:
    import_module("pandas")  # napari would do this on the GUI thread, for the first Labels layer
    warming.warm(progress)


def _planned(subject: ImageSelection, forest: Forest, **keywords: Any) -> tuple[Detection, Stack]:
    """Plan a detection. A lazy image's levels are measured once, not at each move of the view."""
    pixels = fitted(subject.pixels(), forest, -1, "the image", "choose others under Channels").data
    key = (pixels.name, forest.input_spec) if is_lazy(pixels) else None
    known, levels = _levels.get(subject.layer, (None, None))
    job, stack = plan_detection(
        pixels, forest, channel_axis=-1, known_levels=levels if key == known else None, **keywords
    )
    if key:
        _levels[subject.layer] = key, job.levels
    return job, stack


def edges(
    subject: ImageSelection, forest: Forest, box: Box, keywords: dict[str, Any], progress: Progress
) -> np.ndarray:
    return compute_box(*_planned(subject, forest, **keywords), box, Workers(progress=progress))[0]


def thinned(data: Array, box: Box, progress: Progress) -> np.ndarray:
    data = as_array(data, "edge map")
    return compute_box(Thinning(), Stack(data[..., None]), box, Workers(progress=progress))[0]


def labels_in(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Read a label image in any of its forms, as numbers that napari can paint on."""
    if prod(shape) > MOST_LABEL_PIXELS:
        raise InputError("These labels are too large to read into memory: open them in napari as a Labels layer.")
    refuse_pictures(labels := as_integer_labels(np.asarray(as_label_array(read_labels(path)[0], shape))))
    if labels.min() < 0 or labels.max() >= 1 << 16:
        labels = (np.searchsorted(np.unique(labels), labels) + 1) * (labels != 0)
    return labels.astype(np.uint16 if labels.max() < 1 << 16 else np.int32)


def _entry(draft: TrainingSnapshot, image: Array | None) -> Entry:
    labels = draft.labels
    if labels.shape != draft.subject.shape:
        labels = blank_labels(draft.subject.shape, labels.dtype)
        labels[draft.box] = draft.labels[...]
    complete = area_mask(labels.shape, draft.areas) if draft.areas else draft.complete
    return Entry(
        draft.name, image, labels, Meaning(**draft.meaning), complete, draft.pixel_size, draft.path, draft.view
    )


def project(
    drafts: list[TrainingSnapshot],
    preset: str,
    settings: dict[str, Any],
    forest: Forest | None = None,
    spares: Sequence[UnusedLabels] = (),
) -> Project:
    entries = [_entry(draft, draft.subject.pixels()) for draft in drafts]
    return Project(entries, preset, settings, forest, list(spares))


def _truth(draft: TrainingSnapshot, box: Box) -> GroundTruth:
    entry, plane = _entry(draft, None), (*box_start(box[:-2]), *box[-2:])
    parts = [
        interpret_labels(np.asarray(entry.labels[plane]), meaning, None if mask is None else np.asarray(mask[plane]))
        for meaning, mask in entry.parts()
    ]
    return guidance.joined(parts)


def lesson(draft: TrainingSnapshot, box: Box) -> np.ndarray:
    return guidance.lesson(_truth(draft, box)).reshape(box_shape(box))


def errors(
    draft: TrainingSnapshot, forest: Forest, box: Box, keywords: dict[str, Any], threshold: float, progress: Progress
) -> tuple[np.ndarray, str]:
    found = edges(draft.subject, forest, box, {**keywords, "nms": True}, progress)
    judge = BoundaryMatcher([_truth(draft, box)], min(forest.learnt.tolerance or TOLERANCE, MOST_TOLERANCE), Workers())
    verdicts, counts = judge.verdicts(found.reshape(found.shape[-2:]), threshold)
    recall, precision = recall_precision(counts)
    text = (
        f"F {f_measure(recall, precision):.2f}: {recall:.0%} of the boundary is found and {precision:.0%} of "
        "the edges are right. Green is a hit, blue a miss, red a false edge."
    )
    return verdicts.reshape(found.shape), text


def doubt(
    subject: ImageSelection, forest: Forest, box: Box, draft: TrainingSnapshot | None, progress: Progress
) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Return where the trees disagree, and the places in that box that are most worth painting."""
    job, stack = _planned(subject, forest, multiscale=False, sharpen=0, pixel_size=subject.pixel_size)
    workers = Workers(progress=progress)
    maps = [
        compute_box(replace(job, detector=replace(job.detector, forest=team)), stack, box, workers)[0]
        for team in forest.teams()
    ]
    spread = guidance.disagreement(maps)
    known = _truth(draft, box).known if draft else False
    return spread, guidance.useful_places(spread.reshape(spread.shape[-2:]), known, forest.learnt.object_size)


class Found:
    """The hierarchies of the slices, or the volumes, in a box."""

    def __init__(
        self, subject: ImageSelection, forest: Forest, box: Box, keywords: dict[str, Any], progress: Progress
    ) -> None:
        job, stack = _planned(subject, forest, foreground=forest.has_foreground, **keywords)
        self.segmenter = segmenter = Segmenter(job, stack, box)
        self.hierarchies = Workers(progress=progress).nested(
            "Finding objects",
            lambda part, workers: segmenter.hierarchy(segmenter.maps(part, workers), workers),
            segmenter.parts,
        )

    def objects(self, limits: tuple[float, int], progress: Progress) -> np.ndarray:
        return self.segmenter.objects(lambda number, _: self.hierarchies[number], limits, Workers(progress=progress))
