"""Label patches to codes of up to 256 bits. A code is all that the tree grower knows of a label patch.

Patches with similar boundaries have similar codes, which is what lets a node compare structured labels.
"""

from typing import NamedTuple

import numpy as np

from ..forest.label_frames import label_bitmask, label_mask
from ..runtime.compiling import kernel, u64
from ..runtime.simd import SIDE, dilate, fill_patch, load_bitmask, load_patch, mask_positive, store_bitmask
from ..settings import Settings
from .augmentation import KNOWN, OBJECT, OBJECT_KNOWN, OUTLINE
from .patch_store import PatchStore

EVEN_PIXELS = np.tile(np.array([0x5555, 0], np.uint16), SIDE // 2)
"""The bitmask of the pixels whose row and column are both even."""


class Codes(NamedTuple):
    """The codes of n patches, as two arrays of bitmasks, uint16 (n, 16)."""

    bits: np.ndarray
    valid: np.ndarray
    """Which bits the annotation determines. The others are 0 in `bits`."""


def read_bitmasks(marks: np.ndarray, frames: np.ndarray, above: int) -> np.ndarray:
    """Return a bitmask of ``marks > above`` for each 16×16 frame. `frames` holds flat offsets of top left corners."""
    out = np.empty((len(frames), SIDE), np.uint16)
    _threshold_frames(marks, frames, above, out)
    return out


@kernel
def _threshold_frames(marks: np.ndarray, frames: np.ndarray, above: int, out: np.ndarray) -> None:
    for i in range(len(frames)):
        patch = load_patch(marks, frames[i], marks.shape[1])
        store_bitmask(out, i, mask_positive(patch - fill_patch(above)))


def encode(patch_store: PatchStore, frames: np.ndarray, marks: list[np.ndarray], rng: np.random.Generator) -> Codes:
    """Return the codes of the label patches at `frames`. `marks` holds their bitmasks for each layer of marks."""
    settings = patch_store.settings
    if settings.code == "pairs":
        return _encode_pairs(patch_store.segments, frames, marks, settings, rng)
    return _encode_outlines(marks, settings.label_size, patch_store.has_foreground)


def _encode_outlines(marks: list[np.ndarray], label_size: int, has_foreground: bool) -> Codes:
    """Set a bit for each pixel on or beside an outline, so that outlines which nearly coincide share most bits."""
    label = label_bitmask(label_size)
    bits = np.empty_like(marks[OUTLINE])
    _dilate_all(marks[OUTLINE], bits)
    valid = marks[KNOWN] & label
    if has_foreground:
        # A quarter of the bits say instead whether their pixel lies in an object.
        quarter = EVEN_PIXELS & label
        bits = (bits & ~quarter) | (marks[OBJECT] & quarter)
        valid = (valid & ~quarter) | (marks[OBJECT_KNOWN] & quarter)
    codes = bits & valid, valid
    return Codes(*(map(_pack_middle, codes) if label_size <= SIDE // 2 else codes))


def _pack_middle(bitmasks: np.ndarray) -> np.ndarray:
    """Move the middle 8×8 bits to the front, where the grower works through them four times as fast."""
    out = np.zeros_like(bitmasks)
    out.view(np.uint8)[:, :8] = (bitmasks[:, 4:12] >> 4).astype(np.uint8)
    return out


@kernel
def _dilate_all(bitmasks: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        store_bitmask(out, i, dilate(load_bitmask(bitmasks, i)))


def _encode_pairs(
    segments: np.ndarray, frames: np.ndarray, marks: list[np.ndarray], settings: Settings, rng: np.random.Generator
) -> Codes:
    """Set a bit for each sampled pair of pixels that lies in two different segments, as in the paper."""
    pixels = np.argwhere(label_mask(settings.label_size))
    first = rng.integers(len(pixels), size=settings.code_bits)
    second = (first + rng.integers(1, len(pixels), settings.code_bits)) % len(pixels)
    pairs = np.hstack([pixels[first], pixels[second]]).astype(np.uint32)

    # A patch that is fully annotated and has no outline keeps this initial code: all bits valid, and none set.
    bits = np.zeros((len(frames), SIDE), np.uint16)
    valid = np.full((len(frames), SIDE), 0xFFFF, np.uint16)
    outline_or_unknown = (marks[OUTLINE] | ~marks[KNOWN]) & label_bitmask(settings.label_size)
    is_uniform = ~outline_or_unknown.any(axis=1)
    _compare_pairs(segments.reshape(-1), segments.shape[1], frames, marks[KNOWN], is_uniform, pairs, bits, valid)
    return Codes(bits, valid)


@kernel
def _compare_pairs(
    segments: np.ndarray,
    width: int,
    frames: np.ndarray,
    known: np.ndarray,
    is_uniform: np.ndarray,
    pairs: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
) -> None:
    for i in range(len(frames)):
        if is_uniform[i]:
            continue
        patch = segments[frames[i] :]
        for word in range((len(pairs) + SIDE - 1) // SIDE):
            different = np.int64(0)
            unknown = np.int64(0)
            for k in range(word * SIDE, min(word * SIDE + SIDE, len(pairs))):
                y1, x1, y2, x2 = pairs[k, 0], pairs[k, 1], pairs[k, 2], pairs[k, 3]
                different |= (patch[u64(y1 * width + x1)] != patch[u64(y2 * width + x2)]) << (k % SIDE)
                either_known = np.int64(known[i, y1] >> x1) | np.int64(known[i, y2] >> x2)
                unknown |= (1 & ~either_known) << (k % SIDE)
            bits[i, word] = different & ~unknown
            valid[i, word] = ~unknown
