"""Reading and writing images by their extension. Each format's module, and its library, loads on first use."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from ..image.axes import NONE, as_image, settle_axes
from ..image.image import Image
from ..runtime.atomic import write_atomically
from ..runtime.workers import Progress, Workers
from .films import read_film
from .listing import list_images
from .names import JPEG, PNG, TIFF, VENDOR, WRITABLE_SUFFIXES, ZARR, format_of, image_name, is_folder
from .series import Series, naming_file

MODULES = {TIFF: "tiff", PNG: "photos", JPEG: "photos", ZARR: "ome_zarr", VENDOR: "vendors"}
SOFTWARE = "structured-edges"
RESULT_ENDINGS = ("_edges", "_objects", "_lines")


def _find_module(path: Path) -> Any:
    kind = format_of(path)
    if kind is None:
        raise InputError(
            f"{path.name} is not TIFF, PNG, JPEG, OME-Zarr, CZI, ND2 or LIF: export it as OME-TIFF, say with Fiji."
        )
    return import_module(f".{MODULES[kind]}", __package__)


def _find_file(path: str | os.PathLike[str]) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    return path


def describe_series(path: Path) -> list[Series]:
    """Return the images of a file, each with a name that no other has. A folder is one film."""
    path = _find_file(path)
    if is_folder(path):
        return [Series("1", tuple(_list_frames(path)))]
    module = _find_module(path)
    with naming_file(path):
        found = module.list_series(path)
    uses = Counter(series.name.casefold() for series in found)
    if "" not in uses and max(uses.values()) == 1:
        return found
    return [series._replace(name=f"{number} {series.name}".strip()) for number, series in enumerate(found, 1)]


def _list_frames(folder: Path) -> list[Path]:
    files = list_images(folder)
    return [path for path in files if not is_result(path)] or files


def list_series(path: str | os.PathLike[str]) -> list[str]:
    """Name the separate images in a file: its positions, its scenes, or the fields of a plate.

    Parameters
    ----------
    path : str or path
        Any file that `read_image` reads.

    Returns
    -------
    list of str
        One name for each image. Thumbnails and the coarser levels of a pyramid do not count.

    Raises
    ------
    InputError
        If the file is missing, damaged or of an unknown format.

    Examples
    --------
    >>> import numpy as np, tifffile
    >>> import structured_edges as se
    >>> with tifffile.TiffWriter("wells.ome.tif") as file:
    ...     for well in ("A1", "A2"):
    ...         file.write(np.zeros((8, 8), "uint8"), metadata={"Name": well})
    >>> se.list_series("wells.ome.tif")
    ['A1', 'A2']
    """
    return [series.name for series in describe_series(Path(path))]


def read_image(
    path: str | os.PathLike[str], *, series: int | str | None = None, labels: bool = False, lazy: bool | None = None
) -> Image:
    """Read an image with its axes, pixel size and channel names.

    Parameters
    ----------
    path : str or path
        A TIFF, PNG, JPEG or OME-Zarr image, or a path inside a zarr. CZI, ND2 and LIF need an extra. A folder of
        numbered frames is read as one film.
    series : int or str, optional
        Which image to read from a file that holds several: its number from 0, or its name from `list_series`.
    labels : bool, optional
        Read a label image: a palette gives its indices, with 0 for what is unpainted, and JPEG is refused.
    lazy : bool, optional
        Whether to return a dask array, where the format allows that. By default, for zarr and above 256 MB.

    Returns
    -------
    Image
        The pixels, with their axes in the file's own order.

    Raises
    ------
    InputError
        If the file is missing, damaged or incomplete, or if it holds several images and `series` chooses none.

    Examples
    --------
    >>> import numpy as np, tifffile
    >>> import structured_edges as se
    >>> metadata = {"axes": "ZYX", "unit": "um", "spacing": 2}
    >>> tifffile.imwrite("a.tif", np.zeros((5, 8, 8), "uint8"), imagej=True, resolution=(4, 4), metadata=metadata)
    >>> image = se.read_image("a.tif")
    >>> image.axes, image.pixel_size
    ('ZYX', (2.0, 0.25, 0.25))
    """
    path = _find_file(path)
    found = describe_series(path)
    number = find_series(path, found, series)
    return read_series(path, number, found[number], labels, lazy)


def read_series(path: Path, number: int, series: Series, labels: bool = False, lazy: bool | None = None) -> Image:
    """Read one of the images that `describe_series` has found, without searching the file again."""
    if is_folder(path):
        return read_film(list(series.files), partial(read_image, labels=labels), lazy)
    if format_of(path) == ZARR:
        (path,) = series.files
        number = 0
    module = _find_module(path)
    with naming_file(path):
        return module.read(path, number, labels, lazy)


def read_pyramid(path: str | os.PathLike[str], series: int | str | None = None) -> list[Image]:
    """Return an image and the coarser levels that its file holds, finest first. All are lazy if the format allows."""
    path = _find_file(path)
    found = describe_series(path)
    number = find_series(path, found, series)
    finest = read_series(path, number, found[number], lazy=True)
    if format_of(path) not in (TIFF, ZARR):
        return [finest]
    with naming_file(path):
        coarser = _find_module(path).read_coarser_levels(path, number)
    return [finest, *(_place_level(finest, data) for data in coarser if data.ndim == finest.data.ndim)]


def _place_level(finest: Image, data: Array) -> Image:
    """Return a coarser level with the steps that make it cover the finest."""
    factors = dict(zip(finest.axes, np.divide(finest.data.shape, data.shape).tolist(), strict=True))
    steps, bare_steps = (
        {axis: step * factors.get(axis, 1) for axis, step in each.items()} for each in (finest.steps, finest.bare_steps)
    )
    return replace(finest, data=data, steps=steps, bare_steps=bare_steps)


def find_series(path: Path, found: list[Series], series: int | str | None) -> int:
    """Return the number of the image that `series` chooses among those `found` in a file."""
    names = [each.name for each in found]
    if series is None and len(names) == 1:
        return 0
    if isinstance(series, Integral) and 0 <= int(series) < len(names):
        return int(series)
    if series in names:
        return names.index(str(series))
    some = ", ".join(names[:4]) + (", …" if len(names) > 4 else "")
    choice = "choose one" if series is None else f"there is no {series!r}, so choose another"
    raise InputError(
        f"{path.name} holds {len(names)} image{'s' * (len(names) > 1)} ({some}): "
        f"{choice}, by its name or its number from 0 (series, --series)."
    )


def read_labels(path: Path, field: str = "Segmentation") -> list[Array]:
    """Return each annotator's label image, with any colours last. Only a BSDS ``.mat`` file has more than one."""
    if path.suffix.lower() == ".mat":
        from ..annotation.berkeley import read_berkeley_field

        return read_berkeley_field(path, field)
    image = read_image(path, labels=True)
    if image.channel_axis is None:
        return [image.data]
    data = np.moveaxis(image.data, image.channel_axis, -1)
    return [data[..., 0] if data.shape[-1] == 1 else data]


