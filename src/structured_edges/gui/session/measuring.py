"""The table of the objects on screen, and the filters that decide which those are."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np
from psygnal import Signal

import structured_edges as se

from ...image.image import Image
from ...image.windows import Box, box_start, shift_box
from ...runtime.workers import Progress
from .follower import holds
from .objects import Objects
from .state import State
from .tools import Point, Tool, Tools

Table = dict[str, np.ndarray]
MEASURING = "measuring"
EDIT_DELAY = 0.05


@dataclass(frozen=True)
class Filters:
    """The arguments of `filter_objects`. Sizes are in the unit of the table."""

    min_size: float | None = None
    max_size: float | None = None
    exclude_border: bool = False
    min_confidence: float | None = None


@dataclass(frozen=True)
class Measured:
    """The objects of a box of an image that pass the filters, with their measurements."""

    image: Image
    box: Box
    labels: np.ndarray
    table: Table
    counts: Table
    """One row for each frame or slice."""
    hidden: np.ndarray
    """The labels that did not pass."""


class Measuring:
    changed = Signal()
    selected = Signal(int)
    """Gives the label of the object that was clicked in the image, or 0."""

    def __init__(self, state: State, objects: Objects, tools: Tools) -> None:
        self.state = state
        self.objects = objects
        self.filters = Filters()
        self.measured: Measured | None = None
        self._watchers = 0
        self.select_tool = Tool(
            "Select", "I", "Click an object to find its row in the table.", self._clicked, prepare=objects.follow
        )
        tools.add(self.select_tool)
        objects.edited.connect(self._measure)

    def watch(self, on: bool) -> None:
        """Say that a table has come into view, or gone. Objects are measured only for one, or for a filter."""
        self._watchers += 1 if on else -1
        if on and self.measured is None:
            self._measure()

    def set_filters(self, **changes: float | bool | None) -> None:
        self.filters = replace(self.filters, **changes)  # type: ignore[arg-type]
        if self.filters == Filters():
            self.objects.hide(np.zeros(0, int))
        self._measure()
        self.changed.emit()

    def prepare(self) -> Callable[[Progress], Measured]:
        """Return the work that measures the objects as they are at this moment."""
        candidates, corrected = self.objects.require()
        image = self.state.require_image().image
        labels = corrected.labels.copy()
        confidence = corrected.confidence
        filters = asdict(self.filters)
        box, volume = candidates.box, candidates.volume

        def work(progress: Progress) -> Measured:
            table = se.object_table(
                labels, volume=volume, image=image, confidence=confidence, region=box, progress=progress
            )
            kept, passed = se.filter_objects(labels, table, region=box, image=image, **filters)
            counts = se.count_objects(kept, volume=volume, image=image, region=box)
            return Measured(image, box, kept, passed, counts, np.setdiff1d(table["label"], passed["label"]))

        return work

    def _measure(self) -> None:
        if self.objects.corrected is None or (not self._watchers and self.filters == Filters()):
            self.state.runner.cancel(MEASURING)
            return self._show(None)
        self.state.runner.start(MEASURING, "Measuring", self.prepare(), self._show, compiled=False, delay=EDIT_DELAY)

    def _show(self, measured: Measured | None) -> None:
        if measured is not self.measured:
            self.measured = measured
            if measured is not None:
                self.objects.hide(measured.hidden)
            self.changed.emit()

    def go_to(self, label: int) -> None:
        """Mark an object, and move the view to it."""
        candidates, corrected = self.objects.require()
        self.state.point_at(shift_box(corrected.box_of(label), candidates.box), go=True)

    def _clicked(self, path: list[Point]) -> None:
        candidates, corrected = self.objects.require()
        label = 0
        if holds(candidates.box, tuple(slice(i, i + 1) for i in path[0])):
            label = int(
                self.state.results[self.objects.role].data[tuple(np.subtract(path[0], box_start(candidates.box)))]
            )
        self.state.point_at(shift_box(corrected.box_of(label), candidates.box) if label else None)
        self.selected.emit(label)
