"""A node's label codes to the targets that its split should separate: classes, or principal components themselves.

These functions run inside the kernel that grows a tree, which also provides their arrays.
"""

import numpy as np

from ..runtime.compiling import f32, helper, u64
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

PCA_PATCHES = 256
"""The principal axes of a node are estimated from at most this many of its patches."""
POWER_STEPS = 3
KMEANS_STEPS = 5


@helper
def random_below(state: np.ndarray, limit: int) -> np.int64:
    """Return a random integer from 0 to ``limit - 1``, and advance `state`, a 64-bit linear congruential generator."""
    state[0] = state[0] * u64(6364136223846793005) + u64(1442695040888963407)
    return np.int64(((state[0] >> u64(32)) * u64(limit)) >> u64(32))


@helper
def mean_code(bits: np.ndarray, valid: np.ndarray, members: np.ndarray, step: int, out: np.ndarray) -> None:
    """Fill ``out[0]`` with the mean of each bit over every `step`th member, among those for which the bit is valid.

    `out` is float32 (2, 256). Its second row gets the number of those members.
    """
    ones = fill_patch(0)
    for j in range(0, len(members), step):
        ones = add_where(ones, load_bitmask(bits, members[j]), fill_patch(1))
    store_patch(out, 0, SIDE, ones)
    counts = fill_patch(0)
    for j in range(0, len(members), step):
        counts = add_where(counts, load_bitmask(valid, members[j]), fill_patch(1))
    store_patch(out, AREA, SIDE, counts)
    for k in range(AREA):
        out[0, k] /= max(out[1, k], f32(1))


@helper
def find_principal_components(
    bits: np.ndarray, valid: np.ndarray, members: np.ndarray, state: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, float32 (component, member), with the projections of the members' codes on their principal axes.

    The axes are found one after another by power iteration on a sample of the members. A bit that is not valid counts
    as the mean. `scratch` is float32 (2 + component, 256), and holds the mean code and then the axes.
    """
    sample_step = (len(members) + PCA_PATCHES - 1) // PCA_PATCHES
    sample_size = (len(members) + sample_step - 1) // sample_step
    mean_code(bits, valid, members, sample_step, scratch)
    for component in range(len(out)):
        scores = out[component]
        for j in range(sample_size):
            scores[j] = random_below(state, 1024) - 511.5
        for iteration in range(POWER_STEPS):
            # The new axis is the sum of the centred codes, weighted by their scores.
            axis = fill_patch(0)
            for j in range(sample_size):
                axis = add_where(axis, load_bitmask(valid, members[j * sample_step]), fill_patch(-scores[j]))
            axis = axis * load_patch(scratch, 0, SIDE)
            for j in range(sample_size):
                axis = add_where(axis, load_bitmask(bits, members[j * sample_step]), fill_patch(scores[j]))

            # Make it orthogonal to the earlier axes, and of length 1.
            for earlier in range(component):
                other = load_patch(scratch, (2 + earlier) * AREA, SIDE)
                axis = axis - other * fill_patch(sum_where(axis * other, ~empty_bitmask()))
            length = np.sqrt(sum_where(axis * axis, ~empty_bitmask()))
            axis = axis * fill_patch(1 / length if length > 0.01 else 0)
            store_patch(scratch, (2 + component) * AREA, SIDE, axis)

            # Project the sample on it. The last iteration projects all members.
            is_last = iteration == POWER_STEPS - 1
            step = 1 if is_last else sample_step
            count = len(members) if is_last else sample_size
            for j in range(count):
                scores[j] = sum_where(axis, load_bitmask(bits, members[j * step]))
            centre = axis * load_patch(scratch, 0, SIDE)
            for j in range(count):
                scores[j] -= sum_where(centre, load_bitmask(valid, members[j * step]))


@helper
def classify_by_signs(components: np.ndarray, leading: int, classes: int, out: np.ndarray) -> None:
    """Fill `out` with each member's class: the signs of its `leading` components, read as a binary number."""
    for j in range(components.shape[1]):
        code = 0
        for c in range(leading):
            code |= (components[c, j] > 0) << c
        out[j] = code % classes


@helper
def refine_by_kmeans(components: np.ndarray, sums: np.ndarray, classes: np.ndarray) -> None:
    """Improve the members' `classes` in place, by a few steps of Lloyd's algorithm.

    `sums`, float32 (class, 1 + component), is scratch space for each class's size and the sums of its components.
    """
    dimensions, members = components.shape
    for _ in range(KMEANS_STEPS):
        for k in range(len(sums)):
            for c in range(1 + dimensions):
                sums[k, c] = 0
        for j in range(members):
            sums[classes[j], 0] += 1
            for c in range(dimensions):
                sums[classes[j], 1 + c] += components[c, j]
        for j in range(members):
            nearest = np.inf
            for k in range(len(sums)):
                distance = 0.0
                for c in range(dimensions):
                    difference = components[c, j] - sums[k, 1 + c] / sums[k, 0]
                    distance += difference * difference
                if distance < nearest:
                    nearest = distance
                    classes[j] = k
