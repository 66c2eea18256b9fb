"""The pieces of objects that tiles hold, joined across the seams and numbered through.

Both tiles at a seam have segmented its surroundings, and so each has an opinion on where an object goes across. Two
pieces are one object if both say so.
"""

from typing import NamedTuple

import numpy as np

from ...image.components import label_graph
from ...image.windows import Box, relative_box
from .grid import TileGrid
from .storage import Blocks, Packed, pack_tile

LEAST_AGREEMENT = 0.25
"""Two pieces must share this much of the narrower one's crossing. Less is a quarrel over a sliver between objects."""


class TilePieces(NamedTuple):
    """The labels of one tile, numbered from 1."""

    blocks: Blocks
    sizes: np.ndarray
    """The pixels of each label. Like `confidence`, it starts with label 0."""
    confidence: np.ndarray
    first_faces: dict[int, Packed]
    """For each axis with a tile before this one: the labels at the seam, and 0 where they end there."""
    last_faces: dict[int, Packed]
    """The same for the seams with the tiles after this one."""

    @classmethod
    def cut(cls, labels: np.ndarray, confidence: np.ndarray, grid: TileGrid, tile: int) -> "TilePieces":
        """Keep a tile's part of the objects that were found in its window."""
        box = grid.box(tile)
        inner = relative_box(box, grid.window(tile))
        sizes = sum(np.bincount(rows.ravel(), minlength=len(confidence)) for rows in _split(labels[inner]))
        present = np.asarray(sizes) > 0
        present[0] = True
        own = ((np.cumsum(present) - 1) * present).astype(np.min_scalar_type(present.sum()))

        first_faces, last_faces = {}, {}
        for axis in grid.spatial_axes:
            start, stop = inner[axis].start, inner[axis].stop
            if start > 0:
                first_faces[axis] = Packed.of(own[_find_crossing(labels, inner, axis, start)])
            if stop < labels.shape[axis]:
                last_faces[axis] = Packed.of(own[_find_crossing(labels, inner, axis, stop)])
        blocks = pack_tile(own[labels[inner]], box, grid)
        return cls(blocks, np.asarray(sizes)[present], confidence[present], first_faces, last_faces)


def _split(labels: np.ndarray) -> list[np.ndarray]:
    """Cut labels into parts, as `np.bincount` makes a copy of twice the size."""
    return np.array_split(labels, 16, axis=-2)


def _find_crossing(labels: np.ndarray, inner: Box, axis: int, seam: int) -> np.ndarray:
    """Return the labels that lie on both sides of the seam before index `seam` of an axis, and 0 elsewhere."""
    before, after = (
        np.moveaxis(labels, axis, 0)[index][inner[:axis] + inner[axis + 1 :]] for index in (seam - 1, seam)
    )
    return np.where(before == after, before, 0)


def match_faces(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the (n, 2) labels, of the tiles before and after a seam, that are one object."""
    shared = (before > 0) & (after > 0)
    keys, agreed = np.unique(before[shared].astype(np.int64) << 32 | after[shared], return_counts=True)
    pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    narrower = np.minimum(np.bincount(before.ravel())[pairs[:, 0]], np.bincount(after.ravel())[pairs[:, 1]])
    return pairs[agreed >= LEAST_AGREEMENT * narrower]


def number_objects(tiles: list[TilePieces], grid: TileGrid, min_size: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Join the pieces. Return for each tile the object of each of its labels, and the objects' confidence.

    Objects are numbered from 1 in the order of their first tiles. Where tiles disagree, what is left of an object may
    be under `min_size`, and is dropped.
    """
    counts = [len(pieces.sizes) for pieces in tiles]
    starts = np.cumsum([0, *counts])
    pairs = [np.zeros((0, 2), np.int64)]
    for tile, pieces in enumerate(tiles):
        for axis, face in pieces.first_faces.items():
            previous = grid.previous(tile, axis)
            pairs.append(
                match_faces(tiles[previous].last_faces[axis].unpack(), face.unpack()) + starts[[previous, tile]]
            )
    objects = label_graph(starts[-1], np.concatenate(pairs))

    piece_sizes = np.concatenate([pieces.sizes for pieces in tiles])
    piece_sizes[starts[:-1]] = 0
    sizes = np.bincount(objects, piece_sizes)
    confidence = np.bincount(objects, piece_sizes * np.concatenate([pieces.confidence for pieces in tiles]))

    kept = np.flatnonzero(sizes >= max(min_size, 1))
    numbers = np.zeros(len(sizes), np.int32)
    numbers[kept] = np.arange(1, len(kept) + 1)
    mean_confidence = np.append(np.nan, confidence[kept] / sizes[kept]).astype(np.float32)
    return np.split(numbers[objects], starts[1:-1]), mean_confidence
