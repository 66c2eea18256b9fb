"""PNG and JPEG."""

from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from ..errors import InputError
from ..image.arrays import is_lazy
from ..image.image import Image
from ..runtime.workers import Workers
from .names import PNG, format_of
from .units import INCH, from_dots

MOST_PIXELS = 1 << 27


def read(path: Path, labels: bool) -> Image:
    """Read an image. The `labels` of a palette PNG are its indices."""
    with iio.imopen(path, "r", plugin="pillow") as file:
        about = file.metadata(index=0)
        if about["mode"] != "P" and format_of(path) == PNG:
            import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

            data = imagecodecs.imread(path)
        else:
            data = file.read(index=0, mode={"P": "P" if labels else "RGB", "CMYK": "RGB"}.get(about["mode"]))
    if labels and data.shape[2:] == (2,):
        data = data[..., [0, 0, 0, 1]]  # transparent is unpainted
    if data.ndim == 3 and (data.shape[-1] == 2 or (about["mode"] == "P" and (data == data[..., :1]).all())):
        data = data[..., 0]  # grey with alpha, or a palette of greys
    return Image(data, "YXC"[: data.ndim], _steps(about), alpha=data.shape[2:] == (4,))


def header(path: Path) -> Image:
    with PIL.Image.open(path) as file:
        return Image(np.broadcast_to(0, file.size[::-1]), "YX", _steps(file.info))


def _steps(about: dict[Any, Any]) -> dict[str, float]:
    x, y = about.get("dpi", (0, 0))
    return from_dots(float(x), float(y), INCH)


def write(path: Path, picture: Image, stamp: str, workers: Workers) -> None:
    """Write a 16-bit PNG. Edge strength 1 becomes 65535."""
    data = picture.data
    if data.size != data.shape[-2] * data.shape[-1] or data.size > MOST_PIXELS:
        raise InputError(f"A PNG holds one slice of at most {MOST_PIXELS >> 20} megapixels: write TIFF or OME-Zarr.")
    if is_lazy(data):
        from ..image.scheduling import compute_array

        data = compute_array(data, workers, "Detecting edges")
    if data.dtype.kind == "f":
        data = np.rint(data * 65535)
    elif data.max() > 65535:
        raise InputError("A PNG cannot number more than 65,535 objects: write TIFF or OME-Zarr.")
    (text := PngInfo()).add_text("Software", stamp)
    options = {"dpi": (INCH / picture.steps["X"], INCH / picture.steps["Y"])} if picture.pixel_size else {}
    if options and max(options["dpi"]) > 1e8:  # PNG counts pixels a metre in 32 bits
        options = {}
    pixels = data.reshape(data.shape[-2:]).astype(np.uint16)
    iio.imwrite(path, pixels, plugin="pillow", extension=".png", pnginfo=text, compress_level=1, **options)


def stamp_of(path: Path) -> str:
    return iio.immeta(path, plugin="pillow").get("Software", "")
