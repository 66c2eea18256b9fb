"""What jobs do. Nothing here runs on the GUI thread or changes a layer."""

import weakref
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from .. import guidance, warming
from ..annotations import Meaning, interpret
from ..api.detection import as_forest as as_forest
from ..api.detection import nms, planned
from ..api.segmentation import Segmenter, numbered_through
from ..detection.pipeline import Detection, Thinning, on_box
from ..evaluation import matching
from ..evaluation.scores import f_measure, recall_precision
from ..evaluation.truths import Judge
from ..files.batch import process as process
from ..forest import Forest
from ..objects.hierarchy import Hierarchy
from ..progress import Progress, Workers
from ..project import Entry, Project, area_mask
from ..stack import Array, Stack, as_array, blank_labels, is_lazy
from ..tuning.pipeline import TOLERANCE
from ..windows import Box
from .keeping import Draft
from .layers import Subject

_levels: weakref.WeakKeyDictionary[Any, tuple[Any, Any]] = weakref.WeakKeyDictionary()


def warm(progress: Progress) -> None:
    import_module("pandas")  # napari would do this on the GUI thread, for the first Labels layer
    warming.warm(progress)


def _planned(subject: Subject, forest: Forest, **keywords: Any) -> tuple[Detection, Stack]:
    """Plan a detection. A lazy image's levels are measured once, not at each move of the view."""
    pixels = subject.pixels()
    key = (pixels.name, forest.intake) if is_lazy(pixels) else None
    known, levels = _levels.get(subject.layer, (None, None))
    job, stack = planned(pixels, forest, channel_axis=-1, known_levels=levels if key == known else None, **keywords)
    if key:
        _levels[subject.layer] = key, job.levels
    return job, stack


def edges(subject: Subject, forest: Forest, box: Box, keywords: dict[str, Any], progress: Progress) -> np.ndarray:
    afterwards = keywords["nms"] and keywords["volume"]
    job, stack = _planned(subject, forest, **{**keywords, "nms": keywords["nms"] and not afterwards})
    found = on_box(job, stack, box, Workers(progress=progress))[0]
    return nms(found, progress=progress) if afterwards else found


def thinned(data: Array, box: Box, progress: Progress) -> np.ndarray:
    data = as_array(data, "edge map")
    return on_box(Thinning(), Stack(data[..., None]), box, Workers(progress=progress))[0]


def project(drafts: list[Draft], preset: str, settings: dict[str, Any], forest: Forest | None = None) -> Project:
    entries = []
    for draft in drafts:
        labels = draft.labels
        if labels.shape != draft.subject.shape:
            labels = blank_labels(draft.subject.shape, labels.dtype)
            labels[draft.box] = draft.labels[...]
        complete = area_mask(labels.shape, draft.areas) if draft.areas else None
        meaning, image = Meaning(**draft.meaning), draft.subject.pixels()
        entries.append(Entry(draft.name, image, labels, meaning, complete, draft.pixel_size, draft.path, draft.view))
    return Project(entries, preset, settings, forest)


def open_project(path: str) -> Project:
    return Project.load(path)


def _truth(draft: Draft, box: Box) -> Any:
    (entry,) = project([draft], "auto", {}).entries
    plane = (*(axis.start for axis in box[:-2]), *box[-2:])
    parts = [
        interpret(np.asarray(entry.labels[plane]), meaning, None if mask is None else np.asarray(mask[plane]))
        for meaning, mask in entry.parts()
    ]
    return guidance.joined(parts)


def lesson(draft: Draft, box: Box) -> np.ndarray:
    return guidance.lesson(_truth(draft, box)).reshape([axis.stop - axis.start for axis in box])


def errors(
    draft: Draft, forest: Forest, box: Box, keywords: dict[str, Any], threshold: float, progress: Progress
) -> tuple[np.ndarray, str]:
    found = edges(draft.subject, forest, box, {**keywords, "nms": True}, progress)
    plane, tolerance = found.reshape(found.shape[-2:]), forest.learnt.tolerance or TOLERANCE
    judge = Judge([_truth(draft, box)], tolerance)
    recall, precision = recall_precision(judge.counts(plane, np.array([max(threshold, matching.FAINTEST)]))[0])
    text = (
        f"F {f_measure(recall, precision):.2f}: {recall:.0%} of the boundary is found and {precision:.0%} of "
        "the edges are right. Green is a hit, blue a miss, red a false edge."
    )
    return judge.verdicts(plane, threshold).reshape(found.shape), text


def doubt(
    subject: Subject, forest: Forest, box: Box, draft: Draft | None, progress: Progress
) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Return where the trees disagree, and the places in that box that are most worth painting."""
    job, stack = _planned(subject, forest, multiscale=False, sharpen=0, pixel_size=subject.pixel_size)
    workers = Workers(progress=progress)
    maps = [
        on_box(replace(job, detector=replace(job.detector, forest=team)), stack, box, workers)[0]
        for team in forest.teams()
    ]
    spread = guidance.disagreement(maps)
    known = _truth(draft, box).known if draft else False
    return spread, guidance.useful_places(spread.reshape(spread.shape[-2:]), known, forest.learnt.object_size)


class Found:
    """The hierarchies of the slices, or the volumes, in a box."""

    def __init__(
        self, subject: Subject, forest: Forest, box: Box, keywords: dict[str, Any], progress: Progress
    ) -> None:
        job, stack = _planned(subject, forest, foreground=forest.has_foreground, **keywords)
        self.segmenter, self.shape = Segmenter(job, stack, box), [axis.stop - axis.start for axis in box]
        self.hierarchies: list[Hierarchy] = Workers(progress=progress).nested(
            "Finding objects", self.segmenter.hierarchy, self.segmenter.indices
        )

    def objects(self, merge: float | None = None, min_size: int | None = None) -> np.ndarray:
        limits = self.segmenter.limits(merge, min_size)
        cut = np.stack([hierarchy.objects(*limits) for hierarchy in self.hierarchies])
        return numbered_through(cut.reshape(self.shape), self.segmenter.axes)
