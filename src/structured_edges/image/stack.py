"""Any array as a stack of (y, x, channel) slices, read a window at a time."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from ..settings import MAX_CHANNELS
from .windows import Box, Window, whole_box

Array = Any
"""A numpy, dask or zarr array."""
Index = tuple[int, ...]
DENSE_PIXELS = 1 << 26


def is_lazy(array: Array) -> bool:
    return not isinstance(array, np.ndarray) and bool(getattr(array, "chunks", None))


def as_array(array: Array, noun: str) -> Array:
    """Return a numpy or dask array of real numbers with at least two axes, without reading a lazy one."""
    if isinstance(array, str | os.PathLike) or hasattr(array, "arranged"):
        raise InputError(f"The {noun} must be an array: for a file, that is read_image(path).data.")
    if hasattr(array, "dims") and hasattr(array, "data"):  # xarray
        array = array.data
    if hasattr(array, "shapes"):  # a napari multiscale layer, which numpy would read as its coarsest level
        array = array[0]
    if is_lazy(array):
        import dask.array

        array = dask.array.asarray(array)
    elif isinstance(array, np.ma.MaskedArray) and noun == "image":
        array = np.ma.filled(array.astype(np.float64), np.nan)
    else:
        try:
            array = np.asarray(array)
        except ValueError:
            raise InputError(
                f"The {noun} must be one array, but its parts differ in shape: pass each by itself."
            ) from None
    if array.dtype.kind not in "buif":
        raise InputError(f"The {noun} must be an array of real numbers, not of {array.dtype}.")
    if array.ndim < 2 or 0 in array.shape:
        raise InputError(f"The {noun} must have at least two axes and one pixel, but has shape {array.shape}.")
    return array


def is_grey(data: Array) -> bool:
    """Say whether RGB or RGBA in memory is one channel three times over, and opaque."""
    if is_lazy(data) or (data.shape[-1] == 4 and data[..., 3].min() != data[..., 3].max()):
        return False
    return all(np.array_equal(data[..., 0], data[..., channel]) for channel in (1, 2))


def blank_labels(shape: tuple[int, ...], dtype: Any = np.int32) -> Array:
    """Return zeros to paint on. Large ones take memory only where they are painted."""
    if prod(shape) <= DENSE_PIXELS:
        return np.zeros(shape, dtype)
    import zarr

    return zarr.create_array({}, shape=shape, dtype=dtype, chunks=(*[1] * (len(shape) - 2), 1024, 1024), fill_value=0)


@dataclass(frozen=True)
class Stack:
    """An array whose axes are (..., y, x, channel)."""

    data: Array

    @classmethod
    def of(cls, image: Array, channel_axis: int | None = None, channels: int | None = None) -> "Stack":
        """Arrange `image`. As in napari, a last axis of 3 or 4 is RGB or RGBA, unless four `channels` are wanted."""
        data = as_array(image, "image")
        if channel_axis is None:
            if data.ndim > 2 and data.shape[-1] in (3, 4):
                return cls(data if channels == 4 else data[..., :3])
            last = data.shape[-1]
            if data.ndim > 2 and (last == 2 or 4 < last <= min(16, min(data.shape[-3:-1]) / 8)):
                raise InputError(
                    f"The image has shape {data.shape}: give channel_axis=-1 if it has {last} channels, or add an axis "
                    f"of length 1 if it is {last} pixels wide."
                )
            return cls(data if data.ndim > 2 and data.shape[-1] == 1 else data[..., None])
        if not isinstance(channel_axis, Integral) or data.ndim < 3 or not -data.ndim <= channel_axis < data.ndim:
            raise InputError(f"channel_axis={channel_axis!r} does not fit an image of shape {data.shape}.")
        data = np.moveaxis(data, channel_axis, -1)
        if data.shape[-1] > MAX_CHANNELS:
            raise InputError(
                f"channel_axis={channel_axis} gives {data.shape[-1]} channels; the limit is {MAX_CHANNELS}."
            )
        return cls(data)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the channel axis."""
        return self.data.shape[:-1]

    @property
    def channels(self) -> int:
        return self.data.shape[-1]

    @property
    def box(self) -> Box:
        return whole_box(self.shape)

    def indices(self) -> Iterator[Index]:
        return np.ndindex(self.shape[:-2])

    def read(self, index: Index, window: Window) -> np.ndarray:
        return np.asarray(self.data[(*index, *window.slices)])
