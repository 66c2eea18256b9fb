"""Label images as people have them, to plain whole numbers."""

import numpy as np

from ..errors import InputError
from ..image.arrays import Array, as_array, is_lazy

SAMPLE_RADIUS = 1024
"""What a large image is like is judged within this many pixels of its middle."""
PHOTOGRAPH_SHARE = 0.25
"""If more than this share of the pixels differ from their upper and left neighbours, the labels are a photograph."""
BLENDED_SHARE = 0.05
FEWEST_SHADES = 16
"""Labels were smoothed if `BLENDED_SHARE` of their outlines is pixels of in-between values, in this many shades."""
RIPPLE = 8
RIPPLE_SHARE = 0.03
FEWEST_RIPPLES = 24
"""A JPEG has this many specks, and this share of its outlines' length, within `RIPPLE` levels of their neighbours."""
STEP_SHARE = 0.2
"""In an edge map, more than this share of the strength lies on pixels that differ from a neighbour."""
OPAQUE_BLACK = 1 << 48
"""The label of black where it is not the background. Colours come after it, and greys are their own value."""


def as_label_array(labels: Array, shape: tuple[int, ...], noun: str = "labels") -> Array:
    """Return `labels` with the image's `shape`. A colour-coded picture gets one number for each colour.

    In a picture, 0 is what is transparent, and black too unless there is less of that.
    """
    labels = as_array(labels, noun)
    if labels.shape[:-1] == shape and labels.shape[-1] in (1, 3, 4):
        return labels[..., 0] if labels.shape[-1] == 1 else _number_colours(labels)
    if labels.shape != shape:
        raise InputError(
            f"The shape of the {noun}, {labels.shape}, is not the image's, {shape}: "
            "paint on the image's own grid, or give channel_axis if the image has channels."
        )
    return labels


def _number_colours(picture: Array) -> Array:
    if picture.dtype.kind == "f":
        picture = np.rint(picture * (255 if picture.max() <= 1 else 1))
    red, green, blue = (picture[..., channel].astype(np.int64) for channel in range(3))
    is_grey = (red == green) & (red == blue)
    numbers = np.where(is_grey, red, OPAQUE_BLACK + (red << 32) + (green << 16) + blue)
    if picture.shape[-1] == 3:
        return numbers
    is_black = numbers == 0
    is_opaque = picture[..., 3] > 0
    if (is_black & is_opaque).sum() < (~is_opaque).sum():
        numbers = np.where(is_black, OPAQUE_BLACK, numbers)
    return numbers * is_opaque


def as_integer_labels(labels: Array) -> Array:
    """Return labels as integers or bool. Lazy ones are checked as they are read."""
    if labels.dtype.kind != "f":
        return labels
    if is_lazy(labels):
        return labels.map_blocks(as_integer_labels, dtype=np.int64)
    if not (np.isfinite(labels).all() and (labels == np.rint(labels)).all()):
        raise InputError("Labels must be whole numbers, but these have fractions or NaN: is this an image instead?")
    return labels.astype(np.int64)


def refuse_pictures(labels: Array) -> None:
    """Refuse labels in which every shade would become an object: a photograph, a smoothed mask, or a JPEG."""
    plane = _read_middle(labels)
    here = plane[1:-1, 1:-1]
    neighbours = (plane[:-2, 1:-1], plane[1:-1, :-2], plane[2:, 1:-1], plane[1:-1, 2:])
    up, left, down, right = (here != neighbour for neighbour in neighbours)
    if here.size > 1000 and np.count_nonzero(up & left) > PHOTOGRAPH_SHARE * here.size:
        raise InputError("The labels vary like a photograph: are image and labels swapped, or were they saved as JPEG?")

    is_alone = up & left & down & right
    specks = here[is_alone].astype(float)
    around = np.array([neighbour[is_alone] for neighbour in neighbours], float)
    lowest = around.min(axis=0)
    highest = around.max(axis=0)
    outline_length = np.count_nonzero(up)
    shades = specks[(lowest < specks) & (specks < highest)]
    is_blended = len(shades) > BLENDED_SHARE * outline_length and len(np.unique(shades)) >= FEWEST_SHADES
    # JPEG's ripples are specks inside an object, a shade away from it. Spots and thin fibres lie on 0 instead.
    is_ripple = (lowest >= FEWEST_SHADES) & (highest - lowest <= RIPPLE) & (np.abs(specks - lowest) <= RIPPLE)
    is_rippled = plane.max() <= 255 and np.count_nonzero(is_ripple) > max(FEWEST_RIPPLES, RIPPLE_SHARE * outline_length)
    if is_blended or is_rippled:
        raise InputError(
            "The labels have blended edges, as after JPEG, resizing or a soft brush, so each shade would be an object: "
            "threshold them, or save them as PNG or TIFF with hard edges."
        )


def is_segmentation(image: Array) -> bool:
    """Say whether an integer image is level patches of several values, which no edge map is."""
    plane = _read_middle(image)
    here = plane[:-1, :-1]
    if len(np.unique(here[here > 0])) < 2:
        return False
    is_step = (here != plane[1:, :-1]) | (here != plane[:-1, 1:])
    strength = np.abs(here - np.median(here))
    return strength[is_step].sum() < STEP_SHARE * strength.sum()


def _read_middle(image: Array) -> np.ndarray:
    """Return the middle of the middle slice."""
    *leading, y, x = (length // 2 for length in image.shape)
    window = (slice(max(0, centre - SAMPLE_RADIUS), centre + SAMPLE_RADIUS) for centre in (y, x))
    return np.asarray(image[(*leading, *window)])
