"""Every leaf votes in a frame of 16×16 pixels. A smaller label patch lies in the middle of that frame."""

import numpy as np

from ..runtime.simd import SIDE


def label_mask(size: int) -> np.ndarray:
    """Return bool (16, 16), true on the central square of this side."""
    return np.pad(np.ones((size, size), bool), (SIDE - size) // 2)


def label_bitmask(size: int) -> np.ndarray:
    """Return `label_mask` as an array of one bitmask, uint16 (1, 16)."""
    return np.packbits(label_mask(size), bitorder="little").view("<u2").astype(np.uint16)[None]
