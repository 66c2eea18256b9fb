"""What the mouse does on the image."""

from collections.abc import Callable
from dataclasses import dataclass

from psygnal import Signal

from .annotation import BACKGROUND, BOUNDARY
from .state import State

Point = tuple[int, ...]
"""A pixel of the current image."""


@dataclass(frozen=True)
class Tool:
    """A use of the mouse. One without an `action` is napari's brush."""

    title: str
    key: str
    tip: str
    action: Callable[[list[Point]], object] | None = None
    """Gets the pixel that was clicked, or those along a drag."""
    drags: bool = False
    prepare: Callable[[], object] | None = None
    """Called when the tool is taken. It may raise InputError."""
    stroke: str | None = None
    """What the brush paints: BACKGROUND, BOUNDARY, or None for a new object."""


NEW_OBJECT = Tool("New object", "N", "Paint a new object, filled in to its edge.")
BACKGROUND_BRUSH = Tool("Background", "G", "Scribble on what is neither object nor boundary.", stroke=BACKGROUND)
BOUNDARY_BRUSH = Tool("Boundary", "S", "Draw a stroke along a boundary, crack or fibre.", stroke=BOUNDARY)


class Tools:
    """The tools that there are, the one in hand, and the keys for other actions."""

    changed = Signal()
    taken = Signal()
    """A tool has been taken, even if it was in hand already."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.current: Tool | None = None
        self.brush_label = 0
        self.keys: dict[str, Callable[[], object]] = {}
        """Each key, in napari's spelling, with what it does while one of our layers is selected."""
        self.add(NEW_OBJECT, BACKGROUND_BRUSH, BOUNDARY_BRUSH)

    def add(self, *tools: Tool) -> None:
        for tool in tools:
            self.keys[tool.key] = lambda tool=tool: self.take(tool)  # type: ignore[misc]

    def take(self, tool: Tool) -> None:
        annotation = self.state.require_image().annotation
        if tool.prepare is not None:
            tool.prepare()
        if tool.action is None:
            self.brush_label = annotation.stroke_label(tool.stroke) if tool.stroke else annotation.unused_label()
        self.current = tool
        self.taken.emit()
        self.changed.emit()

    def put_away(self) -> None:
        if self.current is not None:
            self.current = None
            self.changed.emit()

    def use(self, path: list[Point]) -> None:
        """Apply the tool in hand to a click or a drag. Points outside the image count as its nearest pixels."""
        if self.current is None or self.current.action is None:
            return
        shape = self.state.require_image().shape
        clipped = [tuple(min(max(i, 0), n - 1) for i, n in zip(point, shape, strict=True)) for point in path]
        if self.current.drags or clipped == path:
            self.current.action(clipped)
