"""What every reader shares: the description of one image in a file, and reading its pixels only when needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import Cancelled, InputError
from ..image.arrays import Array
from .names import display_name

LAZY_BYTES = 256 << 20
"""By default, larger images are read lazily."""


class Series(NamedTuple):
    """One image of a file: a position, a scene, or a field of a well."""

    name: str
    files: tuple[Path, ...]
    """The files or zarr folders that it is read from. One image can lie in several OME-TIFF files."""


def reads_lazily(lazy: bool | None, size_in_bytes: int) -> bool:
    """Return the caller's choice or, without one, whether the image is too large to read at once."""
    return size_in_bytes > LAZY_BYTES if lazy is None else lazy


def refuse_lossy_labels(compression: str = "JPEG") -> None:
    raise InputError(
        f"{compression} compression can change values, so it cannot hold labels: save the original labels as PNG "
        "or as TIFF without it, or threshold this file"
    )


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Turn whatever a reader raises into one sentence that names the file."""
    try:
        yield
    except (Cancelled, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(f"{display_name(path)} cannot be read: {reason}.") from error


class _Pixels:
    """The little that dask needs of an array."""

    def __init__(self, path: Path, read: Callable[[Any], Array], shape: tuple[int, ...], dtype: Any) -> None:
        self.path = path
        self.read = read
        self.shape = shape
        self.ndim = len(shape)
        self.dtype = np.dtype(dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        with naming_file(self.path):
            return np.asarray(self.read(key), self.dtype)


def as_lazy_array(
    path: Path, read: Callable[[Any], Array], shape: tuple[int, ...], dtype: Any, chunks: tuple[int, ...]
) -> Array:
    """Return a dask array whose parts come from ``read(key)``. A damaged part raises `InputError` when it is read.

    A cluster's workers call `read` too, so it must not hold an open file.
    """
    import dask.array  # slow to import

    meta = np.empty((0,) * len(shape), dtype)
    return dask.array.from_array(_Pixels(path, read, shape, dtype), chunks, name=False, fancy=False, meta=meta)
