"""Layers that the user has brought, as an `Image`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from napari.layers import Image as ImageLayer

import structured_edges as se

from ...errors import InputError
from ...files.names import image_name
from ...image.arrays import as_array
from ...image.image import Image
from ...image.stack import as_stack
from .placement import describe_axes, full_resolution, grid_shape, is_unplaced, read_placement

CHANNEL_NAME = "channel_name"
"""The key in a layer's metadata that names its channel."""


class FileImage(NamedTuple):
    """What the file of a layer says about it, which napari's own reader leaves out."""

    path: str
    image: Image
    """Lazy, and in the file's order of axes."""


def are_channels(first: ImageLayer, second: ImageLayer) -> bool:
    """Say whether two layers could be channels of one image."""
    same_grid = grid_shape(first) == grid_shape(second) and read_placement(first) == read_placement(second)
    return same_grid and not first.rgb and not second.rgb


def group_channels(layers: list[ImageLayer]) -> list[list[ImageLayer]]:
    """Sort layers that came together into images. One that adds its light to the one below is a further channel."""
    groups: list[list[ImageLayer]] = []
    for layer in layers:
        first = groups[-1][0] if groups else None
        joins = layer.blending == "additive" and first is not None and first.source.path == layer.source.path
        if joins and are_channels(first, layer):
            groups[-1].append(layer)
        else:
            groups.append([layer])
    return groups


def read_layers(layers: list[ImageLayer]) -> Image:
    """Return one layer, or one for each channel, with the layers' axes and then the channels."""
    arrays = [as_array(full_resolution(layer), "image") for layer in layers]
    if layers[0].rgb:
        data = arrays[0][..., :3]
    else:
        data = arrays[0][..., None] if len(arrays) == 1 else np.stack(arrays, axis=-1)
    axes, steps, bare_steps = describe_axes(layers[0])
    # A layer's own name is no channel's name: it differs from image to image, and a forest would refuse the next.
    names = tuple(layer.metadata[CHANNEL_NAME] for layer in layers if CHANNEL_NAME in layer.metadata)
    names = names if len(names) == data.shape[-1] else ()
    return Image(data, axes + "C", steps, bare_steps=bare_steps, channel_names=names)


def name_layers(layers: list[ImageLayer]) -> str:
    """Return a name for the image that one layer, or one for each channel, shows."""
    source = layers[0].source
    if len(layers) > 1 and source.path:
        return image_name(Path(source.path))
    return source.sample[1] if len(layers) > 1 and source.sample else layers[0].name


def find_file(layers: list[ImageLayer]) -> FileImage | None:
    """Return the header of the file that these layers were read from, if they hold all of it."""
    path = layers[0].source.path
    with suppress(InputError):
        if path:
            image = se.read_image(path, lazy=True)
            if image.data.size == sum(full_resolution(layer).size for layer in layers):
                return FileImage(str(path), image)
    return None


def add_file_facts(image: Image, layer: ImageLayer, file: Image) -> Image | None:
    """Return layers' image with the axes, names and spacing of their file, or None if they show it in another way.

    A pixel size that the layer itself states comes first.
    """
    stack = as_stack(file)
    if stack.data.shape != image.data.shape or list(stack.order) != sorted(stack.order):
        return None
    keeps_own = image.pixel_size is not None
    return replace(
        image,
        axes=image.axes if keeps_own and "Z" in image.steps else stack.axes + "C",
        steps=image.steps if keeps_own else file.steps,
        bare_steps=file.bare_steps if is_unplaced(layer) else image.bare_steps,
        origin=file.origin,
        channel_names=stack.channel_names,
    )
