"""The patches that reach a leaf to what the leaf keeps: their mean boundary map, or their medoid's segments."""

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

SPECK = 5
"""Segments of this many pixels or fewer are merged away."""
PRIOR = 2.0
"""A mean leaf counts its parent's map as this many patches. That also fills in what its own labels leave unknown."""
DOUBT = 0.004
"""No mean leaf is surer than this, so that none can veto all the others."""


def mean_maps(tree: GrownTree, marked: np.ndarray, known: np.ndarray, size: int) -> np.ndarray:
    """Return int8 (leaf, 16, 16): the log-odds that a patch is marked at each pixel of the label, and 0 round it."""
    sums = np.empty((2, len(tree.nodes), AREA), np.float32)
    _sum_boards(tree.nodes, tree.order, marked, sums[0])
    _sum_boards(tree.nodes, tree.order, known, sums[1])
    _lean_on_parents(tree.nodes, f32(PRIOR), sums[0], sums[1])
    shares = sums[0, tree.nodes[:, FEATURE] < 0].reshape(-1, SIDE, SIDE)
    return np.rint(STEPS * np.log((shares + f32(DOUBT)) / (f32(1 + DOUBT) - shares)) * label_mask(size)).astype(np.int8)


@kernel
def _sum_boards(nodes: np.ndarray, order: np.ndarray, boards: np.ndarray, out: np.ndarray) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] >= 0:
            sums = load_patch(out, nodes[node, CHILD] * AREA, SIDE) + load_patch(
                out, (nodes[node, CHILD] + 1) * AREA, SIDE
            )
        else:
            sums = fill_patch(0)
            for i in order[nodes[node, START] : nodes[node, STOP]]:
                sums = add_where(sums, load_bitmask(boards, i), fill_patch(1))
        store_patch(out, node * AREA, SIDE, sums)


@kernel
def _lean_on_parents(nodes: np.ndarray, prior: float, sums: np.ndarray, counts: np.ndarray) -> None:
    for k in range(AREA):
        sums[0, k] /= counts[0, k] + prior
    for node in range(len(nodes)):
        for side in range(2 if nodes[node, FEATURE] >= 0 else 0):
            child = nodes[node, CHILD] + side
            own, parent, seen = sums[child], sums[node], counts[child]
            for k in range(AREA):
                own[k] = (own[k] + prior * parent[k]) / (seen[k] + prior)


def medoid_masks(
    tree: GrownTree, codes: Codes, segments: np.ndarray, frames: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's number of segments, which is under 2 unless it is a leaf with a boundary, and their boards."""
    numbers, masks = np.zeros(len(tree.nodes), np.uint8), np.zeros((len(tree.nodes), MAX_SEGMENTS, SIDE), np.uint16)
    _medoids(*tree, *codes, segments, frames, label_bitmask(size), numbers, masks)
    return numbers, masks


@kernel
def _medoids(
    nodes: np.ndarray,
    order: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
    segments: np.ndarray,
    frames: np.ndarray,
    frame: np.ndarray,
    numbers: np.ndarray,
    masks: np.ndarray,
) -> None:
    mean = np.empty(AREA, np.float32)
    for node in range(len(nodes)):
        members = order[nodes[node, START] : nodes[node, STOP]]
        if nodes[node, FEATURE] >= 0 or not len(members):
            continue
        mean_code(bits, valid, members, mean)
        # The squared distance from the mean, less a constant, is the sum of this over the bits that are set.
        cost = fill_patch(1) - fill_patch(2) * load_patch(mean, 0, SIDE)
        medoid, least = members[0], f32(np.inf)
        for i in members:
            distance = sum_where(cost, load_bitmask(bits, i))
            if distance < least:
                medoid, least = i, distance
        top, left = divmod(frames[medoid], segments.shape[1])
        numbers[node] = split_segments(segments[top : top + SIDE, left : left + SIDE], frame, masks[node])


@helper
def _flood(seed: object, room: object) -> object:
    while count_bits(dilate(seed) & room) > count_bits(seed):
        seed = dilate(seed) & room
    return seed


@kernel
def split_segments(patch: np.ndarray, frame: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` with the boards of a patch's connected segments, specks given to their neighbours. Return how many."""
    scratch = np.empty((2, SIDE), np.uint16)
    free, taken, n = load_bitmask(frame, 0), empty_bitmask(), 0
    while count_bits(free) and n < MAX_SEGMENTS:
        store_bitmask(scratch, 0, free)
        y, x = 0, 0
        while not scratch[0, y] >> x & 1:
            y, x = (y + 1, 0) if x == SIDE - 1 else (y, x + 1)
        for v in range(SIDE):
            scratch[0, v], scratch[1, v] = (v == y) << x, 0
            for u in range(SIDE):
                scratch[1, v] |= (patch[v, u] == patch[y, x]) << u
        segment = _flood(load_bitmask(scratch, 0), load_bitmask(scratch, 1) & free)
        free = free & ~segment
        if count_bits(segment) > SPECK:
            store_bitmask(out, n, segment)
            taken, n = taken | segment, n + 1
    while n and count_bits(load_bitmask(frame, 0) & ~taken):
        for k in range(n):
            more = dilate(load_bitmask(out, k)) & load_bitmask(frame, 0) & ~taken
            store_bitmask(out, k, load_bitmask(out, k) | more)
            taken = taken | more
    return n
