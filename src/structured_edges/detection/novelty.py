"""How unlike the training images an image is, judged by the brightness and texture of small squares."""

from math import prod

import numpy as np
from scipy.spatial.distance import cdist

from ..features.looks import RADIUS, measure_looks
from ..image.pixels import SliceReader
from ..image.windows import Window, Zoom

CELL = 16
"""The side of a square, in working pixels."""
WINDOW = 6 * CELL
WINDOWS = 24
"""At most so many windows of squares are read, spread over all slices."""
FEWEST_WINDOWS = 4
MOST_SAMPLES = 384
STRANGEST_SHARE = 0.25
"""An image is judged by this share of its squares, so that empty background does not hide what its objects are like."""


def sample_textures(sources: list[tuple[SliceReader, Zoom]], windows: int = WINDOWS) -> np.ndarray:
    """Return (window, square, measure) from some slices, each with its enlargement to working pixels."""
    measured = []
    for number in range(windows):
        source, zoom = sources[number * len(sources) // windows]
        room = np.maximum(np.subtract(Window.whole(source.shape).scaled(zoom).shape, WINDOW), 0)
        # Steps by the powers of the plastic number cover a plane evenly.
        top, left = (room * ((0.5 + number * np.array([0.754878, 0.569840])) % 1)).astype(int).tolist()
        image = source.working(Window(top, top + WINDOW, left, left + WINDOW).grown(RADIUS), zoom)
        looks = measure_looks(image)[RADIUS:-RADIUS:2, RADIUS:-RADIUS:2]
        count = WINDOW // CELL
        squares = (
            looks.reshape(count, CELL // 2, count, CELL // 2, -1).swapaxes(1, 2).reshape(count**2, -1, looks.shape[-1])
        )
        measured.append(np.hstack([squares.mean(axis=1), squares.std(axis=1)]))
    return np.array(measured)


def count_windows(pixels: float) -> int:
    """Return how many windows to read of so many working pixels. A small image would only show the same again."""
    return int(np.clip(pixels / (2 * WINDOW**2), FEWEST_WINDOWS, WINDOWS))


def learn_textures(windows: np.ndarray) -> np.ndarray:
    """Return the spread of each measure and some samples, as `Forest.textures` holds them.

    Half of the windows give the samples. The spread is scaled so that the other half has a novelty of 1.
    """
    squares = windows[::2].reshape(-1, windows.shape[-1])
    samples = squares[np.linspace(0, len(squares) - 1, min(len(squares), MOST_SAMPLES)).astype(int)]
    textures = np.vstack([windows.std(axis=(0, 1)) + 0.02, samples])
    textures[0] *= max(measure_novelty(windows[1::2], textures), 0.2)
    return textures.astype(np.float32)


def measure_novelty(windows: np.ndarray, textures: np.ndarray) -> float:
    """Return the mean distance of an image's strangest squares from the nearest of a forest's samples."""
    squares = windows.reshape(prod(windows.shape[:2]), -1)
    distances = np.sort(cdist(squares / textures[0], textures[1:] / textures[0]).min(axis=1))
    return float(distances[-round(STRANGEST_SHARE * len(distances)) :].mean())
