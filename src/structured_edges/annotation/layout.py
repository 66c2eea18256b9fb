"""A label image with its axes and pixel size, which may come from the image that it lies on."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from ..image.arrays import Array, as_array
from ..image.axes import NONE, ChannelAxis, as_image
from ..image.image import UNKNOWN, Image
from ..image.spacing import PixelSize
from ..image.stack import Channels, Stack, as_stack
from ..image.windows import Box, box_shape


def as_label_stack(labels: Image | Array, pixel_size: PixelSize | str = None, noun: str = "objects") -> Stack:
    """Return a label image as a stack of one channel. No axis of a plain array is taken for channels."""
    if not isinstance(labels, Image):
        labels = as_image(as_array(labels, noun))
    shape = labels.data.shape
    stack = as_stack(labels, NONE if labels.channel_axis is None else None, pixel_size=pixel_size)
    looks_like_colour = labels.axes[-1] == UNKNOWN and len(shape) > 2 and shape[-1] in (3, 4) and shape[-2] > 4
    if stack.channels > 1 or looks_like_colour:
        raise InputError(f"The {noun} must have one number a pixel, but have shape {shape}, like a colour image.")
    return stack


def lay_out_labels(
    labels: Image | Array,
    image: Stack | Image | Array | None,
    pixel_size: PixelSize | str = None,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    region: Sequence[slice] | None = None,
    noun: str = "objects",
) -> tuple[Array, Stack, Box]:
    """Return the labels in the order of a stack, that stack, and the box of it that they cover.

    The stack is that of `image`, or without one that of the labels themselves. A `pixel_size` overrules the image's,
    and that overrules the labels' own.
    """
    own = as_label_stack(labels, pixel_size, noun)
    if image is None:
        if region is not None:
            raise InputError("A region is a part of an image, so give the image too.")
        return own.data[..., 0], own, own.box
    if not isinstance(image, Stack | Image) and channel_axis is None:
        # The labels show whether a plain array has channels, which its shape alone may not.
        extra_axes = as_array(image, "image").ndim - len(own.shape)
        channel_axis = -1 if extra_axes == 1 else NONE
    stack = as_stack(image, channel_axis, channels, pixel_size)
    if stack.pixel_size is None:
        stack = replace(stack, pixel_size=own.pixel_size)
    arranged = stack.arrange(labels, noun)
    box = stack.box_of(region)
    if arranged.shape not in (box_shape(box), (*box_shape(box), 1)):
        raise InputError(
            f"The shape of the {noun}, {own.shape}, is not the image's, {box_shape(box)}: "
            "give channel_axis if the image has channels."
        )
    return arranged.reshape(box_shape(box)), stack, box


def name_stack_axes(stack: Stack) -> str:
    """Return a letter for each axis before y and x. Of those with no declared type, the last is Z and the next is T."""
    letters = list(stack.axes[:-2])
    for letter in "ZT":
        unknown = [position for position, each in enumerate(letters) if each == UNKNOWN]
        if unknown and letter not in letters:
            letters[unknown[-1]] = letter
    return "".join(letters)
