"""The layers of results. There is one for each role, which is updated in place and lies on the current image."""

import warnings
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import Colormap, DirectLabelColormap
from psygnal import Signal

from ...image.windows import Box, box_start
from ..session.annotation import MOST_NARROW_LABEL
from ..session.session import Session
from ..session.state import EDGES, ERRORS, LESSON, LINES, OBJECTS, UNCERTAINTY, Result
from .editing import keeping_selection, painted_box, patch_labels, remove_layer, replace_data, set_visible
from .lines import add_lines, draw_lines, fit_width
from .placement import Placement, as_arguments, move_layer, shift_placement
from .sources import Sources

THIN = "Thin edges"
OUTDATED = " (out of date)"
GLOWS = {EDGES: (1, 0.85, 0), THIN: (0, 1, 1), UNCERTAINTY: (1, 0.2, 0.9)}
PALETTES: dict[str, dict[int | None, tuple[float, ...]]] = {
    LESSON: {1: (1, 0, 1, 1), 2: (0.1, 0.2, 0.5, 0.55)},
    ERRORS: {1: (0.2, 1, 0.3, 1), 2: (0.2, 0.6, 1, 1), 3: (1, 0.25, 0.2, 1)},
}
RIVALS = (EDGES, OBJECTS, LINES, ERRORS, UNCERTAINTY)
"""The roles of which only one is shown at a time."""
ROLE = "structured_edges_role"
"""The key in a layer's metadata that says that it is a result, and not an image to work on."""


def is_result(layer: Layer) -> bool:
    return ROLE in layer.metadata


def _name_and_place(role: str, placement: Placement) -> dict[str, Any]:
    return {"name": role, "metadata": {ROLE: role}, **as_arguments(placement)}


def add_result(viewer: Any, role: str, data: np.ndarray, placement: Placement) -> Layer:
    """Add the layer of a role whose result is pixels."""
    options = _name_and_place(role, placement)
    with keeping_selection(viewer):
        if role in GLOWS:
            # Opacity carries the strength, because light that is added does not show on a bright image.
            colours = [(*GLOWS[role], alpha) for alpha in (0, 0.5, 1)]
            colormap = Colormap(colours, controls=[0, 0.1 if role == EDGES else 0.5, 1], name=f"structured {role}")
            look = {"blending": "translucent_no_depth", "contrast_limits": (0, 1), "opacity": 0.85, "rgb": False}
            return viewer.add_image(data, colormap=colormap, **look, **options)
        if role in PALETTES:
            options["colormap"] = DirectLabelColormap(color_dict=PALETTES[role] | {None: (0, 0, 0, 0)})
        return viewer.add_labels(data, opacity=1, **options)


class ResultLayers:
    stroked = Signal()
    """The user has painted on the objects, and `pass_on_strokes` is to follow."""

    def __init__(self, viewer: Any, session: Session, sources: Sources) -> None:
        self.viewer = viewer
        self.session = session
        self.state = state = session.state
        self.sources = sources
        self.layers: dict[str, Layer] = {}
        self._held: dict[str, np.ndarray] = {}
        """For each role, the result's array that its layer shows."""
        self._strokes: list[Box] = []
        state.result_changed.connect(self._show)
        state.result_patched.connect(self._patch)
        state.featured_changed.connect(self._feature)
        state.training_set_changed.connect(self._mark_outdated)
        state.forest_changed.connect(self._mark_outdated)
        sources.moved.connect(self._place)
        viewer.scene.camera.events.zoom.connect(self._fit_lines)
        # In 3D napari fills the objects, as it should, and would warn of that at every change.
        warnings.filterwarnings("ignore", "Contours are not displayed during 3D rendering")

    def follow_layers(self) -> None:
        """Stop computing the results whose layers the user has deleted."""
        for role in [role for role, layer in self.layers.items() if layer not in self.viewer.layers]:
            del self.layers[role], self._held[role]
            self.session.dismiss(role)

    def pass_on_strokes(self) -> None:
        """Turn what the user has painted on the objects into annotation."""
        strokes, self._strokes = self._strokes, []
        for box in strokes:
            if OBJECTS in self.layers:
                labels = np.array(self.layers[OBJECTS].data[box])
                self.state.runner.attempt(self.session.correcting.retouch, box, labels)
                self._patch(OBJECTS, box)

    def _objects_stroked(self, event: Any) -> None:
        self._strokes.append(painted_box(event))
        self.stroked.emit()

    def _placement(self, result: Result) -> Placement:
        return shift_placement(self.sources.placement, box_start(result.box))

    def _show(self, role: str) -> None:
        if role not in (*RIVALS, LESSON):
            return
        result = self.state.results.get(role)
        if result is None:
            self._held.pop(role, None)
            remove_layer(self.viewer, self.layers.pop(role, None))
            return self._feature()
        if role not in self.layers:
            self._add(role, result)
        elif role == LINES:
            draw_lines(self.layers[role], result)
            move_layer(self.layers[role], self._placement(result))
        elif result.data is not self._held[role]:
            self._strokes.clear()
            replace_data(self.layers[role], self._for_layer(role, result.data), self._placement(result))
        self._held[role] = result.data
        if role == EDGES:
            self.layers[role].contrast_limits = min(result.threshold, 0.99), min(result.threshold + 0.5, 1)
        self._mark_outdated()

    def _add(self, role: str, result: Result) -> None:
        if role == LINES:
            with keeping_selection(self.viewer):
                layer = add_lines(self.viewer, result, _name_and_place(role, self._placement(result)))
        else:
            layer = add_result(self.viewer, role, self._for_layer(role, result.data), self._placement(result))
        self.layers[role] = layer
        if role == OBJECTS:
            layer.contour = 1
            layer.events.paint.connect(self._objects_stroked)
        self._feature()

    @staticmethod
    def _for_layer(role: str, data: np.ndarray) -> np.ndarray:
        """Copy objects, which the user can paint on, into 16 bits if they fit. napari draws those at once."""
        if role != OBJECTS:
            return data
        return data.astype(np.uint16 if data.max() <= MOST_NARROW_LABEL else np.int32)

    def _patch(self, role: str, box: Box) -> None:
        if role in self.layers:
            patch_labels(self.viewer, self.layers[role], box, self.state.results[role].data[box])

    def _feature(self) -> None:
        for role in self.layers.keys() & RIVALS:
            set_visible(self.layers[role], role == self.state.featured)
        self._fit_lines()

    def _fit_lines(self, _event: Any = None) -> None:
        if LINES in self.layers:
            fit_width(self.viewer, self.layers[LINES])

    def _place(self) -> None:
        for role, layer in self.layers.items():
            move_layer(layer, self._placement(self.state.results[role]))

    def _mark_outdated(self) -> None:
        # Objects and lines are never out of date in this way, because the painting is imposed on them.
        for role in self.layers.keys() & (EDGES, ERRORS, UNCERTAINTY):
            layer = self.layers[role]
            layer.name = layer.name.removesuffix(OUTDATED) + OUTDATED * self.state.outdated
