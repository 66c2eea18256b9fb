"""Objects in a batch: found, corrected, measured and filtered, in that order."""

from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.exchange.tables import Table
from ...image.arrays import is_lazy
from ...image.stack import as_stack
from ...segmentation.corrections import correct_objects
from ...segmentation.filtering import SIZE_COLUMNS, filter_objects, select_rows
from ...segmentation.objects import Objects
from ...segmentation.table import count_objects, object_table, stream_table
from ..exchange import export_objects
from ..segmentation import find_objects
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

    objects = find_objects(image, request.forest, **request.arguments, **options)
    if request.correction is not None:
        objects = _correct(request, objects, volume)
    labels, confidence = objects

    outcome = Outcome(labels, confidence=confidence)
    table = None
    if filters or request.wanted & {GEOJSON, REVIEW} or (TABLE in request.wanted and not is_lazy(labels)):
        table = object_table(labels, image=image, volume=volume, confidence=confidence, progress=progress)
        if filters:
            outcome.pixels, table = filter_objects(labels, table, image=image, **filters)
            outcome.notes += _note_unit(table, filters)
        outcome.table = [table]
        outcome.summary = _summarise(table)
        outcome.doubt = _measure_doubt(table["confidence"])
    elif TABLE in request.wanted:
        outcome.table = stream_table(labels, None, volume, image, request.workers, confidence=confidence)
    if COUNTS in request.wanted:
        outcome.counts = count_objects(outcome.pixels, image=image, volume=volume)
    outcome.export = partial(export_objects, objects=outcome.pixels, image=image, table=table, progress=progress)
    return outcome


def _correct(request: Request, objects: Objects, volume: bool) -> Objects:
    """Put what the user has painted into the objects."""
    correction = request.correction
    assert correction is not None
    stack = as_stack(request.image)
    objects = objects._replace(labels=stack.arrange(objects.labels))
    painting = correction.labels, correction.meaning, correction.complete, volume
    if is_lazy(objects.labels):
        from ...segmentation.tiled.corrections import correct_in_windows

        labels, confidence = correct_in_windows(objects, *painting, request.workers)
    else:
        labels, confidence = correct_objects(objects, *painting)
    return Objects(stack.restore(labels), confidence)


def _measure_doubt(confidence: np.ndarray) -> float | None:
    """Return the share of the objects that is expected to be wrong, if the forest gives a confidence."""
    known = confidence[~np.isnan(confidence)]
    return 1 - float(known.mean()) if len(known) else None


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
