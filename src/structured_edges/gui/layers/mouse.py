"""Clicks and drags on the image, as uses of the tool in hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from psygnal import Signal

from ...errors import InputError
from ...image.windows import box_start
from ..session.session import Session
from ..session.state import OBJECTS
from ..session.tools import Point
from .placement import to_pixels
from .results import ResultLayers
from .sources import Sources

LEFT_BUTTON = 1
CLICK_SLACK = 4
"""A press that moves no farther than this many screen pixels is a click. More pans the view."""


class Mouse:
    dragged = Signal(list)
    """Gives the (x, y) screen positions of the drag so far, and none when it has ended."""

    def __init__(self, viewer: Any, session: Session, sources: Sources, results: ResultLayers) -> None:
        self.viewer = viewer
        self.session = session
        self.sources = sources
        self.results = results
        viewer.mouse_drag_callbacks.append(self._pressed)
        session.tools.taken.connect(self._free_mouse)

    def _free_mouse(self) -> None:
        """Take napari's own tool out of the user's hand, for one of ours."""
        tool = self.session.tools.current
        if tool is None or tool.action is None:
            return
        if self.viewer.layers.selection.active is None:
            self.viewer.layers.selection.active = self.sources.layer
        if (active := self.viewer.layers.selection.active) is not None:
            active.mode = "pan_zoom"

    def _pressed(self, _viewer: Any, event: Any) -> Iterator[None]:
        tool = self.session.tools.current
        if tool is None or tool.action is None or event.button != LEFT_BUTTON or event.modifiers:
            return
        active = self.viewer.layers.selection.active
        if active is not None and active.mode != "pan_zoom":
            return self.session.tools.put_away()
        draws = tool.drags and self.viewer.dims.ndisplay == 2
        positions = [event.position]
        on_screen = [tuple(event.pos)]
        ray = event.view_direction, event.dims_displayed
        event.handled = draws  # which keeps the view from panning
        yield
        while event.type == "mouse_move":
            event.handled = draws
            positions.append(event.position)
            on_screen.append(tuple(event.pos))
            if draws:
                self.dragged.emit(on_screen)
            yield
        self.dragged.emit([])
        if draws or np.ptp(on_screen, axis=0).max() <= CLICK_SLACK:
            self.session.runner.clear_message()
            self.session.runner.attempt(self._use, positions if draws else positions[:1], ray)

    def _use(self, positions: list[Any], ray: tuple[Any, Any]) -> None:
        layer = self.sources.layer
        if layer is None:
            return
        if self.viewer.dims.ndisplay == 3 and layer.ndim > 2:
            return self.session.tools.use([self._point_on_ray(positions[0], *ray)])
        pixels = [np.rint(to_pixels(self.viewer, layer, position)).astype(int) for position in positions]
        self.session.tools.use([tuple(pixel.tolist()) for pixel in pixels])

    def _point_on_ray(self, position: Any, direction: Any, displayed: Any) -> Point:
        """Return a pixel of the object that was clicked in the 3D display."""
        tool = self.session.tools.current
        layer = self.results.layers.get(OBJECTS)
        label = layer and layer.get_value(position, view_direction=direction, dims_displayed=displayed, world=True)
        if self.session.state.featured != OBJECTS:
            raise InputError("Switch to the 2D display to click on lines.")
        if not label or (tool is not None and tool.drags):
            raise InputError("In 3D, objects can only be clicked. Switch to the 2D display to add, merge or split.")
        candidates, corrected = self.session.objects.require()
        box = corrected.box_of(int(label))
        pixel = np.argwhere(corrected.labels[box] == label)[0] + box_start(box) + box_start(candidates.box)
        return tuple(pixel.tolist())
