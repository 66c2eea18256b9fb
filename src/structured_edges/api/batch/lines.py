"""Lines in a batch: traced with what the user has painted, and measured."""

from functools import partial
from typing import Any

import numpy as np

from ...files.exchange.tables import Table
from ...image.stack import as_stack
from ...lines.result import Lines
from ..line_export import draw_mask_image, export_lines
from ..line_steps import check_limits
from ..tracing import trace
from .task import COUNTS, GEOJSON, REVIEW, ROIS, SVG, TABLE, Outcome, Request, Task

UNIT_NAMES = {"px": "pixels", "um": "µm"}


def _check(options: dict[str, Any]) -> None:
    check_limits(options.get("threshold"), options.get("min_length", 0))


def _run(request: Request) -> Outcome:
    lines = trace(request.image, request.forest, **request.arguments, **request.options, **_get_painting(request))
    outcome = Outcome(draw_mask_image(lines).data)
    outcome.export = partial(export_lines, lines=lines, progress=request.workers.report)
    if request.wanted & {TABLE, COUNTS, REVIEW}:
        table = lines.table()
        outcome.table = [table]
        outcome.counts = lines.summary()
        outcome.summary = _summarise(table, outcome.counts, lines.layout.unit)
        outcome.doubt = _measure_doubt(lines)
    if request.options.get("min_length"):
        outcome.notes.append(f"The shortest length was taken in {UNIT_NAMES[lines.layout.unit]}.")
    return outcome


def _get_painting(request: Request) -> dict[str, Any]:
    """Return the arguments of `trace` that put the user's correction into the lines."""
    correction = request.correction
    if correction is None:
        return {}
    restore = as_stack(request.image).restore
    complete = None if correction.complete is None else restore(correction.complete)
    return {"annotation": restore(correction.labels), "meaning": correction.meaning, "complete": complete}


def _summarise(table: Table, slices: Table, unit: str) -> dict[str, float]:
    """Sum up all slices of an image in one row."""
    widths = table[f"width_{unit}"]
    widths = widths[np.isfinite(widths)]
    density = f"length_per_area_per_{unit}"
    return {
        **{name: int(slices[name].sum()) for name in ("lines", "pieces", "junctions")},
        f"length_{unit}": float(slices[f"length_{unit}"].sum()),
        density: float(slices[density].mean()),
        f"median_width_{unit}": float(np.median(widths)) if len(widths) else np.nan,
    }


def _measure_doubt(lines: Lines) -> float:
    """Return one less the mean strength along all lines. A forest is faint where it meets what it has not learnt."""
    lengths = lines.curves.measure_lengths()
    return 1 - float(np.average(lines.strengths, weights=lengths)) if lengths.any() else 1.0


LINES = Task(
    name="lines",
    options=frozenset({"multiscale", "sharpen", "threshold", "min_length", "follow_crossings"}),
    companions=frozenset({TABLE, COUNTS, ROIS, GEOJSON, SVG, REVIEW}),
    check=_check,
    run=_run,
)
