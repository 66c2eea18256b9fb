"""Edge maps in a batch."""

from numbers import Real
from typing import Any

from ...errors import InputError
from ..detection import detect
from .task import REVIEW, Outcome, Request, Task


def _check(options: dict[str, Any]) -> None:
    threshold = options.get("threshold", 0)
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise InputError(f"threshold must be a number from 0 to 1, not {threshold!r}.")


def _run(request: Request) -> Outcome:
    options = dict(request.options)
    threshold = options.pop("threshold", 0)
    edges = detect(request.image, request.forest, **request.arguments, **options)
    return Outcome(edges * (edges >= threshold) if threshold else edges)


EDGES = Task(
    name="edges",
    options=frozenset({"multiscale", "sharpen", "volume", "nms", "threshold", "output"}),
    companions=frozenset({REVIEW}),
    check=_check,
    run=_run,
    takes_corrections=False,
)
