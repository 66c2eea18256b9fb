"""Where a layer lies in napari's world, and what that says about its pixels."""

from itertools import product
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.transforms import CompositeAffine

from ...image.arrays import Array
from ...image.image import UNKNOWN, Image

Placement = dict[str, Any]
"""The arguments of a layer that place it, as plain lists that a project can hold."""
TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
AXIS_TITLES = {"T": "time", "Z": "z", "Y": "y", "X": "x", UNKNOWN: "slice"}
TIME_LABELS = ("t", "time", "frame")
MISALIGNMENT = 0.25
"""Two layers share a grid if their corners are within this many pixels of each other."""


def full_resolution(layer: Layer) -> Array:
    return layer.data[0] if layer.multiscale else layer.data


def grid_shape(layer: Layer) -> tuple[int, ...]:
    """Return the shape of an image or labels layer, without the colours of RGB."""
    return tuple(map(int, full_resolution(layer).shape[: layer.ndim]))


def read_placement(layer: Layer, without: int | None = None) -> Placement:
    """Return what puts another layer exactly on this one, less the axis `without`."""
    kept = [axis for axis in range(layer.ndim) if axis != without]
    shear = layer.shear
    if shear.ndim == 1:
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear
    square = np.ix_(kept, kept)
    homogeneous = np.ix_([*kept, -1], [*kept, -1])
    return {
        "scale": np.take(layer.scale, kept).tolist(),
        "translate": np.take(layer.translate, kept).tolist(),
        "rotate": layer.rotate[square].tolist(),
        "shear": shear[square].tolist(),
        "affine": layer.affine.affine_matrix[homogeneous].tolist(),
        "units": [str(layer.units[axis]) for axis in kept],
        "axis_labels": [layer.axis_labels[axis] for axis in kept],
    }


def calibrated_placement(image: Image) -> Placement:
    """Return the placement that an image's own spacing gives. Time is counted in frames."""
    axes = image.axes.replace("C", "")
    steps = {axis: step for axis, step in (image.bare_steps | image.steps).items() if axis != "T"}
    return {
        "scale": [steps.get(axis, 1.0) for axis in axes],
        "translate": [0.0] * len(axes),
        "rotate": np.eye(len(axes)).tolist(),
        "shear": np.eye(len(axes)).tolist(),
        "affine": np.eye(len(axes) + 1).tolist(),
        "units": ["micrometer" if axis != "T" and axis in image.steps else "pixel" for axis in axes],
        "axis_labels": [AXIS_TITLES[axis] for axis in axes],
    }


def shift_placement(placement: Placement, start: list[int]) -> Placement:
    """Return the placement of the part of a layer that starts at this pixel."""
    transform = CompositeAffine(
        placement["scale"], placement["translate"], rotate=placement["rotate"], shear=placement["shear"]
    )
    return placement | {"translate": np.asarray(transform(start)).tolist()}


def as_arguments(placement: Placement) -> dict[str, Any]:
    """Return a placement as `add_image` and `add_labels` take it."""
    matrices = ("affine", "rotate", "shear")
    return {name: np.array(placement[name]) if name in matrices else placement[name] for name in TRANSFORMS}


def move_layer(layer: Layer, placement: Placement) -> None:
    """Place a layer. Each property that is set has napari draw it again, so only those that differ are."""
    now = read_placement(layer)
    for name, value in as_arguments(placement).items():
        if now[name] != placement[name]:
            setattr(layer, name, value)


def is_unplaced(layer: Layer) -> bool:
    """Say whether a layer's pixels are the world's."""
    corners = np.eye(layer.ndim + 1, layer.ndim)
    in_pixels = all(str(unit) == "pixel" for unit in layer.units)
    return in_pixels and np.allclose([layer.data_to_world(corner) for corner in corners], corners)


def describe_axes(layer: Layer) -> tuple[str, dict[str, float], dict[str, float]]:
    """Return the `axes`, `steps` and `bare_steps` of an `Image` that a layer's labels, units and transforms give."""
    *ends, origin = (np.array(layer.data_to_world(corner)) for corner in np.eye(layer.ndim + 1, layer.ndim))
    micrometres = np.array([_convert(unit, "micrometer") for unit in layer.units])
    letters = [UNKNOWN] * (layer.ndim - 2) + ["Y", "X"]
    steps = {}
    bare_steps = {}
    for axis, end in enumerate(ends):
        step = end - origin
        seconds = _convert(layer.units[axis], "second")
        is_time = not np.isnan(seconds) or layer.axis_labels[axis].lower() in TIME_LABELS
        if is_time and letters[axis] == UNKNOWN and "T" not in letters:
            letters[axis] = "T"
            if not np.isnan(seconds):
                steps["T"] = float(np.linalg.norm(step) * seconds)
        elif axis >= layer.ndim - 3:
            letter = "ZYX"[axis - layer.ndim]
            length = float(np.linalg.norm((step * micrometres)[step != 0]))
            if np.isnan(length):
                bare_steps[letter] = float(np.linalg.norm(step))
            else:
                letters[axis] = letter
                steps[letter] = float(f"{length:.12g}")  # less the rounding errors of a rotation
    return "".join(letters), steps, bare_steps


def _convert(unit: Any, to: Any) -> float:
    """Return the size of one unit in another, or NaN if they measure different things."""
    return float((1 * unit).to(to).magnitude) if unit.is_compatible_with(to) else np.nan


def _unit_sizes(viewer: Any, layer: Layer) -> np.ndarray:
    """Return the size of a layer's units in the world's, which are the smallest among all layers."""
    world = viewer.dims.units
    if world is None or len(world) < layer.ndim or tuple(world[-layer.ndim :]) == tuple(layer.units):
        return np.ones(layer.ndim)
    sizes = [_convert(own, other) for own, other in zip(layer.units, world[-layer.ndim :], strict=True)]
    return np.nan_to_num(sizes, nan=1.0)


def to_pixels(viewer: Any, layer: Layer, position: Any) -> np.ndarray:
    """Return where a position in the world, such as the mouse's, falls among a layer's pixels."""
    return np.asarray(layer.world_to_data(np.asarray(position)[-layer.ndim :] / _unit_sizes(viewer, layer)))


def to_world(viewer: Any, layer: Layer, pixel: Any) -> np.ndarray:
    return np.asarray(layer.data_to_world(pixel)) * _unit_sizes(viewer, layer)


def lies_on(viewer: Any, layer: Layer, other: Layer) -> bool:
    """Say whether two layers of one shape have their pixels in the same places."""
    corners = list(product(*((0, length) for length in grid_shape(layer))))
    on_other = [to_pixels(viewer, other, to_world(viewer, layer, corner)) for corner in corners]
    return bool(np.allclose(on_other, corners, atol=MISALIGNMENT, rtol=0))
