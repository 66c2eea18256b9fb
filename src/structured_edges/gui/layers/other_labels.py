"""Labels layers that are the user's own: as annotation or truth to read, and as spares that a project keeps."""

from collections.abc import Collection
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from ...annotation.entries import UnusedLabels
from ...errors import InputError
from ...image.arrays import Array
from .editing import keeping_selection
from .placement import as_arguments, full_resolution, grid_shape, is_unplaced, lies_on, read_placement

SPARE_BYTES = 64 << 20
"""The user's other labels go into a project until they add up to this."""


def read_on_grid(viewer: Any, layer: Labels, image_layer: Layer) -> Array:
    """Return a layer's labels, after checking that they lie on an image's pixels. One that was never placed does."""
    if grid_shape(layer) != grid_shape(image_layer):
        raise InputError(
            f"“{layer.name}” has shape {grid_shape(layer)}, but the image has {grid_shape(image_layer)}: "
            "choose other labels, or say where the image's channels are."
        )
    if not is_unplaced(layer) and not lies_on(viewer, layer, image_layer):
        raise InputError(f"“{layer.name}” does not lie on the image: give it the same scale and position.")
    return full_resolution(layer)


def gather_spares(layers: Collection[Labels]) -> tuple[list[UnusedLabels], list[str]]:
    """Return copies of the layers that fit into a project, and a remark on each of the others."""
    spares = []
    remarks = []
    room = SPARE_BYTES
    for layer in layers:
        if isinstance(layer.data, np.ndarray) and layer.data.nbytes <= room:
            room -= layer.data.nbytes
            view = {"placement": read_placement(layer), "visible": layer.visible}
            spares.append(UnusedLabels(layer.name, layer.data.copy(), view))
        else:
            remarks.append(f"“{layer.name}” is lazy or large, and is not in the project.")
    return spares, remarks


def add_spares(viewer: Any, spares: list[UnusedLabels]) -> None:
    """Show a project's spare labels, but for those that are open already."""
    for spare in spares:
        if spare.name in viewer.layers and np.array_equal(viewer.layers[spare.name].data, spare.labels):
            continue
        labels = spare.labels.astype(np.int32) if spare.labels.dtype.kind == "f" else spare.labels
        placement = as_arguments(spare.view["placement"]) if "placement" in spare.view else {}
        with keeping_selection(viewer):
            viewer.add_labels(labels, name=spare.name, visible=bool(spare.view.get("visible", True)), **placement)
