"""The pixels of a CZI file, by pylibCZIrw, which bioio's plugin brings.

The plugin's own array drops unnamed scenes and unusual axes, and fills missing planes with zeros.
"""

from functools import partial
from importlib import import_module
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from .series import as_lazy_array

CHUNK = 2048
PLANE_AXES = "BVIHRTCZ"
"""Block, view, illumination, phase, rotation, time, channel and z."""


def _open(path: Path) -> Any:
    return import_module("pylibCZIrw.czi").open_czi(str(path))


def list_scenes(path: Path) -> list[int | None]:
    """Return the file's own numbers for its scenes. A file without scenes has one image, None."""
    with _open(path) as file:
        return sorted(file.scenes_bounding_rectangle_no_pyramid) or [None]


def open_scene(path: Path, number: int) -> tuple[Array, str]:
    """Return a lazy array of a scene, with its tiles stitched, and the letters of its axes. S is red, green, blue."""
    scene = list_scenes(path)[number]
    with _open(path) as file:
        bounds = file.total_bounding_box_no_pyramid
        lengths = {axis: bounds[axis][1] for axis in PLANE_AXES if axis in bounds}
        if len(set(file.pixel_types.values())) > 1:
            raise InputError("its channels differ in their type of pixel, so export it as OME-TIFF")
        _check_planes(file, scene, prod(lengths.values()))
        x, y, width, height = file.scenes_bounding_rectangle_no_pyramid.get(
            scene, file.total_bounding_rectangle_no_pyramid
        )
        corner = file.read(roi=(x, y, 1, 1), scene=scene)

    samples = corner.shape[-1]
    shape = (*lengths.values(), height, width, samples)
    chunks = (*(1 for _ in lengths), CHUNK, CHUNK, samples)
    read = partial(_read_region, path.absolute(), scene, "".join(lengths), (y, x), shape)
    return as_lazy_array(path, read, shape, corner.dtype, chunks), "".join(lengths) + "YXS"


def _check_planes(file: Any, scene: int | None, declared: int) -> None:
    stored = set()

    def note(_: int, tile: Any) -> bool:
        coordinates = tile.coordinate.to_dict()
        if coordinates.get("S") == scene:
            stored.add(tuple(coordinates.get(axis, 0) for axis in PLANE_AXES))
        return True  # go on to the next tile

    file.enumerate_subblocks(note)
    if len(stored) < declared:
        raise InputError(f"it holds only {len(stored)} of its {declared} planes, as after an aborted acquisition")


def _read_region(
    path: Path, scene: int | None, axes: str, origin: tuple[int, int], shape: tuple[int, ...], key: tuple[Any, ...]
) -> np.ndarray:
    """Return ``scene[key]``, for a key of one number or slice for each axis."""
    *planes, rows, columns, samples = (
        np.atleast_1d(np.arange(length)[part]) for length, part in zip(shape, key, strict=True)
    )
    top = int(rows.min())
    left = int(columns.min())
    roi = (origin[1] + left, origin[0] + top, int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1)
    with _open(path) as file:
        tiles = [
            file.read(roi=roi, plane=dict(zip(axes, map(int, plane), strict=True)), scene=scene)
            for plane in product(*planes)
        ]
    rgb = np.stack(tiles)[..., ::-1]  # CZI stores blue first
    chosen = rgb[:, rows - top][:, :, columns - left][..., samples]
    return chosen.reshape(np.broadcast_to(0, shape)[key].shape)
