"""Leaves to a map of votes. Each position covers 16×16 working pixels, with a smaller label in the middle."""

import numpy as np

from ..compiling import helper, kernel
from ..forest import MAX_SEGMENTS, Forest
from ..lanes import (
    AREA,
    SIDE,
    add_where,
    board_at,
    count,
    dilate,
    empty_board,
    filled,
    load,
    positive,
    set_board,
    store,
    total,
)
from ..leaf_shapes import label_board

F = np.float32


class Leaves:
    """A forest's leaves, laid out for voting."""

    def __init__(self, forest: Forest) -> None:
        size = forest.settings.label_size
        self.are_maps = forest.settings.leaves == "mean"
        self.frame = label_board(size)
        self.boards = forest.boards
        stored = forest.leaf_segments.astype(np.int32) - 1
        self.table = np.stack([np.cumsum(stored) - stored, stored + 1, forest.leaf_weights], axis=1).astype(np.int32)
        rim = [((SIDE - size) // 2,) * 2] * 2
        self.maps = np.ascontiguousarray(np.pad(forest.maps, [(0, 0), (0, 0), *rim]).swapaxes(0, 1))

    def votes(self, leaves: np.ndarray, stride: int, layers: int, colours: np.ndarray, rim: int, steps: int) -> np.ndarray:
        """Return float32 (layer, y, x) sums of votes, each out of 255.

        Masks are first sharpened by `steps` on `colours`, (channel, y, x), which has `rim` more pixels all round.
        """
        height, width = ((side - 1) * stride + SIDE for side in leaves.shape[:2])
        out = np.zeros((layers, height, width), np.float32)
        if self.are_maps:
            for layer in range(layers):
                _vote_maps(leaves, stride, self.maps[layer], out[layer])
        else:
            _vote_masks(leaves, stride, self.table, self.boards, self.frame, colours, rim, steps, out[0])
        return out


@kernel
def _vote_maps(leaves: np.ndarray, stride: int, maps: np.ndarray, out: np.ndarray) -> None:
    width = out.shape[1]
    for y in range(leaves.shape[0]):
        for x in range(leaves.shape[1]):
            sums, voted = filled(0), False
            for voter in range(leaves.shape[2]):
                if leaves[y, x, voter] >= 0:
                    sums, voted = sums + load(maps, leaves[y, x, voter] * AREA, SIDE), True
            if voted:
                corner = (y * width + x) * stride
                store(out, corner, width, load(out, corner, width) + sums)


@helper
def _compare(colours: np.ndarray, corner: int, masks: np.ndarray, n: int, means: np.ndarray, nearer: np.ndarray) -> None:
    """Set board ``a * n + b`` of `nearer` to the pixels whose colour is nearer to segment a's mean than to b's."""
    channels, height, width = colours.shape
    for a in range(n):
        mask = board_at(masks, a)
        share = F(1) / F(count(mask))
        for c in range(channels):
            means[a, c] = total(load(colours, corner + c * height * width, width), mask) * share
    for a in range(n):
        set_board(nearer, a * n + a, ~empty_board())
        for b in range(a):
            bias = F(0)
            for c in range(channels):
                bias += (means[b, c] - means[a, c]) * (means[a, c] + means[b, c])
            side = filled(bias * F(0.5))
            for c in range(channels):
                side = side + filled(means[a, c] - means[b, c]) * load(colours, corner + c * height * width, width)
            board = positive(side)
            set_board(nearer, a * n + b, board)
            set_board(nearer, b * n + a, ~board)


@kernel
def _vote_masks(
    leaves: np.ndarray,
    stride: int,
    table: np.ndarray,
    boards: np.ndarray,
    frames: np.ndarray,
    colours: np.ndarray,
    rim: int,
    steps: int,
    out: np.ndarray,
) -> None:
    width, voters = out.shape[1], leaves.shape[2]
    frame = board_at(frames, 0)
    masks, grown = np.empty((MAX_SEGMENTS, SIDE), np.uint16), np.empty((MAX_SEGMENTS, SIDE), np.uint16)
    nearer = np.empty((MAX_SEGMENTS * MAX_SEGMENTS, SIDE), np.uint16)
    means = np.empty((MAX_SEGMENTS, len(colours)), np.float32)
    outlines, chosen = np.empty((voters, SIDE), np.uint16), np.empty(voters, np.uint32)
    for y in range(leaves.shape[0]):
        for x in range(leaves.shape[1]):
            voting = 0
            for voter in range(voters):
                chosen[np.uint64(voting)] = leaves[y, x, voter]
                voting += leaves[y, x, voter] >= 0
            if not voting:
                continue
            for vote in range(voting):
                first, n = table[chosen[vote], 0], table[chosen[vote], 1]
                rest = frame
                for a in range(n - 1):
                    set_board(masks, a, board_at(boards, first + a))
                    rest = rest & ~board_at(boards, first + a)
                set_board(masks, n - 1, rest)
                if steps:
                    _compare(colours, (y * stride + rim) * colours.shape[2] + x * stride + rim, masks, n, means, nearer)
                for _ in range(steps):
                    # A pixel goes to the segment nearest in colour among those that it lies in or beside.
                    for a in range(n):
                        set_board(grown, a, dilate(board_at(masks, a)) & frame)
                    for a in range(n):
                        won = board_at(grown, a)
                        for b in range(n):
                            won = won & (board_at(nearer, a * n + b) | ~board_at(grown, b))
                        set_board(masks, a, won)
                once, twice = empty_board(), empty_board()
                for a in range(n):
                    beside = dilate(board_at(masks, a))
                    once, twice = once | beside, twice | (once & beside)
                set_board(outlines, vote, twice & frame)
            corner = (y * width + x) * stride
            sums = load(out, corner, width)
            for vote in range(voting):
                sums = add_where(sums, board_at(outlines, vote), filled(table[chosen[vote], 2]))
            store(out, corner, width, sums)
