"""Which axis of an image is which. This is the only place that guesses."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from ..errors import InputError
from .arrays import Array, as_array, is_lazy
from .image import UNKNOWN, Image

NONE = "none"
"""As a `channel_axis`, this says that there are no channels. As a `pixel_size`, that none is known."""
ChannelAxis = int | str | None
XARRAY_DIMS = {"t": "T", "time": "T", "z": "Z", "c": "C", "channel": "C", "channels": "C", "y": "Y", "x": "X"}


def as_image(image: Image | Array) -> Image:
    """Return an `Image` of a numpy or dask array. A plain array declares no axes; an xarray's names count."""
    if isinstance(image, Image):
        return replace(image, data=as_array(image.data, "image"))
    data = as_array(image, "image")
    names = getattr(image, "dims", [None] * data.ndim)
    return Image(data, "".join(XARRAY_DIMS.get(str(name).lower(), UNKNOWN) for name in names))


def settle_axes(image: Image | Array, channel_axis: ChannelAxis = None, expected_channels: int | None = None) -> Image:
    """Return the image with Y, X and any C among its axes, which stay in their order.

    `channel_axis` comes first, then what the image declares. Only where both are silent is the last axis taken for
    channels: if its length is 1, 3, 4 or `expected_channels`. Settling an image again changes nothing.
    """
    image = as_image(image)
    axis = _find_channel_axis(image, channel_axis, expected_channels)
    letters = list(image.axes.replace("C", UNKNOWN))
    if axis is not None:
        letters[axis] = "C"
    if "Y" not in letters or "X" not in letters:
        letters = [UNKNOWN if letter in "YX" else letter for letter in letters]
        free = [position for position, letter in enumerate(letters) if letter == UNKNOWN]
        if len(free) < 2:
            raise InputError(f"An image needs y and x axes, but this has {image.axes} with shape {image.data.shape}.")
        letters[free[-2]] = "Y"
        letters[free[-1]] = "X"
    if "Z" in image.steps and "Z" not in letters and UNKNOWN in letters:
        # A step along z says that the innermost axis of slices is z.
        letters["".join(letters).rindex(UNKNOWN)] = "Z"
    axes = "".join(letters)
    if axis == image.channel_axis:
        return replace(image, axes=axes)
    is_rgba = axis == image.data.ndim - 1 and expected_channels != 4 and _has_opaque_fourth_channel(image.data)
    return replace(image, axes=axes, channel_names=(), alpha=is_rgba)


def _find_channel_axis(image: Image, channel_axis: ChannelAxis, expected_channels: int | None) -> int | None:
    shape = image.data.shape
    if isinstance(channel_axis, str) and channel_axis == NONE:
        return None
    if channel_axis is not None:
        if not isinstance(channel_axis, Integral) or len(shape) < 3 or not -len(shape) <= channel_axis < len(shape):
            raise InputError(f"channel_axis={channel_axis!r} does not fit an image of shape {shape}.")
        return int(channel_axis) % len(shape)
    if "C" in image.axes or image.axes[-1] != UNKNOWN or len(shape) == 2:
        return image.channel_axis
    last = shape[-1]
    if last in (1, 3, 4, expected_channels):
        return len(shape) - 1
    if last == 2 or last <= min(16, min(shape[-3:-1]) / 8):
        raise InputError(
            f"The image has shape {shape}: give channel_axis=-1 if it has {last} channels, "
            f"or channel_axis='none' if it is {last} pixels wide."
        )
    return None


def _has_opaque_fourth_channel(data: Array) -> bool:
    """Say whether the last of four channels is at full opacity everywhere. Leaving that out loses nothing."""
    if data.shape[-1] != 4 or is_lazy(data):
        return False
    opacity = data[..., 3]
    return bool(opacity.flat[0] in (1, 255, 65535) and np.all(opacity == opacity.flat[0]))
