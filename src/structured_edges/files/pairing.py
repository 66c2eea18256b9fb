"""Which label file goes with which image, by their names."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .formats import is_result
from .listing import list_images
from .names import format_of, image_name, is_folder

LABEL_ENDINGS = ("cp_masks", "masks", "mask", "labels", "label", "seg", "gt", "rois", "roiset", "annotation")
IMAGE_ENDINGS = ("edges", "objects", "image", "img")
ANNOTATION_SUFFIXES = (".mat", ".zip", ".roi", ".geojson")
"""Annotation that is not an image."""


class Pairing(NamedTuple):
    pairs: list[tuple[Path, Path]]
    """(image, labels)"""
    unpaired: list[Path]


def _strip_endings(path: Path, endings: tuple[str, ...]) -> list[str]:
    """Return a file's name less each of the endings that it has."""
    name = image_name(path).casefold()
    return [name[: -len(each) - 1] for each in endings if name.endswith(tuple(mark + each for mark in "_-. "))]


def pair_files(images: Path, labels: Path, label_endings: tuple[str, ...] = LABEL_ENDINGS) -> Pairing:
    """Pair two files, or the files of two folders by name. One folder may hold both, if labels have an ending."""
    for path in (images, labels):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    if not is_folder(images) and not is_folder(labels):
        return Pairing([(images, labels)], [])

    image_files = list_images(images)
    label_files = list_images(labels, ANNOTATION_SUFFIXES)
    if images.samefile(labels):
        label_files = [path for path in label_files if _strip_endings(path, label_endings) or not format_of(path)]
        image_files = [path for path in image_files if path not in label_files]
    # Our own outputs count only in a folder that holds nothing else.
    image_files = [path for path in image_files if not is_result(path)] or image_files
    if "objects" not in label_endings:
        label_files = [
            path for path in label_files if format_of(path) or not _strip_endings(path, ("objects", "lines"))
        ]

    by_name = defaultdict(list)
    for path in label_files:
        for name in (image_name(path).casefold(), *_strip_endings(path, label_endings)):
            by_name[name].append(path)
    image_of: dict[Path, Path] = {}
    for path in image_files:
        names = (image_name(path).casefold(), *_strip_endings(path, IMAGE_ENDINGS))
        matches = next((by_name[name] for name in names if name in by_name), [])
        if len(matches) > 1:
            raise InputError(f"Both {matches[0].name} and {matches[1].name} could be the labels of {path.name}.")
        if matches and image_of.setdefault(matches[0], path) != path:
            raise InputError(f"{matches[0].name} could be the labels of {image_of[matches[0]].name} or of {path.name}.")
    if not image_of:
        raise InputError(
            f"No file in {images} has labels in {labels}: they need the same name, or that plus _masks or _labels."
        )

    paired = {*image_of, *image_of.values()}
    candidates = (image_files if is_folder(labels) else []) + (label_files if is_folder(images) else [])
    pairs = [(image, path) for path, image in image_of.items()]
    return Pairing(pairs, [path for path in candidates if path not in paired])
