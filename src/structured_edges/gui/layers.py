"""Layers as the library's arrays: their channels, pixel size and place in the world."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.transforms import CompositeAffine

from ..errors import InputError
from ..image.stack import Array, as_array, is_lazy
from ..image.windows import Box, box_start, whole_box
from ..settings import MAX_CHANNELS
from .origins import origin_of

KEY = "structured_edges"
"""Our entry in a layer's metadata."""


def notes(layer: Layer) -> dict[str, Any]:
    return layer.metadata.get(KEY, {})


def is_source(layer: Layer) -> bool:
    return isinstance(layer, Image) and "role" not in notes(layer)


def is_annotation(layer: Layer) -> bool:
    return isinstance(layer, Labels) and "role" not in notes(layer)


def set_visible(layer: Layer, visible: bool) -> None:
    if layer.visible != visible:  # napari would put the user's tool away even if nothing changes
        layer.visible = visible


def full_resolution(layer: Layer) -> Array:
    return layer.data[0] if layer.multiscale else layer.data


def placement(layer: Layer, without: int | None = None) -> dict[str, Any]:
    """Return, as plain lists, the arguments that put a new layer exactly on this one, less the axis `without`."""
    kept = [axis for axis in range(layer.ndim) if axis != without]
    shear = layer.shear
    if shear.ndim == 1:
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear
    square, homogeneous = np.ix_(kept, kept), np.ix_([*kept, -1], [*kept, -1])
    return {
        "scale": np.take(layer.scale, kept).tolist(),
        "translate": np.take(layer.translate, kept).tolist(),
        "rotate": layer.rotate[square].tolist(),
        "shear": shear[square].tolist(),
        "affine": layer.affine.affine_matrix[homogeneous].tolist(),
        "units": [str(layer.units[axis]) for axis in kept],
        "axis_labels": [layer.axis_labels[axis] for axis in kept],
    }


def shifted(place: dict[str, Any], start: list[int]) -> dict[str, Any]:
    """Return the placement of a part of a layer that starts at this pixel."""
    transform = CompositeAffine(place["scale"], place["translate"], rotate=place["rotate"], shear=place["shear"])
    return {**place, "translate": np.asarray(transform(start)).tolist()}


def arguments(place: dict[str, Any]) -> dict[str, Any]:
    return {**place, "affine": np.array(place["affine"]), "rotate": np.array(place["rotate"])}


