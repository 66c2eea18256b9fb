"""Labels as the blocks that have paint in them, so that a few strokes on a huge image take little room."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...annotation.entries import Entry
from ...errors import InputError
from ...image.arrays import Array, blank_labels
from ...image.windows import Window

BLOCK = 1024


def split_into_blocks(labels: Array | None) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the blocks that are not all 0, each named for its first pixel."""
    if labels is None:
        return
    for index in np.ndindex(labels.shape[:-2]):
        for window in Window.whole(labels.shape).grid(BLOCK):
            block = np.asarray(labels[(*index, *window.slices)])
            if block.any():
                yield ",".join(map(str, (*index, window.top, window.left))), block


def join_blocks(shape: tuple[int, ...], dtype: Any, blocks: dict[str, np.ndarray]) -> Array:
    """Undo `split_into_blocks`."""
    if np.dtype(dtype).kind not in "buif":
        raise InputError("its labels are damaged")
    labels = blank_labels(shape, dtype)
    for corner, block in blocks.items():
        *index, top, left = map(int, corner.split(","))
        if len(index) != len(shape) - 2 or min(*index, top, left) < 0:
            raise InputError("its labels are damaged")
        labels[(*index, slice(top, top + block.shape[0]), slice(left, left + block.shape[1]))] = block
    return labels


def is_painted(entry: Entry) -> bool:
    """Say whether an arranged entry has any label, or any fully labelled area."""
    return any(next(split_into_blocks(each), None) is not None for each in (entry.labels, entry.complete))


def digest_painting(entries: Iterable[Entry]) -> str:
    """Return a hash of what is painted on arranged entries. Their order, names and dtypes do not count."""
    return hashlib.sha256("".join(sorted(map(_digest_entry, entries))).encode()).hexdigest()[:32]


def _digest_entry(entry: Entry) -> str:
    meaning = entry.meaning
    hasher = hashlib.sha256(repr((meaning.unpainted, meaning.background_label, meaning.boundary_label)).encode())
    hasher.update(repr([int(length) for length in entry.labels.shape]).encode())
    for corner, block in split_into_blocks(entry.labels):
        painted = block != 0
        hasher.update(corner.encode() + np.packbits(painted).tobytes() + block[painted].astype("<f8").tobytes())
    for corner, block in split_into_blocks(entry.complete):
        hasher.update(b"complete" + corner.encode() + np.packbits(block != 0).tobytes())
    return hasher.hexdigest()
