"""The patches that reach a leaf to what the leaf keeps: their mean boundary map, or their medoid's segments."""

import numpy as np

from ..compiling import helper, kernel
from ..forest import MAX_SEGMENTS
from ..lanes import AREA, SIDE, add_where, board_at, count, dilate, empty_board, filled, load, set_board, store, total
from ..leaf_shapes import label_board
from .codes import Codes
from .growing import CHILD, FEATURE, START, STOP, Grown
from .targets import mean_code

F = np.float32
SPECK = 5
"""Segments of this many pixels or fewer are merged away."""
PRIOR = 2.0
"""A mean leaf counts its parent's map as this many patches. That also fills pixels that its own labels leave unknown."""
FAINTEST = 0.2
"""A weighted leaf in which a smaller share of the patches has a boundary is blank."""


def mean_maps(tree: Grown, marked: np.ndarray, known: np.ndarray, size: int) -> np.ndarray:
    """Return uint8 (node, size, size): the share of each node's patches that are marked at a pixel, out of 255."""
    sums = np.empty((2, len(tree.nodes), AREA), np.float32)
    _sum_boards(tree.nodes, tree.order, marked, sums[0])
    _sum_boards(tree.nodes, tree.order, known, sums[1])
    _lean_on_parents(tree.nodes, F(PRIOR), sums[0], sums[1])
    rim = (SIDE - size) // 2
    return (sums[0].reshape(-1, SIDE, SIDE)[:, rim : rim + size, rim : rim + size] * F(255) + F(0.5)).astype(np.uint8)


@kernel
def _sum_boards(nodes: np.ndarray, order: np.ndarray, boards: np.ndarray, out: np.ndarray) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] >= 0:
            sums = load(out, nodes[node, CHILD] * AREA, SIDE) + load(out, (nodes[node, CHILD] + 1) * AREA, SIDE)
        else:
            sums = filled(0)
            for i in order[nodes[node, START] : nodes[node, STOP]]:
                sums = add_where(sums, board_at(boards, i), filled(1))
        store(out, node * AREA, SIDE, sums)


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
    tree: Grown, codes: Codes, outlines: np.ndarray, segments: np.ndarray, frames: np.ndarray, size: int, weighted: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each node's number of segments (under 2 unless it is a leaf with a boundary), weight and boards.

    A `weighted` leaf takes its medoid among the patches that have a boundary, and votes as strongly as they agree.
    """
    n = len(tree.nodes)
    numbers, weights = np.zeros(n, np.uint8), np.full(n, 255, np.uint8)
    masks = np.zeros((n, MAX_SEGMENTS, SIDE), np.uint16)
    frame = label_board(size)
    _medoids(*tree, *codes, outlines & frame, segments, frames, frame, weighted, numbers, weights, masks)
    return numbers, weights, masks


@kernel
def _medoids(
    nodes: np.ndarray,
    order: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
    outlines: np.ndarray,
    segments: np.ndarray,
    frames: np.ndarray,
    frame: np.ndarray,
    weighted: bool,
    numbers: np.ndarray,
    weights: np.ndarray,
    masks: np.ndarray,
) -> None:
    mean = np.empty(AREA, np.float32)
    for node in range(len(nodes)):
        if nodes[node, FEATURE] >= 0:
            continue
        members = order[nodes[node, START] : nodes[node, STOP]]
        candidates, n = np.empty_like(members), 0
        for i in members:
            candidates[n] = i
            n += not weighted or count(board_at(outlines, i)) > 0
        if n <= FAINTEST * len(members):
            continue
        mean_code(bits, valid, candidates[:n], mean)
        # The squared distance from the mean, less a constant, is the sum of this over the bits that are set.
        cost = filled(1) - filled(2) * load(mean, 0, SIDE)
        medoid, least = candidates[0], F(np.inf)
        for i in candidates[:n]:
            distance = total(cost, board_at(bits, i))
            if distance < least:
                medoid, least = i, distance
        top, left = divmod(frames[medoid], segments.shape[1])
        numbers[node] = split_segments(segments[top : top + SIDE, left : left + SIDE], frame, masks[node])
        if weighted:
            agreement = 0.0
            for i in candidates[:n]:
                found = count(board_at(outlines, medoid) & dilate(dilate(dilate(board_at(outlines, i)))))
                agreement += found / count(board_at(outlines, medoid))
            weights[node] = 255 * agreement / len(members)


@helper
def _flood(seed: object, room: object) -> object:
    while count(dilate(seed) & room) > count(seed):
        seed = dilate(seed) & room
    return seed


@kernel
def split_segments(patch: np.ndarray, frame: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` with the boards of a patch's connected segments, specks given to their neighbours. Return how many."""
    scratch = np.empty((2, SIDE), np.uint16)
    free, taken, n = board_at(frame, 0), empty_board(), 0
    while count(free) and n < MAX_SEGMENTS:
        set_board(scratch, 0, free)
        y, x = 0, 0
        while not scratch[0, y] >> x & 1:
            y, x = (y + 1, 0) if x == SIDE - 1 else (y, x + 1)
        for v in range(SIDE):
            scratch[0, v], scratch[1, v] = (v == y) << x, 0
            for u in range(SIDE):
                scratch[1, v] |= (patch[v, u] == patch[y, x]) << u
        segment = _flood(board_at(scratch, 0), board_at(scratch, 1) & free)
        free = free & ~segment
        if count(segment) > SPECK:
            set_board(out, n, segment)
            taken, n = taken | segment, n + 1
    while n and count(board_at(frame, 0) & ~taken):
        for k in range(n):
            more = dilate(board_at(out, k)) & board_at(frame, 0) & ~taken
            set_board(out, k, board_at(out, k) | more)
            taken = taken | more
    return n
