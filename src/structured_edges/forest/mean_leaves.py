"""Mean leaves: 16×16 maps of log-odds. Their mean over all votes gives the probability of boundary or foreground."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..runtime.compiling import f32, helper, kernel, u64
from ..runtime.memory import allocate_aligned, allocate_scratch
from ..runtime.simd import (
    AREA,
    LINE_BYTES,
    SIDE,
    add_row,
    fill_patch,
    load_patch,
    load_tally,
    prefetch,
    store_patch,
    store_tally,
)
from ..settings import Settings
from .checks import require
from .maps import OUTPUTS

STEPS = 4
"""A stored value of this size stands for log-odds of 1."""
MOST_LEAVES = 4_000_000
STRIPS = 4
"""Votes are added for this many columns of positions at a time."""
VOTERS_A_TALLY = 16
"""With this many voters, the 16 positions above one another that can cover a pixel still sum to less than 2**15."""


@dataclass(frozen=True, eq=False)
class MeanLeaves:
    """The mean leaves of all trees."""

    maps: np.ndarray
    """int8 (leaf, output, 16, 16): the log-odds of each of `outputs`, times `STEPS`."""

    has_segments: ClassVar[bool] = False
    """Without segments to sharpen, the summed votes are pulled onto the image's detail instead."""
    faintest: ClassVar[float] = 0.005
    """A boundary probability below this is no edge at all."""

    def __post_init__(self) -> None:
        # Voting is bound by memory, and a map that starts on a cache line lies on four lines, not five.
        aligned = allocate_aligned(self.maps.shape, self.maps.dtype)
        aligned[...] = self.maps
        object.__setattr__(self, "maps", aligned)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of what these leaves predict."""
        return OUTPUTS[: self.maps.shape[1]]

    @property
    def numbers(self) -> range:
        """The numbers by which trees may refer to a leaf."""
        return range(len(self.maps))

    def check(self) -> None:
        require(self.maps.dtype == np.int8, "array types")
        require(self.maps.shape[1:] in ((1, SIDE, SIDE), (2, SIDE, SIDE)) and len(self.maps) <= MOST_LEAVES, "leaves")

    def vote(
        self, reached: np.ndarray, stride: int, outputs: int, image: np.ndarray, rim: int, settings: Settings
    ) -> np.ndarray:
        """Return float32 (output, y, x), the sum of the votes of the (voter, y, x) leaves that were `reached`."""
        return sum_leaf_maps(reached, stride, self.maps, outputs)

    def convert_votes(self, mean_votes: np.ndarray) -> None:
        """Turn mean votes into probabilities, in place."""
        apply_logistic(mean_votes.reshape(-1), f32(1 / STEPS))


def count_votes_per_pixel(settings: Settings, stride: int) -> int:
    """Return how many labels cover each pixel."""
    return settings.voting * (settings.label_size // stride) ** 2


def sum_leaf_maps(leaves: np.ndarray, stride: int, maps: np.ndarray, layers: int) -> np.ndarray:
    """Add up some `layers` of (leaf, layer, 16, 16) `maps` over (voter, y, x) `leaves`, as float32 (layer, y, x)."""
    height, width = ((side - 1) * stride + SIDE for side in leaves.shape[1:])
    out = allocate_scratch((layers, height, width))
    out.fill(0)
    if maps.dtype == np.int8:
        strips = allocate_aligned((STRIPS, layers, height, SIDE), np.int16)
        for first in range(0, len(leaves), VOTERS_A_TALLY):
            _sum_integer_maps(leaves[first : first + VOTERS_A_TALLY], stride, maps, strips, out)
    else:
        _sum_maps(leaves, stride, maps, out)
    return out


@kernel
def _sum_integer_maps(leaves: np.ndarray, stride: int, maps: np.ndarray, strips: np.ndarray, out: np.ndarray) -> None:
    """Sum each column of positions in a strip of its own, 16 pixels wide, and then add the strip to `out`.

    Within a strip a map covers consecutive memory, and 16-bit sums take half the instructions of floats.
    """
    voters, rows, columns = leaves.shape
    layers, height, _ = out.shape
    flat_strips = strips.reshape(-1)
    for left in range(0, columns, STRIPS):
        count = min(STRIPS, columns - left)
        for i in range(len(flat_strips)):
            flat_strips[i] = 0
        for y in range(rows):
            for strip in range(count):
                for layer in range(layers):
                    start = ((strip * layers + layer) * height + y * stride) * SIDE
                    tally = load_tally(strips, start)
                    for voter in range(voters):
                        below = leaves[u64(voter), u64(min(y + 1, rows - 1)), u64(left + strip)]
                        for line in range(0, AREA, LINE_BYTES):
                            prefetch(maps, (below * maps.shape[1] + layer) * AREA + line)
                        leaf = leaves[u64(voter), u64(y), u64(left + strip)]
                        tally = tally + load_tally(maps, (leaf * maps.shape[1] + layer) * AREA)
                    store_tally(strips, start, tally)
        for layer in range(layers):
            for strip in range(count):
                for y in range(height):
                    source = ((strip * layers + layer) * height + y) * SIDE
                    add_row(out, (layer * height + y) * out.shape[2] + (left + strip) * stride, strips, source)


@kernel
def _sum_maps(leaves: np.ndarray, stride: int, maps: np.ndarray, out: np.ndarray) -> None:
    layers, height, width = out.shape
    for y in range(leaves.shape[1]):
        for x in range(leaves.shape[2]):
            for layer in range(layers):
                corner = (layer * height + y * stride) * width + x * stride
                sums = fill_patch(0)
                for voter in range(len(leaves)):
                    ahead = leaves[voter, y, min(x + 2, leaves.shape[2] - 1)]
                    for line in range(0, AREA, LINE_BYTES):
                        prefetch(maps, (ahead * maps.shape[1] + layer) * AREA + line)
                    sums = sums + load_patch(maps, (leaves[voter, y, x] * maps.shape[1] + layer) * AREA, SIDE)
                store_patch(out, corner, width, load_patch(out, corner, width) + sums)


@helper
def _logistic(odds: float) -> float:
    """The logistic function, with an exponential that the compiler can vectorise."""
    small = min(max(odds, f32(-16)), f32(16)) * f32(-1 / 64)
    power = f32(1) + small * (f32(1) + small * (f32(0.5) + small * f32(1 / 6)))
    for _ in range(6):
        power *= power
    return f32(1) / (f32(1) + power)


@kernel
def apply_logistic(odds: np.ndarray, factor: float) -> None:
    """Turn flat log-odds, times `factor`, into probabilities, in place."""
    for i in range(len(odds)):
        odds[i] = _logistic(odds[i] * factor)
