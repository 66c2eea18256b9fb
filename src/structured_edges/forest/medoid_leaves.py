"""Medoid leaves to a map of votes. Each position covers 16×16 working pixels, with a smaller label in the middle."""

import numpy as np

from ..runtime.compiling import f32, helper, kernel, u64
from ..runtime.simd import (
    SIDE,
    add_where,
    count_bits,
    dilate,
    empty_bitmask,
    fill_patch,
    load_bitmask,
    load_patch,
    mask_positive,
    store_bitmask,
    store_patch,
    sum_where,
)
from .label_frames import label_bitmask
from .model import MAX_SEGMENTS, Forest


class Masks:
    """A forest's medoid leaves, laid out for voting."""

    def __init__(self, forest: Forest) -> None:
        self.frame, self.boards = label_bitmask(forest.settings.label_size), forest.boards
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
        mask = load_bitmask(masks, a)
        share = f32(1) / f32(count_bits(mask))
        for c in range(channels):
            means[a, c] = sum_where(load_patch(colours, corner + c * height * width, width), mask) * share
    for a in range(n):
        store_bitmask(nearer, a * n + a, ~empty_bitmask())
        for b in range(a):
            bias = f32(0)
            for c in range(channels):
                bias += (means[b, c] - means[a, c]) * (means[a, c] + means[b, c])
            side = fill_patch(bias * f32(0.5))
            for c in range(channels):
                side = side + fill_patch(means[a, c] - means[b, c]) * load_patch(
                    colours, corner + c * height * width, width
                )
            bitmask = mask_positive(side)
            store_bitmask(nearer, a * n + b, bitmask)
            store_bitmask(nearer, b * n + a, ~bitmask)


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
    frame = load_bitmask(frames, 0)
    masks, grown = np.empty((MAX_SEGMENTS, SIDE), np.uint16), np.empty((MAX_SEGMENTS, SIDE), np.uint16)
    nearer = np.empty((MAX_SEGMENTS * MAX_SEGMENTS, SIDE), np.uint16)
    means = np.empty((MAX_SEGMENTS, len(colours)), np.float32)
    outlines, chosen = np.empty((voters, SIDE), np.uint16), np.empty(voters, np.uint32)
    for y in range(leaves.shape[1]):
        for x in range(leaves.shape[2]):
            voting = 0
            for voter in range(voters):
                chosen[u64(voting)] = leaves[voter, y, x]
                voting += leaves[voter, y, x] >= 0
            if not voting:
                continue
            for vote in range(voting):
                first, n = table[chosen[vote], 0], table[chosen[vote], 1]
                rest = frame
                for a in range(n - 1):
                    store_bitmask(masks, a, load_bitmask(boards, first + a))
                    rest = rest & ~load_bitmask(boards, first + a)
                store_bitmask(masks, n - 1, rest)
                if steps:
                    _compare(colours, (y * stride + rim) * colours.shape[2] + x * stride + rim, masks, n, means, nearer)
                for _ in range(steps):
                    # A pixel goes to the segment nearest in colour among those that it lies in or beside.
                    for a in range(n):
                        store_bitmask(grown, a, dilate(load_bitmask(masks, a)) & frame)
                    for a in range(n):
                        won = load_bitmask(grown, a)
                        for b in range(n):
                            won = won & (load_bitmask(nearer, a * n + b) | ~load_bitmask(grown, b))
                        store_bitmask(masks, a, won)
                once, twice = empty_bitmask(), empty_bitmask()
                for a in range(n):
                    beside = dilate(load_bitmask(masks, a))
                    once, twice = once | beside, twice | (once & beside)
                store_bitmask(outlines, vote, twice & frame)
            corner = (y * width + x) * stride
            sums = load_patch(out, corner, width)
            for vote in range(voting):
                sums = add_where(sums, load_bitmask(outlines, vote), fill_patch(1))
            store_patch(out, corner, width, sums)
