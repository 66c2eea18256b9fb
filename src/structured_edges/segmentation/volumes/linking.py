"""The objects of thick sections, linked by their overlap into 3D objects."""

import numpy as np

from ...image.components import label_graph
from ...runtime.workers import Workers
from ..objects import Objects

LEAST_OVERLAP = 0.35
"""Two sections are linked only if they share more than this part of the smaller one."""
LEAST_GAP_OVERLAP = 0.5
"""Across a slice in which an object is missing, they must share more than this part of the larger one."""


def link_slices(sections: Objects, min_size: int, workers: Workers) -> Objects:
    """Join the sections, which have a number each, along the third axis from the end. The labels change in place.

    Each section goes on in at most one of the next slice. One that does not may go on in the slice after that.
    """
    labels = sections.labels
    sizes = np.zeros(len(sections.confidence), np.int64)
    for plane in labels.reshape(-1, *labels.shape[-2:]):
        first = plane.min(initial=len(sizes), where=plane > 0)
        counts = np.bincount(plane[plane > 0] - first)
        sizes[first : first + len(counts)] = counts

    goes_on = np.zeros(len(sizes), bool)
    comes_from = np.zeros(len(sizes), bool)
    links = [np.zeros((0, 2), np.int64)]
    for step, compare, share in ((1, np.minimum, LEAST_OVERLAP), (2, np.maximum, LEAST_GAP_OVERLAP)):
        planes = [(volume[z], volume[z + step]) for volume in _list_volumes(labels) for z in range(len(volume) - step)]
        for pairs, shared in workers.map("Linking slices", lambda both: _count_shared(*both), planes, brief=True):
            before, after = pairs.T
            is_open = (shared > share * compare(sizes[before], sizes[after])) & ~goes_on[before] & ~comes_from[after]
            chosen = _match_best(pairs[is_open], (shared / (sizes[before] + sizes[after] - shared))[is_open])
            goes_on[chosen[:, 0]] = comes_from[chosen[:, 1]] = True
            links.append(chosen)

    objects = label_graph(len(sizes), np.concatenate(links))
    volumes = np.bincount(objects, sizes)
    is_kept = volumes >= max(min_size, 1)
    numbers = (np.cumsum(is_kept) * is_kept).astype(np.int32)[objects]
    for plane in labels.reshape(-1, *labels.shape[-2:]):
        plane[...] = numbers.take(plane)
    confidence = np.bincount(objects, sizes * sections.confidence)[is_kept] / volumes[is_kept]
    return Objects(labels, np.append(np.nan, confidence).astype(np.float32))


def _list_volumes(labels: np.ndarray) -> np.ndarray:
    return labels.reshape(-1, *labels.shape[-3:])


def _count_shared(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2) labels that overlap in two slices, and the pixels that they share."""
    both = (before > 0) & (after > 0)
    keys, shared = np.unique(before[both].astype(np.int64) << 32 | after[both], return_counts=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), shared


def _match_best(pairs: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Return the pairs that are the best of both their labels."""
    pairs = pairs[np.argsort(-merits, kind="stable")]
    best_before, best_after = (np.unique(side, return_index=True)[1] for side in pairs.T)
    return pairs[np.intersect1d(best_before, best_after)]
