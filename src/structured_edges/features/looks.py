"""A few measures of what each pixel's surroundings look like, for comparing places without a forest."""

import numpy as np

LOOKS = 4
"""The number of measures for each channel."""
RADIUS = 12
"""They depend on the pixels about this far away."""


def measure_looks(image: np.ndarray) -> np.ndarray:
    """Return (y, x, measure): each channel's brightness at two scales, and its fine and its coarse texture.

    `image` is normalised (channel, y, x).
    """
    import cv2  # slow to import, and loading a forest does not need it

    looks = []
    for channel in np.nan_to_num(image):
        fine, coarse = (cv2.GaussianBlur(channel, (0, 0), sigma) for sigma in (1, 2.5))
        textures = (cv2.GaussianBlur(np.abs(detail), (0, 0), 2.5) for detail in (channel - fine, fine - coarse))
        looks += [fine, coarse, *(np.log(texture + 1e-3) for texture in textures)]
    return np.stack(looks, axis=-1)
