"""Mean leaves: 16×16 maps of log-odds, whose sum over all votes gives the chance of a boundary or of foreground."""

import numpy as np

from .compiling import F, helper, kernel
from .lanes import AREA, LINE_BYTES, SIDE, filled, load, prefetch, store
from .settings import Settings

STEPS = 4
"""A stored map counts log-odds in this many steps a unit."""


def votes_a_pixel(settings: Settings, stride: int) -> int:
    """Return how many labels cover each pixel."""
    return settings.voting * (settings.label_size // stride) ** 2


def summed(leaves: np.ndarray, stride: int, maps: np.ndarray, layers: int) -> np.ndarray:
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
                sums = filled(0)
                for voter in range(len(leaves)):
                    ahead = leaves[voter, y, min(x + 2, leaves.shape[2] - 1)]
                    for line in range(0, AREA, LINE_BYTES):
                        prefetch(maps, (ahead * maps.shape[1] + layer) * AREA + line)
                    sums = sums + load(maps, (leaves[voter, y, x] * maps.shape[1] + layer) * AREA, SIDE)
                store(out, corner, width, load(out, corner, width) + sums)


@helper
def _chance(odds: float) -> float:
    """The logistic function, with an exponential that the compiler can vectorise."""
    small = min(max(odds, F(-16)), F(16)) * F(-1 / 64)
    power = F(1) + small * (F(1) + small * (F(0.5) + small * F(1 / 6)))
    for _ in range(6):
        power *= power
    return F(1) / (F(1) + power)


@kernel
def to_chances(odds: np.ndarray, factor: float) -> None:
    """Turn flat log-odds, times `factor`, into chances."""
    for i in range(len(odds)):
        odds[i] = _chance(odds[i] * factor)
