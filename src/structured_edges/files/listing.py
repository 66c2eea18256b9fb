"""The images in folders."""

import os
from collections.abc import Iterable
from pathlib import Path

from natsort import natsorted

from ..errors import InputError
from .names import format_of, is_folder

NOT_IMAGES = (
    ".csv",
    ".db",
    ".forest",
    ".geojson",
    ".html",
    ".ini",
    ".json",
    ".md",
    ".ome",
    ".project",
    ".txt",
    ".xml",
    ".zip",
)
"""Files that lie among images, and that nobody expects to be processed."""
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def as_paths(paths: Paths) -> list[Path]:
    """Return one path or several as a list. Wildcards are expanded, since the shells of Windows do not do that."""
    found = []
    for each in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(each).expanduser()
        is_pattern = not path.exists() and ("*" in path.name or "?" in path.name)
        matches = [match for match in path.parent.glob(path.name) if _is_visible(match)] if is_pattern else []
        found += natsorted(matches) or [path]
    return found


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".")


def list_images(folder: Path, other_suffixes: tuple[str, ...] = ()) -> list[Path]:
    """Return the images directly in a folder, with 9 before 10. A file stands for itself."""
    if not is_folder(folder):
        return [folder]
    images = [path for path in folder.iterdir() if format_of(path) or path.suffix.lower() in other_suffixes]
    images = natsorted(filter(_is_visible, images))
    if not images:
        raise InputError(f"There is no TIFF, PNG, JPEG or OME-Zarr image directly in {folder}.")
    return images


def list_others(folder: Path) -> list[Path]:
    """Return the subfolders of a folder, and the files that may be images in a format that cannot be read."""
    others = (path for path in folder.iterdir() if _is_visible(path) and not format_of(path))
    return sorted(path for path in others if path.suffix.lower() not in NOT_IMAGES)
