"""Which value of a label image surrounds its objects, as a background does."""

import cv2
import numpy as np

from ..image.components import label_components
from .ground_truth import mark_outlines

SPECK = 16
"""A piece of at most this many pixels is too small to say anything about the labels."""
FEWEST_ISLANDS = 5
FEWEST_VALUES = 8
MOST = 0.75
"""The share that the signs below mean by "most"."""
CHORD = 10
"""An outline's bend is taken between chords of this many pixels, or of an eighth of a shorter outline."""
LEAST_BEND = 0.15
"""In radians. Less is the staircase of a straight line."""
FEWEST_BENDS = 40
"""An outline that bends at fewer pixels than this says nothing about which side is the object."""
CLEAR_CONVEXITY = 0.3


def find_surround(labels: np.ndarray, inside: np.ndarray) -> int:
    """Return the value other than 0 that surrounds the objects of a 2D label image, or 0 if there is none.

    Only pixels `inside` count. The value must cover at least half as much as 0 does, which a mask of lines does not.
    Then any of four signs is enough: the objects bulge into it, it has the image's rim (few objects), it holds them
    as islands (many), or it borders on most of them (a crowded field). A value that itself bulges is an object.
    """
    area = np.count_nonzero(inside)
    labels = labels * inside
    zeros = int(area - np.count_nonzero(labels))
    if zeros >= 2 * (area - zeros):
        return 0
    # A frame lets the image's edge be treated like the rim of a mask.
    labels = np.pad(labels, 1)
    inside = np.pad(inside, 1)
    pieces = label_components(labels)
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    values = np.zeros(len(sizes), labels.dtype)
    values[pieces] = labels

    largest = sizes.argmax()
    value = int(values[largest])
    covered = int(sizes[values == value].sum())
    is_mask = covered + zeros == area
    if (is_mask or zeros <= SPECK) and 3 * covered > area:
        convexity = measure_convexity(labels == value, inside)
        if convexity < -CLEAR_CONVEXITY and 2 * sizes[largest] > covered:
            return value
        if convexity > CLEAR_CONVEXITY and is_mask:
            return 0
    if 2 * sizes[largest] > zeros:
        piece = pieces == largest
        if _holds_the_rim(piece, inside, zeros, is_mask) or _holds_islands(piece, pieces, inside):
            return value
    return _find_common_neighbour(pieces, sizes, values, inside, zeros)


def measure_convexity(marks: np.ndarray, inside: np.ndarray) -> float:
    """Return 1 if the outline of `marks` bends only outwards, as round discs, and -1 if only inwards, as round holes.

    Each pixel of the outline has one vote, so the sharp notches between touching discs count for little.
    """
    is_rim = _grow(np.pad(~inside, 1, constant_values=True))[1:-1, 1:-1]
    contours, _ = cv2.findContours(marks.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    outwards = inwards = 0
    for contour in contours:
        if len(contour) < SPECK:
            continue
        x, y = contour[:, 0].T
        step = min(CHORD, len(contour) // 8)
        points = x + 1j * y
        chords = points - np.roll(points, step)
        bends = np.angle(np.roll(chords, -step) * chords.conj())
        on_rim = is_rim[y, x]
        bends = bends[~(on_rim | np.roll(on_rim, step) | np.roll(on_rim, -step))]
        outwards += int(np.count_nonzero(bends < -LEAST_BEND))
        inwards += int(np.count_nonzero(bends > LEAST_BEND))
    return 0.0 if outwards + inwards < FEWEST_BENDS else float((outwards - inwards) / (outwards + inwards))


def _count_contacts(first: np.ndarray, second: np.ndarray) -> int:
    """Count the pixel edges that have one mask on one side and the other mask on the other."""
    contacts = 0
    for a, b in ((first, second), (second, first)):
        contacts += int(np.count_nonzero(a[1:] & b[:-1]) + np.count_nonzero(a[:, 1:] & b[:, :-1]))
    return contacts


def _holds_the_rim(piece: np.ndarray, inside: np.ndarray, zeros: int, is_mask: bool) -> bool:
    """Say whether a piece has most of the image's rim, and reaches round the rest.

    An object that fills a tight crop leaves only corners of 0, whose outline is no longer than their part of the rim.
    """
    rest = inside & ~piece
    own_rim = _count_contacts(piece, ~inside)
    other_rim = _count_contacts(rest, ~inside)
    cover = np.count_nonzero(piece) / np.count_nonzero(inside)
    # A colony that grows in from one side takes much of the rim, and a mask shows no single objects to go by.
    needed = 0.5 if is_mask and cover > 0.5 else MOST
    if own_rim <= needed * (own_rim + other_rim):
        return False
    fills_the_field = zeros == 0 and cover > MOST
    return bool(fills_the_field) or MOST * _count_contacts(piece, rest) > other_rim


def _holds_islands(piece: np.ndarray, pieces: np.ndarray, inside: np.ndarray) -> bool:
    """Say whether a piece parts the rest into islands, where a large cell among others would leave one clump."""
    clumps = label_components(inside & ~piece)
    sizes = np.bincount(clumps.ravel())
    is_island = sizes > SPECK
    is_island[0] = False
    is_island[clumps[_grow(~inside)]] = False
    if np.count_nonzero(is_island) < max(FEWEST_ISLANDS, np.count_nonzero(np.bincount(pieces.ravel()) > SPECK) / 3):
        return False
    # Holes in one large object are islands too, but most of the 0 then lies outside that object.
    on_islands = is_island[clumps]
    return bool(pieces[on_islands].any()) or 3 * np.count_nonzero(on_islands) > sizes[1:].sum()


def _find_common_neighbour(
    pieces: np.ndarray, sizes: np.ndarray, values: np.ndarray, inside: np.ndarray, zeros: int
) -> int:
    """Return the value with the longest outline if it borders on most objects, and they have many numbers, or 0."""
    distinct, numbers = np.unique(values, return_inverse=True)
    outlines = np.bincount(numbers[pieces[mark_outlines(pieces) & inside]], minlength=len(distinct))
    outlines[distinct == 0] = 0
    candidate = distinct[outlines.argmax()]
    is_candidate = values == candidate
    is_other = ~is_candidate & (sizes > SPECK)
    if 2 * sizes[is_candidate].sum() <= zeros or len(np.unique(values[is_other])) < FEWEST_VALUES:
        return 0
    is_neighbour = np.zeros(len(sizes), bool)
    is_neighbour[pieces[_grow(is_candidate[pieces])]] = True
    return int(candidate) if is_neighbour[is_other].mean() > MOST else 0


def is_two_classes(labels: np.ndarray, inside: np.ndarray) -> bool:
    """Say whether a label image without any 0 has two values, in many pieces."""
    values = labels[inside]
    lowest, highest = values.min(), values.max()
    if lowest == 0 or np.any((values != lowest) & (values != highest)):
        return False
    return bool(label_components(labels * inside).max() > FEWEST_ISLANDS)


def _grow(marks: np.ndarray) -> np.ndarray:
    """Add the 4-neighbours of the marked pixels."""
    grown = marks.copy()
    grown[1:] |= marks[:-1]
    grown[:-1] |= marks[1:]
    grown[:, 1:] |= marks[:, :-1]
    grown[:, :-1] |= marks[:, 1:]
    return grown
