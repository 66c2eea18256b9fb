"""A label image to a table of its objects, and to counts for each frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..annotation.layout import lay_out_labels, name_stack_axes
from ..errors import InputError
from ..files.exchange.tables import Table, count_rows
from ..image.arrays import Array, Index, is_lazy
from ..image.axes import ChannelAxis
from ..image.image import Image
from ..image.spacing import PixelSize, as_voxel_size, has_z
from ..image.stack import Channels, Stack
from ..image.windows import Box, box_start
from ..runtime.workers import Progress, Workers
from .measurements import STATISTICS, Measurements, describe_shapes, list_labels, measure_objects, read_objects

AXIS_COLUMNS = {"T": "frame", "Z": "slice"}
OTHER_AXIS_COLUMN = "position"
WHOLE_PIXELS = 1 << 24
"""A lazy slice or volume of more pixels than this is measured tile by tile."""
PART_ROWS = 20_000


@dataclass(frozen=True)
class _Layout:
    """How a stack falls into the slices or volumes that hold objects, and the size of their pixels."""

    stack_columns: list[str]
    """A name for each axis along which they follow one another."""
    spacing: np.ndarray
    unit: str
    frame_seconds: float | None

    @classmethod
    def of(cls, stack: Stack, volume: bool, *sources: object) -> "_Layout":
        """`sources` are searched for a frame interval, which a stack does not keep."""
        ndim = 3 if volume else 2
        if volume:
            stack.require_volume()
        letters = name_stack_axes(stack)[: len(stack.shape) - ndim]
        columns = [AXIS_COLUMNS.get(letter, OTHER_AXIS_COLUMN) for letter in letters]
        if columns.count(OTHER_AXIS_COLUMN) > 1:
            columns = [f"{name}_{axis}" if name == OTHER_AXIS_COLUMN else name for axis, name in enumerate(columns)]
        seconds = next((each.steps["T"] for each in sources if isinstance(each, Image) and "T" in each.steps), None)
        sizes = as_voxel_size(stack.pixel_size)
        if sizes is None or (volume and not has_z(stack.pixel_size)):
            return cls(columns, np.ones(ndim), "px", seconds)
        return cls(columns, np.array(sizes[-ndim:]), "um", seconds)

    def describe_places(self, indices: np.ndarray, box: Box) -> Table:
        """Return the columns that say where in the stack each row is, from (row, axis) `indices` within a box."""
        places = indices + np.array(box_start(box))[: indices.shape[1]]
        table = dict(zip(self.stack_columns, places.T, strict=True))
        if self.frame_seconds is not None and "frame" in table:
            table["time_s"] = table["frame"] * self.frame_seconds
        return table


def object_table(
    objects: Image | Array,
    pixel_size: PixelSize | str = None,
    *,
    volume: bool = False,
    image: Image | Array | None = None,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    confidence: Array | None = None,
    region: Sequence[slice] | None = None,
    progress: Progress | None = None,
) -> Table:
    """Measure the position, size, shape and intensity of each object.

    Parameters
    ----------
    objects : Image or array of int
        A label image or a stack of them, in which 0 is background. Each label of each slice is one object.
    pixel_size : float or tuple of float or "none", optional
        In micrometres: one number, (y, x) or (z, y, x). By default, what `image` or else `objects` declares.
    volume : bool, optional
        Measure objects in 3D.
    image : Image or array, optional
        The image in which the objects were found. It gives their intensities, and names the axes and channels.
    channel_axis, channels : optional
        As in `detect`, for `image`. By default every channel is measured.
    confidence : array of float, optional
        ``confidence[label]`` for each object.
    region : tuple of slice, optional
        The part of `image` that `objects` covers, as in `segment`. Positions still count from the image's corner.
    progress : callable, optional
        As in `detect`.

    Returns
    -------
    dict of str to ndarray
        A column for each name, and a row for each object, in order of frame, slice and label. In the names, ``um``
        becomes ``px`` if the pixel size is not known, or if a volume's lacks z.

        - ``label``; in a stack ``frame`` and ``slice``, from 0, and ``time_s`` if the frame interval is known.
        - ``y_um``, ``x_um`` and in 3D ``z_um``: the centroid, from the centre of the first pixel.
        - In 2D: ``area_um2``, ``diameter_um`` (of a disc of that area), ``perimeter_um`` (by Crofton's formula, with
          that of holes), ``major_axis_um``, ``minor_axis_um``, ``angle_deg`` (of the major axis, anticlockwise from
          x), ``eccentricity``, ``circularity`` (4π area / perimeter², at most 1) and ``solidity``.
        - In 3D: ``volume_um3``, ``diameter_um``, ``surface_um2``, ``major_axis_um``, ``middle_axis_um``,
          ``minor_axis_um`` and ``sphericity``.
        - With `image`: ``mean_NAME``, ``std_NAME``, ``min_NAME``, ``max_NAME`` and ``total_NAME`` for each channel.
          Without a name of its own, the only channel is ``intensity``, and several are ``channel_0`` and so on.
        - With `confidence`: ``confidence``.
        - ``touches_border``: whether the object reaches the edge of `objects`, and so may be cut off.

    Raises
    ------
    InputError
        If `objects` is no label image, or does not fit `image` or `confidence`.

    See Also
    --------
    filter_objects, count_objects, write_table

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> objects = np.zeros((20, 20), int)
    >>> objects[2:6, 3:8] = 7
    >>> table = se.object_table(objects, 0.5, image=objects * 10)
    >>> table["label"], table["area_um2"], table["mean_intensity"]
    (array([7]), array([5.]), array([70.]))
    """
    options: dict[str, Any] = {
        "channel_axis": channel_axis,
        "channels": channels,
        "confidence": confidence,
        "region": region,
    }
    parts = list(stream_table(objects, pixel_size, volume, image, Workers(None, progress), **options))
    table = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    order = np.lexsort([table[name] for name in ("label", *reversed(_list_place_columns(table)))])
    return {name: table.pop(name)[order] for name in list(table)}


def stream_table(
    objects: Image | Array,
    pixel_size: PixelSize | str,
    volume: bool,
    image: Image | Array | None,
    workers: Workers,
    *,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    confidence: Array | None = None,
    region: Sequence[slice] | None = None,
) -> Iterator[Table]:
    """Yield the table of `object_table` in at least one part. Large lazy labels are never held whole."""
    labels, stack, box = lay_out_labels(objects, image, pixel_size, channel_axis, channels, region)
    layout = _Layout.of(stack, volume, image, objects)
    ndim = len(layout.spacing)
    pixels = None if image is None else stack.data[box]

    def tabulate(parts: list[tuple[Index, Measurements]]) -> Table:
        indices, measurements = zip(*parts, strict=True)
        measured = Measurements(*map(np.concatenate, zip(*measurements, strict=True)))
        places = np.repeat(np.array(indices, int), [len(each.labels) for each in measurements], axis=0)
        centres = measured.centres + box_start(box[-ndim:]) * layout.spacing
        table = {"label": measured.labels if measured.labels.itemsize == 8 else measured.labels.astype(np.int64)}
        table |= layout.describe_places(places, box)
        table |= {f"{axis}_{layout.unit}": column for axis, column in zip("zyx"[-ndim:], centres.T, strict=True)}
        table |= describe_shapes(measured, layout.unit)
        if image is not None:
            for name, columns in zip(_name_channels(stack), measured.intensities.T, strict=True):
                table |= {f"{statistic}_{name}": column for statistic, column in zip(STATISTICS, columns, strict=True)}
        if confidence is not None:
            table["confidence"] = _look_up_confidence(confidence, measured.labels)
        table["touches_border"] = measured.touches_border
        return table

    waiting: list[tuple[Index, Measurements]] = []
    rows = 0
    for index, measured in _measure_stack(labels, pixels, layout.spacing, workers):
        if rows >= PART_ROWS:
            yield tabulate(waiting)
            waiting, rows = [], 0
        waiting.append((index, measured))
        rows += len(measured.labels)
    yield tabulate(waiting)


def _measure_stack(
    labels: Array, pixels: Array | None, spacing: np.ndarray, workers: Workers
) -> Iterator[tuple[Index, Measurements]]:
    """Yield the measurements of each slice or volume, in parts if it is lazy and large."""
    indices = list(np.ndindex(labels.shape[: -len(spacing)]))
    inner = workers if len(indices) == 1 else workers.quiet()
    for number, index in enumerate(indices):
        workers.report("Measuring objects", number, len(indices))
        own_pixels = None if pixels is None else pixels[index]
        if is_lazy(labels) and labels[index].size > WHOLE_PIXELS:
            from .tiled.measuring import measure_in_tiles

            yield from ((index, part) for part in measure_in_tiles(labels[index], own_pixels, spacing, inner))
        else:
            own_pixels = None if own_pixels is None else np.asarray(own_pixels)
            yield index, measure_objects(read_objects(labels, index), own_pixels, spacing, inner)


def _name_channels(stack: Stack) -> Sequence[str]:
    if stack.channel_names:
        return stack.channel_names
    if (stack.available_channels or stack.channels) == 1:
        return ["intensity"] * stack.channels
    return [f"channel_{number}" for number in stack.chosen_channels or range(stack.channels)]


def _look_up_confidence(confidence: Array, labels: np.ndarray) -> np.ndarray:
    values = np.asarray(confidence, float)
    if values.ndim != 1 or (len(labels) and labels.max() >= len(values)):
        raise InputError(f"confidence must have one value for each label from 0 to {labels.max(initial=0)}.")
    return values[labels]


def count_objects(
    objects: Image | Array,
    pixel_size: PixelSize | str = None,
    *,
    volume: bool = False,
    image: Image | Array | None = None,
    channel_axis: ChannelAxis = None,
    region: Sequence[slice] | None = None,
) -> Table:
    """Count the objects of each frame and slice, and sum their sizes.

    Parameters
    ----------
    objects, pixel_size, volume, image, channel_axis, region
        As in `object_table`. The pixels of `image` are not read.

    Returns
    -------
    dict of str to ndarray
        A row for each slice, or with `volume` for each volume, the empty ones too. The columns are ``frame``,
        ``slice`` and ``time_s`` as in `object_table`, ``count``, and ``total_area_um2`` and ``mean_area_um2`` or their
        like for volumes and pixels.

    Raises
    ------
    InputError
        If `objects` is no label image, or does not fit `image`.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> film = np.zeros((3, 8, 8), int)
    >>> film[0, 1, 1:3] = 1, 2
    >>> film[2, 4, 4] = 1
    >>> counts = se.count_objects(se.Image(film, "TYX"))
    >>> counts["frame"], counts["count"]
    (array([0, 1, 2]), array([2, 0, 1]))
    """
    labels, stack, box = lay_out_labels(objects, image, pixel_size, channel_axis, region=region)
    layout = _Layout.of(stack, volume, image, objects)
    indices = list(np.ndindex(labels.shape[: len(layout.stack_columns)]))
    counts = np.empty(len(indices), int)
    totals = np.empty(len(indices))
    for row, index in enumerate(indices):
        whole = labels[index]
        is_large = is_lazy(whole) and whole.size > WHOLE_PIXELS
        present, filled = [], 0
        for block in whole.blocks.ravel() if is_large else [whole]:
            part = read_objects(block, ())
            present.append(list_labels(part))
            filled += int(np.count_nonzero(part))
        counts[row] = len(np.unique(np.concatenate(present)))
        totals[row] = filled * layout.spacing.prod()
    size = f"volume_{layout.unit}3" if volume else f"area_{layout.unit}2"
    return layout.describe_places(np.array(indices, int), box) | {
        "count": counts,
        f"total_{size}": totals,
        f"mean_{size}": np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0),
    }


def _list_place_columns(table: Table) -> list[str]:
    """Return the names of the columns that say in which slice or volume an object lies."""
    return [name for name in table if name in AXIS_COLUMNS.values() or name.startswith(OTHER_AXIS_COLUMN)]


def group_rows(table: Table) -> dict[Index, np.ndarray]:
    """Return the rows of a table of objects for each slice or volume that has any, by its index in the stack."""
    columns = [table[name].tolist() for name in _list_place_columns(table)]
    groups: dict[Index, list[int]] = {}
    for row in range(count_rows(table)):
        groups.setdefault(tuple(column[row] for column in columns), []).append(row)
    return {index: np.array(rows) for index, rows in groups.items()}
