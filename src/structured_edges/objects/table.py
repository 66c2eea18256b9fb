"""A label image to a table of its objects."""

from collections.abc import Sequence

import numpy as np


def object_table(objects: np.ndarray, pixel_size: Sequence[float] | None = None) -> dict[str, np.ndarray]:
    """Return columns of label, slice, centre and size.

    `pixel_size` is in micrometres along (y, x), or along (z, y, x) for 3D objects. Without it, lengths are in pixels.
    """
    return measure(objects, pixel_size or (1, 1), "um" if pixel_size else "px")


def measure(objects: np.ndarray, spacing: Sequence[float], unit: str) -> dict[str, np.ndarray]:
    dimensions, last = len(spacing), int(objects.max())
    sizes, sums = np.zeros(last + 1), np.zeros((objects.ndim, last + 1))
    for index in np.ndindex(objects.shape[:-2]):
        ys, xs = np.nonzero(objects[index])
        if not len(ys):
            continue
        labels = objects[index][ys, xs].astype(np.intp)
        first = labels.min()
        counts = np.bincount(labels - first)
        present = np.s_[first : first + len(counts)]
        sizes[present] += counts
        sums[:, present] += [*(i * counts for i in index), *(np.bincount(labels - first, each) for each in (ys, xs))]
    labels = np.flatnonzero(sizes)
    centres, size = sums[:, labels] / sizes[labels], sizes[labels] * np.prod(spacing)
    table = {"label": labels}
    table |= {f"index_{axis}": np.rint(column).astype(int) for axis, column in enumerate(centres[:-dimensions])}
    for axis, column, step in zip("zyx"[-dimensions:], centres[-dimensions:], spacing, strict=True):
        table[f"{axis}_{unit}"] = column * step
    table[f"area_{unit}2" if dimensions == 2 else f"volume_{unit}3"] = size
    table[f"diameter_{unit}"] = (size * (4 if dimensions == 2 else 6) / np.pi) ** (1 / dimensions)
    return table
