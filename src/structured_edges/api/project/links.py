"""Finding an image's file again, and knowing by its pixels that it is the same image."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.formats import read_image
from ...image.arrays import Array
from ...image.axes import NONE, ChannelAxis
from ...image.image import Image
from ...image.stack import as_stack

WHOLE_PIXELS = 1 << 24
"""An image up to this size is known by all its pixels, and a larger one by samples."""
SAMPLES = 9
SAMPLE_SIDE = 256
Link = dict[str, Any]
"""How an image comes from its file: `channel_axis`, `channels` and `fingerprint`."""


def compute_fingerprint(pixels: Array) -> list[str]:
    """Return a hash for each channel of a (..., y, x, channel) array. The dtype does not count."""
    shape = tuple(map(int, pixels.shape[:-1]))
    hashers = [hashlib.sha256(repr(shape).encode()) for _ in range(pixels.shape[-1])]
    for place in [()] if prod(shape) <= WHOLE_PIXELS else _place_samples(shape):
        part = np.asarray(pixels[place])
        for channel, hasher in enumerate(hashers):
            hasher.update(np.ascontiguousarray(part[..., channel], "<f4").data)
    return [hasher.hexdigest()[:20] for hasher in hashers]


def _place_samples(shape: tuple[int, ...]) -> Iterator[tuple[int | slice, ...]]:
    """Yield squares that are spread along the diagonal through all axes."""
    for share in (np.arange(SAMPLES) + 0.5) / SAMPLES:
        index = [int(share * length) for length in shape[:-2]]
        starts = [int(share * max(0, length - SAMPLE_SIDE)) for length in shape[-2:]]
        yield (*index, *(slice(start, start + SAMPLE_SIDE) for start in starts))


def describe_place(path: str | os.PathLike[str], folder: Path) -> dict[str, str | None]:
    """Return where a file is: in full, and as seen from a project's folder."""
    absolute = Path(os.path.abspath(Path(path).expanduser()))
    relative = None
    with suppress(ValueError):  # on Windows, there is no way from one drive to another
        relative = Path(os.path.relpath(absolute.parent.resolve() / absolute.name, folder)).as_posix()
    return {"path": str(absolute), "relative_path": relative}


def list_places(record: dict[str, Any], folder: Path) -> list[Path]:
    """Return where an entry's file may be: where it was as seen from the project, and then where it was in full."""
    written = [record["relative_path"], record["path"]]
    return list(dict.fromkeys(Path(os.path.abspath(folder / each)) for each in written if each is not None))


def find_link(pixels: Array, path: str | os.PathLike[str], series: int | str | None) -> Link | None:
    """Return how these (..., y, x, channel) pixels come from a file, or None if they are not that file's."""
    with suppress(InputError):
        image = read_image(path, series=series, lazy=True)
        fingerprint = compute_fingerprint(pixels)
        for channel_axis, available in _arrange_to_fit(image, pixels.shape[:-1]):
            found = compute_fingerprint(available)
            if found == fingerprint:
                return {"channel_axis": channel_axis, "channels": None, "fingerprint": fingerprint}
            # Samples of two channels may be equal where the channels are not.
            if all(found.count(each) == 1 for each in fingerprint):
                channels = [found.index(each) for each in fingerprint]
                return {"channel_axis": channel_axis, "channels": channels, "fingerprint": fingerprint}
    return None


def follow_link(link: Link, path: Path, series: int | str | None, shape: tuple[int, ...]) -> Array | None:
    """Return the (..., y, x, channel) pixels that a link stands for, or None if the file does not hold them.

    A link of format 1 has no fingerprint, and takes any image of the right shape.
    """
    with suppress(InputError):
        for channel_axis, pixels in _arrange_to_fit(read_image(path, series=series), shape):
            if link["fingerprint"] is None:
                return pixels
            if channel_axis == link["channel_axis"] and max(link["channels"] or [0]) < pixels.shape[-1]:
                chosen = pixels if link["channels"] is None else pixels[..., link["channels"]]
                return chosen if compute_fingerprint(chosen) == link["fingerprint"] else None
    return None


def _arrange_to_fit(image: Image, shape: tuple[int, ...]) -> Iterator[tuple[ChannelAxis, Array]]:
    """Yield each channel axis that gives an image this shape, with the pixels that it gives."""
    for channel_axis in [None, NONE, *range(image.data.ndim)]:
        try:
            pixels = as_stack(image, channel_axis, expected_channels=None if channel_axis is None else 4).data
        except InputError:
            continue
        if pixels.shape[:-1] == tuple(shape):
            yield channel_axis, pixels
