"""What a forest expects of an image, and how an image's channels are matched to that."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..settings import MAX_CHANNELS, CheckedRecord, setting
from .arrays import is_lazy
from .stack import Stack, describe_channels

MOST_AVAILABLE_CHANNELS = 1 << 16


@dataclass(frozen=True)
class InputSpec(CheckedRecord):
    """The channels that a forest was trained on, and what it learnt about their brightness."""

    channels: int = setting(1, (1, MAX_CHANNELS), "Channels that the forest reads, depth included")
    rgb: bool = setting(False, [False, True], "Whether the channels, depth aside, are RGB and share their levels")
    depth_channel: int | None = setting(None, (0, MAX_CHANNELS - 1), "The channel that holds depth")
    contrast: float = setting(16.0, (1.0, 1000.0), "The range is never taken as less than this many times the noise")
    coarse_contrast: float = setting(1.0, (1.0, 1000.0), "The same for noise between pixels that are a few apart")
    resting: float = setting(0.5, (0.0, 1.0), "Where in the range the median of an empty field belongs")
    channel_names: tuple[str, ...] = setting((), str, "The channels' names, if the training images had any")
    chosen_channels: tuple[int, ...] = setting(
        (), (0, MOST_AVAILABLE_CHANNELS), "Which of the training images' channels were chosen, if not all"
    )
    available_channels: int = setting(0, (0, MOST_AVAILABLE_CHANNELS), "How many channels they were chosen from")
    volume: bool = setting(False, [False, True], "Whether it was trained on volumes")
    z_step: float = setting(1.0, (1e-3, 1e6), "How many of its pixels apart the slices of those volumes were")
    slab: float = setting(0.0, (0.0, 16.0), "Each plane is averaged with those about this many pixels round it")

    @classmethod
    def of(cls, stack: Stack) -> "InputSpec":
        """Return what a forest that is trained on `stack` expects of other images' channels."""
        return cls(
            stack.channels,
            channel_names=stack.channel_names,
            chosen_channels=stack.chosen_channels,
            available_channels=stack.available_channels,
        )

    @property
    def colours(self) -> list[int]:
        """The channels other than depth."""
        return [channel for channel in range(self.channels) if channel != self.depth_channel]

    @property
    def is_consistent(self) -> bool:
        """Whether the fields agree on the number of channels."""
        return (
            (self.depth_channel or 0) < self.channels
            and (not self.rgb or len(self.colours) == 3)
            and len(self.channel_names) in (0, self.channels)
            and len(self.chosen_channels) in (0, self.channels)
        )


def match_channels(stack: Stack, input_spec: InputSpec) -> Stack:
    """Return the stack with the channels that a forest reads, in its order.

    The first of these rules that applies picks them:

    1. The user has chosen channels: those.
    2. The forest and the image both have names: the channels of the forest's names.
    3. The forest was trained on a choice among as many channels as the image has: the same choice.
    4. All of the image's channels.

    An RGB forest then takes one grey channel too, and a grey forest takes RGB whose channels are all the same.
    """
    if not stack.chosen_channels:
        if stack.channel_names and input_spec.channel_names:
            stack = _choose_by_name(stack, input_spec)
        elif input_spec.chosen_channels and stack.channels == input_spec.available_channels:
            stack = stack.choose_channels(input_spec.chosen_channels)
    if stack.channels == input_spec.channels:
        return stack
    if input_spec.channels == 1 and _is_grey_as_rgb(stack):
        return replace(stack, data=stack.data[..., :1], channel_names=())
    may_be_channels_first = any(n == 3 and axis == "Q" for n, axis in zip(stack.shape, stack.axes, strict=False))
    if input_spec.rgb and input_spec.channels == 3 and stack.channels == 1 and not may_be_channels_first:
        return replace(stack, data=np.broadcast_to(stack.data, (*stack.shape, 3)), channel_names=())
    if stack.channels > input_spec.channels:
        remedy = "choose among them (channels, --channels)"
    else:
        remedy = "say which axis holds them (channel_axis, --channel-axis)"
    raise InputError(
        f"The forest needs {describe_channels(input_spec.channels, input_spec.channel_names)}, but the image has "
        f"{describe_channels(stack.channels, stack.channel_names)}: {remedy}, or use another forest."
    )


def _choose_by_name(stack: Stack, input_spec: InputSpec) -> Stack:
    present = {name.casefold() for name in stack.channel_names}
    if missing := [name for name in input_spec.channel_names if name.casefold() not in present]:
        raise InputError(
            f"The forest needs a channel named {missing[0]}, but the image has {', '.join(stack.channel_names)}: "
            "choose the channels to use (channels, --channels), or use another forest."
        )
    return stack.choose_channels(input_spec.channel_names)


def _is_grey_as_rgb(stack: Stack) -> bool:
    if stack.channels != 3 or is_lazy(stack.data):
        return False
    return all(np.array_equal(stack.data[..., 0], stack.data[..., channel]) for channel in (1, 2))
