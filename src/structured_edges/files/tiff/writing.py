"""Writing TIFF files that Fiji opens with their axes and spacing."""

from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...image.arrays import Array, is_lazy
from ...image.image import UNKNOWN, Image
from ...runtime.workers import Workers
from ..units import CENTIMETRE

BAND_PIXELS = 1 << 24
CLASSIC_BYTES = 2**32 - 2**26
"""Larger files must be BigTIFF."""
IMAGEJ_ORDER = "TZCYX"


def check_writable(_axes: str, _shape: tuple[int, ...]) -> None:
    """TIFF holds any axes and any size."""


def write(partial: Path, path: Path, image: Image, _labels: bool, stamp: str, workers: Workers) -> None:
    """Write an image with ImageJ's header, or with OME's if the name says ``.ome.``, since Fiji goes by the name.

    Neither header has axes of unknown type, so an image with those is written as a plain array.
    """
    data = image.data
    axes = image.axes
    options: dict[str, Any] = {"photometric": "minisblack", "software": stamp}
    if image.pixel_size:
        dots = (CENTIMETRE / image.steps["X"], CENTIMETRE / image.steps["Y"])
        if max(dots) < 2**32:
            options |= {"resolution": dots, "resolutionunit": "CENTIMETER"}

    is_ome = UNKNOWN not in axes and path.stem.lower().endswith(".ome")
    if UNKNOWN in axes:
        options["metadata"] = {"axes": axes}
    else:
        axes = "".join(sorted(axes, key=IMAGEJ_ORDER.index))
        data = data.transpose([image.axes.index(axis) for axis in axes])
        options |= _describe_for_ome(image, axes) if is_ome else _describe_for_imagej(image, axes, data.shape)

    if is_lazy(data):
        options |= {"data": _compute_bands(data, workers), "shape": data.shape, "dtype": data.dtype}
    elif data.dtype.kind == "f":
        options["data"] = data
    else:
        options |= {"data": data, "compression": "zlib", "compressionargs": {"level": 1}}
    with tifffile.TiffWriter(partial, bigtiff=data.nbytes > CLASSIC_BYTES, ome=is_ome) as file:
        file.write(**options)


def _describe_for_ome(image: Image, axes: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    metadata |= {f"PhysicalSize{axis}": image.steps[axis] for axis in "ZYX" if axis in image.steps}
    if "T" in image.steps:
        metadata["TimeIncrement"] = image.steps["T"]
    if image.channel_names:
        metadata["Channel"] = {"Name": list(image.channel_names)}
    return {"metadata": metadata}


def _describe_for_imagej(image: Image, axes: str, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the header as a description. tifffile's ImageJ mode would refuse 32-bit labels, which ImageJ opens."""
    steps = image.steps
    options: dict[str, Any] = {"metadata": None}
    header: dict[str, Any] = {"finterval": steps["T"]} if "T" in steps else {}
    if image.pixel_size:
        options |= {"resolution": (1 / steps["X"], 1 / steps["Y"]), "resolutionunit": "NONE"}
        header["unit"] = "micron"
        header |= {"spacing": steps["Z"]} if "Z" in steps else {"zunit": "pixel"}
    if image.channel_names and "C" in axes:
        labels = list(image.channel_names) * prod(shape[:-3])
        options["extratags"] = tifffile.imagej_metadata_tag({"Labels": labels}, "<")
    return options | {"description": tifffile.imagej_description(shape, axes=axes, rgb=False, **header)}


def _compute_bands(data: Array, workers: Workers) -> Iterator[np.ndarray]:
    """Compute a dask array in consecutive runs of its elements. A run is whole chunks, and small if that can be."""
    from ...image.scheduling import compute_array

    # Cut along the first axis whose slices are small enough. If chunks are several slices deep along an earlier
    # axis, cut along that, or each chunk would be computed once for each of its slices.
    axis = next(
        axis
        for axis in range(data.ndim)
        if axis == data.ndim - 2 or data.chunksize[axis] > 1 or prod(data.shape[axis + 1 :]) <= BAND_PIXELS
    )
    depth = data.chunksize[axis]
    step = depth * max(1, BAND_PIXELS // (depth * prod(data.shape[axis + 1 :])))
    runs = [
        (*index, slice(start, start + step))
        for index in np.ndindex(data.shape[:axis])
        for start in range(0, data.shape[axis], step)
    ]
    for number, run in enumerate(runs):
        yield np.ascontiguousarray(compute_array(data[run], workers, f"Computing part {number + 1} of {len(runs)}"))
