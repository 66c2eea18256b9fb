"""Where a label lies in the 16×16 frame that leaves vote in."""

import numpy as np

from ..runtime.simd import SIDE


def label_mask(size: int) -> np.ndarray:
    """Return bool (16, 16), true on the central square of this side."""
    return np.pad(np.ones((size, size), bool), (SIDE - size) // 2)


def label_bitmask(size: int) -> np.ndarray:
    """Return that square as a (1, 16) array of boards."""
    return np.packbits(label_mask(size), bitorder="little").view("<u2").astype(np.uint16)[None]
