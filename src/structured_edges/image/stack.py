"""An image with its axes, channels and pixel size settled: a stack of (y, x, channel) slices."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from ..errors import InputError
from ..settings import MAX_CHANNELS
from .arrays import Array, Index, as_array
from .axes import NONE, ChannelAxis, as_image, settle_axes
from .image import UNKNOWN, Image
from .spacing import PixelSize
from .windows import Box, Window, whole_box

Channels = int | str | Sequence[int | str] | None
"""A choice among an image's channels, each by its name or by its number from 0."""
AXIS_ORDER = f"T{UNKNOWN}ZYXC"
PLACEHOLDER_NAME = re.compile(r"(c|ch|channel)[\s:_-]*[\d:]*|\d?", re.IGNORECASE)
"""What software calls channels that nobody has named: "Channel 1", "C0", "Channel:0:1", "2"."""


@dataclass(frozen=True)
class Stack:
    """An array whose axes are (..., y, x, channel), with any time axis first and any z axis just before y."""

    data: Array
    axes: str = ""
    """The letters of all axes but the channels."""
    order: tuple[int, ...] = ()
    """For each of those axes, its position in the user's image, not counting the channel axis."""
    pixel_size: tuple[float, ...] | None = None
    channel_names: tuple[str, ...] = ()
    """Empty unless every channel has a name of its own."""
    chosen_channels: tuple[int, ...] = ()
    """Which of the image's `available_channels` these are. Empty if no choice was made."""
    available_channels: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the channel axis."""
        return self.data.shape[:-1]

    @property
    def channels(self) -> int:
        return self.data.shape[-1]

    @property
    def box(self) -> Box:
        return whole_box(self.shape)

    def indices(self) -> Iterator[Index]:
        """Yield the index of each slice."""
        return np.ndindex(self.shape[:-2])

    def read(self, index: Index, window: Window) -> np.ndarray:
        """Return (y, x, channel) pixels of one slice."""
        return np.asarray(self.data[(*index, *window.slices)])

    def arrange(self, labels: Image | Array, noun: str = "labels") -> Array:
        """Put an array that lies on the user's image into this stack's order. A further last axis stays last.

        Labels that declare the same axes as the image may have them in any order.
        """
        if isinstance(labels, Image):
            letters = labels.axes
            labels = as_array(labels.data, noun)
            if UNKNOWN not in letters and set(letters) - {"C"} == set(self.axes):
                return _transpose(labels, [letters.index(letter) for letter in AXIS_ORDER if letter in letters])
        labels = as_array(labels, noun)
        if labels.ndim < len(self.order):
            return labels  # the caller reports that the shapes differ
        return _transpose(labels, [*self.order, *range(len(self.order), labels.ndim)])

    def restore(self, result: Array) -> Array:
        """Put the axes of a result back into the order of the user's image."""
        return result.transpose(np.argsort(self.order).tolist()) if self.order else result

    def box_of(self, region: Sequence[slice] | None) -> Box:
        """Return the box of a `region`, which has a slice for each axis of the user's image but the channels."""
        if region is None:
            return self.box
        if (
            not isinstance(region, Sequence)
            or len(region) != len(self.shape)
            or not all(isinstance(part, slice) and part.step in (None, 1) for part in region)
        ):
            raise InputError(f"region must be {len(self.shape)} slices without steps, as in np.s_[10:50, 20:80].")
        arranged = [region[position] for position in self.order] if self.order else region
        box = tuple(slice(*part.indices(length)[:2]) for part, length in zip(arranged, self.shape, strict=True))
        if any(part.start >= part.stop for part in box):
            raise InputError(f"The region {tuple(region)} holds no pixel of the image.")
        return box

    def require_volume(self) -> None:
        """Refuse a stack that has no axis that can be z."""
        if len(self.shape) < 3:
            raise InputError(f"A volume needs z, y and x axes, but the image has shape {self.shape}.")
        if self.axes[-3:-2] == "T":
            raise InputError(f"A volume needs a z axis, but the image's axes are {self.axes}, and time is not z.")

    def choose_channels(self, channels: Channels) -> "Stack":
        """Return a stack of only these channels, in this order."""
        items = [channels] if isinstance(channels, Integral | str) else channels
        if not isinstance(items, Sequence | np.ndarray) or not len(items):
            raise InputError(f"channels must be a channel's number or name, or a list of them, not {channels!r}.")
        numbers = [self._find_channel(item) for item in items]
        # A slice is a view, where a list would copy the whole image.
        is_run = numbers == list(range(numbers[0], numbers[-1] + 1))
        return replace(
            self,
            data=self.data[..., slice(numbers[0], numbers[-1] + 1) if is_run else numbers],
            channel_names=tuple(self.channel_names[number] for number in numbers) if self.channel_names else (),
            chosen_channels=tuple(numbers),
            available_channels=self.channels,
        )

    def _find_channel(self, item: object) -> int:
        names = [name.casefold() for name in self.channel_names]
        if isinstance(item, str) and item.casefold() in names:
            return names.index(item.casefold())
        if isinstance(item, Integral) and 0 <= int(item) < self.channels:
            return int(item)
        raise InputError(
            f"The image has {describe_channels(self.channels, self.channel_names)}, counted from 0, "
            f"so no channel {item!r}: choose others, or give the channel axis."
        )


def _transpose(labels: Array, axes: list[int]) -> Array:
    """Leave labels that are in order as they are. Of a zarr array, only the chunks that were written are then read."""
    return labels if axes == sorted(axes) else labels.transpose(axes)


def describe_channels(count: int, names: Sequence[str]) -> str:
    """Return, for instance, "2 channels (DAPI, actin)"."""
    return f"{count} channel{'s' * (count > 1)}" + (f" ({', '.join(names)})" if names else "")


def as_stack(
    image: Stack | Image | Array,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    pixel_size: PixelSize | str = None,
    expected_channels: int | None = None,
) -> Stack:
    """Settle an image's axes, channels and pixel size. The arguments overrule what the image declares."""
    if isinstance(image, Stack):
        return image
    image = as_image(image)
    if pixel_size is not None:
        image = image.with_pixel_size(None if str(pixel_size) == NONE else pixel_size)  # type: ignore[arg-type]
    image = settle_axes(image, channel_axis, expected_channels if channels is None else None)

    data = image.data[..., None] if image.channel_axis is None else np.moveaxis(image.data, image.channel_axis, -1)
    names = image.channel_names
    if image.alpha:
        data = data[..., :-1]
        names = names[:-1]
    if len({name.casefold() for name in names}) < len(names) or any(map(PLACEHOLDER_NAME.fullmatch, names)):
        names = ()

    letters = image.axes.replace("C", "")
    order = tuple(sorted(range(len(letters)), key=lambda position: AXIS_ORDER.index(letters[position])))
    axes = "".join(letters[position] for position in order)
    stack = Stack(data.transpose([*order, len(order)]), axes, order, image.pixel_size, names)
    if channels is not None:
        stack = stack.choose_channels(channels)
    if stack.channels > MAX_CHANNELS:
        raise InputError(f"The image has {stack.channels} channels; the limit is {MAX_CHANNELS}: check channel_axis.")
    return stack
