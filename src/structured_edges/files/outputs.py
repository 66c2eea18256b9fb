"""Where each input's result goes, and whether what is there is that result already.

An output carries a stamp of two hashes: the path of its input, and the input's size and date with the recipe.
"""

import hashlib
import os
from collections import Counter
from pathlib import Path

from ..errors import InputError
from .formats import read_stamp
from .names import format_of, image_name

SOFTWARE = "structured-edges"


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def stamp(source: Path, recipe: str) -> str:
    if not source.exists():
        raise InputError(f"There is no file {source}.")
    files = [path.stat() for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source.stat()]
    state = sum(file.st_size for file in files), max((file.st_mtime_ns for file in files), default=0)
    return f"{SOFTWARE} {_hash(os.path.realpath(source))} {_hash(state, recipe)}"


def is_result(path: Path) -> bool:
    return image_name(path).endswith(("_edges", "_objects")) and read_stamp(path).startswith(SOFTWARE)


def targets(sources: list[Path], out: Path, ending: str) -> list[Path]:
    """Name the outputs in folder `out`, or take `out` as the one output. Inputs of the same name get longer ones."""
    if format_of(out):
        if len(sources) > 1:
            raise InputError(f"There are {len(sources)} images, so the output must be a folder, not {out.name}.")
        return [out]
    names = [image_name(source) for source in sources]
    for longer in (
        lambda source: f"{image_name(source)}_{source.suffix[1:]}",
        lambda source: f"{source.absolute().parent.name}_{image_name(source)}",
        lambda source: f"{image_name(source)}_{_hash(os.path.realpath(source))[:8]}",
    ):
        uses = Counter(name.casefold() for name in names)
        names = [longer(s) if uses[name.casefold()] > 1 else name for s, name in zip(sources, names, strict=True)]
    return [out / (name + ending) for name in names]


def is_done(target: Path, wanted: str, overwrite: bool) -> bool:
    """Say whether `target` has the `wanted` stamp. Only an earlier result of the same input may be replaced."""
    if not target.exists():
        return False
    found = read_stamp(target)
    if found.split()[:2] != wanted.split()[:2] and not overwrite:
        origin = "was made from another file" if found.startswith(SOFTWARE) else "is not one of our results"
        raise InputError(f"{target.name} is there already and {origin}: choose another output, or allow overwriting.")
    return found == wanted and not overwrite
