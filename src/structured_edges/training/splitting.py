"""A node's feature values and targets to its best split, from histograms."""

import numpy as np

from ..runtime.compiling import f32, kernel, u64

BINS = 64


@kernel
def read_values(
    planes: np.ndarray, centres: np.ndarray, members: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, (member, feature), with the values of the features that have these `offsets`."""
    for j in range(len(members)):
        centre = centres[members[j]]
        for f in range(len(offsets)):
            out[j, f] = planes[u64(centre + offsets[f, 0])] - planes[u64(centre + offsets[f, 1])]


@kernel
def bin_values(values: np.ndarray, bins: int, out: np.ndarray) -> None:
    """Cut each feature's range into equal bins. `out` gets ``bin * features + feature``."""
    n, features = values.shape
    low, high = values[0].copy(), values[0].copy()
    for j in range(n):
        for f in range(features):
            low[f], high[f] = min(low[f], values[j, f]), max(high[f], values[j, f])
    factor = np.empty(features, np.float32)
    for f in range(features):
        factor[f] = f32(bins) / f32(high[f] - low[f] + 1)
    for j in range(n):
        for f in range(features):
            out[j, f] = np.int32(f32(np.int32(values[j, f] - low[f])) * factor[f]) * np.int32(features) + np.int32(f)


@kernel
def count_classes(cells: np.ndarray, classes: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums`, (1 + class, bin * feature), with the number of members and then the number of each class."""
    for j in range(len(cells)):
        row = u64(1 + classes[j])
        for f in range(cells.shape[1]):
            sums[row, cells[j, f]] += f32(1)
    for k in range(1, len(sums)):
        for cell in range(sums.shape[1]):
            sums[0, cell] += sums[k, cell]


@kernel
def sum_components(cells: np.ndarray, components: np.ndarray, sums: np.ndarray) -> None:
    """Fill `sums`, (1 + component, bin * feature), with the number of members and then each component's sum."""
    for k in range(len(sums)):
        for j in range(len(cells)):
            value = components[k - 1, j] if k else f32(1)
            for f in range(cells.shape[1]):
                sums[k, cells[j, f]] += value


@kernel
def best_split(sums: np.ndarray, features: int, entropy: bool, least: int) -> tuple[int, int]:
    """Return the feature and the last bin on the left of the split with the most gain, or -1 if none gains.

    For classes the sum of squares below is Gini's gain, and for components the fall in variance. `sums` is overwritten.
    """
    size = sums.shape[1]
    for row in sums:
        ahead = row[features:]
        for cell in range(size - features):
            ahead[cell] += row[cell]
    counts, n = sums[0], sums[0, size - 1]
    gains = np.zeros(size, np.float32)
    for row in sums[1:]:
        whole = row[size - 1]
        if entropy:
            for cell in range(size):
                for part, among in ((row[cell], counts[cell]), (whole - row[cell], n - counts[cell])):
                    if part > 0:
                        gains[cell] += part * np.log(part * n / (among * whole))
        else:
            for cell in range(size):
                excess = row[cell] - counts[cell] * (whole / n)
                gains[cell] += excess * excess * n / (counts[cell] * (n - counts[cell]))
    best, most = -1, f32(1e-4)
    for cell in range(size):
        if gains[cell] > most and least <= counts[cell] <= n - least:
            best, most = cell, gains[cell]
    return (best % features, best // features) if best >= 0 else (-1, -1)
