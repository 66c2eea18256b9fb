"""Finding and reading the images in a zarr.

The metadata is read here, since ngff-zarr leaves out the transformations of a whole multiscale, and knows axes only
by their names.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from natsort import natsorted

from ...errors import InputError
from ...image.arrays import Array
from ...image.image import UNKNOWN, Image
from ..names import ZARR, format_of, is_zarr_node
from ..series import Series, as_lazy_array
from ..units import find_factor

SMALLEST_CHUNK = 512
"""Smaller chunks are read several at a time, since each read is a task for dask."""
DEFAULT_AXES = ["t", "c", "z", "y", "x"]
"""Before version 0.3, every image had these."""
Json = dict[str, Any]


def _open(path: Path) -> Any:
    if not is_zarr_node(path):
        raise InputError("it has no zarr metadata")
    return zarr.open(path.resolve(), mode="r")


def _read_ome(node: Any) -> Json:
    """Return a node's OME metadata, which has its own key from version 0.5."""
    attributes = node.attrs.asdict()
    return attributes.get("ome", attributes)


def _find_images(path: Path) -> Iterator[Path]:
    """Yield the images at or below a path. This covers plates, wells, and the layout of bioformats2raw."""
    node = _open(path)
    metadata = _read_ome(node)
    if isinstance(node, zarr.Array) or "multiscales" in metadata:
        yield path
        return
    listed = metadata.get("plate", {}).get("wells", []) + metadata.get("well", {}).get("images", [])
    children = [path / part["path"] for part in listed] or filter(is_zarr_node, natsorted(path.iterdir()))
    for child in children:
        if not is_zarr_node(child):
            raise InputError(
                f"its part {child.parent.name}/{child.name} is missing, as after an aborted acquisition or copy"
            )
        yield from _find_images(child)


def list_series(path: Path) -> list[Series]:
    images = list(_find_images(path))
    if not images:
        raise InputError("it holds no image")
    return [Series("/".join(image.relative_to(path).parts), (image,)) for image in images]


def read(path: Path, number: int, _labels: bool, lazy: bool | None) -> Image:
    """Open the finest level of an image, or the level that the path names. It is lazy unless `lazy` is False."""
    (location,) = list_series(path)[number].files
    node = _open(location)
    if isinstance(node, zarr.Array):
        image = _read_array(location, node)
    else:
        metadata = _read_ome(node)
        level = metadata["multiscales"][0]["datasets"][0]
        image = _describe(_read_lazily(path, node[level["path"]]), metadata, level)
    return replace(image, data=image.data.compute()) if lazy is False else image


def read_coarser_levels(path: Path, number: int) -> list[Array]:
    (location,) = list_series(path)[number].files
    node = _open(location)
    if isinstance(node, zarr.Array):
        return []
    levels = _read_ome(node)["multiscales"][0]["datasets"][1:]
    return [_read_lazily(path, node[level["path"]]) for level in levels]


def _read_array(path: Path, array: zarr.Array) -> Image:
    """Read an array, with the metadata of its image if it is one level of that."""
    data = _read_lazily(path, array)
    path = path.resolve()
    for folder in path.parents[:2]:
        if format_of(folder) == ZARR and is_zarr_node(folder):
            metadata = _read_ome(_open(folder))
            for level in metadata.get("multiscales", [{}])[0].get("datasets", []):
                if folder / level["path"] == path:
                    return _describe(data, metadata, level)
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return Image(data, _name_axes([{"name": name} for name in names or [None] * array.ndim]))


def _read_lazily(path: Path, array: zarr.Array) -> Array:
    sides = [side * max(1, SMALLEST_CHUNK // side) for side in array.chunks[-2:]]
    return as_lazy_array(path, array.__getitem__, array.shape, array.dtype, (*array.chunks[:-2], *sides))


def _describe(data: Array, metadata: Json, level: Json) -> Image:
    multiscale = metadata["multiscales"][0]
    # From version 0.6, axes belong to coordinate systems, and further transformations lead to other systems.
    systems = multiscale.get("coordinateSystems")
    declared = systems[0]["axes"] if systems else multiscale.get("axes", DEFAULT_AXES)
    declared = [axis if isinstance(axis, dict) else {"name": axis} for axis in declared]
    axes = _name_axes(declared)
    shared = [] if systems else multiscale.get("coordinateTransformations") or []
    scale, shift = _compose([*level.get("coordinateTransformations", []), *shared], len(axes))

    steps = {}
    bare_steps = {}
    origin = {}
    for position, axis in enumerate(axes):
        if axis not in "TZYX":
            continue
        factor = find_factor(axis, declared[position].get("unit"))
        origin[axis] = float(shift[position] * (factor or 1))
        if factor and scale[position] > 0:
            steps[axis] = float(scale[position] * factor)
        else:
            bare_steps[axis] = float(scale[position])

    names = [channel.get("label") for channel in (metadata.get("omero") or {}).get("channels", [])]
    count = data.shape[axes.index("C")] if "C" in axes else 1
    return Image(data, axes, steps, origin, bare_steps, tuple(names) if len(names) == count and all(names) else ())


def _name_axes(declared: list[Json]) -> str:
    """Return a letter for each axis: by its type, or else by its name. Unnamed axes of space count back from x."""
    letters = []
    for axis in declared:
        name = str(axis.get("name")).upper()
        by_name = name if name in list("ZYX" if axis.get("type") == "space" else "TZCYX") else UNKNOWN
        letter = {"time": "T", "channel": "C"}.get(axis.get("type", ""), by_name)
        letters.append(UNKNOWN if letter in letters else letter)
    free = [letter for letter in "XYZ" if letter not in letters]
    for position in reversed(range(len(letters))):
        if letters[position] == UNKNOWN and declared[position].get("type") == "space" and free:
            letters[position] = free.pop(0)
    return "".join(letters)


def _compose(transformations: list[Json], ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the scale and the shift that these scales and translations add up to, applied in their order."""
    scale = np.ones(ndim)
    shift = np.zeros(ndim)
    for outer in transformations:
        for step in outer.get("transformations", [outer]):
            scale = scale * step.get("scale", 1)
            shift = shift * step.get("scale", 1) + step.get("translation", 0)
    return scale, shift
