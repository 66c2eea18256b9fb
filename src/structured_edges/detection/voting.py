"""Medoid leaves to a map of votes. Each position covers 16×16 working pixels, with a smaller label in the middle."""

import numpy as np

from ..compiling import F, U, helper, kernel
from ..forest import MAX_SEGMENTS, Forest
from ..lanes import (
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


class Masks:
    """A forest's medoid leaves, laid out for voting."""

    def __init__(self, forest: Forest) -> None:
        self.frame, self.boards = label_board(forest.settings.label_size), forest.boards
        stored = forest.leaf_segments.astype(np.int32) - 1
        self.table = np.stack([np.cumsum(stored) - stored, stored + 1], axis=1).astype(np.int32)

    def votes(self, leaves: np.ndarray, stride: int, colours: np.ndarray, rim: int, steps: int) -> np.ndarray:
        """Return float32 (1, y, x) counts of votes.

        Masks are first sharpened by `steps` on `colours`, (channel, y, x), which has `rim` more pixels all round.
        """
        out = np.zeros((1, *((side - 1) * stride + SIDE for side in leaves.shape[1:])), np.float32)
        _vote_masks(leaves, stride, self.table, self.boards, self.frame, colours, rim, steps, out[0])
        return out


@helper
def _compare(
    colours: np.ndarray, corner: int, masks: np.ndarray, n: int, means: np.ndarray, nearer: np.ndarray
) -> None:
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
    width, voters = out.shape[1], len(leaves)
    frame = board_at(frames, 0)
    masks, grown = np.empty((MAX_SEGMENTS, SIDE), np.uint16), np.empty((MAX_SEGMENTS, SIDE), np.uint16)
    nearer = np.empty((MAX_SEGMENTS * MAX_SEGMENTS, SIDE), np.uint16)
    means = np.empty((MAX_SEGMENTS, len(colours)), np.float32)
    outlines, chosen = np.empty((voters, SIDE), np.uint16), np.empty(voters, np.uint32)
    for y in range(leaves.shape[1]):
        for x in range(leaves.shape[2]):
            voting = 0
            for voter in range(voters):
                chosen[U(voting)] = leaves[voter, y, x]
                voting += leaves[voter, y, x] >= 0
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
                sums = add_where(sums, board_at(outlines, vote), filled(1))
            store(out, corner, width, sums)
