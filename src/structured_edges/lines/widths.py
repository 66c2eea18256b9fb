"""The width of lines in the image: the full width at half the height of the mean profile across each branch."""

from collections.abc import Callable
from math import ceil

import numpy as np

from ..image.windows import Window, Zoom
from ..runtime.compiling import kernel
from ..runtime.workers import Workers
from .curves import Curves

RADII = np.concatenate([np.arange(0, 4, 0.5), np.arange(4, 12), np.arange(12, 33, 2)])
"""The distances from a line, in the pixels in which it was traced, at which the image is read on either side."""
OFFSETS = np.concatenate([-RADII[:0:-1], RADII])
EVERY = 3
"""A profile is read at one point in this many."""
BLOCK = 3072
"""The image is read in squares of at most about this side."""
LEVEL = 1.15
"""A profile has reached the background where going twice as far adds less than this factor to its contrast."""
BALANCE = 0.35
"""With less than this share of one side's contrast or width on the other, a profile is a step, which has no width."""


def measure_widths(
    curves: Curves,
    read: Callable[[Window], np.ndarray],
    shape: tuple[int, ...],
    zoom: Zoom,
    polarity: int,
    workers: Workers,
) -> np.ndarray:
    """Return the width of each curve in working pixels, or NaN if it has none.

    `read` returns float32 pixels of the image, which has this `shape`, and in whose pixels the curves lie. `zoom`
    leads from those to working pixels. `polarity` is 1 for bright lines, -1 for dark ones and 0 for either.
    """
    owners = curves.owners
    depths = np.arange(len(owners)) - curves.starts[owners]
    # The tips are left out, as other lines meet there.
    samples = np.flatnonzero((depths % EVERY == 2) & (depths < curves.sizes[owners] - 2))
    tangents = (curves.points[samples + 2] - curves.points[samples - 2]) * zoom
    normals = tangents[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None] / zoom
    points = curves.points[samples]
    owners = owners[samples]

    blocks = ((points - points.min(axis=0, initial=np.inf)) // BLOCK).astype(np.int64) @ (shape[1], 1)
    order = np.argsort(blocks, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(order) else []

    def add_up(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low = points[group].min(axis=0).astype(int).tolist()
        high = points[group].max(axis=0).astype(int).tolist()
        window = Window(low[0], high[0], low[1], high[1]).grown(ceil(RADII[-1] / min(zoom)) + 3).clipped(shape)
        present, rows = np.unique(owners[group], return_inverse=True)
        sums = np.zeros((len(present), 2, len(OFFSETS)))
        _add_profiles(read(window), points[group] - (window.top, window.left), normals[group], rows, OFFSETS, sums)
        return present, sums.astype(np.float32)

    totals = np.zeros((len(curves), 2, len(OFFSETS)), np.float32)
    for present, sums in workers.map("Measuring widths", add_up, groups):
        totals[present] += sums
    with np.errstate(invalid="ignore"):
        return measure_profile_widths(totals[:, 0] / totals[:, 1], polarity)


def measure_profile_widths(profiles: np.ndarray, polarity: int) -> np.ndarray:
    """Return the full width at half maximum of profiles that were read at `OFFSETS`. They may end in NaN."""
    middle = len(RADII) - 1
    # (profile, side, radius): how far each value lies below that on the line.
    drops = profiles[:, middle, None, None] - np.stack([profiles[:, middle::-1], profiles[:, middle:]], axis=1)
    drops = np.nan_to_num(drops)
    drops *= polarity or np.sign(drops[..., RADII <= 8].sum(axis=(1, 2), keepdims=True))
    # The line may have been traced up to a pixel beside the top of its profile.
    drops -= drops[..., RADII <= 1].min(axis=(1, 2), keepdims=True)
    drops[..., 0] = 0
    reached = np.maximum.accumulate(drops, axis=-1)

    at_double = reached[..., np.minimum(np.searchsorted(RADII, 2 * RADII), middle)]
    is_level = (at_double <= LEVEL * reached) & (reached >= 0.4 * reached[..., -1:])
    contrast = np.take_along_axis(at_double, is_level.argmax(axis=-1)[..., None], axis=-1)

    after = np.maximum((reached >= contrast / 2).argmax(axis=-1), 1)[..., None]
    below, above = (np.take_along_axis(reached, index, axis=-1) for index in (after - 1, after))
    share = (contrast / 2 - below) / np.maximum(above - below, 1e-30)
    half_widths = RADII[after - 1] + share * (RADII[after] - RADII[after - 1])
    is_line = contrast.min(axis=(1, 2)) > BALANCE * contrast.max(axis=(1, 2))
    # Beside a step the image may well drop again, but only beyond the object that the step belongs to.
    is_line &= half_widths.min(axis=(1, 2)) > BALANCE * (half_widths.max(axis=(1, 2)) - 1)
    return np.where(is_line, half_widths.sum(axis=(1, 2)), np.nan)


@kernel
def _add_profiles(
    image: np.ndarray, points: np.ndarray, normals: np.ndarray, rows: np.ndarray, offsets: np.ndarray, sums: np.ndarray
) -> None:
    """Add to ``sums[row, 0]`` the image along each normal, less its value on the line. Count in ``sums[row, 1]``."""
    values = np.empty(len(offsets))
    for i in range(len(points)):
        for k in range(len(offsets)):
            y = points[i, 0] + offsets[k] * normals[i, 0]
            x = points[i, 1] + offsets[k] * normals[i, 1]
            values[k] = np.nan
            if 0 <= y < image.shape[0] - 1 and 0 <= x < image.shape[1] - 1:
                top, left = int(y), int(x)
                upper = image[top, left] + (x - left) * (image[top, left + 1] - image[top, left])
                lower = image[top + 1, left] + (x - left) * (image[top + 1, left + 1] - image[top + 1, left])
                values[k] = upper + (y - top) * (lower - upper)
        for k in range(len(offsets)):
            difference = values[k] - values[len(offsets) // 2]
            if np.isfinite(difference):
                sums[rows[i], 0, k] += difference
                sums[rows[i], 1, k] += 1
