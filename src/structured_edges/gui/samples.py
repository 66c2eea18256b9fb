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
        (labels, {"name": f"{name} true labels", "visible": False}, "labels"),
    ]


def _shipped(name: str) -> LayerData:
    import skimage.data

    return [(getattr(skimage.data, name)(), {"name": name}, "image")]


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
