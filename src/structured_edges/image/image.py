"""Pixels with what is known about their axes, channels and spacing."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import InputError
from .arrays import Array
from .spacing import PixelSize, as_voxel_size, has_z

UNKNOWN = "Q"
"""The letter of an axis whose type nobody has stated."""


@dataclass(frozen=True)
class Image:
    """Pixels in their own order, with what is known about them. `read_image` returns one.

    Every function that takes an image takes one of these or a plain array. Given an `Image`, it needs no
    `channel_axis` or `pixel_size`, finds channels by name, and returns its result with the axes in the same order.

    Parameters
    ----------
    data : array
        A numpy, dask or zarr array.
    axes : str
        One letter for each axis: T (time), Z, C (channels), Y, X, or Q where the type is not known.
    steps : dict of str to float, optional
        The distance between pixels: micrometres along Z, Y and X, and seconds along T.
    origin : dict of str to float, optional
        Where the first pixel lies along each axis.
    bare_steps : dict of str to float, optional
        Steps in no known unit. They only place a result on its image.
    channel_names : tuple of str, optional
        One name for each channel.
    alpha : bool, optional
        Whether the last channel is opacity, which is then left out.

    Raises
    ------
    InputError
        If `axes` or `channel_names` do not fit the data.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> image = se.Image(np.zeros((2, 64, 64)), "CYX", {"Y": 0.5, "X": 0.5}, channel_names=("DAPI", "actin"))
    >>> image.channel_axis, image.pixel_size
    (0, (0.5, 0.5))
    """

    data: Array
    axes: str
    steps: dict[str, float] = field(default_factory=dict)
    origin: dict[str, float] = field(default_factory=dict)
    bare_steps: dict[str, float] = field(default_factory=dict)
    channel_names: tuple[str, ...] = ()
    alpha: bool = False

    def __post_init__(self) -> None:
        shape = self.data.shape
        declared = self.axes.replace(UNKNOWN, "")
        if len(self.axes) != len(shape) or len(set(declared) & set("TZCYX")) != len(declared):
            raise InputError(
                f"The axes {self.axes!r} do not fit an image of shape {shape}: give one letter for each axis, "
                "with T, Z, C, Y and X at most once each, and Q for any other."
            )
        object.__setattr__(self, "channel_names", tuple(map(str, self.channel_names)))
        count = 1 if self.channel_axis is None else shape[self.channel_axis]
        if self.channel_names and len(self.channel_names) != count:
            raise InputError(f"The image has {count} channels but {len(self.channel_names)} channel names.")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.data, dtype).copy() if copy else np.asarray(self.data, dtype)

    @property
    def channel_axis(self) -> int | None:
        """The axis that holds the channels, or None if none is declared."""
        return self.axes.index("C") if "C" in self.axes else None

    @property
    def pixel_size(self) -> tuple[float, ...] | None:
        """(y, x) or (z, y, x) in micrometres, or None if it is not known."""
        if "Y" not in self.steps or "X" not in self.steps:
            return None
        return tuple(self.steps[axis] for axis in "ZYX" if axis in self.steps)

    def with_pixel_size(self, pixel_size: PixelSize) -> "Image":
        """Return the same pixels with another pixel size.

        Parameters
        ----------
        pixel_size : float or tuple of float or None
            In micrometres: one number, (y, x) or (z, y, x). Without z, the image keeps its own step along z.
            None makes the size unknown.

        Returns
        -------
        Image
        """
        sizes = as_voxel_size(pixel_size)
        if sizes is None:
            return replace(self, steps={axis: step for axis, step in self.steps.items() if axis == "T"})
        given = "ZYX" if has_z(pixel_size) else "YX"
        return replace(self, steps=self.steps | dict(zip(given, sizes[-len(given) :], strict=True)))

    def with_result(self, result: Array) -> "Image":
        """Return a result, such as an edge map, with this image's axes and spacing.

        Parameters
        ----------
        result : array
            It has this image's shape, less the channel axis.

        Returns
        -------
        Image
        """
        axes = self.axes.replace("C", "")
        steps = {axis: step for axis, step in self.steps.items() if axis in axes}
        return Image(result, axes, steps, self.origin, self.bare_steps)
