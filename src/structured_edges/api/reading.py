"""A file as the library wants it: channels last, and with what the user says in place of what the file says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

from ..detection.pipeline import fitted
from ..errors import InputError
from ..files.formats import read_header, read_image
from ..files.picture import Picture
from ..forest.model import Forest
from ..image.spacing import PixelSize, as_voxel_size, has_z

NONE = "none"


@dataclass(frozen=True)
class Reading:
    """The arguments of `process` that overrule files."""

    channel_axis: int | str | None = None
    channels: int | Sequence[int] | None = None
    pixel_size: PixelSize | str = None

    def __post_init__(self) -> None:
        if isinstance(self.channel_axis, str) and self.channel_axis != NONE:
            raise InputError(f"channel_axis must be a number or {NONE!r}, not {self.channel_axis!r}.")
        if self._chosen is not None and not (self._chosen and all(isinstance(c, Integral) for c in self._chosen)):
            raise InputError(f"channels must be a channel's number or a list of them, not {self.channels!r}.")
        as_voxel_size(self._size)

    @property
    def _chosen(self) -> list[int] | None:
        channels = self.channels
        return None if channels is None else list(channels) if isinstance(channels, Sequence) else [channels]

    @property
    def _size(self) -> PixelSize:
        return None if str(self.pixel_size) == NONE else self.pixel_size  # type: ignore[return-value]

    def _sized(self, picture: Picture) -> Picture:
        return picture if self.pixel_size is None else picture.sized(self._size)

    def size_of(self, path: Path) -> PixelSize:
        """Return the pixel size without reading the pixels."""
        return self._size if has_z(self._size) else self._sized(read_header(path)).pixel_size

    def picture(self, path: Path, wanted: int | None = None) -> Picture:
        """Read a file. Where it does not name its axes, a last one of the `wanted` length is its channels."""
        picture = self._sized(read_image(path).arranged(self.channel_axis, None if self._chosen else wanted))
        if (chosen := self._chosen) is None:
            return picture
        if not 0 <= min(chosen) <= max(chosen) < (count := picture.data.shape[-1]):
            raise InputError(
                f"{path.name} has {count} channel{'s' * (count > 1)}, counted from 0, so no channel "
                f"{max(chosen, key=abs)}: choose others, or give the channel axis."
            )
        return replace(picture, data=picture.data[..., chosen])

    def picture_for(self, path: Path, forest: Forest) -> Picture:
        """Read a file with the channels that a forest needs."""
        picture = self.picture(path, wanted := forest.input_spec.channels)
        fix = (
            "choose among them (Channels, or --channels)" if picture.data.shape[-1] > wanted else "give --channel-axis"
        )
        return replace(picture, data=fitted(picture.data, forest, -1, path.name, fix).data)
