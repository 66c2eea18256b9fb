"""CZI, ND2 and LIF, through bioio, with checks for what its readers would drop or fill in."""

from dataclasses import replace
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from ..image.image import UNKNOWN, Image
from . import czi
from .series import Series, as_lazy_array, reads_lazily
from .units import convert_steps

EXTRAS = {".czi": "czi", ".nd2": "bioio", ".lif": "bioio"}
"""The CZI plugin has an extra of its own, because it is under the GPL."""


def _open(path: Path) -> Any:
    suffix = path.suffix.lower()
    try:
        bioio = import_module("bioio")
        plugin = import_module(f"bioio_{suffix[1:]}")
    except ModuleNotFoundError:
        extra = EXTRAS[suffix]
        raise InputError(f"it needs the {extra} extra: pip install 'napari-structured-edges[{extra}]'") from None
    return bioio.BioImage(path.absolute(), reader=plugin.Reader)


def list_series(path: Path) -> list[Series]:
    names = _open(path).scenes
    if path.suffix.lower() == ".czi":
        count = len(czi.list_scenes(path))
        if len(names) != count:
            names = range(1, count + 1)
    return [Series(str(name), (path,)) for name in names]


def read(path: Path, number: int, _labels: bool, lazy: bool | None) -> Image:
    """Read one scene, without its axes of length 1, and with the tiles of a mosaic stitched."""
    file = _open(path)
    if number < len(file.scenes):  # bioio sees only the first of a CZI's unnamed scenes
        file.set_scene(number)
    suffix = path.suffix.lower()
    if suffix == ".lif":
        _check_lif_axes(path, number, file.reader.dims.order)
    if suffix == ".czi":
        data, letters = czi.open_scene(path, number)
    else:
        data, letters = _open_scene(path, file.reader)
    single = tuple(axis for axis, length in enumerate(data.shape) if length == 1 and letters[axis] not in "YX")
    data = data.squeeze(single)
    letters = "".join(letter for axis, letter in enumerate(letters) if axis not in single)
    is_colour = "S" in letters
    if is_colour:
        letters = letters.replace("C", UNKNOWN).replace("S", "C")
    axes = "".join(letter if letter in "TZCYX" else UNKNOWN for letter in letters)

    sizes = file.physical_pixel_sizes
    interval = file.time_interval
    steps = {axis: (getattr(sizes, axis), "um") for axis in "ZYX"} | {"T": (interval and interval.total_seconds(), "s")}
    known = convert_steps({axis: step for axis, step in steps.items() if axis in axes})
    names = () if is_colour else tuple(file.reader.channel_names or ())
    count = data.shape[axes.index("C")] if "C" in axes else 1
    image = Image(data, axes, known, channel_names=names if len(names) == count else ())
    if suffix == ".nd2":
        image = _check_nd2(path, image)
    return image if reads_lazily(lazy, data.nbytes) else replace(image, data=np.asarray(data))


def _open_scene(path: Path, reader: Any) -> tuple[Array, str]:
    # The reader's own array has every axis. bioio's standard form would keep only the first index of unusual ones.
    array = reader.mosaic_xarray_dask_data if "M" in reader.dims.order else reader.xarray_dask_data
    data = array.data
    return as_lazy_array(path, data.__getitem__, data.shape, data.dtype, data.chunksize), "".join(array.dims)


def _check_lif_axes(path: Path, number: int, read_axes: str) -> None:
    """Refuse a scene with an axis that bioio does not know, such as wavelength."""
    with import_module("liffile").LifFile(path) as file:
        unknown = [axis for axis in file.images[number].sizes if axis not in read_axes]
    if unknown:
        raise InputError(f"bioio cannot read its {unknown[0]} axis, so export it as OME-TIFF")


def _check_nd2(path: Path, image: Image) -> Image:
    """Refuse missing frames, which would be zeros, and drop the 1 µm that stands for an unknown pixel size."""
    with import_module("nd2").ND2File(path) as file:
        stored = file.attributes.sequenceCount
        declared = prod(loop.count for loop in file.experiment)
        channels = file.metadata.channels
    if stored < declared:
        raise InputError(f"it holds only {stored} of its {declared} frames, as after an aborted acquisition")
    return image if channels and channels[0].volume.axesCalibrated[0] else image.with_pixel_size(None)
