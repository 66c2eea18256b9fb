"""The samples in the File menu."""

from importlib.resources import files
from typing import Any

import imageio.v3 as iio
import numpy as np

LayerData = list[tuple[Any, dict[str, Any], str]]


def _synthetic(name: str) -> LayerData:
    image, labels = (
        iio.imread(str(files("structured_edges_plugin") / "sample_data" / f"{name}{end}.png"))
        for end in ("", "_labels")
    )
    return [
        (image, {"name": name, "contrast_limits": np.percentile(image, [0, 99.8]).tolist()}, "image"),
        (labels, {"name": f"True labels of {name}", "visible": False}, "labels"),
    ]


def _shipped(name: str) -> LayerData:
    import skimage.data

    return [(getattr(skimage.data, name)(), {"name": name}, "image")]


def cells() -> LayerData:
    from ..synthetic import cells

    image, labels = cells()
    placement = {"scale": (0.5, 0.5), "units": ("micrometer", "micrometer")}
    looks = {"Membranes": ("green", "translucent_no_depth"), "Nuclei": ("magenta", "additive")}
    layers: LayerData = []
    for channel, (name, (colormap, blending)) in zip(np.moveaxis(image, -1, 0), looks.items(), strict=True):
        options = {"name": name, "colormap": colormap, "blending": blending, "metadata": {"channel_name": name}}
        options["contrast_limits"] = np.percentile(channel, [0, 99.8]).tolist()
        layers.append((channel, options | placement, "image"))
    return [*layers, (labels.astype(np.uint16), {"name": "True labels", "visible": False} | placement, "labels")]


def fibres() -> LayerData:
    from ..synthetic import fibres

    return [(fibres((512, 512))[0], {"name": "fibres"}, "image")]


def tissue() -> LayerData:
    return _synthetic("tissue")


def nuclei() -> LayerData:
    return _synthetic("nuclei")


def grains() -> LayerData:
    return _synthetic("grains")


def histology() -> LayerData:
    return _shipped("immunohistochemistry")


def photograph() -> LayerData:
    return _shipped("coffee")
