"""The images in folders, and the labels that go with them by name."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .names import format_of, stem

LABEL_SUFFIXES = ("cp_masks", "masks", "mask", "labels", "label", "seg", "gt")
IMAGE_SUFFIXES = ("edges", "objects", "image", "img")
NO_IMAGES = (".csv", ".db", ".forest", ".ini", ".json", ".md", ".project", ".txt", ".xml")
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def is_folder(path: Path) -> bool:
    return path.is_dir() and format_of(path) is None


def as_paths(paths: Paths) -> list[Path]:
    return [Path(each).expanduser() for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def passed_over(folder: Path) -> list[Path]:
    """Return the subfolders of a folder, and the files that may be images in a format that we cannot read."""
    visible = (path for path in folder.iterdir() if not path.name.startswith(".") and not format_of(path))
    return sorted(path for path in visible if path.suffix.lower() not in NO_IMAGES)


def listed(paths: Paths, also: tuple[str, ...] = ()) -> list[Path]:
    """Return these files, and the images directly in these folders. Hidden and other files are passed over."""
    found = []
    for path in as_paths(paths):
        if not is_folder(path):
            found.append(path)
            continue
        inside = [each for each in path.iterdir() if format_of(each) or each.suffix.lower() in also]
        if not (inside := sorted(each for each in inside if not each.name.startswith("."))):
            raise InputError(f"There is no TIFF, PNG, JPEG or OME-Zarr image directly in {path}.")
        found += inside
    return list({os.path.realpath(path): path for path in found}.values())


def _without(path: Path, suffixes: tuple[str, ...]) -> list[str]:
    """Return a file's name less each of the suffixes that it has."""
    name = stem(path).casefold()
    return [name[: -len(s) - 1] for s in suffixes if name.endswith((f"_{s}", f"-{s}", f".{s}", f" {s}"))]


class Pairing(NamedTuple):
    pairs: list[tuple[Path, Path]]
    unpaired: list[Path]


def paired_files(images: Path, labels: Path) -> Pairing:
    """Pair two files, or the files of two folders by name. One folder may hold both, if the labels have a suffix."""
    for path in (images, labels):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    if not is_folder(images) and not is_folder(labels):
        return Pairing([(images, labels)], [])
    firsts, seconds = listed(images), listed(labels, (".mat",))
    if images.samefile(labels):
        seconds = [path for path in seconds if _without(path, LABEL_SUFFIXES) or not format_of(path)]
        firsts = sorted(set(firsts) - set(seconds))
    by_name = defaultdict(list)
    for path in seconds:
        for key in (stem(path).casefold(), *_without(path, LABEL_SUFFIXES)):
            by_name[key].append(path)
    owners: dict[Path, Path] = {}
    for path in firsts:
        keys = (stem(path).casefold(), *_without(path, IMAGE_SUFFIXES))
        matches = next((by_name[key] for key in keys if key in by_name), [])
        if len(matches) > 1:
            raise InputError(f"Both {matches[0].name} and {matches[1].name} could be the labels of {path.name}.")
        if matches and owners.setdefault(matches[0], path) != path:
            raise InputError(f"{matches[0].name} could be the labels of {owners[matches[0]].name} or of {path.name}.")
    if not owners:
        raise InputError(
            f"No file in {images} has labels in {labels}: they need the same name, or that plus _masks or _labels."
        )
    paired = {*owners, *owners.values()}
    candidates = (firsts if is_folder(labels) else []) + (seconds if is_folder(images) else [])
    return Pairing(
        [(image, path) for path, image in owners.items()], [path for path in candidates if path not in paired]
    )
