"""Which part of the current image is on screen, and the ring that marks a place on it."""

from itertools import product
from typing import Any

import numpy as np
from napari.layers import Layer, Points

from ...image.windows import Box, box_shape, box_start, whole_box
from ..session.state import State
from .editing import is_sideways, keeping_selection, remove_layer, set_visible
from .placement import as_arguments, grid_shape, move_layer, to_pixels, to_world
from .sources import Sources

MARK = "Marked place"
VIEW_IN_MARKS = 6
"""After a move to a mark, the view is at most this many times as wide as that."""
SMALLEST_MARK = 24


def find_view(viewer: Any, layer: Layer) -> Box:
    """Return the part of a layer's current (y, x) slice that is on screen."""
    shape = grid_shape(layer)
    last = np.subtract(shape, 1)
    point = np.clip(np.rint(to_pixels(viewer, layer, viewer.dims.point)), 0, last).astype(int).tolist()
    plane = whole_box(shape[-2:])
    if viewer.dims.ndisplay == 2:
        camera = viewer.scene.camera
        half = np.divide(viewer.canvas.size, 2 * camera.zoom)
        corners = np.tile(np.array(viewer.dims.point, float), (4, 1))
        corners[:, list(viewer.dims.displayed)] = camera.center[-2:] + half * list(product((-1, 1), repeat=2))
        pixels = [to_pixels(viewer, layer, corner) for corner in corners]
        starts = np.clip(np.floor(np.min(pixels, axis=0)), 0, last).astype(int).tolist()
        ends = np.clip(np.ceil(np.max(pixels, axis=0)), 0, last).astype(int).tolist()
        plane = tuple(slice(start, end + 1) for start, end in zip(starts[-2:], ends[-2:], strict=True))
    return (*(slice(index, index + 1) for index in point[:-2]), *plane)


class View:
    def __init__(self, viewer: Any, state: State, sources: Sources) -> None:
        self.viewer = viewer
        self.state = state
        self.sources = sources
        self.mark: Points | None = None
        dims = viewer.dims.events
        camera = viewer.scene.camera.events
        for event in (dims.point, dims.order, dims.ndisplay, camera.center, camera.zoom):
            event.connect(self.update)
        sources.moved.connect(self.update)
        state.pointed.connect(self._point_at)
        state.current_changed.connect(self._remove_mark)

    def update(self, _event: Any = None) -> None:
        """Tell the session what is on screen."""
        image = self.state.current
        layer = self.sources.layer
        if image is None or layer is None or layer.ndim != len(image.shape) or self.viewer.dims.ndim < layer.ndim:
            return
        self.state.look_at(find_view(self.viewer, layer), is_sideways(self.viewer) and image.is_stack)

    def _remove_mark(self) -> None:
        remove_layer(self.viewer, self.mark)
        self.mark = None

    def _point_at(self, box: Box | None, go: bool) -> None:
        layer = self.sources.layer
        if box is None or layer is None:
            if self.mark is not None:
                set_visible(self.mark, False)
            return
        centre = np.add(box_start(box), np.subtract(box_shape(box), 1) / 2)
        centre[:-2] = np.rint(centre[:-2])
        diameter = max(1.2 * float(np.linalg.norm(box_shape(box)[-2:])), SMALLEST_MARK)
        self._draw_ring(centre, diameter)
        if go:
            self._go_to(to_world(self.viewer, layer, centre), to_world(self.viewer, layer, centre + diameter))

    def _draw_ring(self, centre: np.ndarray, diameter: float) -> None:
        placement = self.sources.placement
        if self.mark is None or self.mark not in self.viewer.layers:
            look = {"face_color": "transparent", "border_color": "white", "border_width": 0.04}
            with keeping_selection(self.viewer):
                self.mark = self.viewer.add_points(
                    [centre], name=MARK, canvas_size_limits=(24, 10_000), **look, **as_arguments(placement)
                )
        self.mark.data = [centre]
        self.mark.size = diameter
        self.mark.selected_data = set()
        move_layer(self.mark, placement)
        set_visible(self.mark, True)

    def _go_to(self, centre: np.ndarray, corner: np.ndarray) -> None:
        dims = self.viewer.dims
        camera = self.viewer.scene.camera
        point = np.array(dims.point, float)
        point[-len(centre) :] = centre
        dims.set_point(list(dims.not_displayed), point[list(dims.not_displayed)].tolist())
        camera.center = tuple(point[list(dims.displayed)])
        filling = min(self.viewer.canvas.size) / np.abs(corner - centre)[-2:].max()
        camera.zoom = float(np.clip(camera.zoom, filling / VIEW_IN_MARKS, filling))
