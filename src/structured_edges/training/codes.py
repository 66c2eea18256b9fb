"""Label patches to codes of up to 256 bits, which are all that the tree grower knows of them."""

from typing import NamedTuple

import numpy as np

from ..compiling import U, kernel
from ..lanes import SIDE, board_at, dilate, filled, load, positive, set_board
from ..leaf_shapes import label_board, label_mask
from ..settings import Settings
from .atlas import Atlas
from .views import KNOWN, OBJECT, OUTLINE, SORTED


class Codes(NamedTuple):
    """(n, 16) uint16 boards: the bits, and which of them the annotation determines."""

    bits: np.ndarray
    valid: np.ndarray


def boards(marks: np.ndarray, frames: np.ndarray, above: int) -> np.ndarray:
    """Return where a layer of marks is above a value, in the 16×16 frames at these offsets."""
    out = np.empty((len(frames), SIDE), np.uint16)
    _boards(marks, frames, above, out)
    return out


@kernel
def _boards(marks: np.ndarray, frames: np.ndarray, above: int, out: np.ndarray) -> None:
    for i in range(len(frames)):
        set_board(out, i, positive(load(marks, frames[i], marks.shape[1]) - filled(above)))


def encode(atlas: Atlas, frames: np.ndarray, marks: list[np.ndarray], rng: np.random.Generator) -> Codes:
    """Return the codes of the patches whose layers of marks are the boards `marks`."""
    settings = atlas.settings
    if settings.code == "pairs":
        return _pair_codes(atlas.segments, frames, marks, settings, rng)
    # Outlines are thickened so that those which nearly coincide have near codes.
    bits, valid = np.empty_like(marks[OUTLINE]), marks[KNOWN] & label_board(settings.label_size)
    _thicken(marks[OUTLINE], bits)
    if atlas.has_foreground:
        quarter = np.tile(np.array([0x5555, 0], np.uint16), SIDE // 2) & label_board(settings.label_size)
        bits, valid = bits & ~quarter | marks[OBJECT] & quarter, valid & ~quarter | marks[SORTED] & quarter
    return Codes(bits & valid, valid)


@kernel
def _thicken(outlines: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        set_board(out, i, dilate(board_at(outlines, i)))


def _pair_codes(
    segments: np.ndarray, frames: np.ndarray, marks: list[np.ndarray], settings: Settings, rng: np.random.Generator
) -> Codes:
    """Set a bit where a sampled pair of pixels lies in different segments."""
    pixels = np.argwhere(label_mask(settings.label_size))
    first = rng.integers(len(pixels), size=settings.code_bits)
    second = (first + rng.integers(1, len(pixels), settings.code_bits)) % len(pixels)
    pairs = np.hstack([pixels[first], pixels[second]]).astype(np.uint32)
    codes = Codes(np.zeros((len(frames), SIDE), np.uint16), np.full((len(frames), SIDE), 0xFFFF, np.uint16))
    frame = label_board(settings.label_size)
    plain = ~((marks[OUTLINE] | ~marks[KNOWN]) & frame).any(axis=1)
    _compare_pairs(segments.reshape(-1), segments.shape[1], frames, marks[KNOWN], plain, pairs, *codes)
    return codes


@kernel
def _compare_pairs(
    segments: np.ndarray,
    width: int,
    frames: np.ndarray,
    known: np.ndarray,
    plain: np.ndarray,
    pairs: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
) -> None:
    for i in range(len(frames)):
        if plain[i]:
            continue
        patch = segments[frames[i] :]
        for word in range((len(pairs) + SIDE - 1) // SIDE):
            apart, unsure = np.int64(0), np.int64(0)
            for k in range(word * SIDE, min(word * SIDE + SIDE, len(pairs))):
                y, x, v, u = pairs[k, 0], pairs[k, 1], pairs[k, 2], pairs[k, 3]
                apart |= (patch[U(y * width + x)] != patch[U(v * width + u)]) << (k % SIDE)
                unsure |= (1 & ~(np.int64(known[i, y] >> x) | np.int64(known[i, v] >> u))) << (k % SIDE)
            bits[i, word], valid[i, word] = apart & ~unsure, ~unsure
