"""The table of features: the one definition that training and detection share.

A feature is ``planes[p1, y + dy1, x + dx1] - planes[p2, y + dy2, x + dx2]``, where (y, x) is the cell below and right
of a patch's centre. A feature that is a single value has the plane of zeros as `p2`. The table is int16
(feature, 2, 3), and holds ``(plane, dy, dx)`` for each of a feature's two ends.
"""

from itertools import combinations, product

import numpy as np

from ..settings import Settings
from .channels import measure_channel_margin

NEAR_DISTANCE = 3
"""The ends of a near pair are at most this many cells apart along each axis."""


def draw_feature_table(channels: int, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """Return the features of this many channels: single values, grid pairs, near pairs and far pairs, in that order."""
    side = settings.patch_size // settings.shrink
    half = side // 2
    fine_planes = 1 + 2 * np.arange(channels)
    coarse_planes = fine_planes + 1

    # The paper's features: every cell of the patch, and the differences between all cells of a coarse grid.
    cells = list(product(range(-half, side - half, settings.feature_step), repeat=2))
    singles = _on_each_plane([(cell, (0, 0)) for cell in cells], fine_planes)
    singles[:, 1, 0] = 0
    grid = [int((i + 0.5) * side / settings.grid_cells) - half for i in range(settings.grid_cells)]
    grid_pairs = _on_each_plane(list(combinations(product(grid, grid), 2)), coarse_planes)

    # Random pairs, most of them near the centre of the patch, which is at -0.5.
    first = rng.normal(-0.5, half / 2, (settings.near_pairs, 2))
    second = first + rng.integers(-NEAR_DISTANCE, NEAR_DISTANCE + 1, first.shape)
    near_pairs = _on_random_planes(first, second, half, fine_planes, rng)
    first, second = rng.normal(-0.5, half, (2, settings.far_pairs, 2))
    far_pairs = _on_random_planes(first, second, side, coarse_planes, rng)
    table = np.concatenate([singles, grid_pairs, near_pairs, far_pairs]).astype(np.int16)
    table[..., 1:] += -table[..., 1:] % settings.feature_step
    return table[(table[:, 0] != table[:, 1]).any(axis=1)]


def _on_each_plane(pairs: list, planes: np.ndarray) -> np.ndarray:
    """Return the features that compare each pair of (dy, dx) on each of the planes."""
    table = np.empty((len(planes), len(pairs), 2, 3), int)
    table[..., 0] = planes[:, None, None]
    table[..., 1:] = np.reshape(pairs, (-1, 2, 2))
    return table.reshape(-1, 2, 3)


def _on_random_planes(
    first: np.ndarray, second: np.ndarray, limit: int, planes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return features that compare `first` with `second`, (n, 2) points rounded to cells within `limit`."""
    plane = rng.choice(planes, (len(first), 1))
    ends = [np.hstack([plane, np.clip(np.rint(end), -limit, limit - 1)]) for end in (first, second)]
    return np.stack(ends, axis=1)


def measure_feature_radius(table: np.ndarray, settings: Settings) -> tuple[int, int]:
    """Return how many cells away features read the planes, and how many more cells of the image those planes need."""
    distances = np.abs(table[..., 1:].astype(int)).max(axis=-1, initial=0)
    blur_radii = np.where(table[..., 0] % 2, settings.fine_blur, settings.coarse_blur)
    feature_radius = int(distances.max(initial=0))
    with_blur = int((distances + blur_radii).max(initial=0))
    return feature_radius, with_blur - feature_radius + measure_channel_margin(settings)


def compute_offsets(table: np.ndarray, plane: int, row: int, column: int) -> np.ndarray:
    """Return int64 (feature, 2): each feature's offsets into a flat array of planes with these three strides."""
    return table.astype(np.int64) @ np.array([plane, row, column])
