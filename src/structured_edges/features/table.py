"""The table of features: the one definition that training and detection share.

A feature is ``planes[p1, y + dy1, x + dx1] - planes[p2, y + dy2, x + dx2]``, where (y, x) is the cell below and right
of a patch's centre. A single value has the plane of zeros as `p2`. The table is int16 (feature, 2, [plane, dy, dx]).
"""

from itertools import combinations, product

import numpy as np

from ..settings import Settings
from .channels import margin

NEAR = 3


def draw_feature_table(channels: int, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """Return the single values, grid pairs, near pairs and far pairs of this many channels."""
    side = settings.patch_size // settings.shrink
    half, fine = side // 2, 1 + 2 * np.arange(channels)
    cells = range(-half, side - half)
    singles = np.array([[[0, y, x], [0, 0, 0]] for y, x in product(cells, cells)])
    singles = singles + fine[:, None, None, None] * np.array([[1, 0, 0], [0, 0, 0]])
    grid = [int((i + 0.5) * side / settings.grid_cells) - half for i in range(settings.grid_cells)]
    pairs = np.array(list(combinations(product([0], grid, grid), 2)), int).reshape(-1, 2, 3)
    pairs = pairs + (fine + 1)[:, None, None, None] * np.array([1, 0, 0])

    def random_pairs(planes: np.ndarray, first: np.ndarray, second: np.ndarray, limit: int) -> np.ndarray:
        plane = rng.choice(planes, (len(first), 1))
        ends = [np.hstack([plane, np.clip(np.rint(end), -limit, limit - 1)]) for end in (first, second)]
        return np.stack(ends, axis=1)

    first = rng.normal(-0.5, half / 2, (settings.near_pairs, 2))
    near = random_pairs(fine, first, first + rng.integers(-NEAR, NEAR + 1, first.shape), half)
    first, second = rng.normal(-0.5, half, (2, settings.far_pairs, 2))
    far = random_pairs(fine + 1, first, second, side)
    return np.concatenate([singles.reshape(-1, 2, 3), pairs.reshape(-1, 2, 3), near, far]).astype(np.int16)


def measure_feature_radius(table: np.ndarray, settings: Settings) -> tuple[int, int]:
    """Return how far features look from their cell, and the further rim that planes need, both in cells."""
    distance = np.abs(table[..., 1:].astype(int)).max(axis=-1, initial=0)
    blurred = distance + np.where(table[..., 0] % 2, settings.fine_blur, settings.coarse_blur)
    feature_radius = int(distance.max(initial=0))
    return feature_radius, int(blurred.max(initial=0)) - feature_radius + margin(settings)


def compute_offsets(table: np.ndarray, plane: int, row: int, column: int) -> np.ndarray:
    """Return each feature's two offsets into a flat array of planes with these strides."""
    return table.astype(np.int64) @ np.array([plane, row, column])
