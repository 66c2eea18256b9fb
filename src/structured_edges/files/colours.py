"""Palettes, colour spaces and orientation, which TIFF, PNG and JPEG share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..image.arrays import Array
from ..image.image import Image

SMALL_STEP = 24
"""Neighbouring colours of a lookup table differ by no more than this, of 255."""
ORIENTATIONS = {2: "X", 3: "XY", 4: "Y", 5: "T", 6: "TX", 7: "TXY", 8: "TY"}
"""What each EXIF orientation asks for: T exchanges y and x, and then X and Y reverse those axes."""


def is_lookup_table(palette: np.ndarray) -> bool:
    """Say whether a palette of 8-bit RGB rows is a smooth ramp that only displays the measured values.

    Any other palette is a list of the picture's own colours.
    """
    if len(palette) < 256:
        return False
    steps = np.diff(palette.astype(int), axis=0)
    if _is_grey(palette):
        return bool(np.all(steps == 1) or np.all(steps == -1))
    sizes = np.abs(steps).max(axis=1)
    return bool(np.mean(sizes <= SMALL_STEP) > 0.95 and np.mean(sizes > 0) > 0.5)


def apply_palette(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Return the colours that the indices stand for, as one grey channel if all are grey."""
    return palette[indices, 0] if _is_grey(palette[np.unique(indices)]) else palette[indices]


def _is_grey(colours: np.ndarray) -> bool:
    return bool(np.all(colours == colours[:, :1]))


def palette_to_labels(indices: np.ndarray, palette: np.ndarray, transparent: Sequence[int] = ()) -> np.ndarray:
    """Return a palette's indices as labels, with 0 for what is unpainted.

    That is what is transparent. Without transparency it is black, if more pixels are black than have index 0.
    """
    counts = np.bincount(indices.ravel(), minlength=len(palette))
    unpainted = [index for index in transparent if index < len(counts) and counts[index]]
    if not unpainted and not is_lookup_table(palette):
        black = np.flatnonzero(~palette.any(axis=1))
        if counts[black].sum() > counts[0]:
            unpainted = black[counts[black] > 0].tolist()
    if not unpainted:
        return indices
    labels = np.arange(len(counts), dtype=indices.dtype)
    labels[0] = unpainted[0]  # what had index 0 takes the number that becomes free
    labels[unpainted] = 0
    return labels[indices]


def ycbcr_to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Convert 8-bit YCbCr in the last axis, with the full range that TIFF and JPEG use."""
    import PIL.Image

    row = PIL.Image.frombytes("YCbCr", (pixels.size // 3, 1), pixels.tobytes())
    return np.asarray(row.convert("RGB")).reshape(pixels.shape)


def cmyk_to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Convert whole-number CMYK in the last axis, without a colour profile."""
    full = np.iinfo(pixels.dtype).max
    light = full - pixels.astype(np.float32)
    return np.rint(light[..., :3] * light[..., 3:4] / full).astype(pixels.dtype)


def turn_upright(image: Image, orientation: object) -> Image:
    """Return a photograph as viewers show it, given its EXIF orientation."""
    moves = ORIENTATIONS.get(orientation, "") if isinstance(orientation, int) else ""
    data: Array = image.data
    steps = image.steps
    if "T" in moves:
        data = data.swapaxes(image.axes.index("Y"), image.axes.index("X"))
        steps = {{"Y": "X", "X": "Y"}.get(axis, axis): step for axis, step in steps.items()}
    for axis in moves.removeprefix("T"):
        data = np.flip(data, image.axes.index(axis))
    return replace(image, data=data, steps=steps)
