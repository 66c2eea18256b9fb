"""TIFF, BigTIFF, ImageJ and OME-TIFF, through tifffile."""

from collections.abc import Iterator
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..errors import InputError
from ..image.arrays import Array, is_lazy
from ..image.image import UNKNOWN, Image
from ..runtime.workers import Workers
from .units import INCH, converted, from_dots

LAZY_BYTES = 256 << 20
BAND_PIXELS = 1 << 24


def _options(frames: bool) -> dict[str, Any]:
    return {"is_shaped": False} if frames else {}


def read(path: Path, _labels: bool = False, pixels: bool = True, frames: bool = False) -> Image:
    with tifffile.TiffFile(path, **_options(frames)) as file:
        # Frames that a script saved one at a time are a series each, unless tifffile passes over its own notes.
        if not frames and file.is_shaped and len(file.series) > 1 and all(len(each.pages) == 1 for each in file.series):
            return read(path, pixels=pixels, frames=True)
        series = file.series[0]
        if len(file.series) > 1 and all(other.shape == series.shape for other in file.series):
            raise InputError(f"it holds {len(file.series)} separate images, so save them as one stack or one a file")
        page, axes = series.keyframe, series.axes
        if (file.imagej_metadata or {}).get("images", 0) * page.size > series.size:
            raise InputError("it has fewer slices than its header says")
        if "C" in axes and "S" in axes:
            raise InputError("it has channels that are each in colour, so save them as plain channels")
        data = np.broadcast_to(0, series.shape)
        if pixels:
            data = _lazy(path, series, frames) if series.nbytes > LAZY_BYTES else series.asarray()
        rgba = axes.endswith("S") and data.shape[-1] == 4 and any(page.extrasamples)
        axes = axes.replace("S", "C")
        if page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and axes.endswith("YXC") and any(page.extrasamples):
            data, axes = (data[..., 0], axes[:-1]) if data.shape[-1] == 2 else (data, axes)
        axes = "".join(axis if axis in "TZCYX" else UNKNOWN for axis in axes)
        steps = {axis: step for axis, step in _steps(file, page).items() if axis in axes and step > 0}
        return Image(data, axes, steps, alpha=rgba)


def header(path: Path) -> Image:
    return read(path, pixels=False)


def _steps(file: tifffile.TiffFile, page: Any) -> dict[str, float]:
    if file.ome_metadata:
        image = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        keys = {**{axis: (f"PhysicalSize{axis}", "µm") for axis in "ZYX"}, "T": ("TimeIncrement", "s")}
        return converted(
            {axis: (pixels.get(key), pixels.get(f"{key}Unit", unit)) for axis, (key, unit) in keys.items()}
        )
    x, y = page.resolution
    if (imagej := file.imagej_metadata) and min(x, y) > 0:
        unit = imagej.get("unit")
        lengths = {"X": (1 / x, unit), "Y": (1 / y, imagej.get("yunit", unit))}
        lengths["Z"] = imagej.get("spacing", 1), imagej.get("zunit", unit)
        return converted({**lengths, "T": (imagej.get("finterval"), imagej.get("tunit", "s"))})
    return from_dots(x, y, {2: INCH, 3: 1e4}.get(page.resolutionunit, np.inf))


class _Pixels:
    """A large TIFF as an array. It pickles as its path, so a cluster's workers open the file themselves."""

    def __init__(self, path: Path, series: Any, frames: bool) -> None:
        self.identity = path.resolve(), path.stat().st_mtime_ns, frames
        self.shape, self.dtype, self.ndim = series.shape, series.dtype, series.ndim
        self.plain = series.dataoffset is not None and not frames

    def __getitem__(self, key: Any) -> np.ndarray:
        if self.plain:  # mapped afresh, so that pages read earlier do not stay in this process's memory
            return np.array(tifffile.memmap(self.identity[0], mode="r")[key], self.dtype)
        return np.asarray(_as_zarr(*self.identity)[key])


@lru_cache(2)
def _as_zarr(path: Path, _modified: int, frames: bool) -> Array:
    import zarr

    return zarr.open(tifffile.imread(path, aszarr=True, level=0, **_options(frames)), mode="r")


def _lazy(path: Path, series: Any, frames: bool) -> Array:
    import dask.array
    from dask.base import tokenize

    pixels, page = _Pixels(path, series, frames), series.keyframe
    sides = {"Y": 1024, "X": 1024}
    if not pixels.plain:  # whole strips or tiles, so that none is unpacked twice
        rows, columns = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        sides = {"Y": rows * max(1, min(1024, (1 << 22) // columns) // rows), "X": columns * max(1, 1024 // columns)}
    chunks = tuple(-1 if axis == "S" else sides.get(axis, 1) for axis in series.axes)
    meta = np.empty((0,) * pixels.ndim, pixels.dtype)
    return dask.array.from_array(pixels, chunks, f"tiff-{tokenize(pixels.identity)}", fancy=False, meta=meta)


def write(path: Path, picture: Image, stamp: str, workers: Workers) -> None:
    """Write OME-TIFF, or a plain TIFF if the axes are not known. Labels are compressed."""
    data, steps = picture.data, picture.steps
    metadata: dict[str, Any] = {"axes": picture.axes}
    metadata |= {f"PhysicalSize{axis}": steps[axis] for axis in "ZYX" if axis in steps}
    metadata |= {"TimeIncrement": steps["T"]} if "T" in steps else {}
    options: dict[str, Any] = {"photometric": "minisblack", "metadata": metadata, "software": stamp}
    if picture.pixel_size:
        options |= {"resolution": (1e4 / steps["X"], 1e4 / steps["Y"]), "resolutionunit": "CENTIMETER"}
    if is_lazy(data):
        options |= {"data": _bands(data, workers), "shape": data.shape, "dtype": data.dtype}
    else:
        options |= {"data": data} | (
            {"compression": "zlib", "compressionargs": {"level": 1}} if data.dtype.kind != "f" else {}
        )
    with tifffile.TiffWriter(path, bigtiff=data.nbytes > 2**32 - 2**26, ome=UNKNOWN not in picture.axes) as file:
        file.write(**options)


def _bands(data: Array, workers: Workers) -> Iterator[np.ndarray]:
    """Compute a dask array in consecutive runs of its elements, each of whole chunks where that keeps them small."""
    from ..image.scheduling import compute_array

    axis = next(
        axis for axis in range(data.ndim) if axis == data.ndim - 2 or prod(data.shape[axis + 1 :]) <= BAND_PIXELS
    )
    if deep := [other for other in range(axis) if data.chunksize[other] > 1]:
        axis = deep[0]  # the chunks of a volume would otherwise be computed once for each of their slices
    step = data.chunksize[axis] * max(1, BAND_PIXELS // (data.chunksize[axis] * prod(data.shape[axis + 1 :])))
    runs = [
        (*index, slice(i, i + step))
        for index in np.ndindex(data.shape[:axis])
        for i in range(0, data.shape[axis], step)
    ]
    for number, run in enumerate(runs):
        yield compute_array(data[run], workers, f"Detecting part {number + 1} of {len(runs)}")


def stamp_of(path: Path) -> str:
    with tifffile.TiffFile(path) as file:
        return file.pages.first.software
