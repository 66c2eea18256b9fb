"""Label patches to codes of up to 256 bits, which are all that the tree grower knows of them."""

from typing import NamedTuple

import numpy as np

from ..forest.label_frames import label_bitmask, label_mask
from ..runtime.compiling import kernel, u64
from ..runtime.simd import SIDE, dilate, fill_patch, load_bitmask, load_patch, mask_positive, store_bitmask
from ..settings import Settings
from .augmentation import KNOWN, OBJECT, OUTLINE, SORTED
from .patch_store import PatchStore


class Codes(NamedTuple):
    """(n, 16) uint16 boards: the bits, and which of them the annotation determines."""

    bits: np.ndarray
    valid: np.ndarray


def read_bitmasks(marks: np.ndarray, frames: np.ndarray, above: int) -> np.ndarray:
    """Return where a layer of marks is above a value, in the 16×16 frames at these offsets."""
    out = np.empty((len(frames), SIDE), np.uint16)
    _boards(marks, frames, above, out)
    return out


@kernel
def _boards(marks: np.ndarray, frames: np.ndarray, above: int, out: np.ndarray) -> None:
    for i in range(len(frames)):
        store_bitmask(out, i, mask_positive(load_patch(marks, frames[i], marks.shape[1]) - fill_patch(above)))


def encode(patch_store: PatchStore, frames: np.ndarray, marks: list[np.ndarray], rng: np.random.Generator) -> Codes:
    """Return the codes of the patches whose layers of marks are the boards `marks`."""
    settings = patch_store.settings
    if settings.code == "pairs":
        return _pair_codes(patch_store.segments, frames, marks, settings, rng)
    # Outlines are thickened so that those which nearly coincide have near codes.
    bits, valid = np.empty_like(marks[OUTLINE]), marks[KNOWN] & label_bitmask(settings.label_size)
    _thicken(marks[OUTLINE], bits)
    if patch_store.has_foreground:
        quarter = np.tile(np.array([0x5555, 0], np.uint16), SIDE // 2) & label_bitmask(settings.label_size)
        bits, valid = bits & ~quarter | marks[OBJECT] & quarter, valid & ~quarter | marks[SORTED] & quarter
    return Codes(bits & valid, valid)


@kernel
def _thicken(outlines: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        store_bitmask(out, i, dilate(load_bitmask(outlines, i)))


def _pair_codes(
    segments: np.ndarray, frames: np.ndarray, marks: list[np.ndarray], settings: Settings, rng: np.random.Generator
) -> Codes:
    """Set a bit where a sampled pair of pixels lies in different segments."""
    pixels = np.argwhere(label_mask(settings.label_size))
    first = rng.integers(len(pixels), size=settings.code_bits)
    second = (first + rng.integers(1, len(pixels), settings.code_bits)) % len(pixels)
    pairs = np.hstack([pixels[first], pixels[second]]).astype(np.uint32)
    codes = Codes(np.zeros((len(frames), SIDE), np.uint16), np.full((len(frames), SIDE), 0xFFFF, np.uint16))
    frame = label_bitmask(settings.label_size)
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
                apart |= (patch[u64(y * width + x)] != patch[u64(v * width + u)]) << (k % SIDE)
                unsure |= (1 & ~(np.int64(known[i, y] >> x) | np.int64(known[i, v] >> u))) << (k % SIDE)
            bits[i, word], valid[i, word] = apart & ~unsure, ~unsure
