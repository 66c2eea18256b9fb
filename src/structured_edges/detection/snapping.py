"""Sharpening for mean leaves, which have no segments: votes move to the image's own crest or step nearby."""

import numpy as np

from ..filters import blur

F = np.float32
KINDS = ("step", "dark line", "bright line")
MARGIN = 10
"""Pixels that `snapped` needs round its result."""


def guide(image: np.ndarray, kind: str, channel: int) -> np.ndarray:
    """Return a map that peaks on this kind of boundary."""
    smooth = blur(np.nan_to_num(image), 1)
    if kind == "step":
        dy, dx = np.gradient(smooth, axis=(1, 2))
        return np.sqrt((dy * dy + dx * dx).sum(axis=0))
    smooth = smooth[channel]
    crest = smooth - blur(smooth, 3)
    return np.maximum(crest if kind == "bright line" else -crest, 0)


def snapped(votes: np.ndarray, attraction: np.ndarray, steps: int) -> np.ndarray:
    """Let each pixel share out its votes among its neighbours in proportion to their attraction, `steps` times."""
    weight = attraction + F(0.5) * blur(attraction, 2) + F(1e-3)
    around = np.maximum(blur(weight, 1), F(1e-3))
    for _ in range(steps):
        votes = weight * blur(votes / around, 1)
    return votes
