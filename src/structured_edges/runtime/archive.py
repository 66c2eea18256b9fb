"""The container of forest and project files: a zip of one JSON document and NumPy arrays, without pickles."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .atomic import write_atomically

MOST_BYTES = 1 << 30
MOST_JSON_BYTES = 16 << 20
HEADER = "header.json"


def write(
    path: str | os.PathLike[str], kind: str, version: int, header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    """Write atomically. The same contents always give the same bytes."""
    if sum(array.nbytes + 256 for array in arrays.values()) > MOST_BYTES - MOST_JSON_BYTES:
        raise InputError(f"The {kind} is too large to save: the limit is {MOST_BYTES >> 20} MB before compression.")
    members = {
        HEADER: json.dumps({"format": f"structured-edges {kind}", "version": version, **header}, indent=1).encode()
    }
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(array, array.dtype.newbyteorder("<")), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with write_atomically(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=3)


@contextmanager
def opened(
    path: str | os.PathLike[str], kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays. Whatever goes wrong, also in the block that checks them, is one `InputError`."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no {kind} file {path}.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist()}
                if sum(sizes.values()) > MOST_BYTES or sizes.get(HEADER, 0) > MOST_JSON_BYTES:
                    raise InputError(f"it unpacks to more than the limit of {MOST_BYTES >> 20} MB")
                if any(member.compress_type not in (0, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
                    raise InputError("it is compressed in an unknown way")
                header = json.loads(archive.open(HEADER).read(sizes[HEADER]))
                if (found := header["format"].removeprefix("structured-edges ")) != kind:
                    raise InputError(f"it holds {f'a {found}' if found in ('forest', 'project') else 'something else'}")
                if header["version"] > version:
                    raise InputError("it was saved by a newer napari-structured-edges, so please upgrade")
                names = [name for name in sizes if name.endswith(".npy")]
                yield header, {name[:-4]: _array(archive.open(name).read(sizes[name])) for name in names}
        except Exception as error:
            reason = str(error).rstrip(".") if isinstance(error, InputError) else "it is damaged or of another kind"
            raise InputError(f"{path.name} cannot be opened as a {kind}: {reason}.") from error


def _array(content: bytes) -> np.ndarray:
    """Like `np.load`, which would allocate whatever size an altered header claims."""
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(buffer)
    if fortran or dtype.kind not in "buif" or prod(shape) * dtype.itemsize != len(content) - buffer.tell():
        raise ValueError("not a plain array")
    return np.frombuffer(content, dtype, offset=buffer.tell()).reshape(shape).astype(dtype.newbyteorder("="))
