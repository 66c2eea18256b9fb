"""PNG and JPEG, through Pillow."""

import warnings
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags, ImageSequence
from PIL.PngImagePlugin import PngInfo

from ..errors import InputError
from ..image.arrays import is_lazy
from ..image.image import Image
from ..runtime.workers import Workers
from .colours import apply_palette, is_lookup_table, palette_to_labels, turn_upright
from .series import Series, refuse_lossy_labels
from .units import INCH, convert_resolution

MOST_PIXELS = 1 << 27
MOST_DPI = 1e8
"""PNG counts the pixels in a metre with 32 bits."""


def _open(path: Path) -> PIL.Image.Image:
    """Open a file as what it is, whichever of the two its name says, and check its size. No pixel is read yet."""
    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            file = PIL.Image.open(path, formats=("PNG", "JPEG"))
        if file.width * file.height * _count_frames(file) <= MOST_PIXELS:
            return file
        file.close()
    except PIL.UnidentifiedImageError:
        raise InputError("it is damaged, or neither PNG nor JPEG") from None
    except PIL.Image.DecompressionBombError:
        pass
    raise InputError(f"it has over {MOST_PIXELS >> 20} megapixels, so save it as TIFF or OME-Zarr")


def _count_frames(file: PIL.Image.Image) -> int:
    """Count the frames of an animated PNG. Further frames in a JPEG are previews."""
    return getattr(file, "n_frames", 1) if file.format == "PNG" else 1


def list_series(path: Path) -> list[Series]:
    return [Series("", (path,))]


def read(path: Path, _series: int, labels: bool, _lazy: bool | None) -> Image:
    """Read a picture as viewers show it. These formats cannot be read lazily."""
    with _open(path) as file:
        if labels and file.format != "PNG":
            refuse_lossy_labels()
        if _count_frames(file) > 1:
            data = np.stack([_read_frame(frame, labels) for frame in ImageSequence.Iterator(file)])
            leading = "T"
        elif file.format == "PNG" and file.mode in ("RGB", "RGBA"):
            import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

            data = imagecodecs.png_decode(path.read_bytes())
            leading = ""
        else:
            data = _read_frame(file, labels)
            leading = ""
        x_dots, y_dots = file.info.get("dpi", (0, 0))
        orientation = file.getexif().get(ExifTags.Base.Orientation)

    channels = data.shape[-1] if data.ndim > len(leading) + 2 else 1
    if channels == 2:  # grey with opacity, which in labels marks what is unpainted
        data = data[..., [0, 0, 0, 1]] if labels else data[..., 0]
        channels = 4 if labels else 1
    axes = leading + ("YXC" if channels > 1 else "YX")
    steps = convert_resolution(float(x_dots), float(y_dots), INCH)
    return turn_upright(Image(data, axes, steps, alpha=channels == 4), orientation)


def _read_frame(file: PIL.Image.Image, labels: bool) -> np.ndarray:
    if file.mode == "CMYK":
        return np.array(file.convert("RGB"))
    if file.mode == "1":
        return np.array(file.convert("L"))
    if file.mode != "P":
        return np.array(file)
    indices = np.array(file)
    palette = np.array(file.getpalette("RGB"), np.uint8).reshape(-1, 3)
    if labels:
        # PNG gives either the one transparent index, or the opacity of each.
        opacity = file.info.get("transparency", b"")
        transparent = [opacity] if isinstance(opacity, int) else [i for i, value in enumerate(opacity) if not value]
        return palette_to_labels(indices, palette, transparent)
    return indices if is_lookup_table(palette) else apply_palette(indices, palette)


def check_writable(axes: str, shape: tuple[int, ...]) -> None:
    slices = [length for axis, length in zip(axes, shape, strict=True) if axis not in "YX"]
    if max(slices, default=1) > 1 or np.prod(shape, dtype=float) > MOST_PIXELS:
        raise InputError(
            f"A PNG holds one slice of one channel, of at most {MOST_PIXELS >> 20} megapixels: write TIFF or OME-Zarr."
        )


def write(partial: Path, _path: Path, image: Image, _labels: bool, stamp: str, workers: Workers) -> None:
    """Write a 16-bit PNG. Edge strength 1 becomes 65535."""
    data = image.data
    if is_lazy(data):
        from ..image.scheduling import compute_array

        data = compute_array(data, workers, "Computing")
    if data.dtype.kind == "f":
        data = np.rint(data * 65535)
    if not (data.min() >= 0 and data.max() <= 65535):
        raise InputError("A PNG holds strengths from 0 to 1, or labels up to 65,535: write TIFF or OME-Zarr.")
    plane = np.moveaxis(data, (image.axes.index("Y"), image.axes.index("X")), (-2, -1))
    plane = plane.reshape(plane.shape[-2:]).astype(np.uint16)

    text = PngInfo()
    text.add_text("Software", stamp)
    dpi = (INCH / image.steps["X"], INCH / image.steps["Y"]) if image.pixel_size else None
    if dpi and max(dpi) > MOST_DPI:
        dpi = None
    PIL.Image.fromarray(plane).save(partial, "PNG", pnginfo=text, dpi=dpi, compress_level=1)


def read_stamp(path: Path) -> str:
    with _open(path) as file:
        return file.info.get("Software", "")


def check_whole(path: Path) -> None:
    with _open(path) as file:
        file.verify()
