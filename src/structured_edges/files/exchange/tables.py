"""Tables as CSV files."""

import csv
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...errors import InputError
from ...runtime.atomic import write_atomically

Table = dict[str, np.ndarray]
"""Columns of equal length, by name. ``pandas.DataFrame(table)`` accepts one."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SIGNIFICANT_DIGITS = 10
ROWS_AT_ONCE = 10_000


def as_text(name: str) -> str:
    """Put a quote before a name that a spreadsheet would run as a formula."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name


def count_rows(table: Mapping[str, Any]) -> int:
    """Return the length that all columns share."""
    lengths = {len(column) for column in table.values()}
    if len(lengths) > 1:
        raise InputError(f"The table's columns must have one length, but have {sorted(lengths)} rows.")
    return lengths.pop() if lengths else 0


def join_tables(tables: Mapping[str, Table], key: str = "image") -> Table:
    """Put tables below each other, after a first column `key` that holds each one's name.

    Where a table lacks a column of another, as when only some images have a pixel size, its rows have NaN there.
    """
    lengths = [count_rows(table) for table in tables.values()]
    joined = {key: np.repeat(np.array(list(tables), object), lengths)}
    for name in dict.fromkeys(name for table in tables.values() for name in table):
        parts = [
            table.get(name, np.full(length, np.nan)) for table, length in zip(tables.values(), lengths, strict=True)
        ]
        joined[name] = np.concatenate(parts)
    return joined


def write_table(path: str | os.PathLike[str], table: Mapping[str, Any]) -> None:
    """Write a table as a CSV file in UTF-8, replacing the file only once all is written.

    Flags become 1 and 0, and NaN an empty cell. Text that a spreadsheet would run as a formula gets a leading ``'``.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    table : dict of str to array_like
        Columns of equal length, as `object_table` and `count_objects` return them.

    Raises
    ------
    InputError
        If the columns differ in length, or the folder does not exist.

    Examples
    --------
    >>> from pathlib import Path
    >>> import structured_edges as se
    >>> se.write_table("cells.csv", {"label": [1, 2], "area_px2": [12.5, 40.0]})
    >>> Path("cells.csv").read_text().split()
    ['label,area_px2', '1,12.5', '2,40']
    """
    count_rows(table)
    write_table_parts(path, [table])


def write_table_parts(path: str | os.PathLike[str], parts: Iterable[Mapping[str, Any]]) -> None:
    """Write tables with the same columns below each other, each as soon as it is there."""
    # A file name that is not valid Unicode must not cost the whole table.
    with write_atomically(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        for number, table in enumerate(parts):
            if number == 0:
                writer.writerow(as_text(name) for name in table)
            columns = [np.asarray(column) for column in table.values()]
            for start in range(0, count_rows(table), ROWS_AT_ONCE):
                writer.writerows(
                    zip(*(_format_cells(each[start : start + ROWS_AT_ONCE]) for each in columns), strict=True)
                )


def _format_cells(column: np.ndarray) -> Iterable[str]:
    """Do what `_format_cell` does, with less work for each cell of a column of numbers."""
    if column.dtype.kind in "iub":
        return map("{:d}".format, column.tolist())
    if column.dtype.kind == "f" and not np.isnan(column).any():
        return map(f"%.{SIGNIFICANT_DIGITS}g".__mod__, column.tolist())
    return map(_format_cell, column.tolist())


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.{SIGNIFICANT_DIGITS}g}"
    if isinstance(value, int):
        return f"{value:d}"
    return "" if value is None else as_text(str(value))