def write_image(
    path: str | os.PathLike[str],
    image: Image | Array,
    *,
    labels: bool | None = None,
    stamp: str = "",
    threads: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Write an edge map, a label image or any other image, with its axes and pixel size.

    If that fails, a file already there stays as it was.

    Parameters
    ----------
    path : str or path
        Its ending gives the format: ``.tif`` (for ImageJ), ``.ome.tif``, ``.png`` (one slice, 16 bits) or ``.zarr``
        (OME-Zarr, with a pyramid).
    image : Image or array
        A lazy one is computed and written part by part. `Image.with_result` gives a result its image's axes. The
        last two axes of a plain array are y and x.
    labels : bool, optional
        Whether OME-Zarr marks it as a label image. By default, if it has integers of 32 bits or more, as the result
        of `segment` has.
    stamp : str, optional
        ASCII text to keep in the file, as the name of the software that made it.
    threads, progress
        As in `detect`.

    Raises
    ------
    InputError
        If the folder does not exist, or the format cannot hold the image.
    OSError
        If the system refuses, as with a full disk.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> image = se.Image(np.eye(20), "YX").with_pixel_size(0.5)
    >>> se.write_image("thin.tif", image.with_result(se.nms(image)))
    >>> se.read_image("thin.tif").pixel_size
    (0.5, 0.5)
    """
    path = Path(path).expanduser()
    workers = Workers(threads, progress)
    with write_atomically(path) as partial_path:
        write_pixels(partial_path, path, image, labels, stamp, workers)


def check_writable(path: Path, axes: str, shape: tuple[int, ...]) -> None:
    """Refuse an image that the format of `path` cannot hold."""
    if path.suffix.lower() not in WRITABLE_SUFFIXES:
        reason = "JPEG would change the result" if format_of(path) == JPEG else f"Cannot write {path.name}"
        raise InputError(f"{reason}: end the name in .tif, .png or .zarr.")
    _find_module(path).check_writable(axes, shape)


def write_pixels(
    partial_path: Path, path: Path, image: Image | Array, labels: bool | None, stamp: str, workers: Workers
) -> None:
    """Write an image to `partial_path`, in the format that the name of `path` asks for."""
    image = as_image(image)
    image = settle_axes(image, NONE if image.channel_axis is None else None)
    if labels is None:
        labels = image.data.dtype.kind in "iu" and image.data.dtype.itemsize >= 4
    if image.data.dtype == bool:
        image = replace(image, data=image.data.astype(np.uint8))
    check_writable(path, image.axes, image.data.shape)
    _find_module(path).write(partial_path, path, image, labels, stamp or SOFTWARE, workers)


def read_stamp(path: Path) -> str:
    """Return the stamp of a file. It is empty if the file cannot be read."""
    with suppress(Exception):
        return _find_module(path).read_stamp(path)
    return ""


def is_whole(path: Path) -> bool:
    """Say whether a file that `write_image` wrote still has all its pixels."""
    with suppress(Exception):
        _find_module(path).check_whole(path)
        return True
    return False


def is_result(path: Path) -> bool:
    """Say whether a file is an output of this package, which a folder's next run must not take for an input."""
    return image_name(path).endswith(RESULT_ENDINGS) and read_stamp(path).startswith(SOFTWARE)
