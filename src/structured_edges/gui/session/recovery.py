"""Painting is written to disk in the background, stroke by stroke, so that a crash loses nothing.

Each session has a folder, which it keeps locked. For each painted image that holds a project of that one image,
``IMAGE-STEP.project``, and a small file for each later stroke, ``IMAGE-STEP.npz``. A folder that nobody has locked
was left by a session that did not end in an orderly way.
"""

import shutil
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from itertools import count
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_state_path

import structured_edges as se

from ...errors import describe_error
from ...image.windows import Box, box_start
from ...runtime.atomic import write_atomically
from .entries import Snapshot, restore_entry
from .images import TrainingImage
from .state import State

LOCK, SAVED = "lock", "saved"
"""The names of a folder's lock, and of the empty file which says that the user has saved all that is in it."""


def recovery_root() -> Path:
    return user_state_path("napari-structured-edges", appauthor=False) / "recovery"


class Abandoned:
    """The painting that an earlier session left. It is locked while it is on offer."""

    def __init__(self, folder: Path, lock: FileLock) -> None:
        self.folder = folder
        self._lock = lock
        self.time = datetime.fromtimestamp(max(path.stat().st_mtime for path in folder.glob("*-*")))

    def read(self) -> list[TrainingImage]:
        latest = {path.name.split("-")[0]: path for path in sorted(self.folder.glob("[0-9]*.project"))}
        images = []
        for number, project in latest.items():
            image = restore_entry(se.Project.load(project).entries[0])
            for path in sorted(self.folder.glob(f"{number}-*.npz")):
                if path.stem > project.stem:
                    with np.load(path) as stroke:
                        start, labels = stroke["start"].tolist(), stroke["labels"]
                    image.annotation.write(tuple(map(slice, start, np.add(start, labels.shape).tolist())), labels)
            images.append(image)
        return images

    def release(self) -> None:
        self._lock.release()

    def delete(self) -> None:
        _delete(self.folder, self._lock)


def _delete(folder: Path, lock: FileLock) -> None:
    (folder / SAVED).touch()  # Windows cannot delete a lock that is held, so this marks the folder meanwhile
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    lock = FileLock(folder / LOCK, timeout=0, thread_local=False)
    lock.acquire()
    return lock


def find_abandoned() -> Abandoned | None:
    """Return the latest painting that was left unsaved. Folders that hold none are deleted on the way."""
    for folder in sorted(recovery_root().glob("[0-9]*"), reverse=True):
        try:
            lock = _lock(folder)
        except (Timeout, OSError):
            continue
        if not (folder / SAVED).exists() and any(folder.glob("[0-9]*.project")):
            return Abandoned(folder, lock)
        _delete(folder, lock)
    return None


class Recovery:
    """Writes this session's folder. One thread does so, which keeps the steps in order."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.folder = recovery_root() / f"{datetime.now():%Y%m%d%H%M%S}-{uuid.uuid4().hex[:8]}"
        self._lock: FileLock | None = None
        self._writer = ThreadPoolExecutor(1, "structured-edges-recovery")
        self._steps = count()
        self._written: dict[TrainingImage, tuple[int, object]] = {}
        """For each image in the folder: its number there, and what its project holds besides the labels."""
        self._last: Future[None] | None = None
        self._error: Exception | None = None
        state.painted.connect(self._painted)
        state.training_set_changed.connect(self._write_images)
        state.saved.connect(self._saved)

    def _submit(self, write: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                write()
            except Exception as error:
                self._error = error

        self._last = self._writer.submit(guarded)

    def take_error(self) -> str | None:
        """Return a message if writing has failed since the last call. The next stroke then writes everything anew."""
        error, self._error = self._error, None
        if error is None:
            return None
        self._written = {image: (number, None) for image, (number, _) in self._written.items()}
        return f"Your painting could not be backed up, so save it now. {describe_error(error)}"

    def _new_path(self, number: int, suffix: str) -> Path:
        return self.folder / f"{number:04}-{next(self._steps):09}{suffix}"

    def _open_folder(self) -> None:
        if self._lock is None:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = _lock(self.folder)
        (self.folder / SAVED).unlink(missing_ok=True)

    def _write_images(self) -> None:
        """Write each painted image that is not in the folder as it is now, strokes aside."""
        if not self.state.painting_is_unsaved:
            return
        self._submit(self._open_folder)
        for image in sorted(self.state.training_set, key=lambda image: image is not self.state.current):
            number, before = self._written.get(image, (len(self._written), None))
            now = _Identity(image)
            if now != before:
                self._written[image] = number, now
                self._write_project(number, Snapshot.of(image))
        for image, (number, before) in self._written.items():
            if image not in self.state.images and before is not None:
                self._written[image] = number, None
                self._submit(lambda number=number: self._delete_files(number))  # type: ignore[misc]

    def _write_project(self, number: int, snapshot: Snapshot) -> None:
        path = self._new_path(number, ".project")

        def write() -> None:
            se.Project([snapshot.entry()]).save(path)
            self._delete_files(number, keep=path)

        self._submit(write)

    def _delete_files(self, number: int, keep: Path | None = None) -> None:
        for path in self.folder.glob(f"{number:04}-*"):
            if path != keep:
                path.unlink()

    def _painted(self, image: TrainingImage, box: Box | None) -> None:
        if box is None or image not in self._written:
            return
        path = self._new_path(self._written[image][0], ".npz")
        labels = image.annotation.read(box)

        def write() -> None:
            with write_atomically(path) as partial, partial.open("wb") as file:
                np.savez_compressed(file, start=box_start(box), labels=labels)

        self._submit(write)

    def _saved(self) -> None:
        if self._written and not self.state.painting_is_unsaved:
            self._submit((self.folder / SAVED).touch)

    def take_over(self, abandoned: Abandoned) -> None:
        """Delete an earlier session's folder, once this session's holds the painting that was restored from it."""
        self._submit(lambda: abandoned.delete() if self._error is None else abandoned.release())

    def wait(self) -> None:
        """Block until everything so far is on the disk."""
        if self._last is not None:
            self._last.result()

    def close(self, keep: bool) -> None:
        """End the session. Unless it is to `keep` unsaved painting for the next, delete the folder."""
        self.state.painted.disconnect(self._painted)
        self.state.training_set_changed.disconnect(self._write_images)
        self.state.saved.disconnect(self._saved)
        self._writer.shutdown(cancel_futures=not keep)
        if self._lock is not None:
            self._lock.release() if keep else _delete(self.folder, self._lock)


class _Identity:
    """Equal for as long as nothing of an image but its strokes has changed."""

    def __init__(self, image: TrainingImage) -> None:
        self.parts = image.image, image.channels, image.annotation.content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and all(a is b for a, b in zip(self.parts, other.parts, strict=True))

    __hash__ = None  # type: ignore[assignment]
