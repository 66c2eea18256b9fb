"""Mean leaves: 16×16 maps of log-odds. Their mean over all votes gives the probability of boundary or foreground."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..runtime.compiling import f32, helper, kernel
from ..runtime.simd import AREA, LINE_BYTES, SIDE, fill_patch, load_patch, prefetch, store_patch
from ..settings import Settings
from .checks import require
from .maps import OUTPUTS

STEPS = 4
"""A stored value of this size stands for log-odds of 1."""
MOST_LEAVES = 4_000_000


@dataclass(frozen=True, eq=False)
class MeanLeaves:
    """The mean leaves of all trees."""

    maps: np.ndarray
    """int8 (leaf, output, 16, 16): the log-odds of each of `outputs`, times `STEPS`."""

    has_segments: ClassVar[bool] = False
    """Without segments to sharpen, the summed votes are pulled onto the image's detail instead."""
    faintest: ClassVar[float] = 0.005
    """A boundary probability below this is no edge at all."""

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
    out = np.zeros((layers, *((side - 1) * stride + SIDE for side in leaves.shape[1:])), np.float32)
    _sum_maps(leaves, stride, maps, out)
    return out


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
