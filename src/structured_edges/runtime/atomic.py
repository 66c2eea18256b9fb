"""Writing that leaves either the whole new file or the old one."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def write_atomically(path: str | os.PathLike[str], outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a hidden path beside `path`. The file or folder made there takes its place if the block succeeds.

    Just before that, the `outdated` files are removed.
    """
    path = Path(os.path.realpath(Path(path).expanduser()))
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    partial = path.with_name(f"{_prefix(path)}-{uuid.uuid4().hex[:12]}.partial")
    try:
        yield partial
        if partial.is_file():
            sync(partial)
            if path.is_dir():
                raise InputError(f"Cannot write {path}: it is a folder.")
            if path.exists():
                shutil.copymode(path, partial)
        for each in outdated:
            each.unlink(missing_ok=True)
        if partial.is_dir() and path.exists():
            # No system swaps two folders in one step. After a kill in between, the old one is whole under this name.
            old = path.with_name(f"{path.name}{partial.stem}.old")
            try:
                path.rename(old)
                partial.rename(path)
            finally:
                _remove(old) if path.exists() else old.rename(path)
            return
        partial.replace(path)
    finally:
        _remove(partial)


def sync(path: Path) -> None:
    """Wait until a file is on the disk. Some systems say only now that it is full."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _prefix(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def sweep(paths: list[Path]) -> None:
    """Remove what killed processes left of their attempts to write these paths, which share a folder."""
    prefixes = {_prefix(path) for path in paths}
    for partial in paths[0].parent.glob(".*-*.partial"):
        if partial.name.partition("-")[0] in prefixes:
            _remove(partial)
