"""Medoid leaves to a map of votes. Each position covers 16×16 working pixels, with a smaller label in the middle."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..image.filters import blur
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
from ..settings import Settings
from .checks import all_between, require
from .label_frames import label_bitmask

MAX_SEGMENTS = 8


@dataclass(frozen=True, eq=False)
class MedoidLeaves:
    """The medoid leaves of all trees. Each is the segmentation of one training patch."""

    leaf_segments: np.ndarray
    """uint8: how many segments each leaf has."""
    boards: np.ndarray
    """uint16 (segment, 16): the bitmasks of all but the last segment of each leaf. The field is named as in files."""

    outputs: ClassVar[tuple[str, ...]] = ("boundary",)
    has_segments: ClassVar[bool] = True
    faintest: ClassVar[float] = 0.0

    @property
    def numbers(self) -> range:
        """The numbers by which trees may refer to a leaf. -1 is a leaf without a boundary, which casts no vote."""
        return range(-1, len(self.leaf_segments))

    @cached_property
    def _table(self) -> np.ndarray:
        """int32 (leaf, 2): each leaf's first bitmask, and its number of segments."""
        stored = self.leaf_segments.astype(np.int32) - 1
        return np.stack([np.cumsum(stored) - stored, stored + 1], axis=1).astype(np.int32)

    def check(self) -> None:
        counts = self.leaf_segments
        require(counts.dtype == np.uint8 and self.boards.dtype == np.uint16, "array types")
        require(counts.ndim == 1 and all_between(counts, 2, MAX_SEGMENTS), "leaves")
        require(self.boards.shape == (int(counts.sum()) - len(counts), SIDE), "leaves")

    def vote(
        self, reached: np.ndarray, stride: int, outputs: int, image: np.ndarray, rim: int, settings: Settings
    ) -> np.ndarray:
        """Return float32 (1, y, x): how many of the (voter, y, x) leaves that were `reached` put a boundary there.

        Each leaf's segments are first sharpened on `image`, (channel, y, x), which has `rim` more pixels all round.
        """
        colours = blur(np.nan_to_num(image), 1) if settings.sharpen else image
        frame = label_bitmask(settings.label_size)
        votes = np.zeros((1, *((side - 1) * stride + SIDE for side in reached.shape[1:])), np.float32)
        _vote_masks(reached, stride, self._table, self.boards, frame, colours, rim, settings.sharpen, votes[0])
        return votes

    def convert_votes(self, mean_votes: np.ndarray) -> None:
        """Leave the votes as they are: the share of leaves that see a boundary is its strength."""


@helper
def _compare(
    colours: np.ndarray, corner: int, masks: np.ndarray, n: int, means: np.ndarray, nearer: np.ndarray
) -> None:
    """Set bitmask ``a * n + b`` of `nearer` to the pixels whose colour is nearer to segment a's mean than to b's."""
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
    bitmasks: np.ndarray,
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
                    store_bitmask(masks, a, load_bitmask(bitmasks, first + a))
                    rest = rest & ~load_bitmask(bitmasks, first + a)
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
