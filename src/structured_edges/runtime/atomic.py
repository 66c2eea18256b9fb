"""Writing that leaves either the whole new file or the old one.

A file is made in a hidden scratch folder beside its final place, and is moved there when it is complete. The writer
holds a lock in that folder. The system releases the lock however the process ends, which tells other processes
whether the folder is still in use.
"""

import errno
import os
import platform
import shutil
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import Cancelled, InputError

LOCK_NAME = "lock"
THIS_COMPUTER = f"{zlib.crc32(platform.node().encode()):08x}"
ABANDONED_SECONDS = 2 * 24 * 3600
"""A scratch folder whose lock cannot be tested counts as abandoned when nothing in it has changed for this long."""
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
RETRY_SECONDS = (0.05, 0.2, 0.75)
"""Windows cannot replace a file that is open, and its virus scanner and indexer open every new file for a moment."""


@contextmanager
def write_atomically(path: str | os.PathLike[str], outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a hidden path with the extension of `path`. What is made there replaces `path` if the block succeeds.

    The `outdated` files are removed just before that.
    """
    path = Path(os.path.realpath(Path(path).expanduser()))
    with scratch_folder(path) as folder:
        partial = folder / f"new{path.suffix}"
        yield partial
        sync(partial)
        for each in outdated:
            each.unlink(missing_ok=True)
        move_into_place(partial, path)


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder beside `path` in which to prepare it. The folder is removed afterwards.

    If the block fails because the disk is full, the error says so and names `path`.
    """
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    # The name is short, since Windows limits a whole path to 260 characters by default.
    folder = path.with_name(f".{THIS_COMPUTER}-{uuid.uuid4().hex[:8]}.partial")
    try:
        folder.mkdir()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    try:
        with ExitStack() as held:
            with suppress(OSError):  # some network file systems have no locks
                held.enter_context(_lock(folder))
            yield folder
    except (InputError, Cancelled):
        raise
    except Exception as error:
        if code := _find_lack_of_room(error, folder):
            raise OSError(code, os.strerror(code), str(path)) from error
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """Hold the lock of a scratch folder, or raise `OSError` at once."""
    from filelock import FileLock  # only writing needs it

    with FileLock(folder / LOCK_NAME, blocking=False, fallback_to_soft=False):
        yield


def _find_lack_of_room(error: Exception, folder: Path) -> int | None:
    """Return the system's error code if writing failed for lack of room.

    NumPy and some codecs report only that they wrote too little, so this tries to write a little more.
    """
    if isinstance(error, OSError) and error.errno is not None:
        return error.errno if error.errno in NO_ROOM else None
    try:
        files = [path for path in folder.iterdir() if path.is_file() and path.name != LOCK_NAME]
        with max(files, key=os.path.getsize, default=folder / "probe").open("ab") as file:
            file.write(os.urandom(1 << 20))
            file.flush()
            os.fsync(file.fileno())
    except OSError as failure:
        return failure.errno if failure.errno in NO_ROOM else None
    return None


def sync(path: Path) -> None:
    """Wait until a file is on the disk. Some systems say only now that the disk is full."""
    if path.is_file():
        with path.open("r+b") as file:  # Windows flushes only files that are open for writing
            os.fsync(file.fileno())


def move_into_place(partial: Path, path: Path) -> None:
    """Replace `path` with a finished file or folder."""
    if partial.is_dir() and path.exists():
        # No system swaps two folders in one step. After a kill in between, the old one is whole under this name.
        old = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.old")
        try:
            _rename(path, old, path)
            _rename(partial, path, path)
        finally:
            if path.exists():
                _remove(old)
            elif old.exists():
                old.rename(path)
        return
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists():
        shutil.copymode(path, partial)
    _rename(partial, path, path)


def _rename(source: Path, destination: Path, users_path: Path) -> None:
    for pause in RETRY_SECONDS:
        try:
            os.replace(source, destination)
            return
        except PermissionError:
            time.sleep(pause)
    raise PermissionError(errno.EACCES, "This is read-only, or open in another program", str(users_path))


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def clear_abandoned(folder: Path) -> None:
    """Remove the scratch folders that killed processes have left in `folder`, and none that is in use."""
    for scratch in folder.glob(f".{'[0-9a-f]' * 8}-*.partial"):
        with suppress(OSError):  # it is in use, has just gone, or is somebody else's
            if _is_abandoned(scratch):
                _remove(scratch)


def _is_abandoned(scratch: Path) -> bool:
    # Locks may not reach other computers. A folder with nothing but the lock's file may be about to be locked.
    if scratch.name.startswith(f".{THIS_COMPUTER}-") and set(os.listdir(scratch)) - {LOCK_NAME}:
        try:
            with _lock(scratch):
                return True
        except TimeoutError:
            return False
        except OSError:
            pass  # this file system has no locks
    last_change = max(path.stat().st_mtime for path in (scratch, *scratch.rglob("*")))
    return time.time() - last_change > ABANDONED_SECONDS
