"""Label images as people have them, to plain whole numbers."""

from collections import Counter

import numpy as np

from ..errors import InputError
from ..image.arrays import Array, as_array
from ..image.components import label_components

PHOTOGRAPH = 0.25
"""Labels in which more than this share of all pixels differ from both neighbours are a picture, not labels."""
BLENDED, FEWEST_SHADES = 0.05, 16
"""Labels whose outlines have this share of in-between pixels, in this many values, were smoothed."""
FEWEST_ISLANDS, LEAST_CANVAS, MOST_JUDGED = 5, 1 / 3, 32
PLATEAUS = 0.2
"""In an edge map, more than this share of the strength lies on pixels that differ from a neighbour."""
SAMPLE = 1024
"""What a large image is like is judged within this many pixels of its middle."""


def as_label_array(labels: Array, shape: tuple[int, ...], noun: str = "labels") -> Array:
    """Return `labels` with the image's `shape`. A colour-coded picture gets one number a colour.

    Its 0 is what is transparent, and black too unless there is less of that.
    """
    labels = as_array(labels, noun)
    if labels.shape[:-1] == shape and labels.shape[-1] in (1, 3, 4):
        if labels.shape[-1] == 1:
            return labels[..., 0]
        if labels.dtype.kind == "f":
            labels = np.rint(labels * (255 if labels.max() <= 1 else 1))
        red, green, blue = (labels[..., c].astype(np.int64) for c in range(3))
        packed = np.where((red == green) & (red == blue), red, (1 << 48) + (red << 32) + (green << 16) + blue)
        if labels.shape[-1] == 3:
            return packed
        black, opaque = packed == 0, labels[..., 3] > 0
        return (np.where(black, 1 << 48, packed) if (black & opaque).sum() < (~opaque).sum() else packed) * opaque
    if labels.shape != shape:
        raise InputError(
            f"The shape of the {noun}, {labels.shape}, is not the image's, {shape}: "
            "paint on the image's own grid, or give channel_axis if the image has channels."
        )
    return labels


def as_integer_labels(labels: np.ndarray) -> np.ndarray:
    """Return labels as integers or bool."""
    if labels.dtype.kind != "f":
        return labels
    if not (np.isfinite(labels).all() and (labels == np.rint(labels)).all()):
        raise InputError("Labels must be whole numbers, but these have fractions or NaN: is this an image instead?")
    return labels.astype(np.int64)


def refuse_pictures(labels: np.ndarray) -> None:
    """Refuse labels in which every shade would become an object."""
    plane = _middle(labels)
    here, beside = plane[1:-1, 1:-1], (plane[:-2, 1:-1], plane[1:-1, :-2], plane[2:, 1:-1], plane[1:-1, 2:])
    up, left, down, right = (here != each for each in beside)
    if here.size > 1000 and np.count_nonzero(up & left) > PHOTOGRAPH * here.size:
        raise InputError("The labels vary like a photograph: are image and labels swapped, or were they saved as JPEG?")
    lone = up & left & down & right
    shades, around = here[lone], np.array([each[lone] for each in beside])
    shades = shades[(around.min(axis=0) < shades) & (shades < around.max(axis=0))]
    if len(shades) > BLENDED * np.count_nonzero(up) and len(np.unique(shades)) >= FEWEST_SHADES:
        raise InputError(
            "The labels have blended edges, as after JPEG, resizing or a soft brush, so each shade would be an object: "
            "threshold them, or save them as PNG or TIFF with hard edges."
        )


def with_background(images: list[Array]) -> list[Array]:
    """Return fully painted label images with 0 as their background.

    They have that already unless none has a 0, and in most of them one value holds the objects as islands. That is a
    white canvas, or the background class of a tool that counts from 1.
    """
    if not all(_middle(labels).all() for labels in images):
        return images
    some = images[:: 1 + len(images) // MOST_JUDGED]
    ((value, votes),) = Counter(_canvas(as_integer_labels(_middle(labels))) for labels in some).most_common(1)
    return [labels * (labels != value) for labels in images] if value and votes > len(some) / 2 else images


def _middle(image: Array) -> np.ndarray:
    *leading, y, x = (length // 2 for length in image.shape)
    return np.asarray(image[(*leading, *(slice(max(0, n - SAMPLE), n + SAMPLE) for n in (y, x)))])


def _canvas(labels: np.ndarray) -> int:
    """Return the commonest value if it holds the objects as islands, of up to three each on average. Else 0."""
    values, counts = np.unique(labels, return_counts=True)
    if counts.max() < LEAST_CANVAS * labels.size:
        return 0
    others = labels != (value := int(values[counts.argmax()]))
    islands, objects = label_components(others).max(), label_components(labels * others).max()
    return value if islands >= max(FEWEST_ISLANDS, objects / 3) else 0


def is_segmentation(image: np.ndarray) -> bool:
    """Say whether an integer image is level patches of several values, which no edge map is."""
    plane = _middle(image)
    here = plane[:-1, :-1]
    if len(np.unique(here[here > 0])) < 2:
        return False
    steps, strength = (here != plane[1:, :-1]) | (here != plane[:-1, 1:]), np.abs(here - np.median(here))
    return strength[steps].sum() < PLATEAUS * strength.sum()
