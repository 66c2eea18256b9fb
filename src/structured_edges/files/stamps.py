"""The stamp in a result, which says what it was made from and which files were written with it."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .formats import SOFTWARE, read_stamp

HASHED_BYTES = 256 << 20
"""An input up to this size is known by its contents, and a larger one by what the file system says of it."""
HASH_LENGTH = 20


def hash_values(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:HASH_LENGTH]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:HASH_LENGTH]


def hash_input(paths: Iterable[Path]) -> str:
    """Return a hash that changes whenever these files, or the files in these folders, do."""
    files = []
    for path in paths:
        inside = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
        files += [(each.relative_to(path).as_posix(), each, each.stat()) for each in inside]
    if sum(state.st_size for _, _, state in files) <= HASHED_BYTES:
        return hash_values([(name, hash_file(path)) for name, path, _ in files])
    # Size and date alone stay the same when two files of one acquisition swap names.
    return hash_values(
        [(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino) for name, _, state in files]
    )


class Stamp(NamedTuple):
    """All of these are hashes, so that a result gives away no path."""

    origin: str
    """Of the input's full path."""
    state: str
    """Of the input's contents, the forest and the options."""
    relative_origin: str
    """Of the way from the result to the input, which holds when both are moved together."""
    companions: dict[str, str]
    """Of each file that was written with the result, by its kind."""

    @classmethod
    def of(cls, source: Path, series: str | None, target: Path, state: str) -> "Stamp":
        """Return the stamp for the result of a file, or of one of its `series`."""
        full = os.path.realpath(source)
        relative = full
        with suppress(ValueError):  # on Windows, there is no way from one drive to another
            relative = Path(os.path.relpath(full, os.path.realpath(target.parent))).as_posix()
        which = () if series is None else (series,)
        return cls(hash_values(full, *which), state, hash_values(relative, *which), {})

    @classmethod
    def read(cls, path: Path) -> "Stamp | None":
        """Return the stamp of a result, or None if there is no such file or a batch did not make it."""
        words = read_stamp(path).split() if path.exists() else []
        if len(words) < 3 or words[0] != SOFTWARE or len(words[1]) != HASH_LENGTH:
            return None
        companions = dict(word.partition("=")[::2] for word in words[4:])
        return cls(words[1], words[2], "".join(words[3:4]), companions)

    def has_origin_of(self, other: "Stamp") -> bool:
        """Say whether two results come from the same input file."""
        return self.origin == other.origin or self.relative_origin == other.relative_origin

    def __str__(self) -> str:
        companions = (f"{kind}={digest}" for kind, digest in sorted(self.companions.items()))
        return " ".join([SOFTWARE, self.origin, self.state, self.relative_origin, *companions])
