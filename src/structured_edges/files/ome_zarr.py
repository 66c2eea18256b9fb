"""OME-Zarr through ngff-zarr, and plain zarr arrays."""

from pathlib import Path

import dask.array
import ngff_zarr
import numpy as np
import zarr
from ngff_zarr.v04.zarr_metadata import Axis, Dataset, Metadata, Scale, Translation

from ..errors import InputError
from ..image.arrays import Array, is_lazy
from ..image.image import UNKNOWN, Image
from ..image.scheduling import store_array
from ..runtime.workers import Workers
from .units import converted

CHUNK = 1024
SMALLEST_LEVEL = 512
STAMP = "software"


def read(path: Path, _labels: bool = False) -> Image:
    """Open the finest level lazily."""
    node = zarr.open(path.resolve(), mode="r")
    if isinstance(node, zarr.Array):
        return Image(_lazy(node), UNKNOWN * node.ndim)
    multiscales = ngff_zarr.from_ome_zarr(path.resolve())
    image = multiscales.images[0]
    axes = "".join(name.upper() if name.upper() in list("TZCYX") else UNKNOWN for name in image.dims)
    units = {name: unit for name, unit in (image.axes_units or {}).items() if name in image.scale}
    steps, origin = (
        converted({name.upper(): (values.get(name), unit) for name, unit in units.items()})
        for values in (image.scale, image.translation)
    )
    bare_steps, bare_origin = (
        {name.upper(): value for name, value in values.items()} for values in (image.scale, image.translation)
    )
    return Image(_lazy(node[multiscales.metadata.datasets[0].path]), axes, steps, bare_origin | origin, bare_steps)


header = read


def _lazy(array: Array) -> Array:
    """Join tiny chunks, each of which would be a task."""
    sides = [side * max(1, 512 // side) for side in array.chunks[-2:]]
    return dask.array.from_zarr(array, chunks=(*array.chunks[:-2], *sides))


def write(path: Path, picture: Image, stamp: str, workers: Workers) -> None:
    """Write OME-Zarr 0.5 with a pyramid in y and x. Slices along unknown axes are taken as z, and then as time."""
    data, leading = picture.data, picture.axes[:-2]
    if len(leading) > 2:
        raise InputError(f"OME-Zarr holds at most time and z, but the result has shape {data.shape}: write TIFF.")
    if leading == "ZT":
        data = data.swapaxes(0, 1)
    names = (leading if leading == "T" else "TZ"[2 - len(leading) :]) + "YX"
    if not is_lazy(data):
        data = dask.array.from_array(data, (*[1] * len(leading), CHUNK, CHUNK), name=False)
    levels = [data]
    while max(levels[-1].shape[-2:]) > SMALLEST_LEVEL and min(levels[-1].shape[-2:]) > 1:
        levels.append(_halved(levels[-1]))
    chunks = (*[1] * len(leading), *data.chunksize[-2:])
    ngff_zarr.to_ome_zarr(
        path,
        _multiscales(picture, names, levels, chunks),
        version="0.5",
        metadata_only=True,
        consolidate_metadata=False,
    )
    group = zarr.open_group(path, mode="r+")
    for number in range(len(levels)):
        target = group[str(number)]
        if number:
            # Read back, so that detection runs once and each task writes whole chunks.
            finer = group[str(number - 1)]
            data = _halved(dask.array.from_zarr(finer, chunks=(*data.chunksize[:-2], *(2 * n for n in chunks[-2:]))))
        store_array(data, target, workers, "Making the pyramid" if number else "Writing")
    group.attrs[STAMP] = stamp


def _halve(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind != "f":
        return block[..., ::2, ::2]
    pairs = block[..., ::2, :] + block[..., 1::2, :]
    return (pairs[..., ::2] + pairs[..., 1::2]) / 4


def _halved(data: Array) -> Array:
    """Average edge maps, and sample labels. An odd last row or column is dropped."""
    height, width = (side // 2 * 2 for side in data.shape[-2:])
    data = data[..., :height, :width].rechunk(
        {axis: data.chunksize[axis] + data.chunksize[axis] % 2 for axis in (-2, -1)}
    )
    chunks = (*data.chunks[:-2], *(tuple(side // 2 for side in sides) for sides in data.chunks[-2:]))
    return data.map_blocks(_halve, chunks=chunks, meta=data._meta)


def _multiscales(picture: Image, names: str, levels: list[Array], chunks: tuple[int, ...]) -> ngff_zarr.NgffMultiscales:
    dims = list(names.lower())
    units = [("second" if name == "T" else "micrometer") if name in picture.steps else None for name in names]
    images, datasets = [], []
    for number, level in enumerate(levels):
        steps = np.array([(picture.bare_steps | picture.steps).get(name, 1.0) for name in names])
        scale = steps * [2**number if name in "YX" else 1 for name in names]
        shift = [picture.origin.get(name, 0.0) for name in names] + (scale - steps) / 2
        placed = (dict(zip(dims, values.tolist(), strict=True)) for values in (scale, shift))
        images.append(
            ngff_zarr.NgffImage(dask.array.empty(level.shape, dtype=level.dtype, chunks=chunks), dims, *placed)
        )
        datasets.append(Dataset(str(number), [Scale(scale.tolist()), Translation(shift.tolist())]))
    axes = [Axis(dim, "time" if dim == "t" else "space", unit) for dim, unit in zip(dims, units, strict=True)]
    return ngff_zarr.NgffMultiscales(images, Metadata(axes, datasets, None))


def stamp_of(path: Path) -> str:
    return str(zarr.open(path, mode="r").attrs.get(STAMP, ""))
