"""Where a large and mostly blank array, such as the labels of a slide, holds anything."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..runtime.workers import Workers
from .arrays import DENSE_PIXELS, Array, blank_labels, is_lazy
from .windows import Box, box_shape, box_start

SIDE = 1024
"""Arrays in memory are searched in squares of this side."""
SPARSE_SHARE = 0.05


def find_filled_boxes(array: Array, workers: Workers) -> list[Box]:
    """Return boxes that hold every value other than 0, each within one slice and with no blank side.

    Of a zarr array only the chunks that were ever written are read. Any other is read once.
    """
    source = _find_zarr(array)
    if is_lazy(array) and source is None:
        return _search_graph(array, workers)
    if source is None:
        source = array
        candidates = list(_cut(array.shape, (*[1] * (array.ndim - 2), SIDE, SIDE)))
    else:
        candidates = _list_stored(source)
    found = workers.map("Reading labels", lambda box: _tighten(np.asarray(source[box]), box), candidates, brief=True)
    return [box for boxes in found for box in boxes]


def list_stored_chunks(array: Array) -> list[Box]:
    """Return the chunks that were ever written, if an array only wraps a zarr array. Of any other, return none."""
    source = _find_zarr(array)
    return [] if source is None else _list_stored(source)


def store_if_sparse(array: Array, workers: Workers) -> Array:
    """Copy a large dask array of mostly 0 into chunks in memory, so that no later search computes it again."""
    if not is_lazy(array) or array.size <= DENSE_PIXELS or _find_zarr(array) is not None:
        return array
    import dask.array

    boxes = find_filled_boxes(array, workers)
    if sum(prod(box_shape(box)) for box in boxes) > SPARSE_SHARE * array.size:
        return array
    stored = blank_labels(array.shape, array.dtype)
    for box in boxes:
        stored[box] = np.asarray(array[box])
    return dask.array.from_array(stored, stored.chunks)


def _cut(shape: tuple[int, ...], sides: tuple[int, ...]) -> Iterator[Box]:
    cuts = [
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape, sides, strict=True)
    ]
    return product(*cuts)


def _tighten(block: np.ndarray, box: Box) -> list[Box]:
    """Return, for each slice of a block that covers `box`, the smallest box that holds its values other than 0."""
    # dask's zeros are one value with strides of 0.
    if not block[tuple(slice(None) if stride else slice(1) for stride in block.strides)].any():
        return []
    boxes = []
    for index in np.ndindex(block.shape[:-2]):
        rows, columns = (np.flatnonzero(block[index].any(axis=axis)).tolist() for axis in (1, 0))
        if rows:
            ends = [*zip(index, index, strict=True), (rows[0], rows[-1]), (columns[0], columns[-1])]
            starts = box_start(box)
            boxes.append(
                tuple(slice(at + first, at + last + 1) for at, (first, last) in zip(starts, ends, strict=True))
            )
    return boxes


def _find_zarr(array: Array) -> Any:
    """Return the zarr array that a dask array only wraps, if its unwritten chunks are 0. Otherwise return None."""
    if not is_lazy(array):
        return None
    import zarr

    key = f"original-{array.name}"
    source = array.dask.layers[key][key] if key in array.dask.layers else None
    source = getattr(source, "value", source)
    return (
        source if isinstance(source, zarr.Array) and not source.fill_value and source.store.supports_listing else None
    )


def _list_stored(array: Any) -> list[Box]:
    """Return the chunks, or the shards, of a zarr array that its store holds."""
    from zarr.core.sync import collect_aiterator

    prefix = f"{array.path}/" if array.path else ""
    keys = {key.removeprefix(prefix) for key in collect_aiterator(array.store.list_prefix(prefix))}
    sides = array.shards or array.chunks
    return [
        box
        for box in _cut(array.shape, sides)
        if array.metadata.encode_chunk_key(tuple(axis.start // side for axis, side in zip(box, sides, strict=True)))
        in keys
    ]


def _tighten_chunk(block: np.ndarray, block_info: Any = None) -> np.ndarray:
    found = np.empty((1,) * block.ndim, object)
    found.flat[0] = _tighten(block, tuple(slice(*ends) for ends in block_info[0]["array-location"]))
    return found


def _search_graph(array: Array, workers: Workers) -> list[Box]:
    from .scheduling import compute_array

    ones = tuple((1,) * count for count in array.numblocks)
    found = array.map_blocks(_tighten_chunk, chunks=ones, meta=np.empty((0,) * array.ndim, object))
    return [box for boxes in compute_array(found, workers, "Reading labels").flat for box in boxes]
