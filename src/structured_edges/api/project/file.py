"""The project file: entries as JSON records and arrays, and the migration of format 1."""

from collections.abc import Iterable
from dataclasses import asdict
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...annotation.entries import Entry, UnusedLabels
from ...annotation.meaning import Meaning
from ...errors import InputError
from ...image.arrays import Array, is_lazy
from ...image.image import Image
from ...image.spacing import as_voxel_size
from ...runtime import archive
from .links import Link, describe_place, find_link, follow_link, list_places
from .painting import is_painted, join_blocks, split_into_blocks

VERSION = 2
MOST_PIXELS = 1 << 36
MOST_ENTRIES = 1000
IMAGE_BYTES = 768 << 20
"""Images are stored until they add up to this."""
IMAGE_FIELDS = ("axes", "steps", "origin", "bare_steps", "channel_names")
Record = dict[str, Any]
Folders = dict[str, dict[str, np.ndarray]]
"""The arrays of an archive, by the folder that they are in and then by name."""


class Storage(NamedTuple):
    """How a project keeps an image: its pixels, a link to its file, or neither."""

    is_stored: bool
    link: Link | None = None


def check_shapes(shapes: list[tuple[int, ...]]) -> None:
    """Refuse labels that are more than a project holds."""
    if not all(2 <= len(shape) <= 8 and min(shape) > 0 for shape in shapes):
        raise InputError("Labels must have from 2 to 8 axes, and a pixel.")
    if len(shapes) > MOST_ENTRIES or sum(map(prod, shapes)) > MOST_PIXELS:
        raise InputError(f"A project holds at most {MOST_ENTRIES} images and {MOST_PIXELS >> 30} gigapixels.")


def _pixels_of(entry: Entry) -> Array:
    return entry.image.data if isinstance(entry.image, Image) else entry.image


def collect_painting(entries: list[Entry], spares: list[UnusedLabels]) -> dict[str, np.ndarray]:
    """Return the blocks of all labels by their names in the archive. Stop as soon as they are too many."""
    layers = {f"spares/{number}": spare.labels for number, spare in enumerate(spares)}
    for number, entry in enumerate(entries):
        layers |= {f"{number}/labels": entry.labels, f"{number}/complete": entry.complete}
    blocks = {}
    size = 0
    for folder, labels in layers.items():
        for corner, block in split_into_blocks(labels):
            blocks[f"{folder}/{corner}"] = block
            size += archive.count_bytes([block])
            archive.require_room(size, "project")
    return blocks


def plan_storage(entries: list[Entry], other_arrays: Iterable[np.ndarray]) -> list[Storage]:
    """Say how each arranged entry's image is kept. Those without a file get room first, and then painted ones."""
    room = min(IMAGE_BYTES, archive.MOST_ARRAY_BYTES - archive.count_bytes(other_arrays))
    priorities = [(entry.path is not None, not is_painted(entry)) for entry in entries]
    plan = [Storage(False)] * len(entries)
    for number in sorted(range(len(entries)), key=priorities.__getitem__):
        entry = entries[number]
        if entry.image is None:
            continue
        pixels = _pixels_of(entry)
        size = archive.count_bytes([pixels])
        link = None
        if entry.path is not None and (is_lazy(pixels) or size > room):
            link = find_link(pixels, entry.path, entry.series)
        plan[number] = Storage(link is None and size <= room, link)
        room -= size if plan[number].is_stored else 0
    return plan


def collect_images(entries: list[Entry], plan: list[Storage]) -> dict[str, np.ndarray]:
    """Return the images that are stored, by their names in the archive."""
    stored = (number for number, storage in enumerate(plan) if storage.is_stored)
    return {f"{number}/image": np.asarray(_pixels_of(entries[number])) for number in stored}


def describe_labels(item: Entry | UnusedLabels) -> Record:
    return {"name": item.name, "view": item.view, "shape": item.labels.shape, "dtype": item.labels.dtype.name}


