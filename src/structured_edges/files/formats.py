"""Reading and writing by a path's extension. Each format's library loads on first use."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ..atomic import replacing
from ..errors import InputError
from ..progress import Workers
from ..stack import Array
from .picture import JPEG, PNG, TIFF, ZARR, Picture, format_of

MODULES = {TIFF: "tiff", PNG: "photos", JPEG: "photos", ZARR: "ome_zarr"}


def _module(path: Path) -> Any:
    if (kind := format_of(path)) is None:
        raise InputError(f"{path.name} is not TIFF, PNG, JPEG or OME-Zarr.")
    return import_module(f".{MODULES[kind]}", __package__)


def read_image(path: str | os.PathLike[str], *, labels: bool = False) -> Picture:
    """Read a TIFF, PNG, JPEG or OME-Zarr image, with its axes and pixel size."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    module = _module(path)
    try:
        return module.read(path, labels) if format_of(path) in (PNG, JPEG) else module.read(path)
    except Exception as error:
        raise InputError(f"{path.name} cannot be read: {str(error).rstrip('.') or type(error).__name__}.") from error


def read_labels(path: Path, field: str = "Segmentation") -> list[Array]:
    """Return each person's label image. Only a BSDS ``.mat`` file has more than one."""
    if path.suffix.lower() == ".mat":
        from ..evaluation.truths import berkeley_people

        return berkeley_people(path, field)
    picture = read_image(path, labels=True)
    axis = picture.channel_axis
    return [picture.data.squeeze(axis) if axis is not None and picture.data.shape[axis] == 1 else picture.data]


def write_image(path: Path, picture: Picture, stamp: str, workers: Workers) -> None:
    """Write a result atomically. `stamp` says what made it."""
    if format_of(path) == JPEG:
        raise InputError("JPEG would change the result: write TIFF, PNG or OME-Zarr.")
    module = _module(path)
    with replacing(path) as partial:
        module.write(partial, picture, stamp, workers)


def stamp_of(path: Path) -> str:
    """Return the stamp of a file, which is empty if it cannot be read."""
    with suppress(Exception):
        return _module(path).stamp_of(path)
    return ""
