"""A result as the Python or the command that makes it."""

import os
import shlex
import subprocess
from typing import Any

from ..errors import InputError
from ..image.windows import Box
from .layers import ImageSelection


def _file(subject: ImageSelection) -> str | None:
    path = subject.path if len(subject.layers) == 1 else None
    return os.path.abspath(path) if path and os.path.exists(path) else None


def _channel_axis(subject: ImageSelection) -> int | None:
    return -1 if subject.layer.rgb else subject.channel_axis


def python(function: str, subject: ImageSelection, forest: str, keywords: dict[str, Any], box: Box) -> str:
    """Return a script. For an image that is not a file it reads the layers, and so runs in napari's console."""
    arrays = [f"viewer.layers[{layer.name!r}].data" + "[0]" * layer.multiscale for layer in subject.layers]
    if path := _file(subject):
        arrays = [f"se.read_image({path!r}).data"]
    axis, image = _channel_axis(subject), arrays[0]
    if len(arrays) > 1:
        axis, image = -1, f"np.stack([{', '.join(arrays)}], axis=-1)"
    elif subject.layer.rgb:
        image += "[..., :3]"
    elif axis is None and len(subject.shape) > 2:
        axis, image = -1, f"{image}[..., None]"
    load = f"se.Project.load({forest!r}).forest" if forest.endswith(".project") else f"se.load({forest!r})"
    given = {"channel_axis": axis, **keywords}
    call = ", ".join(f"{name}={value!r}" for name, value in given.items() if value is not None)
    part = (
        ""
        if box == subject.box or function != "detect"
        else f"[{', '.join(f'{axis.start}:{axis.stop}' for axis in box)}]"
    )
    lines = ["import numpy as np"] * (len(arrays) > 1) + ["import structured_edges as se", ""]
    result = "edges" if function == "detect" else "objects"
    return "\n".join(
        [*lines, f"image = {image}", f"forest = {load}", f"{result} = se.{function}(image, forest, {call}){part}", ""]
    )


def command(function: str, subject: ImageSelection, forest: str, keywords: dict[str, Any]) -> str:
    if (path := _file(subject)) is None:
        raise InputError("The command needs the image as one TIFF, PNG, JPEG or OME-Zarr file: use Copy as Python.")
    axis, size = _channel_axis(subject), keywords["pixel_size"]
    words = ["structured-edges", function, path, "--forest", forest, "-o", "results"]
    words += [
        f"--channel-axis={'none' if axis is None else axis}",
        f"--pixel-size={','.join(map(repr, size)) if size else 'none'}",
    ]
    words += ["--multiscale" if keywords["multiscale"] else "--no-multiscale"]
    words += [f"--{name}" for name in ("nms", "volume") if keywords.get(name)]
    numbers = {name: keywords.get(name) for name in ("sharpen", "merge", "min_size")}
    words += [f"--{name.replace('_', '-')}={value!r}" for name, value in numbers.items() if value is not None]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
