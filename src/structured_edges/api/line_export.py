"""`export_lines`."""

import os
from collections.abc import Iterator
from math import prod
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.exchange import svg
from ..files.exchange.shapes import Shape
from ..files.exchange.tables import write_table
from ..files.exchange.tracing import convert_paths
from ..files.formats import write_image
from ..files.names import WRITABLE_SUFFIXES
from ..image.image import Image
from ..image.windows import whole_box
from ..lines.result import Lines, draw_lines
from ..runtime.atomic import write_atomically
from ..runtime.workers import Progress, Workers
from .exchange import QUPATH_SUFFIXES, list_rows, write_shapes

LAZY_PIXELS = 1 << 26
"""A larger mask is drawn and written part by part."""


def export_lines(path: str | os.PathLike[str], lines: Lines, *, progress: Progress | None = None) -> None:
    """Write traced lines as a table, for ImageJ or QuPath, as a drawing, or as a mask.

    Whatever is written lies on the whole image, also if only a region was traced. Lines have the same numbers in
    every format. If writing fails, a file already there stays as it was.

    Parameters
    ----------
    path : str or path-like
        Its ending gives the format:

        - ``.csv``: the rows of `Lines.table`.
        - ``.zip``: polylines for ImageJ's ROI Manager.
        - ``.geojson``: annotations for QuPath, with the table's numbers as their measurements.
        - ``.svg``: a drawing of the image's size, with a group for each slice.
        - ``.tif``, ``.png`` or ``.zarr``: the mask, one pixel wide and 255 on the lines, with the pixel size.
    lines : Lines
        What `trace` returned.
    progress : callable, optional
        As in `detect`.

    Raises
    ------
    InputError
        If the path has another ending, its folder does not exist, or the format cannot hold the stack.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> lines = se.trace(np.tile(np.exp(-np.arange(-8, 9) ** 2 / 4), (30, 1)))
    >>> se.export_lines("cracks.svg", lines)
    >>> se.export_lines("cracks.png", lines)
    >>> se.read_image("cracks.png").data[0, 7:10].tolist()
    [0, 255, 0]
    """
    if not isinstance(lines, Lines):
        raise InputError(f"lines must be what trace returns, not a {type(lines).__name__}.")
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    workers = Workers(1, progress)
    if suffix == ".csv":
        write_table(path, lines.table())
    elif suffix == ".zip" or suffix in QUPATH_SUFFIXES:
        write_shapes(path, _list_shapes(lines, suffix != ".zip", workers), "annotation")
    elif suffix == ".svg":
        with write_atomically(path) as partial:
            svg.write_lines(partial, _list_shapes(lines, False, workers), *lines.layout.shape[-2:])
    elif suffix in WRITABLE_SUFFIXES:
        write_image(path, draw_mask_image(lines), progress=progress)
    else:
        raise InputError(
            f"{path.name} must end in .csv, .zip (ImageJ), .geojson (QuPath), .svg, or .tif, .png or .zarr (a mask)."
        )


def draw_mask_image(lines: Lines) -> Image:
    """Return the lines as 255 on 0, with the shape, the axes and the spacing of their whole image."""
    shape = lines.layout.shape
    mask = draw_lines(lines, whole_box(shape), lazy=prod(shape) > LAZY_PIXELS)
    return lines.layout.as_image(mask * np.uint8(255))


def _list_shapes(lines: Lines, with_measurements: bool, workers: Workers) -> Iterator[Shape]:
    paths = (
        np.column_stack([np.tile(index, (len(path), 1)), path])
        for index, curves in lines.split_into_slices().items()
        for path in curves.to_list()
    )
    rows = list_rows(lines.table()) if with_measurements else None
    for number, shape in enumerate(convert_paths(paths, lines.layout.blank_stack, rows)):
        if number % 256 == 0:
            workers.report("Writing lines", number, len(lines))
        yield shape
