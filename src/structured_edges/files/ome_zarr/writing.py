"""Writing OME-Zarr 0.5, with a pyramid in y and x. ngff-zarr writes the metadata."""

from pathlib import Path

import dask.array
import numpy as np
import zarr

from ...errors import InputError
from ...image.arrays import Array, is_lazy
from ...image.image import UNKNOWN, Image
from ...image.scheduling import store_array
from ...runtime.workers import Workers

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
    _write_metadata(partial, image, axes, shapes, chunks)

    group = zarr.open_group(partial, mode="r+")
    store_array(data, group["0"], workers, "Writing")
    for level in range(1, len(shapes)):
        # The finer level is read back, so that a lazy image is computed only once.
        finer = dask.array.from_zarr(group[str(level - 1)], chunks=(*chunks[:-2], 2 * chunks[-2], 2 * chunks[-1]))
        store_array(_halve(finer), group[str(level)], workers, "Making the pyramid")

    ome = dict(group.attrs["ome"])
    if labels:
        ome["image-label"] = {"version": "0.5"}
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


def _write_metadata(
    path: Path, image: Image, axes: str, shapes: list[tuple[int, ...]], chunks: tuple[int, ...]
) -> None:
    import ngff_zarr  # slow to import, and reading does not need it
    from ngff_zarr.v04.zarr_metadata import (
        Axis,
        Dataset,
        Metadata,
        Omero,
        OmeroChannel,
        OmeroWindow,
        Scale,
        Translation,
    )

    names = list(axes.lower())
    steps = np.array([(image.bare_steps | image.steps).get(axis, 1.0) for axis in axes])
    origin = np.array([image.origin.get(axis, 0.0) for axis in axes])
    levels = []
    datasets = []
    for level, shape in enumerate(shapes):
        scale = (steps * [2**level if axis in "YX" else 1 for axis in axes]).tolist()
        shift = (origin + (scale - steps) / 2).tolist()
        placeholder = dask.array.empty(shape, dtype=image.data.dtype, chunks=chunks)
        levels.append(
            ngff_zarr.NgffImage(
                placeholder, names, dict(zip(names, scale, strict=True)), dict(zip(names, shift, strict=True))
            )
        )
        datasets.append(Dataset(str(level), [Scale(scale), Translation(shift)]))

    declared = []
    for axis in axes:
        kind, unit = {"T": ("time", "second"), "C": ("channel", None)}.get(axis, ("space", "micrometer"))
        declared.append(Axis(axis.lower(), kind, unit if axis in image.steps else None))
    top = 1 if image.data.dtype.kind in "fb" else np.iinfo(image.data.dtype).max
    channels = [OmeroChannel("FFFFFF", OmeroWindow(0, top, 0, top), name) for name in image.channel_names]
    metadata = Metadata(declared, datasets, None, Omero(channels) if channels else None)
    multiscales = ngff_zarr.NgffMultiscales(levels, metadata)
    ngff_zarr.to_ome_zarr(path, multiscales, version="0.5", metadata_only=True, consolidate_metadata=False)


def _count_stored_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.glob("[0-9]*/c/**/[0-9]*") if file.is_file())


def read_stamp(path: Path) -> str:
    return str(zarr.open(path, mode="r").attrs.get(STAMP, ""))


def check_whole(path: Path) -> None:
    if zarr.open(path, mode="r").attrs.get(STORED_BYTES) != _count_stored_bytes(path):
        raise InputError("some of its chunks are missing or damaged")
