"""The shapes round the areas in which every object is painted."""

from typing import Any

import numpy as np
from napari.layers import Shapes

from ..session.annotation import Area
from ..session.state import State
from .editing import keeping_selection, remove_layer, set_visible
from .placement import as_arguments, move_layer
from .sources import Sources

AREAS = "Fully painted areas"
ELLIPSE_CORNERS = 90


def read_areas(layer: Shapes) -> tuple[Area, ...]:
    """Return the closed shapes of a layer that lie in a (y, x) slice."""
    areas = []
    for points, kind in zip(layer.data, layer.shape_type, strict=True):
        corners = np.asarray(points[:, -2:], float)
        if kind == "ellipse":
            angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS)[:, None]
            radii = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.cos(angles) * radii[0] + np.sin(angles) * radii[1]
        if kind not in ("line", "path") and not np.ptp(points[:, :-2], axis=0).any():
            index = tuple(np.rint(points[0, :-2]).astype(int).tolist())
            areas.append(Area(index, tuple((y, x) for y, x in corners.tolist())))
    return tuple(areas)


class AreasLayer:
    def __init__(self, viewer: Any, state: State, sources: Sources) -> None:
        self.viewer = viewer
        self.state = state
        self.sources = sources
        self.layer: Shapes | None = None
        self._drawn: tuple[Area, ...] = ()
        state.painted.connect(self._show, max_args=0)
        state.current_changed.connect(self._image_changed)
        sources.moved.connect(self._place)

    def start_drawing(self) -> None:
        self.state.require_image()
        layer = self._add() if self.layer is None else self.layer
        set_visible(layer, True)
        self.viewer.layers.selection.active = layer
        layer.mode = "add_rectangle"

    def follow_layers(self) -> None:
        """Deleting the layer unmarks the areas, as a step that can be undone."""
        if self.layer is not None and self.layer not in self.viewer.layers:
            self.layer = None
            self._drawn = ()
            self.state.require_image().annotation.set_areas(())

    def _add(self) -> Shapes:
        image = self.state.require_image()
        self._drawn = image.annotation.content.areas
        polygons = [np.array([(*area.slice_index, *corner) for corner in area.corners]) for area in self._drawn]
        look = {"edge_color": "lime", "face_color": "transparent", "edge_width": 2}
        with keeping_selection(self.viewer):
            self.layer = layer = self.viewer.add_shapes(
                ndim=len(image.shape), name=AREAS, **look, **as_arguments(self.sources.placement)
            )
        if polygons:
            layer.add_polygons(polygons)
        layer.events.data.connect(self._edited)
        return layer

    def _edited(self, event: Any) -> None:
        if event.source is self.layer and str(event.action) in ("added", "changed", "removed"):
            self._drawn = read_areas(event.source)
            self.state.require_image().annotation.set_areas(self._drawn)

    def _remove(self) -> None:
        layer, self.layer = self.layer, None
        self._drawn = ()
        remove_layer(self.viewer, layer)

    def _image_changed(self) -> None:
        self._remove()
        self._show()

    def _show(self) -> None:
        areas = self.state.current.annotation.content.areas if self.state.current else ()
        if areas != self._drawn:
            self._remove()
            if areas:
                self._add()

    def _place(self) -> None:
        if self.layer is not None and self.sources.layer is not None and self.layer.ndim == self.sources.layer.ndim:
            move_layer(self.layer, self.sources.placement)
