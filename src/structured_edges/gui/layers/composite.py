"""An image as layers: one in RGB, or one in its own colour for each channel."""

from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import AVAILABLE_COLORMAPS

from ...image.arrays import Array
from ..session.images import TrainingImage
from .placement import Placement, as_arguments, calibrated_placement

COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
COARSEST_SIDE = 4096
"""A slice that is larger is shown as a pyramid, of which napari reads only the part on screen."""
SAMPLE_SIDE = 1024


def choose_placement(image: TrainingImage) -> Placement:
    return image.view.get("placement") or calibrated_placement(image.image)


def add_composite(viewer: Any, image: TrainingImage) -> list[ImageLayer]:
    """Add the layers of an image to a viewer."""
    data = image.image.data
    placement = as_arguments(choose_placement(image))
    if image.view.get("rgb"):
        return [viewer.add_image(_as_pyramid(data, image), name=image.name, rgb=True, **placement)]
    saved = image.view.get("channels", [])
    layers = []
    for number, title in enumerate(image.channel_titles):
        look = {"name": image.name, "colormap": "gray"}
        if image.channel_count > 1:
            look = {"name": f"{title}: {image.name}", "colormap": COLOURS[number % len(COLOURS)]}
        if len(saved) == image.channel_count and saved[number].get("colormap") in AVAILABLE_COLORMAPS:
            look["colormap"] = saved[number]["colormap"]
        layer = viewer.add_image(
            _as_pyramid(data[..., number], image),
            rgb=False,
            blending="additive" if number else "translucent_no_depth",
            contrast_limits=_choose_contrast(data[..., number]),
            **look,
            **placement,
        )
        layers.append(layer)
    return layers


def _as_pyramid(data: Array, image: TrainingImage) -> Array | list[Array]:
    leading = (slice(None),) * (len(image.shape) - 2)
    levels = [data]
    while max(levels[-1].shape[len(leading) :]) > COARSEST_SIDE:
        levels.append(levels[-1][(*leading, slice(None, None, 2), slice(None, None, 2))])
    return levels if len(levels) > 1 else data


def _choose_contrast(channel: Array) -> tuple[float, float]:
    """Return limits that a few hot pixels do not darken, from the middle of the middle slice."""
    middle = [length // 2 for length in channel.shape]
    window = [slice(max(centre - SAMPLE_SIDE // 2, 0), centre + SAMPLE_SIDE // 2) for centre in middle[-2:]]
    sample = np.asarray(channel[(*middle[:-2], *window)], np.float64)
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        return 0, 1
    low, high = np.percentile(sample, [0.01, 99.9]).tolist()
    return low, high if high > low else max(float(sample.max()), low + 1)
