"""The arrays that users bring, as numpy or dask arrays of real numbers."""

import os
from math import prod
from typing import Any

import numpy as np

from ..errors import InputError

Array = Any
"""A numpy, dask or zarr array."""
Index = tuple[int, ...]
"""The position of one slice in a stack: one number for each axis before y and x."""
CHUNK_BYTES = 1 << 23
DENSE_PIXELS = 1 << 26
"""Blank labels of more pixels than this are stored in chunks."""


def is_lazy(array: Array) -> bool:
    """Say whether an array is read only when it is indexed or computed."""
    return not isinstance(array, np.ndarray) and bool(getattr(array, "chunks", None))


def as_array(array: Array, noun: str) -> Array:
    """Return a numpy or dask array of real numbers with at least two axes, without reading a lazy one.

    `noun` is what an error message calls the array.
    """
    if isinstance(array, str | os.PathLike):
        raise InputError(f"The {noun} must be an array, not a path: read the file with read_image first.")
    if hasattr(array, "dims") and hasattr(array, "data"):  # xarray
        array = array.data
    if hasattr(array, "shapes"):  # a napari multiscale layer, which numpy would read as its coarsest level
        array = array[0]
    if is_lazy(array):
        import dask.array

        if not isinstance(array, dask.array.Array):
            # A small window costs a whole chunk, so dask's usual 128 MB would be too many.
            chunks = dask.array.core.normalize_chunks("auto", array.shape, CHUNK_BYTES, array.dtype, array.chunks)
            array = dask.array.from_array(array, chunks)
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


def blank_labels(shape: tuple[int, ...], dtype: Any = np.int32) -> Array:
    """Return zeros to paint on. Large ones take memory only where they are painted."""
    if prod(shape) <= DENSE_PIXELS:
        return np.zeros(shape, dtype)
    import zarr

    return zarr.create_array({}, shape=shape, dtype=dtype, chunks=(*[1] * (len(shape) - 2), 1024, 1024), fill_value=0)
