"""A small picture of an image with its result drawn on it."""

import io
from math import prod
from typing import NamedTuple

import numpy as np
import PIL.Image

from ...image.arrays import Array, Index
from ...image.stack import Stack
from ...image.windows import Window

LONGEST_SIDE = 800
SHORTEST_LONG_SIDE = 400
"""Smaller images are enlarged, so that outlines hide less of them."""
MOST_SHOWN = 2400
"""Of a larger image, a square of this side is shown, since outlines would merge in the whole."""
DOUBTFUL = 0.5
"""An object of less confidence is marked."""
OUTLINE_COLOUR = (255, 230, 0)
DOUBTFUL_COLOUR = (255, 40, 40)
CHANNEL_COLOURS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.5, 1), (0, 1, 1), (1, 0.5, 0), (0.7, 0.7, 0.7)], np.float32)
MOST_SEARCHED_PIXELS = 1 << 27


class Overlay(NamedTuple):
    jpeg: bytes
    caption: str
    """Which part of the image it shows. Empty if all."""


def draw_overlay(stack: Stack, is_rgb: bool, result: Array, confidence: np.ndarray | None) -> Overlay:
    """Draw a result that has the axes of the stack: outlines of a label image, a mask, or an edge map."""
    index = _choose_slice(result, confidence)
    top, left = (max(0, (length - MOST_SHOWN) // 2) for length in stack.shape[-2:])
    window = Window(top, top + MOST_SHOWN, left, left + MOST_SHOWN).clipped(stack.shape)
    longest = max(window.shape)
    zoom = min(max(longest, SHORTEST_LONG_SIDE), LONGEST_SIDE) / longest
    size = (max(1, round(window.shape[1] * zoom)), max(1, round(window.shape[0] * zoom)))

    picture = _compose_colours(stack.read(index, window), is_rgb, size)
    found = np.asarray(result[(*index, *window.slices)])
    if found.dtype == np.uint8:
        found = found > 0
    if found.dtype.kind in "fb":
        opacity = np.clip(_resize(found, size) / min(1, zoom), 0, 1)[..., None]
        picture += opacity * (np.array(OUTLINE_COLOUR) - picture)
    else:
        _draw_outlines(picture, found, confidence)

    file = io.BytesIO()
    PIL.Image.fromarray(picture.astype(np.uint8)).save(file, "JPEG", quality=80, subsampling=0)
    return Overlay(file.getvalue(), _describe_part(stack, index, window))


def _choose_slice(result: Array, confidence: np.ndarray | None) -> Index:
    """Return the slice with the most pixels of doubtful objects, or else the middle one."""
    slices = result.shape[:-2]
    if confidence is not None and isinstance(result, np.ndarray) and result.size <= MOST_SEARCHED_PIXELS:
        is_doubtful = _mark_doubtful(confidence)
        areas = [np.count_nonzero(is_doubtful[result[index]]) for index in np.ndindex(slices)]
        if prod(slices) > 1 and max(areas):
            return tuple(map(int, np.unravel_index(np.argmax(areas), slices)))
    return tuple(length // 2 for length in slices)


def _mark_doubtful(confidence: np.ndarray) -> np.ndarray:
    is_doubtful = confidence < DOUBTFUL
    is_doubtful[:1] = False  # the background
    return is_doubtful


def _resize(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(PIL.Image.fromarray(plane.astype(np.float32)).resize(size, PIL.Image.Resampling.BILINEAR))


def _compose_colours(pixels: np.ndarray, is_rgb: bool, size: tuple[int, int]) -> np.ndarray:
    """Return (y, x, RGB) from 0 to 255, with the contrast stretched."""
    channels = range(min(pixels.shape[-1], len(CHANNEL_COLOURS)))
    finite = (np.nan_to_num(pixels[..., channel].astype(np.float32), posinf=0, neginf=0) for channel in channels)
    planes = np.dstack([_resize(plane, size) for plane in finite])
    is_colour = is_rgb and len(channels) >= 3
    if is_colour:
        planes = planes[..., :3]
    low, high = np.percentile(planes[::2, ::2], [0.5, 99.7], axis=None if is_colour else (0, 1))
    planes = np.clip((planes - low) / np.where(high > low, high - low, 1), 0, 1)
    if len(channels) == 1:
        planes = planes.repeat(3, axis=-1)
    elif not is_colour:
        planes = np.minimum(planes @ CHANNEL_COLOURS[: len(channels)], 1)
    return 255 * planes


def _draw_outlines(picture: np.ndarray, labels: np.ndarray, confidence: np.ndarray | None) -> None:
    rows, columns = (
        ((np.arange(shown) + 0.5) * length / shown).astype(int)
        for shown, length in zip(picture.shape, labels.shape, strict=False)
    )
    labels = labels[np.ix_(rows, columns)]
    padded = np.pad(labels, 1, mode="edge")
    neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    is_outline = (labels > 0) & np.any([labels != each for each in neighbours], axis=0)
    picture[is_outline] = OUTLINE_COLOUR
    if confidence is not None:
        picture[is_outline & _mark_doubtful(confidence)[labels]] = DOUBTFUL_COLOUR


def _describe_part(stack: Stack, index: Index, window: Window) -> str:
    parts = [
        f"{'frame' if axis == 'T' else 'slice'} {position} (of 0 to {length - 1})"
        for axis, position, length in zip(stack.axes, index, stack.shape, strict=False)
        if length > 1
    ]
    if window.shape != stack.shape[-2:]:
        parts.append(f"the middle {window.shape[1]} × {window.shape[0]} pixels")
    return ", ".join(parts)
