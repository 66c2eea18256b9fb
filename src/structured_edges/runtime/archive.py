"""The container of forest and project files: a zip of one JSON document and NumPy arrays, without pickles."""

import io
import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .atomic import clear_abandoned, write_atomically

MOST_BYTES = 1 << 30
MOST_JSON_BYTES = 16 << 20
MOST_ARRAY_BYTES = MOST_BYTES - MOST_JSON_BYTES
ARRAY_HEADER_BYTES = 256
HEADER = "header.json"
ARRAY_KINDS = "buif"


def write(
    path: str | os.PathLike[str], kind: str, version: int, header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    """Write an archive atomically, or refuse what `opened` would refuse. The same contents give the same bytes."""
    text = encode_header({"format": f"structured-edges {kind}", "version": version, **header})
    if len(text) > MOST_JSON_BYTES:
        raise InputError(f"The {kind} is too large to save: its description is over {MOST_JSON_BYTES >> 20} MB.")
    require_room(count_bytes(arrays.values()), kind)
    for array in arrays.values():
        if array.dtype.kind not in ARRAY_KINDS:
            raise InputError(f"The {kind} cannot be saved: it holds an array of {array.dtype}, not of real numbers.")

    clear_abandoned(Path(path).expanduser().parent)
    with write_atomically(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), text, zipfile.ZIP_DEFLATED, compresslevel=3)
        for name, array in arrays.items():
            buffer = io.BytesIO()
            np.save(buffer, np.ascontiguousarray(array, array.dtype.newbyteorder("<")), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=3)


def count_bytes(arrays: Iterable[Any]) -> int:
    """Return the room that arrays take in an archive before compression. Lazy ones are not read."""
    return sum(array.nbytes + ARRAY_HEADER_BYTES for array in arrays)


def require_room(array_bytes: int, kind: str) -> None:
    """Refuse arrays that add up to more than an archive holds."""
    if array_bytes > MOST_ARRAY_BYTES:
        raise InputError(f"The {kind} is too large to save: the limit is {MOST_BYTES >> 20} MB before compression.")


def encode_header(header: dict[str, Any]) -> bytes:
    """Return a header as JSON. NumPy's numbers and arrays become plain numbers and lists."""
    try:
        return json.dumps(header, indent=1, default=_as_plain_value).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"Only numbers, text, lists and dicts can be saved: {error}.") from None


def _as_plain_value(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"one value is a {type(value).__name__}")


@contextmanager
def opened(
    path: str | os.PathLike[str], kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and the arrays. Whatever goes wrong, also in the block that checks them, is an `InputError`."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no {kind} file {path}.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                contents = _read_contents(archive, kind, version)
            yield contents
        except MemoryError:
            raise
        except Exception as error:
            reason = str(error).rstrip(".") if isinstance(error, InputError) else "it is damaged or of another kind"
            raise InputError(f"{path.name} cannot be opened as a {kind}: {reason}.") from error


def _read_contents(archive: zipfile.ZipFile, kind: str, version: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > MOST_BYTES or sizes.get(HEADER, 0) > MOST_JSON_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MOST_BYTES >> 20} MB")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("it is compressed in an unknown way")

    header = json.loads(archive.open(HEADER).read(sizes[HEADER]))
    found = header["format"].removeprefix("structured-edges ")
    if found != kind:
        raise InputError(f"it holds a {found}" if found in ("forest", "project") else "it holds something else")
    if header["version"] > version:
        raise InputError("it was saved by a newer napari-structured-edges, so please upgrade")
    names = [name for name in sizes if name.endswith(".npy")]
    return header, {name.removesuffix(".npy"): _parse_array(archive.open(name).read(sizes[name])) for name in names}


def _parse_array(content: bytes) -> np.ndarray:
    """Read a ``.npy`` file. `np.load` would first allocate whatever size an altered header claims."""
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(buffer)
    if fortran_order or dtype.kind not in ARRAY_KINDS or prod(shape) * dtype.itemsize != len(content) - buffer.tell():
        raise ValueError("not a plain array")
    return np.frombuffer(content, dtype, offset=buffer.tell()).reshape(shape).astype(dtype.newbyteorder("="))
