"""What an image's file says that napari's own reader leaves out, so that a layer gives the same result as its file."""

import weakref
from contextlib import suppress
from math import prod
from typing import NamedTuple

from napari.layers import Image

from ..errors import InputError
from ..files.formats import read_header


class Origin(NamedTuple):
    path: str | None = None
    pixel_size: tuple[float, ...] | None = None
    channel_axis: int | None = None
    part: tuple[int, int] = (0, 1)
    """Which of how many layers that together are the file."""


_origins: weakref.WeakKeyDictionary[Image, tuple[tuple[int, ...], Origin]] = weakref.WeakKeyDictionary()


def remember(layer: Image, origin: Origin) -> None:
    _origins[layer] = tuple(layer.data.shape), origin


def _described(path: str, shape: tuple[int, ...], rgb: bool) -> Origin:
    header = read_header(path)
    if header.data.shape == shape[: header.data.ndim]:
        return Origin(path, header.pixel_size, None if rgb else header.channel_axis)
    # Another reader may have dropped axes of length 1, or have given this layer only some of the file.
    return Origin(path) if header.data.size == prod(shape) else Origin()


def origin_of(layer: Image) -> Origin:
    """Return what is known of a layer. That holds only while its data keep their shape."""
    shape = tuple(layer.data.shape)
    if layer not in _origins:
        remember(layer, Origin())
        with suppress(InputError):
            if path := layer.source.path:
                remember(layer, _described(str(path), shape, layer.rgb))
    known, origin = _origins[layer]
    return origin if known == shape else Origin()
