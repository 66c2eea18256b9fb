"""Pixel sizes, and the enlargement that makes an image's pixels match those of a forest."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

PixelSize = float | Sequence[float] | None
"""In micrometres: one number, (y, x) or (z, y, x)."""
SAME = 0.02
"""Sizes that differ by less than this share are the same size, rounded differently."""
MOST_ZOOM = 16


def as_voxel_size(pixel_size: PixelSize) -> tuple[float, float, float] | None:
    """Return (z, y, x). Where z is not given it is taken to equal y."""
    if pixel_size is None:
        return None
    sizes = np.atleast_1d(pixel_size)
    if (
        sizes.dtype.kind not in "uif"
        or sizes.ndim > 1
        or not 1 <= len(sizes) <= 3
        or not (sizes > 1e-12).all()
        or not (sizes < 1e12).all()
    ):
        raise InputError(f"pixel_size must be one positive number, (y, x) or (z, y, x), not {pixel_size!r}.")
    z, y, x = map(float, [sizes[0], sizes[0], *sizes][-3:])
    return z, y, x


def has_z(pixel_size: PixelSize) -> bool:
    return np.size(np.asarray(pixel_size)) == 3


def compute_zoom(pixel_size: PixelSize, trained: float | None) -> tuple[float, float, float]:
    """Return the enlargement along (z, y, x) that gives square pixels of the `trained` size, if that is known."""
    sizes = as_voxel_size(pixel_size)
    if sizes is None:
        return 1, 1, 1
    ratios = [size / (trained or sizes[2]) for size in sizes]
    z, y, x = (1 if abs(ratio - 1) < SAME else ratio for ratio in ratios)
    if not (min(y, x) >= 1 / MOST_ZOOM and max(y, x) <= MOST_ZOOM):
        raise InputError(
            f"The image's pixels are {sizes[1]:g} × {sizes[2]:g} µm and the forest's {trained or sizes[2]:g} µm, over "
            f"{MOST_ZOOM} times apart: correct the pixel size, or train at this magnification."
        )
    return z, y, x
