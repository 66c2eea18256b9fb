"""What a project holds besides its forest."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..image.arrays import Array, as_array
from ..image.axes import NONE
from ..image.image import Image
from ..image.spacing import PixelSize, as_voxel_size
from ..image.stack import Channels, Stack, as_stack
from .annotated_image import AnnotatedImage
from .label_images import as_label_array
from .meaning import Meaning


@dataclass
class Entry:
    """One image of a project, with what is painted on it.

    Parameters
    ----------
    name : str
        What to call it.
    image : Image or array or None
        A plain array has its channels last, or has no channel axis. In a loaded project it is None if the pixels
        were not stored and their file cannot be found.
    labels : array
        On the image's grid. An entry whose labels are all 0 is kept, but not learnt from.
    meaning : Meaning
        What label 0 is, and which labels are strokes.
    complete : array of bool, optional
        True in the areas that are fully labelled. Outside them, unpainted pixels are not labelled.
    pixel_size : tuple of float, optional
        In micrometres. It overrules that of an `Image`.
    path : str, optional
        The image's file. A project links to it in place of an image that is lazy or too large to store.
    view : dict, optional
        How a viewer showed it, as JSON.
    channels : tuple of int or str, optional
        The channels to learn from. By default, all.
    series : int or str, optional
        Which image of the file it is, as in `read_image`.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, labels = synthetic.nuclei((96, 96))
    >>> se.Entry("first", image, labels, se.Meaning("background")).stack().data.shape
    (96, 96, 1)
    """

    name: str
    image: Image | Array | None
    labels: Array
    meaning: Meaning
    complete: Array | None = None
    pixel_size: tuple[float, ...] | None = None
    path: str | None = None
    view: dict[str, Any] = field(default_factory=dict)
    channels: Channels = None
    series: int | str | None = None
    lost_image: dict[str, Any] | None = field(default=None, repr=False)
    """What the project file said of an image that could not be found. Saving keeps it, so that it may yet be."""

    def stack(self, pixel_size: PixelSize = None) -> Stack:
        """Return all channels of the image, with its axes settled. A `pixel_size` overrules the entry's own."""
        if self.image is None:
            where = f"its file {self.path} cannot be found, or has changed" if self.path else "it has no file"
            raise InputError(f"The image {self.name} is not in the project, and {where}.")
        if isinstance(self.image, Image) and self.image.channel_axis is not None:
            channel_axis = None
        else:
            pixels = self.image.data if isinstance(self.image, Image) else self.image
            channel_axis = NONE if self._lacks_channel_axis(as_array(pixels, "image").shape) else -1
        size = self.pixel_size if pixel_size is None else pixel_size
        return as_stack(self.image, channel_axis, pixel_size=size, expected_channels=4)

    def _lacks_channel_axis(self, shape: tuple[int, ...]) -> bool:
        if isinstance(self.image, Image) and self.image.axes[-1] in "TZYX":
            return True
        labels_shape = as_array(self.labels, "labels").shape
        if len(shape) == 2 or labels_shape[:-1] == shape:
            return True
        # With equal shapes, a short last axis is the image's channels and the labels' colours.
        return labels_shape == shape and shape[-1] not in (1, 3, 4)

    def arranged(self) -> "Entry":
        """Return the entry with its axes as a project keeps them: time first, y and x last, and then the channels.

        The labels get one number a pixel, and `channels` become numbers. What does not fit raises `InputError`.
        """
        if not isinstance(self.meaning, Meaning):
            raise InputError(f"The meaning of {self.name} must be a Meaning, not {self.meaning!r}.")
        as_voxel_size(self.pixel_size)
        if self.image is None:
            labels = as_array(self.labels, "labels")
            complete = None if self.complete is None else as_label_array(self.complete, labels.shape, "mask")
            return replace(self, labels=labels, complete=complete)

        stack = self.stack()
        image = stack.data
        if isinstance(self.image, Image):
            image = replace(
                self.image, data=image, axes=stack.axes + "C", channel_names=stack.channel_names, alpha=False
            )
        labels = as_label_array(stack.arrange(self.labels), stack.shape)
        complete = None
        if self.complete is not None:
            complete = as_label_array(stack.arrange(self.complete, "mask"), stack.shape, "mask")
        channels = None if self.channels is None else stack.choose_channels(self.channels).chosen_channels
        return replace(self, image=image, labels=labels, complete=complete, channels=channels)

    def annotated_images(self, pixel_size: PixelSize = None) -> list[AnnotatedImage]:
        """Return the entry as training takes it. A `pixel_size` overrules the entry's own."""
        stack = self.stack(pixel_size)
        if self.channels is not None:
            stack = stack.choose_channels(self.channels)
        labels = stack.arrange(self.labels)
        return [
            AnnotatedImage(stack, [labels], meaning, None if mask is None else stack.arrange(mask, "mask"))
            for meaning, mask in self.parts()
        ]

    def parts(self) -> list[tuple[Meaning, Array | None]]:
        """Return what the labels mean, with the mask inside which they mean that."""
        if self.complete is None:
            return [(self.meaning, None)]
        inside = as_array(self.complete, "mask") != 0
        whole = "boundary" if self.meaning.unpainted == "boundary" else "background"
        outside = Meaning("unlabelled", self.meaning.background_label or None, self.meaning.boundary_label)
        return [(replace(self.meaning, unpainted=whole), inside), (outside, ~inside)]


@dataclass
class UnusedLabels:
    """Painting that is kept with a project, and not learnt from."""

    name: str
    labels: Array
    view: dict[str, Any] = field(default_factory=dict)
