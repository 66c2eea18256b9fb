"""A folder of frames as one film."""

import re
from collections.abc import Callable
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..image.arrays import Array, is_lazy
from ..image.image import Image
from .series import reads_lazily

NUMBER = re.compile(r"(\d+)")
LARGEST_COUNT = 99_999
"""A larger number in a name is a date or a time."""


def check_frame_names(frames: list[Path]) -> None:
    """Refuse files that are not one numbered sequence, such as frames among their labels, or two channels' frames."""
    parts = [NUMBER.split(frame.name.casefold()) for frame in frames]
    for frame, each in zip(frames, parts, strict=True):
        if each[::2] != parts[0][::2]:
            raise InputError(
                f"{frames[0].name} and {frame.name} are not frames of one film: "
                "the names of frames must differ only in their numbers."
            )
    # A date or a time varies in several numbers too, but has no letter before each.
    counts = [
        len({each[position] for each in parts})
        for position in range(1, len(parts[0]), 2)
        if parts[0][position - 1].rstrip("_- =")[-1:].isalpha()
    ]
    varying = [count for count in counts if count > 1]
    if len(varying) > 1 and max(varying) < len(frames) <= prod(varying):
        raise InputError(
            f"The names from {frames[0].name} to {frames[-1].name} count along more than one axis, so they are not "
            "one film: put each channel or position in its own folder, or save them as one hyperstack."
        )


def check_for_gaps(frames: list[Path]) -> None:
    """Refuse frames that are counted one by one with some left out, since all later times would be wrong."""
    numbers = np.array([[float(digits) for digits in NUMBER.findall(frame.name)] for frame in frames])
    varying = numbers[:, (numbers != numbers[0]).any(axis=0)]
    if varying.shape[1] != 1 or varying.max() > LARGEST_COUNT:
        return
    counts = varying[:, 0]
    steps = np.diff(counts)
    is_next_hour = (counts[:-1] % 100 == 59) & (steps == 41)  # as from 0959 to 1000
    gaps = np.flatnonzero((steps > 1) & ~is_next_hour)
    if np.median(steps) == 1 and len(gaps):
        raise InputError(
            f"Frames are missing between {frames[gaps[0]].name} and {frames[gaps[0] + 1].name}: "
            "add them, or number the rest without gaps."
        )


def read_film(frames: list[Path], read: Callable[[Path], Image], lazy: bool | None) -> Image:
    """Stack frames along a new time axis. They must agree in shape, type, axes, pixel size and channels."""
    check_frame_names(frames)
    check_for_gaps(frames)
    first = read(frames[0])
    position = first.axes.find("T")
    if position >= 0 and first.data.shape[position] > 1:
        raise InputError(f"{frames[0].name} is a film itself, so it cannot be a frame of one.")
    form = _describe_form(first)

    def read_frame(frame: Path) -> Array:
        image = read(frame)
        if _describe_form(image) != form:
            raise InputError(f"{frame.name} is {_describe_form(image)}, but the film's first frame is {form}.")
        return image.data

    shape = first.data.shape
    dtype = first.data.dtype
    if is_lazy(first.data):
        data = np.stack([read_frame(frame) for frame in frames])
    elif reads_lazily(lazy, len(frames) * first.data.nbytes):
        import dask.array

        delayed_read = dask.delayed(read_frame)
        data = dask.array.stack(
            [dask.array.from_delayed(delayed_read(each.absolute()), shape, dtype) for each in frames]
        )
    else:
        data = np.stack([read_frame(frame) for frame in frames])
    if lazy is False:
        data = np.asarray(data)
    if position >= 0:
        data = data.squeeze(position + 1)
    return replace(first, data=data, axes="T" + first.axes.replace("T", ""))


def _describe_form(image: Image) -> str:
    parts = [f"{image.data.dtype} of shape {image.data.shape} ({image.axes})"]
    if image.pixel_size:
        parts.append(f"at {image.pixel_size[-1]:.3g} µm")
    if len(image.channel_names) > 1:
        parts.append(f"with {', '.join(image.channel_names)}")
    return " ".join(parts)
