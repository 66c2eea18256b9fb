"""A training set with its settings and its forest, kept in one file so that work goes on another day."""

import os
from dataclasses import asdict, dataclass, field, fields, replace
from math import prod
from typing import Any

import cv2
import numpy as np

from ..annotation.entries import Entry, UnusedLabels
from ..annotation.meaning import Meaning
from ..errors import InputError
from ..forest.model import Forest
from ..image.arrays import Array, Index, blank_labels, is_lazy
from ..image.spacing import as_voxel_size
from ..image.stack import as_stack
from ..image.windows import Window
from ..runtime import archive
from ..runtime.workers import Progress
from ..settings import PRESETS

VERSION = 1
BLOCK = 1024
MOST_PIXELS = 1 << 36
MOST_ENTRIES = 1000
IMAGE_BYTES = 768 << 20
"""Images go into the file until they add up to this. The rest, and lazy ones that have a path, are kept as that."""


def area_mask(shape: tuple[int, ...], areas: list[tuple[Index, np.ndarray]]) -> Array:
    """Return a mask of polygons, each given as its slice and its (y, x) corners."""
    mask = blank_labels(shape, bool)
    for index, corners in areas:
        (top, left), (bottom, right) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1
        window = Window(*map(int, (top, bottom, left, right))).clipped(shape)
        if min(window.shape) > 0:
            part = np.array(mask[(*index, *window.slices)], np.uint8)
            cv2.fillPoly(part, [np.rint(corners - [window.top, window.left]).astype(np.int32)[:, ::-1]], 1)
            mask[(*index, *window.slices)] = part > 0
    return mask