@dataclass(frozen=True)
class ImageSelection:
    """An image to work on: one layer, which may be RGB or have an axis of channels, or a layer for each channel."""

    layers: tuple[Image, ...]
    channel_axis: int | None = None

    @classmethod
    def of(cls, layer: Image) -> "ImageSelection":
        """Take a layer with the channels that its file says it has."""
        axis = origin_of(layer).channel_axis
        return cls((layer,), axis if axis is not None and layer.data.shape[axis] <= MAX_CHANNELS else None)

    @property
    def layer(self) -> Image:
        return self.layers[0]

    @property
    def axes(self) -> list[int]:
        """The layer's axes that are not channels."""
        return [axis for axis in range(self.layer.ndim) if axis != self.channel_axis]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(full_resolution(self.layer).shape[axis]) for axis in self.axes)

    @property
    def box(self) -> Box:
        return whole_box(self.shape)

    @property
    def lazy(self) -> bool:
        return any(layer.multiscale or is_lazy(layer.data) for layer in self.layers)

    @property
    def path(self) -> str | None:
        """The file that holds exactly these layers, in this order."""
        origins = [origin_of(layer) for layer in self.layers]
        whole = [(origins[0].path, (number, len(origins))) for number in range(len(origins))]
        return origins[0].path if [(origin.path, origin.part) for origin in origins] == whole else None

    @property
    def pixel_size(self) -> tuple[float, ...] | None:
        """In micrometres, by the layer's scale if that has units of length, or else by its file."""
        sizes = []
        for axis in self.axes[:-4:-1]:
            if not self.layer.units[axis].is_compatible_with("micrometer"):
                break
            sizes.append(float((abs(self.layer.scale[axis]) * self.layer.units[axis]).to("micrometer").magnitude))
        return tuple(sizes[::-1]) if len(sizes) > 1 else origin_of(self.layer).pixel_size

    def voxel_size(self, trained: float | None) -> tuple[float, ...]:
        """Without units, the layer's scale still gives the shape of a voxel."""
        if (sizes := self.pixel_size) and len(sizes) == 3:
            return sizes
        z, _, x = (abs(float(self.layer.scale[axis])) for axis in self.axes[-3:])
        side = sizes[-1] if sizes else trained or 1.0
        return side * z / x, side, side

    def pixels(self) -> Array:
        """Return (..., y, x, channel). This may copy, so call it in a job."""
        arrays = [as_array(full_resolution(layer), "image") for layer in self.layers]
        if len(arrays) > 1:
            return np.stack(arrays, axis=-1)
        if self.layer.rgb:
            return arrays[0][..., :3]
        return arrays[0][..., None] if self.channel_axis is None else np.moveaxis(arrays[0], self.channel_axis, -1)

    def laid_out(self, data: np.ndarray, box: Box | None = None) -> tuple[Array, dict[str, Any]]:
        """Return the data and placement of a layer that shows a `box` of the image's grid, at every channel."""
        start = box_start(box or self.box)
        if not self.channel_axis:
            return data, shifted(placement(self.layer, self.channel_axis), start)
        # napari lines axes up from the right, so the channel axis stays. Its stride of 0 makes all channels one array.
        axis = self.channel_axis
        shape, strides, start = (
            np.insert(each, axis, new).tolist()
            for each, new in ((data.shape, full_resolution(self.layer).shape[axis]), (data.strides, 0), (start, 0))
        )
        return np.lib.stride_tricks.as_strided(data, shape, strides), shifted(placement(self.layer), start)

    def on_grid(self, layer: Layer) -> tuple[Array, Box]:
        """Return the data of a Labels layer and the box that it covers, after checking that it lies on the pixels."""
        data, ndim = full_resolution(layer), self.layer.ndim
        if self.channel_axis is not None and layer.ndim == ndim:
            if isinstance(data, np.ndarray) and not data.strides[self.channel_axis]:
                data = data[(slice(None),) * self.channel_axis + (0,)]
            else:  # it may have been painted on any channel
                data = as_array(data, "labels").max(axis=self.channel_axis)
        start = notes(layer).get("corner", [0] * data.ndim)
        box = tuple(slice(first, first + length) for first, length in zip(start, data.shape, strict=True))
        inside = (
            "corner" in notes(layer)
            and data.ndim == len(self.shape)
            and (np.add(start, data.shape) <= self.shape).all()
        )
        if box != self.box and not inside:
            raise InputError(
                f"“{layer.name}” has shape {tuple(data.shape)} but the image has {self.shape}: "
                "press Start annotating for a layer that fits, or say where the channels are."
            )
        for point in product(*((0, length) for length in data.shape)):
            if not np.allclose(self.to_grid(layer, point), np.add(start, point), atol=0.25, rtol=0):
                raise InputError(f"“{layer.name}” does not lie on the image: give it the same scale and position.")
        return data, box

    def to_grid(self, layer: Layer, point: Any) -> np.ndarray:
        """Return where a point of another layer's data falls among the image's pixels."""
        if self.channel_axis is not None and len(point) < layer.ndim:
            point = np.insert(point, self.channel_axis, 0)
        return self.from_world(layer.data_to_world(point))

    def from_world(self, point: Any) -> np.ndarray:
        if len(point) < self.layer.ndim:
            point = np.insert(point, self.channel_axis or 0, [0] * (self.layer.ndim - len(point)))
        return np.take(self.layer.world_to_data(point), self.axes)

    def to_world(self, point: Any) -> np.ndarray:
        point = point if self.channel_axis is None else np.insert(point, self.channel_axis, 0)
        return np.asarray(self.layer.data_to_world(point))

    def current_slice(self, viewer: Any) -> Box:
        index = np.clip(np.rint(self.from_world(viewer.dims.point)), 0, np.subtract(self.shape, 1)).astype(int).tolist()
        return (*(slice(i, i + 1) for i in index[:-2]), *self.box[-2:])

    def in_view(self, viewer: Any, side: int) -> Box:
        """Return the part of the current slice that is on the screen, cut to at most this side."""
        factors = self.layer.downsample_factors[self.layer.data_level]
        first, last = ((self.layer.corner_pixels + np.array([[0], [1]])) * factors)[:, self.axes[-2:]]
        box = list(self.current_slice(viewer)[:-2])
        for low, high, length in zip(first, last, self.shape[-2:], strict=True):
            middle, half = (low + min(high, length)) / 2, np.clip((high - low) / 2, 1, side / 2)
            start = int(np.clip(middle - half, 0, length - 1))
            box.append(slice(start, int(np.clip(middle + half, start + 1, length))))
        return tuple(box)
