"""Reading and writing by a path's extension. Each format's library loads on first use."""

import os
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from ..image.image import Image
from ..runtime.atomic import write_atomically
from ..runtime.workers import Workers
from .names import JPEG, PNG, TIFF, ZARR, format_of

MODULES = {TIFF: "tiff", PNG: "photos", JPEG: "photos", ZARR: "ome_zarr"}


def _module(path: Path) -> Any:
    if (kind := format_of(path)) is None:
        raise InputError(f"{path.name} is not TIFF, PNG, JPEG or OME-Zarr: export it as OME-TIFF, say with Fiji.")
    return import_module(f".{MODULES[kind]}", __package__)


def _read(path: str | os.PathLike[str], function: str, *arguments: bool) -> Image:
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    read = getattr(_module(path), function)
    try:
        return read(path, *arguments)
    except Exception as error:
        raise InputError(f"{path.name} cannot be read: {str(error).rstrip('.') or type(error).__name__}.") from error


def read_image(path: str | os.PathLike[str], *, labels: bool = False) -> Image:
    """Read a TIFF, PNG, JPEG or OME-Zarr image, with its axes and pixel size. `labels` keeps a palette's indices."""
    return _read(path, "read", labels)


def read_header(path: str | os.PathLike[str]) -> Image:
    """Like `read_image`, but of the data only the shape counts."""
    return _read(path, "header")


def read_labels(path: Path, field: str = "Segmentation") -> list[Array]:
    """Return each person's label image. Only a BSDS ``.mat`` file has more than one."""
    if path.suffix.lower() == ".mat":
        from ..annotation.berkeley import read_berkeley_field

        return read_berkeley_field(path, field)
    picture = read_image(path, labels=True)
    if (axis := picture.channel_axis) is None:
        return [picture.data]
    data = np.moveaxis(picture.data, axis, -1)
    return [data[..., 0] if data.shape[-1] == 1 else data]


def write_image(path: Path, picture: Image, stamp: str, workers: Workers, outdated: Iterable[Path] = ()) -> None:
    """Write a result atomically. `stamp` says what made it, and `outdated` is as in `replacing`."""
    if format_of(path) == JPEG:
        raise InputError("JPEG would change the result: write TIFF, PNG or OME-Zarr.")
    module = _module(path)
    with write_atomically(path, outdated) as partial:
        module.write(partial, picture, stamp, workers)


def stamp_of(path: Path) -> str:
    """Return the stamp of a file, which is empty if it cannot be read."""
    with suppress(Exception):
        return _module(path).stamp_of(path)
    return ""
