"""Objects in a batch: found, corrected, measured and filtered, in that order."""

from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.exchange.tables import Table
from ...image.stack import as_stack
from ...segmentation.corrections import CorrectedObjects
from ...segmentation.filtering import SIZE_COLUMNS, filter_objects, select_rows
from ...segmentation.table import count_objects, object_table
from ..exchange import export_objects
from ..segmentation import segment
from .task import COUNTS, GEOJSON, REVIEW, ROIS, TABLE, Outcome, Request, Task

FILTERS = {"min_size", "max_size", "exclude_border", "min_confidence"}
UNIT_NAMES = {"px2": "pixels", "px3": "voxels", "um2": "µm²", "um3": "µm³"}


def _check(options: dict[str, Any]) -> None:
    filters = options.get("filters", {})
    if not isinstance(filters, dict) or filters.keys() - FILTERS:
        raise InputError(f"filters must be a dict with any of {', '.join(sorted(FILTERS))}, not {filters!r}.")
    no_objects = {"area_px2": np.empty(0), "confidence": np.empty(0), "touches_border": np.empty(0, bool)}
    select_rows(no_objects, **filters)


def _run(request: Request) -> Outcome:
    image = request.image
    options = dict(request.options)
    filters = options.pop("filters", {})
    volume = options.get("volume", False)
    progress = request.workers.report

    labels = segment(image, request.forest, **request.arguments, **options)
    confidence = None
    if request.correction is not None:
        labels, confidence = _correct(request, labels, confidence, volume)

    outcome = Outcome(labels, confidence=confidence)
    if filters or request.wanted & {TABLE, GEOJSON, REVIEW}:
        table = object_table(labels, image=image, volume=volume, confidence=confidence, progress=progress)
        if filters:
            outcome.pixels, table = filter_objects(labels, table, image=image, **filters)
            outcome.notes += _note_unit(table, filters)
        outcome.table = table
        outcome.summary = _summarise(table)
    if COUNTS in request.wanted:
        outcome.counts = count_objects(outcome.pixels, image=image, volume=volume)
    outcome.export = partial(
        export_objects, objects=outcome.pixels, image=image, table=outcome.table, progress=progress
    )
    return outcome


def _correct(
    request: Request, labels: np.ndarray, confidence: np.ndarray | None, volume: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Put what the user has painted into the objects."""
    correction = request.correction
    assert correction is not None
    stack = as_stack(request.image)
    corrected = CorrectedObjects(
        stack.arrange(labels),
        np.asarray(correction.labels),
        correction.meaning,
        complete=None if correction.complete is None else np.asarray(correction.complete),
        volume=volume,
        confidence=confidence,
    )
    return stack.restore(corrected.labels), corrected.confidence


def _find_size_column(table: Table) -> str:
    return next(name for name in SIZE_COLUMNS if name in table)


def _note_unit(table: Table, filters: dict[str, Any]) -> list[str]:
    """Say what the limits of size were measured in, since that depends on whether a file has a pixel size."""
    if filters.get("min_size") is None and filters.get("max_size") is None:
        return []
    unit = _find_size_column(table).rpartition("_")[2]
    return [f"The limits of size were taken in {UNIT_NAMES[unit]}."]


def _summarise(table: Table) -> dict[str, float]:
    column = _find_size_column(table)
    sizes = table[column]
    return {
        "objects": len(sizes),
        "at_border": int(table["touches_border"].sum()),
        f"median_{column}": float(np.median(sizes)) if len(sizes) else np.nan,
        f"total_{column}": float(sizes.sum()),
    }


OBJECTS = Task(
    name="objects",
    options=frozenset({"multiscale", "sharpen", "volume", "merge", "min_size", "link", "tiled", "filters"}),
    companions=frozenset({TABLE, COUNTS, ROIS, GEOJSON, REVIEW}),
    check=_check,
    run=_run,
)
