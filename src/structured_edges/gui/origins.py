"""What an image's file says that napari's own reader leaves out, so that a layer gives the same result as its file."""

import weakref
from contextlib import suppress
from typing import NamedTuple

from napari.layers import Image

from ..errors import InputError
from ..files.formats import read_header


class Origin(NamedTuple):
    path: str | None = None
    pixel_size: tuple[float, ...] | None = None
    channel_axis: int | None = None


_origins: weakref.WeakKeyDictionary[Image, tuple[tuple[int, ...], Origin]] = weakref.WeakKeyDictionary()


def remember(layer: Image, origin: Origin) -> None:
    _origins[layer] = tuple(layer.data.shape), origin


def origin_of(layer: Image) -> Origin:
    """Return what is known of a layer. That holds only while its data keep their shape."""
    shape = tuple(layer.data.shape)
    if layer not in _origins:
        remember(layer, Origin(path := layer.source.path and str(layer.source.path)))
        with suppress(InputError):
            if path and (header := read_header(path)).data.shape == shape[: header.data.ndim]:
                remember(layer, Origin(path, header.pixel_size, None if layer.rgb else header.channel_axis))
    known, origin = _origins[layer]
    return origin if known == shape else Origin()
