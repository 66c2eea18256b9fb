"""The best split of a node, found from histograms of its patches' feature values.

The histograms of all candidate features share one array. The entry of a feature's bin is ``bin * features + feature``,
so that the search for the best split runs along contiguous memory, across all features at once.

These functions run inside the kernel that grows a tree, which also provides their arrays.
"""

import numpy as np

from ..runtime.compiling import f32, helper, u64

BINS = 64
"""The most bins that a feature's range is cut into."""
LEAST_GAIN = f32(1e-4)
"""A gain below this is taken for rounding error."""


@helper
def read_values(
    planes: np.ndarray, centres: np.ndarray, members: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, (member, feature), with the values of the features that have these (feature, 2) `offsets`."""
    for j in range(len(members)):
        centre = centres[members[j]]
        for f in range(len(offsets)):
            out[j, f] = planes[u64(centre + offsets[f, 0])] - planes[u64(centre + offsets[f, 1])]


@helper
def bin_values(values: np.ndarray, bins: int, ranges: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    """Cut each feature's range into equal bins, and fill `out` with the histogram entry of each value.

    `values` and `out` are (member, feature). `ranges`, int16 (2, feature), and `factors`, float32, are scratch space.
    """
    members, features = values.shape
    for f in range(features):
        ranges[0, f] = ranges[1, f] = values[0, f]
    for j in range(members):
        for f in range(features):
            ranges[0, f] = min(ranges[0, f], values[j, f])
            ranges[1, f] = max(ranges[1, f], values[j, f])
    for f in range(features):
        factors[f] = f32(bins) / f32(ranges[1, f] - ranges[0, f] + 1)
    for j in range(members):
        for f in range(features):
            bin_index = np.int32(f32(np.int32(values[j, f] - ranges[0, f])) * factors[f])
            out[j, f] = bin_index * np.int32(features) + np.int32(f)


@helper
def count_classes(entries: np.ndarray, classes: np.ndarray, histograms: np.ndarray) -> None:
    """Add to `histograms`, (1 + class, entry), the number of all members, and then the number of each class."""
    for j in range(len(entries)):
        row = u64(1 + classes[j])
        for f in range(entries.shape[1]):
            histograms[row, entries[j, f]] += f32(1)
    for row in range(1, len(histograms)):
        for entry in range(histograms.shape[1]):
            histograms[0, entry] += histograms[row, entry]


@helper
def sum_components(entries: np.ndarray, components: np.ndarray, histograms: np.ndarray) -> None:
    """Add to `histograms`, (1 + component, entry), the number of members, and then the sum of each component."""
    for row in range(len(histograms)):
        for j in range(len(entries)):
            weight = components[row - 1, j] if row else f32(1)
            for f in range(entries.shape[1]):
                histograms[row, entries[j, f]] += weight


@helper
def find_best_split(histograms: np.ndarray, features: int, entropy: bool, min_side: int, gains: np.ndarray) -> int:
    """Return the histogram entry of the last bin on the left of the best split, or -1 if no split gains anything.

    Only splits that leave `min_side` members on both sides count. Without `entropy`, the gain is the sum of squares
    between the two sides: for classes that is the fall in Gini impurity, and for components the fall in variance.
    `histograms` is overwritten by its cumulative sums, and `gains` by the gain of each split.
    """
    size = histograms.shape[1]
    for row in range(len(histograms)):
        current = histograms[row]
        next_bin = current[features:]
        for entry in range(size - features):
            next_bin[entry] += current[entry]

    left_counts = histograms[0]
    n = left_counts[size - 1]
    for entry in range(size):
        gains[entry] = 0
    for row in range(1, len(histograms)):
        left_sums = histograms[row]
        total = left_sums[size - 1]
        if entropy:
            for entry in range(size):
                left = left_sums[entry]
                right = total - left
                if left > 0:
                    gains[entry] += left * np.log(left * n / (left_counts[entry] * total))
                if right > 0:
                    gains[entry] += right * np.log(right * n / ((n - left_counts[entry]) * total))
        else:
            for entry in range(size):
                excess = left_sums[entry] - left_counts[entry] * (total / n)
                gains[entry] += excess * excess * n / (left_counts[entry] * (n - left_counts[entry]))

    best = -1
    best_gain = LEAST_GAIN
    for entry in range(size):
        if gains[entry] > best_gain and min_side <= left_counts[entry] <= n - min_side:
            best = entry
            best_gain = gains[entry]
    return best
