"""Writing OME-Zarr 0.5, with a pyramid in y and x."""

from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import zarr

from ...errors import InputError
from ...image.arrays import Array, is_lazy
from ...image.image import UNKNOWN, Image
from ...image.scheduling import store_array
from ...runtime.workers import Workers

VERSION = "0.5"
CHUNK = 1024
SMALLEST_LEVEL = 512
AXIS_ORDER = "TCZYX"
STAMP = "software"
STORED_BYTES = "stored_bytes"
"""The attribute that holds the size of all levels. A missing chunk reads as zeros, so nothing else would show it."""


def _fill_in_axes(axes: str) -> str:
    """Give axes of unknown type the types that OME-Zarr requires: z for the innermost, and then time."""
    for letter in "ZT":
        if letter not in axes and UNKNOWN in axes:
            before, _, after = axes.rpartition(UNKNOWN)
            axes = before + letter + after
    return axes


def check_writable(axes: str, shape: tuple[int, ...]) -> None:
    if UNKNOWN in _fill_in_axes(axes):
        raise InputError(f"OME-Zarr holds slices only along time and z, but this has shape {shape}: write TIFF.")


def write(partial: Path, _path: Path, image: Image, labels: bool, stamp: str, workers: Workers) -> None:
    """Write an image."""
    letters = _fill_in_axes(image.axes)
    axes = "".join(sorted(letters, key=AXIS_ORDER.index))
    data = image.data.transpose([letters.index(axis) for axis in axes])
    if not is_lazy(data):
        data = dask.array.from_array(data, (*[1] * (data.ndim - 2), CHUNK, CHUNK), name=False)
    # Each task must write whole chunks, so all but the last along each axis need the same size.
    data = data.rechunk(data.chunksize)

    shapes = [data.shape]
    while max(shapes[-1][-2:]) > SMALLEST_LEVEL and min(shapes[-1][-2:]) > 1:
        shapes.append((*data.shape[:-2], shapes[-1][-2] // 2, shapes[-1][-1] // 2))
    chunks = (*[1] * (data.ndim - 2), *data.chunksize[-2:])

    group = zarr.create_group(partial, zarr_format=3)
    names = list(axes.lower())
    for level, shape in enumerate(shapes):
        level_chunks = tuple(map(min, chunks, shape))
        group.create_array(str(level), shape=shape, dtype=data.dtype, chunks=level_chunks, dimension_names=names)
    store_array(data, group["0"], workers, "Writing")
    for level in range(1, len(shapes)):
        # The finer level is read back, so that a lazy image is computed only once.
        finer = dask.array.from_zarr(group[str(level - 1)], chunks=(*chunks[:-2], 2 * chunks[-2], 2 * chunks[-1]))
        store_array(_halve(finer), group[str(level)], workers, "Making the pyramid")

    ome: dict[str, Any] = {"version": VERSION, "multiscales": [_describe_pyramid(image, axes, len(shapes))]}
    if image.channel_names:
        ome["omero"] = _describe_channels(image)
    if labels:
        ome["image-label"] = {"version": VERSION}
    group.attrs.update({"ome": ome, STAMP: stamp, STORED_BYTES: _count_stored_bytes(partial)})


def _halve(data: Array) -> Array:
    """Halve y and x of an array whose chunks have even sides. An odd last row or column is dropped."""
    height, width = (side // 2 * 2 for side in data.shape[-2:])
    data = data[..., :height, :width]
    chunks = (*data.chunks[:-2], *(tuple(side // 2 for side in sides) for sides in data.chunks[-2:]))
    return data.map_blocks(_halve_block, chunks=chunks, meta=data._meta)


def _halve_block(block: np.ndarray) -> np.ndarray:
    """Average edge maps, and sample labels."""
    if block.dtype.kind != "f":
        return block[..., ::2, ::2]
    pairs = block[..., ::2, :] + block[..., 1::2, :]
    return (pairs[..., ::2] + pairs[..., 1::2]) / 4


def _describe_pyramid(image: Image, axes: str, levels: int) -> dict[str, Any]:
    """Return an entry of "multiscales": the axes, and where the pixels of each level lie."""
    declared = []
    for axis in axes:
        kind, unit = {"T": ("time", "second"), "C": ("channel", None)}.get(axis, ("space", "micrometer"))
        declared.append({"name": axis.lower(), "type": kind} | ({"unit": unit} if axis in image.steps else {}))

    steps = np.array([(image.bare_steps | image.steps).get(axis, 1.0) for axis in axes], float)
    origin = np.array([image.origin.get(axis, 0.0) for axis in axes])
    datasets = []
    for level in range(levels):
        scale = steps * [2**level if axis in "YX" else 1 for axis in axes]
        shift = origin + (scale - steps) / 2
        placement = [{"type": "scale", "scale": scale.tolist()}, {"type": "translation", "translation": shift.tolist()}]
        datasets.append({"path": str(level), "coordinateTransformations": placement})
    return {"name": "image", "axes": declared, "datasets": datasets}


def _describe_channels(image: Image) -> dict[str, Any]:
    """Return the "omero" block, which is where OME-Zarr keeps the names of channels."""
    top = 1 if image.data.dtype.kind in "fb" else int(np.iinfo(image.data.dtype).max)
    window = {"min": 0, "max": top, "start": 0, "end": top}
    return {"channels": [{"label": name, "color": "FFFFFF", "window": window} for name in image.channel_names]}


def _count_stored_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.glob("[0-9]*/c/**/[0-9]*") if file.is_file())


def read_stamp(path: Path) -> str:
    return str(zarr.open(path, mode="r").attrs.get(STAMP, ""))


def check_whole(path: Path) -> None:
    if zarr.open(path, mode="r").attrs.get(STORED_BYTES) != _count_stored_bytes(path):
        raise InputError("some of its chunks are missing or damaged")
