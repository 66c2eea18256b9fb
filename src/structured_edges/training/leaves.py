"""What a leaf keeps of the patches that reach it: their mean boundary map, or the segments of their medoid."""

import numpy as np

from ..forest.label_frames import label_bitmask, label_mask
from ..forest.mean_leaves import STEPS
from ..forest.medoid_leaves import MAX_SEGMENTS
from ..runtime.compiling import f32, helper, kernel
from ..runtime.simd import (
    AREA,
    SIDE,
    add_where,
    count_bits,
    dilate,
    empty_bitmask,
    fill_patch,
    load_bitmask,
    load_patch,
    store_bitmask,
    store_patch,
    sum_where,
)
from .codes import Codes
from .growing import CHILD, FEATURE, START, STOP, GrownTree
from .targets import mean_code

LARGEST_SPECK = 5
"""Segments of this many pixels or fewer are merged into their neighbours."""
PARENT_WEIGHT = 2.0
"""A mean leaf counts its parent's map as this many patches. That also fills in what its own labels leave unknown."""
LEAST_PROBABILITY = 0.004
"""A mean leaf's probabilities stay about this far from 0 and 1, so that no single leaf can overrule all the others."""


def mean_maps(tree: GrownTree, marked: np.ndarray, known: np.ndarray, size: int) -> np.ndarray:
    """Return the map of each leaf: the log-odds that a pixel is marked, in steps of ``1 / STEPS``.

    `marked` and `known` hold a bitmask for each patch. The result is int8 (leaf, 16, 16), and is 0 outside the central
    label patch of side `size`.
    """
    probabilities, counts = np.empty((2, len(tree.nodes), AREA), np.float32)
    _sum_bitmasks(tree.nodes, tree.order, marked, probabilities)
    _sum_bitmasks(tree.nodes, tree.order, known, counts)
    probabilities[0] /= counts[0] + f32(PARENT_WEIGHT)
    _shrink_towards_parents(tree.nodes, f32(PARENT_WEIGHT), probabilities, counts)
    probabilities = probabilities[tree.nodes[:, FEATURE] < 0].reshape(-1, SIDE, SIDE)
    odds = (probabilities + f32(LEAST_PROBABILITY)) / (f32(1 + LEAST_PROBABILITY) - probabilities)
    return np.rint(STEPS * np.log(odds) * label_mask(size)).astype(np.int8)


@kernel
def _sum_bitmasks(nodes: np.ndarray, order: np.ndarray, bitmasks: np.ndarray, out: np.ndarray) -> None:
    """Count, for each node and pixel, the patches whose bitmask is set there. Children are counted before parents."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] >= 0:
            left = nodes[node, CHILD]
            sums = load_patch(out, left * AREA, SIDE) + load_patch(out, (left + 1) * AREA, SIDE)
        else:
            sums = fill_patch(0)
            for j in range(nodes[node, START], nodes[node, STOP]):
                sums = add_where(sums, load_bitmask(bitmasks, order[j]), fill_patch(1))
        store_patch(out, node * AREA, SIDE, sums)


@kernel
def _shrink_towards_parents(nodes: np.ndarray, weight: float, sums: np.ndarray, counts: np.ndarray) -> None:
    """Turn the `sums` of all nodes below the root into means, in which the parent's mean has this `weight`."""
    for parent in range(len(nodes)):
        if nodes[parent, FEATURE] >= 0:
            for child in range(nodes[parent, CHILD], nodes[parent, CHILD] + 2):
                for k in range(AREA):
                    sums[child, k] = (sums[child, k] + weight * sums[parent, k]) / (counts[child, k] + weight)


def medoid_masks(
    tree: GrownTree, codes: Codes, segments: np.ndarray, frames: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the segments of each leaf's medoid, which is the patch whose code is nearest to the leaf's mean code.

    Returns
    -------
    counts : ndarray of uint8, (node,)
        The number of segments. It is 0 for a node that is no leaf, and under 2 for a leaf without a boundary.
    masks : ndarray of uint16, (node, MAX_SEGMENTS, 16)
        A bitmask for each segment.
    """
    counts = np.zeros(len(tree.nodes), np.uint8)
    masks = np.zeros((len(tree.nodes), MAX_SEGMENTS, SIDE), np.uint16)
    _find_medoids(*tree, *codes, segments, frames, label_bitmask(size), counts, masks)
    return counts, masks


@kernel
def _find_medoids(
    nodes: np.ndarray,
    order: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
    segments: np.ndarray,
    frames: np.ndarray,
    label: np.ndarray,
    counts: np.ndarray,
    masks: np.ndarray,
) -> None:
    mean = np.empty((2, AREA), np.float32)
    scratch = np.empty((2, SIDE), np.uint16)
    for node in range(len(nodes)):
        members = order[nodes[node, START] : nodes[node, STOP]]
        if nodes[node, FEATURE] >= 0 or not len(members):
            continue
        mean_code(bits, valid, members, np.int64(1), mean)
        # A code's squared distance from the mean is a constant, plus the sum of this cost over the bits that are set.
        cost = fill_patch(1) - fill_patch(2) * load_patch(mean, 0, SIDE)
        medoid = members[0]
        nearest = f32(np.inf)
        for member in members:
            distance = sum_where(cost, load_bitmask(bits, member))
            if distance < nearest:
                medoid = member
                nearest = distance
        top, left = divmod(frames[medoid], segments.shape[1])
        counts[node] = _split_segments(segments[top : top + SIDE, left : left + SIDE], label, scratch, masks[node])


@helper
def _split_segments(patch: np.ndarray, label: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` with a bitmask for each connected segment of the part of `patch` in `label`. Return their number."""
    unvisited = load_bitmask(label, 0)
    assigned = empty_bitmask()
    count = np.int64(0)
    while count_bits(unvisited) and count < MAX_SEGMENTS:
        # Find the first pixel that has not been visited.
        store_bitmask(scratch, 0, unvisited)
        seed = 0
        while not scratch[0, seed // SIDE] >> (seed % SIDE) & 1:
            seed += 1
        seed_y, seed_x = divmod(seed, SIDE)

        # Flood from there through the pixels that have its value.
        for y in range(SIDE):
            scratch[0, y] = (y == seed_y) << seed_x
            scratch[1, y] = 0
            for x in range(SIDE):
                scratch[1, y] |= (patch[y, x] == patch[seed_y, seed_x]) << x
        segment = load_bitmask(scratch, 0)
        same_value = load_bitmask(scratch, 1) & unvisited
        while count_bits(dilate(segment) & same_value) > count_bits(segment):
            segment = dilate(segment) & same_value

        unvisited = unvisited & ~segment
        if count_bits(segment) > LARGEST_SPECK:
            store_bitmask(out, count, segment)
            assigned = assigned | segment
            count += 1

    # The segments that were kept grow, in turn, into the specks.
    while count and count_bits(load_bitmask(label, 0) & ~assigned):
        for k in range(count):
            gained = dilate(load_bitmask(out, k)) & load_bitmask(label, 0) & ~assigned
            store_bitmask(out, k, load_bitmask(out, k) | gained)
            assigned = assigned | gained
    return int(count)
