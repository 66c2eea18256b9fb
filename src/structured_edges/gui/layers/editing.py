"""Changing napari's layers without disturbing the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from ...image.windows import Box, box_start, enclosing_box
from .placement import Placement, move_layer, to_pixels


def set_visible(layer: Layer, visible: bool) -> None:
    if layer.visible != visible:  # napari would put the user's brush away even if nothing changes
        layer.visible = visible


@contextmanager
def keeping_selection(viewer: Any) -> Iterator[None]:
    """Let layers be added and removed while those that the user has selected stay selected."""
    selected = list(viewer.layers.selection)
    yield
    remaining = [layer for layer in selected if layer in viewer.layers]
    if remaining and set(remaining) != set(viewer.layers.selection):
        viewer.layers.selection = remaining


def remove_layer(viewer: Any, layer: Layer | None) -> None:
    if layer in viewer.layers:
        with keeping_selection(viewer):
            viewer.layers.remove(layer)


def replace_data(layer: Layer, data: np.ndarray, placement: Placement) -> None:
    """Give a layer other data of as many axes, and another place."""
    layer.data = data
    move_layer(layer, placement)


def patch_labels(viewer: Any, layer: Labels, box: Box, labels: np.ndarray) -> None:
    """Change a box of a Labels layer, with no paint event. Where it can, napari draws only that box again."""
    changed = np.nonzero(layer.data[box] != labels)
    if not len(changed[0]):
        return
    indices = tuple(index + start for index, start in zip(changed, box_start(box), strict=True))
    if _is_on_screen(viewer, layer, indices):
        with layer.events.paint.blocker():
            layer.data_setitem(indices, labels[changed].astype(layer.data.dtype))
    else:
        layer.data[box] = labels
        layer.refresh(extent=False)


def _is_on_screen(viewer: Any, layer: Labels, indices: tuple[np.ndarray, ...]) -> bool:
    """Say whether some of these pixels lie in the (y, x) slice that is drawn."""
    if not layer.visible or not layer.loaded or is_sideways(viewer):
        return False
    shown = np.rint(to_pixels(viewer, layer, viewer.dims.point))[:-2]
    return bool((np.column_stack(indices)[:, :-2] == shown).all(axis=1).any())


def is_sideways(viewer: Any) -> bool:
    """Say whether the viewer shows more than y and x: a side view, or 3D."""
    return min(viewer.dims.displayed) < viewer.dims.ndim - 2


def painted_box(event: Any) -> Box:
    """Return a box that holds all that a paint event has changed."""
    # Each part of a stroke starts with its pixels, as slices or as arrays of indices.
    return enclosing_box([tuple(map(_as_slice, part[0])) for part in event.value])


def _as_slice(index: slice | np.ndarray) -> slice:
    return index if isinstance(index, slice) else slice(int(np.min(index)), int(np.max(index)) + 1)
