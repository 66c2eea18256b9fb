"""An image that is open, with its annotation."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...image.arrays import Array, as_array, is_lazy
from ...image.image import UNKNOWN, Image
from ...image.stack import as_stack
from ...image.windows import Box, whole_box
from .annotation import Annotation, Content, make_paintable


def arrange_image(image: Image, channel_axis: int | str | None = None) -> Image:
    """Return an image with its axes as napari shows them, time first and y and x last, and then its channels."""
    stack = as_stack(image, channel_axis)
    return replace(image, data=stack.data, axes=stack.axes + "C", channel_names=stack.channel_names, alpha=False)


@dataclass(eq=False)
class TrainingImage:
    """An open image. It is learnt from as soon as something is painted on it."""

    name: str
    image: Image
    """Its axes end in y, x and the channels."""
    path: str | None = None
    """The file that holds exactly this image, if one does."""
    series: int | None = None
    """Which of that file's images it is, if there are several."""
    channels: tuple[int, ...] | None = None
    """The channels that are ticked. None means all."""
    view: dict[str, Any] = field(default_factory=dict)
    """How its layers are placed and coloured, as JSON."""
    annotation: Annotation = field(init=False)

    def __post_init__(self) -> None:
        self.annotation = Annotation.blank(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the channels."""
        return tuple(self.image.data.shape[:-1])

    @property
    def box(self) -> Box:
        return whole_box(self.shape)

    @property
    def is_lazy(self) -> bool:
        return is_lazy(self.image.data)

    @property
    def is_stack(self) -> bool:
        return any(length > 1 for length in self.shape[:-2])

    @property
    def can_be_volume(self) -> bool:
        """Whether the axis before y may be z. Time never is."""
        return len(self.shape) > 2 and self.shape[-3] > 1 and self.image.axes[-4] in ("Z", UNKNOWN)

    @property
    def has_typed_pixel_size(self) -> bool:
        """Whether the pixel size is the user's word, and not that of a file or a layer."""
        return bool(self.view.get("typed_pixel_size"))

    @property
    def channel_count(self) -> int:
        return self.image.data.shape[-1]

    @property
    def channel_titles(self) -> tuple[str, ...]:
        """What to call the channels in the panel. Only `image.channel_names` say anything to a forest."""
        if self.view.get("rgb"):
            return "Red", "Green", "Blue"
        numbers = tuple(f"Channel {number + 1}" for number in range(self.channel_count))
        return self.image.channel_names or tuple(self.view.get("titles", ())) or numbers

    def channels_at(self, axis: int) -> Array:
        """Return the pixels with the channels along this axis."""
        return np.moveaxis(self.image.data, -1, axis)

    def same_channels(self, other: "TrainingImage") -> tuple[int, ...] | None:
        """Return the channels of this image that match those ticked in another, or None if that means all or none."""
        if other.channels is None:
            return None
        if self.image.channel_names and other.image.channel_names:
            try:
                names = [other.image.channel_names[number] for number in other.channels]
                return as_stack(self.image, channels=names).chosen_channels
            except InputError:
                return None
        return other.channels if self.channel_count == other.channel_count else None

    def pixel_size(self, volume: bool, trained: float | None) -> tuple[float, ...] | None:
        """Return the pixel size for detection. Without units, the layer's scale still gives the shape of a voxel."""
        sizes = self.image.pixel_size
        if not volume or (sizes and len(sizes) == 3):
            return sizes
        steps = self.image.bare_steps
        y, x = sizes or (trained or 1.0,) * 2
        return x * steps.get("Z", 1.0) / steps.get("X", 1.0), y, x


def carry_painting(old: TrainingImage, new: TrainingImage, channel_axis: int = 0) -> bool:
    """Give an image the painting of another, if it has the same grid, or that less an axis which is now its channels.

    Painting counts on whichever channel it was done. Return whether the image has taken the painting.
    """
    content = old.annotation.content
    lengths = list(old.shape)
    if old.shape != new.shape:
        if lengths.pop(channel_axis) != new.channel_count or tuple(lengths) != new.shape:
            return False
        if not old.annotation.is_painted:
            return True
        areas = tuple(
            area._replace(slice_index=area.slice_index[:channel_axis] + area.slice_index[channel_axis + 1 :])
            for area in content.areas
            if channel_axis < len(area.slice_index)
        )
        labels = make_paintable(as_array(content.labels, "labels").max(axis=channel_axis))
        content = Content(labels, content.meaning, areas)
    new.annotation = Annotation(content, old.annotation.highest)
    return True
