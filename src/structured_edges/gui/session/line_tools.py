"""Adding, deleting and selecting a line with the mouse. The first two are steps of the annotation."""

from collections.abc import Callable

import numpy as np
from psygnal import Signal

from ...errors import InputError
from ...image.windows import Box, box_shape, box_start
from .annotation import BACKGROUND, BOUNDARY
from .state import State
from .tools import Point, Tool, Tools
from .tracing import Tracing

ROUTING = "routing"
CLICK_REACH = 4
"""A click finds a line within this many pixels, or within `VIEW_SHARE` of the view's width if that is more."""
VIEW_SHARE = 0.015
WIDEST_STROKE = 12
"""Deleting a line also erases the boundary strokes within this many pixels that belong to it."""
Pixels = tuple[np.ndarray, ...]


def _box_round(pixels: Pixels) -> Box:
    return tuple(slice(int(np.min(axis)), int(np.max(axis)) + 1) for axis in pixels)


class LineTools:
    selected = Signal(int)
    """Gives the number of the line that was clicked in the image, from 1, or 0."""

    def __init__(self, state: State, tracing: Tracing, tools: Tools) -> None:
        self.state = state
        self.tracing = tracing
        self._start: Point | None = None
        """The first end of the line that is being added."""

        def tool(title: str, key: str, tip: str, action: Callable[[list[Point]], None]) -> Tool:
            return Tool(title, key, tip, action, prepare=self._prepare)

        self.add_tool = tool("Add line", "A", "Click one end of a missed line, and then the other.", self.add)
        self.delete_tool = tool("Delete line", "D", "Click a false line to make it background.", self.delete)
        self.select_tool = tool("Select", "I", "Click a line to find its row in the table.", self._select)
        tools.changed.connect(self._drop_start)

    def add(self, path: list[Point]) -> None:
        """Take one end of a line. With the other, paint a boundary stroke along the strongest path between them."""
        ridges = self.tracing.require().ridges
        start, end = self._start, path[0]
        if start is None or start == end:
            self._start = end
            self.state.point_at(tuple(slice(i, i + 1) for i in end))
            return self.state.runner.say("Now click the other end.")
        self._drop_start()
        annotation = self.state.require_image().annotation

        def done(pixels: Pixels) -> None:
            if self.state.current is not None and self.state.current.annotation is annotation:
                self._paint(pixels, BOUNDARY)
                self.state.runner.say("Added.")

        self.state.runner.start(
            f"{ROUTING} {start} {end}",
            "Finding the path",
            lambda _: ridges.cover_path(ridges.find_path(start, end), end[:-2]),
            done,
        )

    def delete(self, path: list[Point]) -> None:
        traced = self.tracing.require()
        line = self._find_line(path[0])
        if line is None:
            raise InputError("There is no line there to delete.")
        annotation = self.state.require_image().annotation
        pixels = traced.ridges.cover_line(traced.lines, line)
        if not len(pixels[0]):
            raise InputError("That line is too short to delete by itself: delete one that it joins.")
        painted = self._read(pixels)
        is_stroke = painted == annotation.meaning.boundary_label
        is_object = ~is_stroke & ~np.isin(painted, [0, annotation.meaning.background_label or 0])
        if is_object.mean() > 1 / 3:
            raise InputError("That line belongs to an object that you have painted: erase that instead.")
        chosen = np.array(pixels)[:, ~is_object]
        if is_stroke.any():
            around = traced.ridges.cover_line(traced.lines, line, WIDEST_STROKE)
            chosen = np.hstack([chosen, np.array(around)[:, self._read(around) == annotation.meaning.boundary_label]])
        self._paint(tuple(chosen), BACKGROUND)
        self.state.runner.say("Deleted.")

    def go_to(self, number: int) -> None:
        """Mark the middle of a line, and move the view there."""
        self.state.point_at(self._find_middle(number - 1), go=True)

    def _select(self, path: list[Point]) -> None:
        line = self._find_line(path[0])
        self.state.point_at(None if line is None else self._find_middle(line))
        self.selected.emit(0 if line is None else line + 1)

    def _find_middle(self, line: int) -> Box:
        lines = self.tracing.require().lines
        points = lines.curves.cut(line, line + 1).points
        middle = [*lines.indices[line].tolist(), *np.rint(points[len(points) // 2]).astype(int).tolist()]
        return tuple(slice(i, i + 1) for i in middle)

    def _find_line(self, point: Point) -> int | None:
        """Return the position of the line that is nearest to a click, if one is within reach."""
        lines = self.tracing.require().lines
        in_slice = np.flatnonzero((lines.indices == point[:-2]).all(axis=1))
        if not len(in_slice):
            return None
        curves = lines.curves.cut(in_slice[0], in_slice[-1] + 1)
        distances = np.hypot(*(curves.points - point[-2:]).T)
        nearest = distances.argmin()
        if distances[nearest] > max(CLICK_REACH, VIEW_SHARE * max(box_shape(self.state.view))):
            return None
        return int(in_slice[np.searchsorted(curves.starts, nearest, "right") - 1])

    def _read(self, pixels: Pixels) -> np.ndarray:
        box = _box_round(pixels)
        labels = self.state.require_image().annotation.read(box)
        return labels[tuple(axis - start for axis, start in zip(pixels, box_start(box), strict=True))]

    def _paint(self, pixels: Pixels, stroke: str) -> None:
        annotation = self.state.require_image().annotation
        label = annotation.stroke_label(stroke)
        box = _box_round(pixels)
        labels = annotation.read(box)
        labels[tuple(axis - start for axis, start in zip(pixels, box_start(box), strict=True))] = label
        annotation.write(box, labels)

    def _prepare(self) -> None:
        self.state.require_forest()
        self.tracing.follow()

    def _drop_start(self) -> None:
        if self._start is not None:
            self._start = None
            self.state.point_at(None)
