"""The image that lines were traced in, without its pixels."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from ..annotation.layout import name_stack_axes
from ..image.arrays import Array
from ..image.image import Image
from ..image.stack import Stack
from ..image.windows import Box, Window, box_shape, box_start

AXIS_COLUMNS = {"T": "frame", "Z": "slice"}


@dataclass(frozen=True)
class Layout:
    """The axes and spacing of a stack, and the `box` of it that was traced."""

    shape: tuple[int, ...]
    box: Box
    axes: str
    order: tuple[int, ...]
    """The position of each axis of the stack in the user's image."""
    voxel_size: tuple[float, ...] | None
    frame_seconds: float | None = None
    origin: dict[str, float] = field(default_factory=dict)
    bare_steps: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, stack: Stack, box: Box, image: object) -> "Layout":
        """`image` is what the stack was made from. It may also know its origin and its frame interval."""
        declared = (
            (image.steps.get("T"), image.origin, image.bare_steps) if isinstance(image, Image) else (None, {}, {})
        )
        return cls(stack.shape, box, stack.axes, stack.order, stack.pixel_size, *declared)

    @property
    def blank_stack(self) -> Stack:
        return Stack(np.broadcast_to(np.uint8(0), (*self.shape, 1)), self.axes, self.order, self.voxel_size)

    @property
    def spacing(self) -> np.ndarray:
        """The (y, x) size of a pixel, in `unit`."""
        return np.ones(2) if self.voxel_size is None else np.array(self.voxel_size[-2:])

    @property
    def unit(self) -> str:
        return "px" if self.voxel_size is None else "um"

    @cached_property
    def slice_indices(self) -> np.ndarray:
        """(slice, k): the indices of every slice that was traced."""
        leading = self.box[:-2]
        shape = box_shape(leading)
        return np.indices(shape).reshape(len(shape), prod(shape)).T + np.array(box_start(leading), np.int64)

    def name_indices(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Return the columns that say where in the stack each row is, with the names that objects' tables have."""
        names = [AXIS_COLUMNS.get(letter, "position") for letter in name_stack_axes(self.blank_stack)]
        if names.count("position") > 1:
            names = [f"{name}_{axis}" if name == "position" else name for axis, name in enumerate(names)]
        columns = dict(zip(names, indices.T, strict=True))
        if self.frame_seconds is not None and "frame" in columns:
            columns["time_s"] = columns["frame"] * self.frame_seconds
        return columns

    def is_at_border(self, points: np.ndarray) -> np.ndarray:
        """Say which (y, x) points lie on the rim of the part that was traced."""
        window = Window.of(self.box)
        is_outer = (points < (window.top + 1, window.left + 1)) | (points > (window.bottom - 2, window.right - 2))
        return np.asarray(is_outer.any(axis=1))

    def as_image(self, pixels: Array) -> Image:
        """Return an array of the stack's shape with the user's order of axes, and with the spacing."""
        axes = "".join(self.axes[axis] for axis in np.argsort(self.order))
        steps = {} if self.frame_seconds is None else {"T": self.frame_seconds}
        image = Image(self.blank_stack.restore(pixels), axes, steps, self.origin, self.bare_steps)
        return image if self.voxel_size is None else image.with_pixel_size(self.voxel_size)
