"""Annotation layers: making them, choosing what the brush paints, and noticing edits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
from napari.layers import Labels, Shapes

from ..errors import InputError
from ..image.stack import Array, blank_labels
from ..image.windows import box_shape, box_start
from .layers import KEY, ImageSelection, arguments, notes, set_visible

STROKES = ("background_label", "boundary_label")
WHOLE_PIXELS, PART_SIDE = 1 << 26, 4096


@dataclass(eq=False)
class Item:
    """One image of the training set."""

    subject: ImageSelection
    labels: Labels
    unpainted: str | None = None
    areas: Shapes | None = None
    """Where every object is painted."""
    complete: Array | None = None
    """The same as a mask, from a project that a script made. `areas` take its place."""

    def outlines(self) -> list[tuple[tuple[int, ...], np.ndarray]]:
        """Return each area as its slice and its (y, x) corners on the image's grid."""
        found = []
        for corners, kind in zip(self.areas.data, self.areas.shape_type, strict=True) if self.areas else ():
            if len(corners[0]) < len(self.subject.shape):
                raise InputError(
                    "The areas do not say which slice they are on: press Mark areas for a layer that does."
                )
            points = np.array([self.subject.to_grid(self.areas, point) for point in corners])
            index, points = tuple(np.rint(points[0, :-2]).astype(int).tolist()), points[:, -2:]
            if kind == "ellipse":
                turns = np.linspace(0, 2 * np.pi, 90)[:, None]
                radii = (points[1] - points[0]) / 2, (points[3] - points[0]) / 2
                points = points.mean(axis=0) + np.cos(turns) * radii[0] + np.sin(turns) * radii[1]
            if kind not in ("line", "path") and all(
                0 <= i < n for i, n in zip(index, self.subject.shape, strict=False)
            ):
                found.append((index, points))
        return found


def new_annotation(viewer: Any, subject: ImageSelection) -> Labels:
    """Add a layer to paint on. napari draws all of a layer's slice, so on a very large one it covers the view."""
    box, metadata = subject.box, {KEY: dict[str, Any](background_label=1, boundary_label=2)}
    if prod(subject.shape[-2:]) > WHOLE_PIXELS:
        middles = [(axis.start + axis.stop) // 2 for axis in subject.in_view(viewer, PART_SIDE)[-2:]]
        starts = [
            max(0, min(middle - PART_SIDE // 2, n - PART_SIDE))
            for middle, n in zip(middles, subject.shape[-2:], strict=True)
        ]
        box = (
            *box[:-2],
            *(slice(start, min(start + PART_SIDE, n)) for start, n in zip(starts, subject.shape[-2:], strict=True)),
        )
        metadata[KEY]["corner"] = box_start(box)
    # For wider labels than these napari compiles a kernel, which holds up the window for seconds.
    blank = blank_labels(box_shape(box), np.uint16)
    if subject.channel_axis and not isinstance(blank, np.ndarray):
        raise InputError("To annotate so large an image, split its channels into layers first.")
    data, place = subject.laid_out(blank, box)
    layer = viewer.add_labels(
        data, name=f"{subject.layer.name} annotation", metadata=metadata, opacity=0.5, **arguments(place)
    )
    layer.brush_size = 8
    return layer


def new_areas(viewer: Any, subject: ImageSelection) -> Shapes:
    data, place = subject.laid_out(np.zeros([1] * len(subject.shape), bool))
    look = {"edge_color": "lime", "face_color": "transparent", "edge_width": 2}
    return viewer.add_shapes(ndim=data.ndim, name=f"{subject.layer.name} areas", **look, **arguments(place))


def unused_label(layer: Labels) -> int:
    about = layer.metadata.setdefault(KEY, {})
    # An array that is not in memory is not searched: we go by the highest label painted since it was opened.
    highest = int(layer.data.max()) if isinstance(layer.data, np.ndarray) else about.get("highest", 0)
    label = 1 + max(highest, *(about.get(name) or 0 for name in STROKES))
    if layer.data.dtype.kind == "b" or label > np.iinfo(layer.data.dtype).max:
        layer.data = layer.data.astype(np.int32)
    return label


def take_brush(viewer: Any, layer: Labels, stroke: str | None) -> None:
    """Get ready to paint one of `STROKES`, or a new object."""
    label = notes(layer).get(stroke or "") or unused_label(layer)
    if stroke:
        notes(layer)[stroke] = label
    layer.selected_label = label
    set_visible(layer, True)
    viewer.layers.selection.active = layer
    if layer.mode != "polygon" or stroke:
        layer.mode = "paint"


def _call_then(method: Callable[[], None], then: Callable[[], None]) -> None:
    method()
    then()


def watch(layer: Labels, edited: Callable[[], None]) -> Callable[[], None]:
    """Call `edited` after each stroke, undo and redo. Return the function that stops this."""

    def painted(_event: Any) -> None:
        about = layer.metadata.setdefault(KEY, {})
        about["highest"] = max(about.get("highest", 0), int(layer.selected_label))
        edited()

    def stop() -> None:
        for event in (layer.events.paint, layer.events.data):
            event.disconnect(painted)
        del layer.undo, layer.redo

    for event in (layer.events.paint, layer.events.data):
        event.connect(painted)
    # napari has no event for these two.
    layer.undo, layer.redo = (partial(_call_then, method, edited) for method in (layer.undo, layer.redo))
    return stop
