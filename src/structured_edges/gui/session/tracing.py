"""The lines of the current image, with the user's painting imposed on them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import structured_edges as se

from ...errors import InputError
from ...image.windows import Box, box_start, enclosing_box
from ...runtime.workers import Progress
from .edges import Edges
from .follower import Follower
from .images import TrainingImage
from .state import LINES, Result, State

if TYPE_CHECKING:
    from ...api.ridges import Ridges
    from ...lines.result import Lines

SELECTING = "select lines"
DRAWING_TOLERANCE = 0.15
"""Lines are drawn with so few points that they move by about this many pixels."""
MOST_SEGMENTS = 60_000
"""If there would be more segments than this to draw, the tolerance grows."""


@dataclass(frozen=True)
class Traced:
    """The lines of a box of the image, with their measurements."""

    ridges: "Ridges"
    edits: int
    """How many of `Tracing._edits` the ridges have taken in."""
    lines: "Lines"
    table: dict[str, np.ndarray]
    summary: dict[str, np.ndarray]
    drawing: Result


def draw_segments(lines: "Lines", box: Box) -> Result:
    """Return lines as (segment, 2, axis): the start of each straight piece, from the box's corner, and its step."""
    curves = lines.curves.simplify(DRAWING_TOLERANCE)
    if (excess := len(curves.points) / MOST_SEGMENTS) > 1:
        # Halving the number of points takes four times the tolerance.
        curves = lines.curves.simplify(min(DRAWING_TOLERANCE * excess**2, 1))
    owners = curves.owners
    points = np.column_stack([lines.indices[owners], curves.points]) - box_start(box)
    firsts = np.flatnonzero(owners[1:] == owners[:-1])
    segments = np.stack([points[firsts], points[firsts + 1] - points[firsts]], axis=1)
    return Result(box, segments, count=len(lines), owners=owners[firsts])


def _trace(ridges: "Ridges", box: Box, edits: int, limits: dict[str, Any], progress: Progress) -> Traced:
    lines = ridges.trace(**limits, progress=progress)
    return Traced(ridges, edits, lines, lines.table(), lines.summary(), draw_segments(lines, box))


class Tracing(Follower):
    """Finds the ridges once for each forest. The slider and the painting then only select among them."""

    role = LINES

    def __init__(self, state: State, edges: Edges) -> None:
        super().__init__(state)
        self._edges = edges
        self.limits: dict[str, Any] = {}
        """Any of threshold, min_length and follow_crossings that the user has set."""
        self.traced: Traced | None = None
        self._edits: list[Box] = []
        """The boxes that have been painted since this image was first traced."""
        state.painted.connect(self._painted)

    @property
    def threshold(self) -> float:
        forest = self.state.forest
        learnt = (forest.learnt.line_threshold or forest.learnt.threshold) if forest else 0.3
        return self.limits.get("threshold", learnt)

    def options(self) -> dict[str, Any]:
        """Return the arguments of `find_ridges` for the current image. A volume is traced slice by slice."""
        options = self.state.input_options(volume=False) | self._edges.detection_options()
        del options["volume"]
        return options

    def require(self) -> Traced:
        if self.traced is None:
            busy = self.runner.is_running(self.role)
            raise InputError("The lines are still being traced." if busy else "Press Trace lines first.")
        return self.traced

    def set_limits(self, **changes: float | bool) -> None:
        self.limits |= changes
        self.changed.emit()
        self._select()

    def reset(self) -> None:
        """Forget the user's threshold, for a forest that has nothing to do with the last."""
        self.limits.pop("threshold", None)

    def _compute(self, box: Box, delay: float) -> None:
        image = self.state.require_image()
        pixels = image.image
        forest = self.state.require_forest()
        options = self.options()
        content = image.annotation.content if image.annotation.is_painted else None
        edits = len(self._edits)
        limits = dict(self.limits)

        def work(progress: Progress) -> Traced:
            # The labels need no copy: a stroke that is made meanwhile is in `_edits`, and is imposed afterwards.
            if content is not None:
                options.update(annotation=content.labels, meaning=content.meaning, complete=content.complete_mask())
            ridges = se.find_ridges(pixels, forest, region=box, progress=progress, **options)
            return _trace(ridges, box, edits, limits, progress)

        def done(traced: Traced) -> None:
            self.runner.cancel(SELECTING)
            self._show(traced)
            if limits != self.limits or edits < len(self._edits):
                self._select()

        self.runner.start(self.role, "Tracing lines", work, done, delay=delay)

    def _painted(self, image: TrainingImage, box: Box | None) -> None:
        if image is self.state.current and self._box is not None:
            self._edits.append(box or image.box)
            self._select()

    def _select(self) -> None:
        """Impose what has been painted meanwhile, and select lines. Until that is done the old ones stay."""
        traced = self.traced
        if traced is None:
            return
        content = self.state.require_image().annotation.content
        edits = len(self._edits)
        painted = self._edits[traced.edits :]
        limits = dict(self.limits)

        def work(progress: Progress) -> Traced:
            ridges = traced.ridges
            if painted:
                ridges = ridges.impose(
                    content.labels,
                    content.meaning,
                    complete=content.complete_mask(),
                    changed=enclosing_box(painted),
                    progress=progress,
                )
            return _trace(ridges, traced.drawing.box, edits, limits, progress)

        self.runner.start(SELECTING, "Tracing lines", work, self._show, compiled=False)

    def _show(self, traced: Traced) -> None:
        self.traced = traced
        self.state.show_result(self.role, traced.drawing)
        self.changed.emit()

    def _forget(self) -> None:
        self.traced = None
        self._edits = []
        self.runner.cancel(SELECTING)
        super()._forget()