def describe_entry(entry: Entry, storage: Storage, folder: Path) -> Record:
    """Return the record of an arranged entry, for a project that is saved in `folder`."""
    record = describe_labels(entry) | {
        "meaning": asdict(entry.meaning),
        "complete": entry.complete is not None,
        "pixel_size": entry.pixel_size,
        "channels": entry.channels,
        "series": entry.series,
        "path": None,
        "relative_path": None,
        "link": storage.link,
        "image": None,
    }
    if entry.path is not None:
        record |= describe_place(entry.path, folder)
    if isinstance(entry.image, Image):
        record["image"] = {name: getattr(entry.image, name) for name in IMAGE_FIELDS}
    if entry.image is None and entry.path is not None:
        lost = entry.lost_image or {"link": {"fingerprint": None}, "image": None, "path": None}
        is_redirected = entry.path != lost["path"]
        record |= {"link": lost["link"], "image": lost["image"]} if is_redirected else lost
    return record


def migrate_entry(record: Record, version: int) -> Record:
    """Return the record of an entry of any version as one of this version."""
    if version == VERSION:
        return record
    # Format 1 kept a path as it was given, and said nothing of an image but its shape.
    path = record["path"]
    is_relative = path is not None and not Path(path).is_absolute()
    return record | {
        "path": str(Path(path).absolute()) if is_relative else path,
        "relative_path": path if is_relative else None,
        "link": None if path is None else {"fingerprint": None},
        **dict.fromkeys(["image", "channels", "series"]),
    }


def restore_spare(record: Record, blocks: dict[str, np.ndarray]) -> UnusedLabels:
    labels = join_blocks(tuple(record["shape"]), record["dtype"], blocks)
    return UnusedLabels(str(record["name"]), labels, dict(record["view"]))


def restore_entry(record: Record, number: int, folders: Folders, folder: Path | None) -> Entry:
    """Return the entry of a record. Its file is looked for from the project's `folder`, unless that is None."""
    shape = tuple(record["shape"])
    pixels = folders.get(str(number), {}).get("image")
    if pixels is not None and pixels.shape[:-1] != shape:
        raise InputError("an image does not fit its labels")
    if not isinstance(record["series"], int | str | None):
        raise InputError("a series must be a number or a name")

    places = [] if folder is None else list_places(record, folder)
    path = next((place for place in places if place.exists()), places[0] if places else None)
    if pixels is None and record["link"] is not None:
        for place in places:
            pixels = follow_link(record["link"], place, record["series"], shape)
            if pixels is not None:
                path = place
                break

    has_size = as_voxel_size(record["pixel_size"]) is not None
    entry = Entry(
        name=str(record["name"]),
        image=pixels if pixels is None or record["image"] is None else _restore_image(pixels, record["image"]),
        labels=join_blocks(shape, record["dtype"], folders.get(f"{number}/labels", {})),
        meaning=Meaning(**record["meaning"]),
        complete=join_blocks(shape, bool, folders.get(f"{number}/complete", {})) if record["complete"] else None,
        pixel_size=tuple(np.atleast_1d(record["pixel_size"]).tolist()) if has_size else None,
        path=None if path is None else str(path),
        view=dict(record["view"]),
        channels=None if record["channels"] is None else tuple(map(int, record["channels"])),
        series=record["series"],
    )
    if pixels is None and path is not None:
        entry.path = record["path"]
        entry.lost_image = {key: record[key] for key in ("link", "image", "path", "relative_path")}
    return entry


def _restore_image(pixels: Array, about: Record) -> Image:
    numbers = ({str(axis): float(value) for axis, value in about[name].items()} for name in IMAGE_FIELDS[1:4])
    steps, origin, bare_steps = numbers
    if not about["axes"].endswith("YXC"):
        raise InputError("an image's axes are damaged")
    return Image(pixels, about["axes"], steps, origin, bare_steps, tuple(about["channel_names"]))
