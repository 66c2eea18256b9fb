"""Mean leaves: 16×16 maps of log-odds, whose sum over all votes gives the chance of a boundary or of foreground."""

import numpy as np

from ..runtime.compiling import f32, helper, kernel
from ..runtime.simd import AREA, LINE_BYTES, SIDE, fill_patch, load_patch, prefetch, store_patch
from ..settings import Settings

STEPS = 4
"""A stored map counts log-odds in this many steps a unit."""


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
    """Turn flat log-odds, times `factor`, into chances."""
    for i in range(len(odds)):
        odds[i] = _logistic(odds[i] * factor)
