"""A label image to a table of its objects."""

from itertools import product

import numpy as np

from ..errors import InputError
from ..image.spacing import PixelSize, as_voxel_size, has_z
from ..image.windows import split_into_strips


def object_table(objects: np.ndarray, pixel_size: PixelSize = None, *, volume: bool = False) -> dict[str, np.ndarray]:
    """Return columns of label, slice, centre and size for the result of `segment`.

    Lengths are in micrometres, or in pixels if `pixel_size` is not given, or lacks z for a `volume`.
    """
    dimensions, last = 3 if volume else 2, int(objects.max())
    if objects.dtype.kind not in "ui" or objects.ndim < dimensions or objects.min() < 0 or last > objects.size:
        raise InputError(f"The objects must be a {dimensions}D label image, or a stack of them, numbered from 1.")
    physical = as_voxel_size(pixel_size)
    if physical is None or (volume and not has_z(pixel_size)):
        steps, unit = np.ones(dimensions), "px"
    else:
        steps, unit = np.array(physical[-dimensions:]), "um"
    sizes, sums = np.zeros(last + 1), np.zeros((objects.ndim, last + 1))
    for index, rows in product(np.ndindex(objects.shape[:-2]), split_into_strips(objects.shape[-2:])):
        ys, xs = np.nonzero(part := objects[index][rows])
        if not len(ys):
            continue
        labels = part[ys, xs].astype(np.intp)
        first = labels.min()
        counts = np.bincount(labels - first)
        present = np.s_[first : first + len(counts)]
        sizes[present] += counts
        within = (np.bincount(labels - first, each) for each in (ys + rows.start, xs))
        sums[:, present] += [*(i * counts for i in index), *within]
    labels = np.flatnonzero(sizes)
    centres, size = sums[:, labels] / sizes[labels], sizes[labels] * steps.prod()
    table = {"label": labels}
    table |= {f"index_{axis}": np.rint(column).astype(int) for axis, column in enumerate(centres[:-dimensions])}
    for axis, column, step in zip("zyx"[-dimensions:], centres[-dimensions:], steps, strict=True):
        table[f"{axis}_{unit}"] = column * step
    table[f"area_{unit}2" if dimensions == 2 else f"volume_{unit}3"] = size
    table[f"diameter_{unit}"] = (size * (4 if dimensions == 2 else 6) / np.pi) ** (1 / dimensions)
    return table
