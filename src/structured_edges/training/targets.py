"""A node's codes to the targets that its split should separate: classes, or the principal components themselves."""

import numpy as np

from ..runtime.compiling import f32, helper, kernel, u64
from ..runtime.simd import (
    AREA,
    SIDE,
    add_where,
    empty_bitmask,
    fill_patch,
    load_bitmask,
    load_patch,
    store_patch,
    sum_where,
)

SIGNS, KMEANS, NONE = range(3)
PCA_PATCHES = 256
POWER_STEPS = 3
KMEANS_STEPS = 5


@helper
def random_below(state: np.ndarray, limit: int) -> np.int64:
    """Step a 64-bit linear congruential generator, and scale its upper half."""
    state[0] = state[0] * u64(6364136223846793005) + u64(1442695040888963407)
    return np.int64(((state[0] >> u64(32)) * u64(limit)) >> u64(32))


@kernel
def mean_code(bits: np.ndarray, valid: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the share of these patches that have each bit set, among those for which it is valid."""
    ones, seen = fill_patch(0), fill_patch(0)
    for i in members:
        ones = add_where(ones, load_bitmask(bits, i), fill_patch(1))
    store_patch(out, 0, SIDE, ones)
    for i in members:
        seen = add_where(seen, load_bitmask(valid, i), fill_patch(1))
    counts = np.empty(AREA, np.float32)
    store_patch(counts, 0, SIDE, seen)
    for k in range(AREA):
        out[k] /= max(counts[k], f32(1))


@kernel
def _project(
    bits: np.ndarray, valid: np.ndarray, members: np.ndarray, mean: np.ndarray, axis: np.ndarray, out: np.ndarray
) -> None:
    """Project centred codes on `axis`. A bit that is not valid counts as the mean."""
    direction = load_patch(axis, 0, SIDE)
    for j in range(len(members)):
        out[j] = sum_where(direction, load_bitmask(bits, members[j]))
    centre = direction * load_patch(mean, 0, SIDE)
    for j in range(len(members)):
        out[j] -= sum_where(centre, load_bitmask(valid, members[j]))


@kernel
def principal_components(
    bits: np.ndarray, valid: np.ndarray, members: np.ndarray, state: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, (component, member), by power iteration on some of the members."""
    few = members[:: (len(members) + PCA_PATCHES - 1) // PCA_PATCHES].copy()
    mean, axes = np.empty(AREA, np.float32), np.empty((len(out), AREA), np.float32)
    mean_code(bits, valid, few, mean)
    scores, everything = np.empty(len(few), np.float32), ~empty_bitmask()
    for c in range(len(out)):
        axis = axes[c]
        for j in range(len(few)):
            scores[j] = random_below(state, 1024) - 511.5
        for step in range(POWER_STEPS):
            if step:
                _project(bits, valid, few, mean, axis, scores)
            sums = fill_patch(0)
            for j in range(len(few)):
                sums = add_where(sums, load_bitmask(valid, few[j]), fill_patch(-scores[j]))
            sums = sums * load_patch(mean, 0, SIDE)
            for j in range(len(few)):
                sums = add_where(sums, load_bitmask(bits, few[j]), fill_patch(scores[j]))
            for earlier in range(c):
                other = load_patch(axes, earlier * AREA, SIDE)
                sums = sums - other * fill_patch(sum_where(sums * other, everything))
            length = np.sqrt(sum_where(sums * sums, everything))
            store_patch(axis, 0, SIDE, sums * fill_patch(1 / length if length > 0.01 else 0))
        _project(bits, valid, members, mean, axis, out[c])


@kernel
def classify(components: np.ndarray, how: int, classes: int, out: np.ndarray) -> None:
    """Sort the columns of `components` into classes by the leading signs, and then for KMEANS by Lloyd's steps."""
    dimensions, n = components.shape
    for j in range(n):
        code = 0
        for c in range(min(dimensions, np.int64(np.ceil(np.log2(classes))))):
            code |= (components[c, j] > 0) << c
        out[j] = code % classes
    centres, sizes = np.empty((classes, dimensions), np.float32), np.empty(classes, np.float32)
    for _ in range(KMEANS_STEPS if how == KMEANS else 0):
        centres[:], sizes[:] = 0, 0
        for j in range(n):
            sizes[out[j]] += 1
            for c in range(dimensions):
                centres[out[j], c] += components[c, j]
        for j in range(n):
            least = np.inf
            for k in range(classes):
                distance = 0.0
                for c in range(dimensions):
                    distance += (components[c, j] - centres[k, c] / sizes[k]) ** 2
                if distance < least:
                    least, out[j] = distance, k
