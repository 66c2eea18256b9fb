"""Writing that leaves either the whole new file or the old one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path beside `path`. The file or folder made there takes its place if the block succeeds."""
    path = Path(os.path.realpath(Path(path).expanduser()))
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield partial
        if partial.is_file():
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            if path.is_dir():
                raise InputError(f"Cannot write {path}: it is a folder.")
            if path.exists():
                shutil.copymode(path, partial)
        elif path.exists():
            # No system swaps two folders in one step. Between these lines the old one is whole, under this name.
            old = path.rename(path.with_name(f"{path.name}{partial.stem}.old"))
            partial.rename(path)
            partial = old
            return
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)
