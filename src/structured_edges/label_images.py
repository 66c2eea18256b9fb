"""Label images as people have them, to plain whole numbers."""

import numpy as np

from .components import connected
from .errors import InputError
from .stack import Array, as_array

PHOTOGRAPH = 0.25
"""Labels in which more than this share of all pixels differ from both neighbours are a picture, not labels."""
SMOOTHED, FEWEST_SHADES = 0.05, 16
"""Labels whose outlines have this share of lone pixels, in this many values, were blended."""
FEWEST_ISLANDS = 5
SAMPLE = 1024
"""What a large image is like is judged within this many pixels of its middle."""
PLATEAUS = 0.2
"""In an edge map, more than this share of the strength lies on pixels that differ from a neighbour."""


def label_array(labels: Array, shape: tuple[int, ...], noun: str = "labels") -> Array:
    """Return `labels` with the image's `shape`. A colour-coded picture gets one number a colour.

    Its 0 is what is transparent or, if nothing is, black.
    """
    labels = as_array(labels, noun)
    if labels.shape[:-1] == shape and labels.shape[-1] in (1, 3, 4):
        if labels.shape[-1] == 1:
            return labels[..., 0]
        if labels.dtype.kind == "f":
            labels = np.rint(labels * (255 if labels.max() <= 1 else 1))
        red, green, blue = (labels[..., c].astype(np.int64) for c in range(3))
        packed = np.where((red == green) & (red == blue), red, (1 << 48) + (red << 32) + (green << 16) + blue)
        if labels.shape[-1] == 3 or (opaque := labels[..., 3] > 0).all():
            return packed
        return np.where(packed == 0, 1 << 48, packed) * opaque
    if labels.shape != shape:
        raise InputError(
            f"The shape of the {noun}, {labels.shape}, is not the image's, {shape}: "
            "paint on the image's own grid, or give channel_axis if the image has channels."
        )
    return labels


def whole_numbers(labels: np.ndarray) -> np.ndarray:
    """Return (..., y, x) labels as integers or bool, and refuse what cannot be labels."""
    if labels.dtype.kind == "f":
        if not (np.isfinite(labels).all() and (labels == np.rint(labels)).all()):
            raise InputError("Labels must be whole numbers, but these have fractions or NaN: is this an image instead?")
        labels = labels.astype(np.int64)
    down, across = labels[..., 1:, :] != labels[..., :-1, :], labels[..., 1:] != labels[..., :-1]
    noisy = down[..., 1:] & across[..., 1:, :]
    if noisy.size > 1000 and np.count_nonzero(noisy) > PHOTOGRAPH * noisy.size:
        raise InputError("The labels vary like a photograph: are image and labels swapped, or were they saved as JPEG?")
    lone = labels[..., 1:-1, 1:-1][noisy[..., :-1, :-1] & down[..., 1:, 1:-1] & across[..., 1:-1, 1:]]
    if len(lone) > SMOOTHED * np.count_nonzero(down) and len(np.unique(lone)) >= FEWEST_SHADES:
        raise InputError(
            "The labels have blended edges, as after JPEG, resizing or a soft brush, so each shade would be an object: "
            "threshold them, or save them as PNG or TIFF with hard edges."
        )
    return labels


def off_canvas(images: list[Array]) -> list[Array]:
    """Return label images with 0 where nothing is painted.

    They have that already unless none has a 0, and in all of them one value holds most objects as islands. That is a
    white canvas, or the background class of a tool that counts from 1.
    """
    value = _canvas(images[0])
    if value and all(_canvas(labels) == value for labels in images[1:]):
        return [labels * (labels != value) for labels in images]
    return images


def _middle(image: Array) -> np.ndarray:
    *leading, y, x = (length // 2 for length in image.shape)
    return np.asarray(image[(*leading, *(slice(max(0, n - SAMPLE), n + SAMPLE) for n in (y, x)))])


def _canvas(labels: Array) -> int:
    if not (labels := _middle(labels)).all():
        return 0
    labels = whole_numbers(labels)
    values, counts = np.unique(labels, return_counts=True)
    others = labels != values[counts.argmax()]
    islands = connected(others).max()
    surrounds = counts.max() > labels.size / 3 and islands >= max(FEWEST_ISLANDS, connected(labels * others).max() / 3)
    return int(values[counts.argmax()]) if surrounds else 0


def is_segmentation(image: np.ndarray) -> bool:
    """Say whether an integer image is level patches of several values, which no edge map is."""
    plane = _middle(image)
    here = plane[:-1, :-1]
    steps = (here != plane[1:, :-1]) | (here != plane[:-1, 1:])
    return here[steps].sum(dtype=float) < PLATEAUS * here.sum(dtype=float) and len(np.unique(here[here > 0])) > 1
