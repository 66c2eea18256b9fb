"""CZI, ND2 and LIF, through bioio."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.image import UNKNOWN, Image
from .series import Series, as_lazy_array, reads_lazily
from .units import convert_steps

EXTRAS = {".czi": "czi", ".nd2": "bioio", ".lif": "bioio"}
"""The CZI plugin has an extra of its own, because it is under the GPL."""


def _open(path: Path) -> Any:
    suffix = path.suffix.lower()
    try:
        bioio = import_module("bioio")
        plugin = import_module(f"bioio_{suffix[1:]}")
    except ImportError:
        extra = EXTRAS[suffix]
        raise InputError(f"it needs the {extra} extra: pip install 'napari-structured-edges[{extra}]'") from None
    return bioio.BioImage(path.absolute(), reader=plugin.Reader)


def list_series(path: Path) -> list[Series]:
    return [Series(str(scene), (path,)) for scene in _open(path).scenes]


def read(path: Path, number: int, _labels: bool, lazy: bool | None) -> Image:
    """Read one scene, without its axes of length 1. bioio stitches the tiles of a mosaic."""
    file = _open(path)
    file.set_scene(number)
    # The reader's own array has every axis. bioio's standard form would keep only the first index of unusual ones.
    reader = file.reader
    array = reader.mosaic_xarray_dask_data if "M" in reader.dims.order else reader.xarray_dask_data
    array = array.squeeze([name for name, length in array.sizes.items() if length == 1 and name not in "YX"])
    letters = "".join(array.dims)
    is_colour = "S" in letters
    if is_colour:
        letters = letters.replace("C", UNKNOWN).replace("S", "C")
    axes = "".join(letter if letter in "TZCYX" else UNKNOWN for letter in letters)

    data = array.data
    if is_colour and path.suffix.lower() == ".czi":
        data = np.flip(data, axes.index("C"))  # CZI stores blue first
    if not reads_lazily(lazy, data.nbytes):
        data = np.asarray(data)
    else:
        data = as_lazy_array(path, data.__getitem__, data.shape, data.dtype, data.chunksize)

    sizes = file.physical_pixel_sizes
    interval = file.time_interval
    steps = {axis: (getattr(sizes, axis), "um") for axis in "ZYX"} | {"T": (interval and interval.total_seconds(), "s")}
    names = () if is_colour else tuple(reader.channel_names or ())
    count = data.shape[axes.index("C")] if "C" in axes else 1
    known = convert_steps({axis: step for axis, step in steps.items() if axis in axes})
    return Image(data, axes, known, channel_names=names if len(names) == count else ())