@dataclass
class Project:
    """Annotated images, the settings for training, and the forest if there is one."""

    entries: list[Entry]
    preset: str = "auto"
    settings: dict[str, Any] = field(default_factory=dict)
    forest: Forest | None = None
    spares: list[UnusedLabels] = field(default_factory=list)

    def train(self, *, threads: int | None = None, progress: Progress | None = None, **changes: Any) -> Forest:
        """Train on the project's annotation. `changes` are further arguments of `train`."""
        from .training import train_annotated

        for entry in self.entries:
            if entry.image is None:
                raise InputError(f"The image {entry.name} is not in the project, and its file cannot be found.")
        if not self.entries:
            raise InputError("The project has no images.")
        meaning = {each.name: changes.pop(each.name) for each in fields(Meaning) if each.name in changes}
        pixel_size = changes.pop("pixel_size", None)
        annotated = [
            replace(part, meaning=replace(part.meaning, **meaning))
            for entry in self.entries
            for part in entry.annotated_images(pixel_size)
        ]
        options: dict[str, Any] = {"preset": self.preset} | self.settings | changes
        return train_annotated(annotated, threads=threads, progress=progress, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the project. If that fails, a file already there stays as it was."""
        _check_shapes([each.labels.shape for kind in (self.entries, self.spares) for each in kind])
        arrays, entries, spares, left_out = {}, [], [], self.left_out()
        for number, entry in enumerate(self.entries):
            if not any(entry is other for other in left_out):
                arrays[f"{number}/image"] = np.asarray(entry.image)
            arrays |= _blocks(f"{number}/labels", entry.labels)
            arrays |= {} if entry.complete is None else _blocks(f"{number}/complete", entry.complete)
            about = {"pixel_size": entry.pixel_size, "path": entry.path, "meaning": asdict(entry.meaning)}
            entries.append(_about(entry) | about | {"complete": entry.complete is not None})
        for number, spare in enumerate(self.spares):
            arrays |= _blocks(f"spares/{number}", spare.labels)
            spares.append(_about(spare))
        header: dict[str, Any] = {"preset": self.preset, "settings": self.settings}
        if self.forest is not None:
            header["forest"], trees = self.forest.contents()
            arrays |= {f"forest/{name}": array for name, array in trees.items()}
        archive.write(path, "project", VERSION, {**header, "entries": entries, "spares": spares}, arrays)

    def left_out(self) -> list[Entry]:
        """Return the entries whose image `save` does not store. Those that have no file get room first."""
        room, others = IMAGE_BYTES, []
        for entry in sorted(self.entries, key=lambda entry: entry.path is not None):
            if entry.image is None or entry.image.nbytes > room or (is_lazy(entry.image) and entry.path):
                others.append(entry)
            else:
                room -= entry.image.nbytes
        return others

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Project":
        """Read a project, and check it in full."""
        with archive.opened(path, "project", VERSION) as (header, arrays):
            folders: dict[str, dict[str, np.ndarray]] = {}
            for name, array in arrays.items():
                folder, _, name = name.rpartition("/")
                folders.setdefault(folder, {})[name] = array
            spares = header.get("spares", [])
            _check_shapes([about["shape"] for about in (*header["entries"], *spares)])
            PRESETS[header["preset"]].changed(**header["settings"])
            forest = Forest.from_contents(header["forest"], folders["forest"]) if "forest" in header else None
            entries = [_entry(about, str(number), folders) for number, about in enumerate(header["entries"])]
            spares = [
                UnusedLabels(
                    str(about["name"]), _painted(about, folders.get(f"spares/{number}", {})), dict(about["view"])
                )
                for number, about in enumerate(spares)
            ]
            return cls(entries, header["preset"], header["settings"], forest, spares)


def _check_shapes(shapes: list[tuple[int, ...]]) -> None:
    if not all(2 <= len(shape) <= 8 and min(shape) > 0 for shape in shapes):
        raise InputError("Labels must have from 2 to 8 axes, and a pixel.")
    if len(shapes) > MOST_ENTRIES or sum(map(prod, shapes)) > MOST_PIXELS:
        raise InputError(f"A project holds at most {MOST_ENTRIES} images and {MOST_PIXELS >> 30} gigapixels.")


def _about(item: Entry | UnusedLabels) -> dict[str, Any]:
    return {"name": item.name, "view": item.view, "shape": item.labels.shape, "dtype": item.labels.dtype.name}


def _blocks(folder: str, labels: Array) -> dict[str, np.ndarray]:
    """Return the blocks that are not all 0, each named for its first pixel."""
    found = {}
    for index in np.ndindex(labels.shape[:-2]):
        for window in Window.whole(labels.shape).grid(BLOCK):
            if (block := np.asarray(labels[(*index, *window.slices)])).any():
                found[f"{folder}/{','.join(map(str, (*index, window.top, window.left)))}"] = block
    return found


def _painted(about: dict[str, Any], blocks: dict[str, np.ndarray]) -> Array:
    if np.dtype(about["dtype"]).kind not in "buif":
        raise InputError("its labels are damaged")
    out = blank_labels(shape := tuple(about["shape"]), about["dtype"])
    for corner, block in blocks.items():
        *index, top, left = map(int, corner.split(","))
        if len(index) != len(shape) - 2 or min(*index, top, left) < 0:
            raise InputError("its labels are damaged")
        out[(*index, slice(top, top + block.shape[0]), slice(left, left + block.shape[1]))] = block
    return out


def _entry(about: dict[str, Any], key: str, folders: dict[str, dict[str, np.ndarray]]) -> Entry:
    shape, image, path = tuple(about["shape"]), folders.get(key, {}).get("image"), about["path"]
    if image is not None and image.shape[:-1] != shape:
        raise InputError("an image does not fit its labels")
    if image is None and path is not None:
        image = _reopened(path, shape)
    labels = _painted(about, folders.get(f"{key}/labels", {}))
    complete = _painted(about | {"dtype": bool}, folders.get(f"{key}/complete", {})) if about["complete"] else None
    size = None if as_voxel_size(about["pixel_size"]) is None else tuple(np.atleast_1d(about["pixel_size"]).tolist())
    return Entry(
        str(about["name"]),
        image,
        labels,
        Meaning(**about["meaning"]),
        complete,
        size,
        path and str(path),
        dict(about["view"]),
    )


def _reopened(path: str, shape: tuple[int, ...]) -> Array | None:
    """Return the image in a file, with its channels last, if it is there and still has this shape."""
    from ..files.formats import read_image

    try:
        picture = read_image(path)
    except InputError:
        return None
    ways: list[int | str | None] = [None, "none", *(range(picture.data.ndim) if picture.data.ndim > len(shape) else ())]
    for way in ways:
        try:
            if (data := as_stack(picture, way).data).shape[:-1] == shape:
                return data
        except InputError:
            continue
    return None
