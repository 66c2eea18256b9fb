"""The pixels of a TIFF file."""

import re
from dataclasses import replace
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...errors import InputError
from ...image.arrays import Array, is_lazy
from ...image.image import Image
from ..colours import apply_palette, cmyk_to_rgb, is_lookup_table, palette_to_labels, turn_upright, ycbcr_to_rgb
from ..series import as_lazy_array, reads_lazily, refuse_lossy_labels
from .metadata import read_axes, read_channel_names, read_steps
from .structure import Layout, Location, check_planes, find_layout

JPEG_COMPRESSIONS = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
LOSSY_COMPRESSION = re.compile("JPEG|JP2000|WEBP")
"""It finds the codecs that can be lossy among tifffile's names. A TIFF does not say whether they were."""
LAB_SPACES = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB)
CHUNK = 1024


def read(path: Path, number: int, labels: bool, lazy: bool | None) -> Image:
    layout = find_layout(path.absolute())
    return _read_level(layout, number, layout.locations[number], labels, lazy)


def read_coarser_levels(path: Path, number: int) -> list[Array]:
    layout = find_layout(path.absolute())
    finest = layout.locations[number]
    with finest.open() as file:
        count = len(file.series[finest.series].levels)
    below = (finest._replace(level=level) for level in range(finest.level + 1, count))
    # What tifffile takes for a level may be another image of the file.
    levels = takewhile(lambda location: location not in layout.locations, below)
    return [_read_level(layout, number, location, labels=False, lazy=True).data for location in levels]


def _read_level(layout: Layout, number: int, location: Location, labels: bool, lazy: bool | None) -> Image:
    ome = layout.ome_images[number].element if layout.ome_images else None
    with location.open() as file:
        check_planes(file, layout, number)
        series = location.find_in(file)
        page = series.keyframe
        if labels and (lossy := LOSSY_COMPRESSION.search(getattr(page.compression, "name", ""))):
            refuse_lossy_labels(lossy[0])
        data = _read_lazily(location, series) if reads_lazily(lazy, series.nbytes) else series.asarray()
        axes = read_axes(series, layout.imagej, labels)
        steps = {axis: step for axis, step in read_steps(series, ome, layout.imagej).items() if axis in axes + "YX"}
        channels = data.shape[axes.index("C")] if "C" in axes else 1
        image = Image(data, axes, steps, channel_names=read_channel_names(channels, ome, layout.imagej))

        # Microscopy software shows pixels as they are stored, and uses a palette only as a lookup table.
        is_picture = ome is None and not layout.imagej and series.kind in ("generic", "uniform", "shaped")
        if is_picture and page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            image = _resolve_palette(image, page.colormap, labels)
        if "S" in series.axes and "C" in axes:
            image = _convert_to_rgb(_settle_alpha(image, page, labels), page)
        if is_picture and "Y" in axes and "X" in axes:
            image = turn_upright(image, page.tags.valueof("Orientation"))
        return image


def _resolve_palette(image: Image, colormap: np.ndarray, labels: bool) -> Image:
    palette = (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
    if len(palette) > 256 or is_lookup_table(palette):
        return image
    indices = np.asarray(image.data, np.uint8)
    if labels:
        return replace(image, data=palette_to_labels(indices, palette))
    colours = apply_palette(indices, palette)
    return replace(image, data=colours, axes=image.axes + "C" * (colours.ndim - indices.ndim))


def _settle_alpha(image: Image, page: tifffile.TiffPage, labels: bool) -> Image:
    """Mark the last sample as opacity if the file does. Grey with opacity becomes plain grey."""
    if tuple(page.extrasamples) not in [(EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)] or image.channel_names:
        return image
    axis = image.axes.index("C")
    if page.samplesperpixel == 2:
        if labels:
            return replace(image, data=np.take(image.data, [0, 0, 0, 1], axis), alpha=True)
        return replace(image, data=np.take(image.data, 0, axis), axes=image.axes.replace("C", ""))
    # tifffile marks the fourth of any four channels as opacity, unless the script that calls it says otherwise.
    if page.software == "tifffile.py" and not _is_on_or_off(np.take(image.data, page.samplesperpixel - 1, axis)):
        return image
    return replace(image, alpha=True)


def _is_on_or_off(opacity: Array) -> bool:
    """Say whether a channel holds only full opacity and, perhaps, none."""
    values = np.asarray(opacity.blocks[(0,) * opacity.ndim] if is_lazy(opacity) else opacity)
    full = values.max()
    return bool(full in (1, 255, 65535) and np.all((values == 0) | (values == full)))


def _convert_to_rgb(image: Image, page: tifffile.TiffPage) -> Image:
    samples = page.samplesperpixel
    is_decoded_to_rgb = page.compression in (*JPEG_COMPRESSIONS, COMPRESSION.APERIO_JP2000_YCBC)
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and not is_decoded_to_rgb
    is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED
    if is_ycbcr and samples == 3 and image.data.dtype == np.uint8:
        convert = ycbcr_to_rgb
    elif is_cmyk and samples - image.alpha == 4 and image.data.dtype.kind == "u":
        convert = cmyk_to_rgb
    elif is_ycbcr or is_cmyk or page.photometric in LAB_SPACES:
        raise InputError(f"its colours are stored as {PHOTOMETRIC(page.photometric).name}, so save it as RGB")
    else:
        return image
    data = np.moveaxis(image.data, image.axes.index("C"), -1)
    if is_lazy(data):
        data = data.map_blocks(convert, chunks=(*data.chunks[:-1], (3,)), meta=data._meta)
    else:
        data = convert(data)
    return Image(data, image.axes.replace("C", "") + "C", image.steps)


def _read_lazily(location: Location, series: tifffile.TiffPageSeries) -> Array:
    page = series.keyframe
    if series.dataoffset is not None:
        stored_dtype = series.dtype.newbyteorder(page.parent.byteorder)
        read_part = partial(
            _read_mapped, Path(page.parent.filehandle.path), stored_dtype, series.dataoffset, series.shape
        )
        sides = {"Y": CHUNK, "X": CHUNK}
    else:
        read_part = partial(_read_compressed, location, location.path.stat().st_mtime_ns)
        # A chunk is made of whole strips or tiles, so that none is unpacked twice.
        rows, columns = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        most_rows = min(CHUNK, 4 * CHUNK**2 // columns)
        sides = {"Y": rows * max(1, most_rows // rows), "X": columns * max(1, CHUNK // columns)}
    # The last axes are those of a page, whatever the file calls them.
    stored_axes = page.axes.rjust(series.ndim) if series.shape[-page.ndim :] == page.shape else series.axes
    chunks = tuple(-1 if axis == "S" else sides.get(axis, 1) for axis in stored_axes)
    return as_lazy_array(location.path, read_part, series.shape, series.dtype, chunks)


def _read_mapped(path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], key: Any) -> np.ndarray:
    """Map the file afresh each time, so that what was read earlier does not stay in this process's memory."""
    return np.array(np.memmap(path, dtype, "r", offset, shape)[key])


def _read_compressed(location: Location, modified: int, key: Any) -> np.ndarray:
    return _open_as_zarr(location, modified)[key]


@lru_cache(2)
def _open_as_zarr(location: Location, _modified: int) -> Array:
    """Return an image as a zarr array, which opens the file only while it reads."""
    import zarr

    with location.open() as file:
        store = location.find_in(file).aszarr(level=0)
    return zarr.open(store, mode="r")


def read_stamp(path: Path) -> str:
    with tifffile.TiffFile(path) as file:
        return file.pages.first.software
