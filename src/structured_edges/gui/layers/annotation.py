"""The layer to paint on. It shows a copy of the current image's annotation, to which each stroke is passed on."""

from math import prod
from typing import Any

import numpy as np
from napari.layers import Labels
from psygnal import Signal

from ...image.arrays import DENSE_PIXELS
from ...image.windows import Box, box_shape, box_start, overlap_box, relative_box, shift_box, whole_box
from ..session.follower import holds
from ..session.images import TrainingImage
from ..session.session import Session
from .editing import keeping_selection, painted_box, patch_labels, remove_layer, replace_data, set_visible
from .placement import as_arguments, move_layer, shift_placement
from .sources import Sources

ANNOTATION = "Annotation"
WINDOW_SIDE = 4096
"""napari draws all of a Labels layer's slice. So on a larger slice the layer is this wide, and follows the view."""
BRUSH_SIZE = 8


def choose_window(shape: tuple[int, ...], view: Box) -> Box:
    """Return the part of an annotation that its layer holds: all if that is small, or else what lies round the view."""
    if prod(shape) <= DENSE_PIXELS and max(shape[-2:]) <= 2 * WINDOW_SIDE:
        return whole_box(shape)
    window: list[slice] = []
    room = DENSE_PIXELS
    for axis in reversed(range(len(shape))):
        length = min(shape[axis], WINDOW_SIDE if len(window) < 2 else room)
        start = min(max((view[axis].start + view[axis].stop - length) // 2, 0), shape[axis] - length)
        window.insert(0, slice(start, start + length))
        room //= length
    return tuple(window)


def _middle_of(view: Box) -> Box:
    """Return as much of a view as a window can be relied on to hold."""
    starts = [max(axis.start, (axis.start + axis.stop) // 2 - WINDOW_SIDE // 3) for axis in view]
    return tuple(
        slice(start, min(axis.stop, start + 2 * WINDOW_SIDE // 3)) for start, axis in zip(starts, view, strict=True)
    )


class AnnotationLayer:
    stroked = Signal()
    """There is a stroke for `pass_on_strokes`. napari may tell of one before it is drawn, so that must wait."""

    def __init__(self, viewer: Any, session: Session, sources: Sources) -> None:
        self.viewer = viewer
        self.session = session
        self.state = session.state
        self.sources = sources
        self.layer: Labels | None = None
        self._image: TrainingImage | None = None
        self._window: Box = ()
        self._strokes: list[Box] = []
        self._has_brush = False
        self.state.painted.connect(self._painted)
        self.state.current_changed.connect(self._image_changed)
        self.state.view_changed.connect(self._follow_view)
        sources.moved.connect(self._place)
        session.tools.taken.connect(self._take_brush)
        session.tools.changed.connect(self._drop_brush)

    # From napari to the session

    def pass_on_strokes(self) -> None:
        strokes, self._strokes = self._strokes, []
        layer, image = self.layer, self._image
        if layer is None or image is None or layer.data.shape != box_shape(self._window):
            return
        for box in strokes:
            labels = np.array(layer.data[box])
            in_image = shift_box(box, self._window)
            if not np.array_equal(labels, image.annotation.read(in_image)):
                image.annotation.write(in_image, labels)

    def find_silent_edits(self) -> None:
        """Pass on what a script has written straight into the layer's array, of which napari says nothing."""
        self.pass_on_strokes()
        if self.layer is None or self._image is None:
            return
        labels = self._image.annotation.content.labels
        if isinstance(labels, np.ndarray) and not np.array_equal(labels[self._window], self.layer.data):
            self._data_replaced()
            self.pass_on_strokes()

    def follow_layers(self) -> None:
        """Deleting the layer alone clears the annotation, as a step that can be undone."""
        if self.layer is None or self.layer in self.viewer.layers:
            return
        image = self._image
        self.layer = None
        self.session.tools.put_away()
        if image is not None and image is self.state.current and image.annotation.is_painted:
            image.annotation.clear()
            self.state.runner.say("The painting went with its layer. Undo brings both back.")

    def _stroked(self, event: Any) -> None:
        self._strokes.append(painted_box(event))
        self.stroked.emit()

    def _data_replaced(self, _event: Any = None) -> None:
        self._strokes.append(whole_box(box_shape(self._window)))
        self.stroked.emit()

    def _undo(self) -> None:
        self.pass_on_strokes()
        self.state.runner.attempt(self.session.undo)

    def _redo(self) -> None:
        self.pass_on_strokes()
        self.state.runner.attempt(self.session.redo)

    # From the session to napari

    def _load(self) -> Labels:
        """Fill the layer from the current image's annotation, and make the layer if there is none."""
        self._image = image = self.state.require_image()
        self._window = choose_window(image.shape, self.state.view)
        labels = image.annotation.read(self._window)
        placement = shift_placement(self.sources.placement, box_start(self._window))
        if self.layer is not None and self.layer in self.viewer.layers:
            with self.layer.events.data.blocker(self._data_replaced):
                replace_data(self.layer, labels, placement)
            return self.layer
        with keeping_selection(self.viewer):
            self.layer = layer = self.viewer.add_labels(labels, name=ANNOTATION, opacity=0.4, **as_arguments(placement))
        layer.brush_size = BRUSH_SIZE
        layer.events.paint.connect(self._stroked)
        layer.events.data.connect(self._data_replaced)
        # Strokes and corrections share the annotation's history. napari has no event for these two.
        layer.undo = self._undo
        layer.redo = self._redo
        return layer

    def _image_changed(self) -> None:
        self.pass_on_strokes()
        layer, self.layer = self.layer, None
        remove_layer(self.viewer, layer)
        self._image = self.state.current
        if self._image is not None and self._image.annotation.is_painted:
            self._load()

    def _place(self) -> None:
        if self.layer is not None and self._image is self.state.current:
            move_layer(self.layer, shift_placement(self.sources.placement, box_start(self._window)))

    def _follow_view(self) -> None:
        is_shown = self.layer in self.viewer.layers and self._image is self.state.current
        if is_shown and not holds(self._window, _middle_of(self.state.view)):
            self.pass_on_strokes()
            self._load()

    def _painted(self, image: TrainingImage, box: Box | None) -> None:
        if image is not self.state.current:
            return
        if self.layer is None:
            if image.annotation.is_painted:
                self._load()
        elif box is None:
            self._load()
        elif shared := overlap_box(box, self._window):
            patch_labels(self.viewer, self.layer, relative_box(shared, self._window), image.annotation.read(shared))

    def _drop_brush(self) -> None:
        """Leave no brush in the user's hand once ours is put away, as by going to another step."""
        tool = self.session.tools.current
        if tool is None and self._has_brush and self.layer is not None:
            self.layer.mode = "pan_zoom"
        self._has_brush = tool is not None and tool.action is None

    def _take_brush(self) -> None:
        tools = self.session.tools
        if tools.current is None or tools.current.action is not None:
            return
        layer = self._load() if self.layer is None else self.layer
        layer.selected_label = tools.brush_label
        set_visible(layer, True)
        self.viewer.layers.selection.active = layer
        if layer.mode != "polygon" or tools.current.stroke:
            layer.mode = "paint"
