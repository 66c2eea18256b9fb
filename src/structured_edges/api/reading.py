"""A file's image, with what the user says in place of what the file says."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files.formats import read_image
from ..image.axes import NONE, ChannelAxis, settle_axes
from ..image.image import Image
from ..image.spacing import PixelSize, as_voxel_size
from ..image.stack import Channels


@dataclass(frozen=True)
class Reading:
    """The arguments of `process` that overrule files."""

    channel_axis: ChannelAxis = None
    channels: Channels = None
    pixel_size: PixelSize | str = None

    def __post_init__(self) -> None:
        if isinstance(self.channel_axis, str) and self.channel_axis != NONE:
            raise InputError(f"channel_axis must be a number or {NONE!r}, not {self.channel_axis!r}.")
        as_voxel_size(self._size)

    @property
    def _size(self) -> PixelSize:
        return None if str(self.pixel_size) == NONE else self.pixel_size  # type: ignore[return-value]

    def read(self, path: Path, expected_channels: int | None = None, series: int | str | None = None) -> Image:
        """Read a file, and `settle` it."""
        return self.settle(read_image(path, series=series), expected_channels)

    def settle(self, image: Image, expected_channels: int | None = None) -> Image:
        """Settle an image's axes and pixel size. The caller passes `channels` on to the library."""
        if self.pixel_size is not None:
            image = image.with_pixel_size(self._size)
        return settle_axes(image, self.channel_axis, expected_channels if self.channels is None else None)
