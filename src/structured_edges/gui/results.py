"""Result layers. An image has one for each role, which is updated in place."""

import weakref
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import Colormap, DirectLabelColormap

from ..image.windows import Box
from .layers import KEY, ImageSelection, arguments, notes

STALE = " (out of date)"
EDGES, THIN, OBJECTS, LESSON, ERRORS, DOUBT = "edges", "thin edges", "objects", "to be learnt", "errors", "uncertainty"
GLOWS = {EDGES: (1, 0.85, 0), THIN: (0, 1, 1), DOUBT: (1, 0.2, 0.9)}
PALETTES: dict[str, dict[Any, Any]] = {
    LESSON: {1: (1, 0, 1, 1), 2: (0.1, 0.2, 0.5, 0.55)},
    ERRORS: {1: (0.2, 1, 0.3, 1), 2: (0.2, 0.6, 1, 1), 3: (1, 0.25, 0.2, 1)},
}


def _look(role: str) -> dict[str, Any]:
    if role in GLOWS:
        # Opacity carries the strength, because light that is added does not show on a bright image.
        colours = [(*GLOWS[role], alpha) for alpha in (0, 0.5, 1)]
        colormap = Colormap(colours, controls=[0, 0.1 if role == EDGES else 0.5, 1], name=f"structured {role}")
        return {
            "colormap": colormap,
            "blending": "translucent_no_depth",
            "contrast_limits": (0, 1),
            "opacity": 0.85,
            "rgb": False,
        }
    if role in PALETTES:
        return {"colormap": DirectLabelColormap(color_dict=PALETTES[role] | {None: (0, 0, 0, 0)}), "opacity": 1}
    return {"opacity": 0.45}


_sources: weakref.WeakKeyDictionary[Layer, weakref.ref[Layer]] = weakref.WeakKeyDictionary()


def source_of(layer: Layer, role: str) -> Layer | None:
    """Return the image that a layer was made from, if it has this role."""
    return _sources[layer]() if notes(layer).get("role") == role and layer in _sources else None


def find(viewer: Any, subject: ImageSelection, role: str) -> Layer | None:
    return next((layer for layer in viewer.layers if source_of(layer, role) is subject.layer), None)


def show(viewer: Any, subject: ImageSelection, role: str, data: np.ndarray, box: Box) -> Layer | None:
    """Show the result for a box of the image, unless the image has gone. The active layer stays the same."""
    if subject.layer not in viewer.layers:
        return None
    data, place = subject.laid_out(data, box)
    layer = find(viewer, subject, role)
    if layer is not None and layer.ndim != data.ndim:
        viewer.layers.remove(layer)
        layer = None
    if layer is None:
        selected = list(viewer.layers.selection)
        add = viewer.add_image if role in GLOWS else viewer.add_labels
        name = f"{subject.layer.name} {role}"
        layer = add(data, name=name, metadata={KEY: {"role": role}}, **_look(role), **arguments(place))
        _sources[layer] = weakref.ref(subject.layer)
        viewer.layers.selection = selected
        return layer
    layer.data = data
    for name, value in arguments(place).items():
        now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if name in ("scale", "translate", "rotate", "affine") and not np.array_equal(now, value):
            setattr(layer, name, value)
    layer.name = layer.name.removesuffix(STALE)
    return layer


def remove(viewer: Any, subject: ImageSelection, role: str) -> None:
    if (layer := find(viewer, subject, role)) is not None:
        viewer.layers.remove(layer)


def mark_stale(viewer: Any) -> None:
    """Say so in the name of each result that came from a forest."""
    for layer in viewer.layers:
        if notes(layer).get("role") in (EDGES, OBJECTS, ERRORS, DOUBT) and STALE not in layer.name:
            layer.name += STALE


def hide_checks(viewer: Any) -> None:
    """Put away what was shown about an earlier forest, and bring back the edges that it hid."""
    for layer in viewer.layers:
        if notes(layer).get("role") in (ERRORS, DOUBT) and layer.visible:
            layer.visible = False
            if (source := source_of(layer, ERRORS)) and (edges := find(viewer, ImageSelection((source,)), EDGES)):
                edges.visible = True


def keep_edits(layer: Layer) -> None:
    """Once the user paints on a result it is theirs, and the next result gets a new layer."""

    def release(event: Any) -> None:
        if notes(event.source).pop("role", None):
            event.source.name = event.source.name.removesuffix(STALE) + " (edited)"

    if not notes(layer).get("watched"):
        notes(layer)["watched"] = True
        layer.events.paint.connect(release)
