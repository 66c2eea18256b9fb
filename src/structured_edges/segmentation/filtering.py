"""Objects that are too small, too large, cut off or doubtful, out of a label image and its table."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..annotation.layout import lay_out_labels
from ..errors import InputError
from ..files.exchange.tables import Table, count_rows
from ..image.arrays import Array, is_lazy
from ..image.image import Image
from ..image.windows import split_into_strips
from .measurements import list_labels
from .table import group_rows

SIZE_COLUMNS = ("area_px2", "area_um2", "volume_px3", "volume_um3")


def select_rows(
    table: Table,
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    exclude_border: bool = False,
    min_confidence: float | None = None,
) -> np.ndarray:
    """Return whether each row of a table of objects passes the filters of `filter_objects`."""
    for name, limit in (("min_size", min_size), ("max_size", max_size), ("min_confidence", min_confidence)):
        if limit is not None and not (isinstance(limit, Real) and limit >= 0):
            raise InputError(f"{name} must be a number of at least 0, not {limit!r}.")
    if min_size is not None and max_size is not None and min_size > max_size:
        raise InputError(f"min_size, {min_size:g}, is more than max_size, {max_size:g}.")
    size_column = next((name for name in SIZE_COLUMNS if name in table), None)
    if size_column is None:
        raise InputError("The table has no column of area or volume: make it with object_table.")
    if min_confidence is not None and "confidence" not in table:
        raise InputError("The table has no confidence to filter by: give confidence to object_table.")

    # A limit that is copied from a table's digits must keep the object that it was copied from.
    slack = 1e-7
    passes = np.ones(count_rows(table), bool)
    if min_size is not None:
        passes &= table[size_column] >= min_size * (1 - slack)
    if max_size is not None:
        passes &= table[size_column] <= max_size * (1 + slack)
    if exclude_border:
        passes &= ~table["touches_border"]
    if min_confidence is not None:
        passes &= ~(table["confidence"] < min_confidence * (1 - slack))
    return passes


def filter_objects(
    objects: Image | Array,
    table: Table,
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    exclude_border: bool = False,
    min_confidence: float | None = None,
    image: Image | Array | None = None,
    region: Sequence[slice] | None = None,
) -> tuple[Array, Table]:
    """Remove objects from a label image and from its table. The others keep their labels.

    Parameters
    ----------
    objects : Image or array of int
        A label image or a stack of them.
    table : dict of str to ndarray
        What `object_table` returned for it.
    min_size, max_size : float, optional
        The smallest and the largest area or volume to keep, in the unit of the table's column.
    exclude_border : bool, optional
        Remove the objects that touch the border.
    min_confidence : float, optional
        Remove the objects whose confidence is less. One whose confidence is NaN stays.
    image, region : optional
        As in `object_table`. They are needed only if a region was measured, or the image declares its axes in another
        order than T, Z, Y, X.

    Returns
    -------
    objects : array
        A copy in which the removed objects are 0. It is lazy if `objects` is.
    table : dict of str to ndarray
        The rows of the others.

    Raises
    ------
    InputError
        If a limit is no number, or the table is not that of these objects.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> objects = np.array([[1, 1, 0, 0], [0, 0, 2, 0], [0, 0, 0, 0]])
    >>> kept, table = se.filter_objects(objects, se.object_table(objects), exclude_border=True)
    >>> np.unique(kept), table["label"]
    (array([0, 2]), array([2]))
    """
    passes = select_rows(
        table, min_size=min_size, max_size=max_size, exclude_border=exclude_border, min_confidence=min_confidence
    )
    is_needed = isinstance(image, Image) or region is not None
    labels, stack, box = lay_out_labels(objects, image if is_needed else None, region=region)
    rows_at = group_rows(table)
    ndim = 2 if any(name.startswith("area") for name in table) else 3
    removed = {}
    for index in np.ndindex(labels.shape[:-ndim]):
        place = tuple(axis.start + position for axis, position in zip(box, index, strict=False))
        rows = rows_at.get(place, np.empty(0, int))
        if not is_lazy(labels) and not np.array_equal(list_labels(labels[index]), np.sort(table["label"][rows])):
            raise InputError("The table is not that of these objects: give what object_table returned for them.")
        removed[index] = table["label"][rows[~passes[rows]]]

    def remove(block: np.ndarray, block_info: Any = None) -> np.ndarray:
        corner = [start for start, _ in block_info[0]["array-location"]] if block_info else [0] * block.ndim
        kept = np.array(block)
        for index in np.ndindex(kept.shape[:-ndim]):
            part = kept[index]
            unwanted = removed[tuple(start + offset for start, offset in zip(corner, index, strict=False))]
            for strip in split_into_strips(part.shape):
                part[strip][np.isin(part[strip], unwanted)] = 0
        return kept

    kept = (
        labels.map_blocks(remove, meta=np.empty((0,) * labels.ndim, labels.dtype))
        if is_lazy(labels)
        else remove(labels)
    )
    return stack.restore(kept), {name: column[passes] for name, column in table.items()}
