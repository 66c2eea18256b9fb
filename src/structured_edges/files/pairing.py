"""Which label file goes with which image, by their names."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .formats import is_result
from .listing import list_images
from .names import format_of, image_name, is_folder

LABEL_ENDINGS = ("cp_masks", "masks", "mask", "labels", "label", "seg", "gt", "rois", "roiset", "annotation")
IMAGE_ENDINGS = ("image", "img")
RESULT_KINDS = ("edges", "objects", "lines")
ANNOTATION_SUFFIXES = (".mat", ".zip", ".roi", ".geojson")
"""Annotation that is not an image."""


class Pairing(NamedTuple):
    pairs: list[tuple[Path, Path]]
    """(image, labels)"""
    unpaired: list[Path]


def _strip_endings(name: str, endings: tuple[str, ...]) -> list[str]:
    """Return a name less each of the endings that it has."""
    return [name[: -len(each) - 1] for each in endings if name.endswith(tuple(mark + each for mark in "_-. "))]


def _name(path: Path) -> str:
    return image_name(path).casefold()


def _choose_kind(files: list[Path], kind: str | None) -> list[Path]:
    """Return our own results of one kind. If there are none, return the user's files, or failing those all."""
    images = [path for path in files if format_of(path)]
    results = {path for path in images if is_result(path)}
    of_kind = [path for path in images if path in results and kind and _strip_endings(_name(path), (kind,))]
    result_names = set(map(_name, results))  # the ROIs and GeoJSON of a result have its name
    return of_kind or [path for path in files if _name(path) not in result_names] or images


def pair_files(images: Path, labels: Path, image_kind: str | None = None, label_kind: str | None = None) -> Pairing:
    """Pair two files, or the files of two folders by name. One folder may hold both, if labels have an ending.

    The kinds say which of our own results, such as "edges", to take from a folder that has them.
    """
    for path in (images, labels):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    if not is_folder(images) and not is_folder(labels):
        return Pairing([(images, labels)], [])

    label_endings = LABEL_ENDINGS if label_kind is None else (*LABEL_ENDINGS, label_kind)
    image_files = _choose_kind(list_images(images), image_kind)
    label_files = _choose_kind(list_images(labels, ANNOTATION_SUFFIXES), label_kind) or [labels]
    if images.samefile(labels):
        label_files = [
            path for path in label_files if _strip_endings(_name(path), label_endings) or not format_of(path)
        ]
        image_files = [path for path in image_files if path not in label_files]

    by_name = defaultdict(list)
    for path in label_files:
        for name in {_name(path), *_strip_endings(_name(path), (*label_endings, "objects"))}:
            by_name[name].append(path)
    image_of: dict[Path, Path] = {}
    for path in image_files:
        names = [_name(path), *_strip_endings(_name(path), RESULT_KINDS)]
        names += _strip_endings(names[-1], IMAGE_ENDINGS)
        others = ([each for each in by_name.get(name, []) if each != path] for name in names)
        matches = next(filter(None, others), [])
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
