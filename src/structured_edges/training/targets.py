"""A node's label codes to the targets that its split should separate: classes, or principal components themselves.

These functions run inside the kernel that grows a tree, which also provides their arrays.
"""

from typing import Any

import numpy as np

from ..runtime.compiling import f32, helper, u64
from ..runtime.simd import STRAND_LENGTH, fill_strand, load_strand, mask_strand, store_strand, sum_strand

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

    `out` is float32 (2, bit), for a multiple of 64 bits. Its second row gets the number of those members.
    """
    length = out.shape[1]
    for start in range(0, length, STRAND_LENGTH):
        ones = counts = fill_strand(0)
        for j in range(0, len(members), step):
            ones = ones + mask_strand(fill_strand(1), bits, members[j], start)
            counts = counts + mask_strand(fill_strand(1), valid, members[j], start)
        store_strand(out, start, ones)
        store_strand(out, length + start, counts)
    for k in range(length):
        out[0, k] /= max(out[1, k], f32(1))


@helper
def find_principal_components(
    bits: np.ndarray, valid: np.ndarray, members: np.ndarray, state: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, float32 (component, member), with the projections of the members' codes on their principal axes.

    The axes are found one after another by power iteration on a sample of the members. A bit that is not valid counts
    as the mean. `scratch` is float32 (2 + component, bit), and holds the mean code and then the axes. Only that many
    bits are read.
    """
    length = scratch.shape[1]
    sample_step = (len(members) + PCA_PATCHES - 1) // PCA_PATCHES
    sample_size = (len(members) + sample_step - 1) // sample_step
    mean_code(bits, valid, members, sample_step, scratch)
    for component in range(len(out)):
        scores = out[component]
        axis = scratch[2 + component]
        for j in range(sample_size):
            scores[j] = random_below(state, 1024) - 511.5
        for iteration in range(POWER_STEPS):
            # The new axis is the sum of the centred codes, weighted by their scores.
            for start in range(0, length, STRAND_LENGTH):
                sums = fill_strand(0)
                for j in range(sample_size):
                    centred = _centre_code(bits, valid, members[j * sample_step], start, scratch)
                    sums = sums + fill_strand(scores[j]) * centred
                store_strand(axis, start, sums)

            # Make it orthogonal to the earlier axes, and of length 1.
            for earlier in range(component):
                overlap = _multiply(axis, scratch[2 + earlier])
                for k in range(length):
                    axis[k] -= overlap * scratch[2 + earlier, k]
            norm = np.sqrt(_multiply(axis, axis))
            factor = f32(1 / norm if norm > 0.01 else 0)
            for k in range(length):
                axis[k] *= factor

            # Project the sample on it. The last iteration projects all members.
            is_last = iteration == POWER_STEPS - 1
            step = 1 if is_last else sample_step
            for j in range(len(members) if is_last else sample_size):
                sums = fill_strand(0)
                for start in range(0, length, STRAND_LENGTH):
                    centred = _centre_code(bits, valid, members[j * step], start, scratch)
                    sums = sums + load_strand(axis, start) * centred
                scores[j] = sum_strand(sums)


@helper
def _centre_code(bits: np.ndarray, valid: np.ndarray, member: int, start: int, mean: np.ndarray) -> Any:
    """Return a strand of a member's code less the mean code, with 0 for the bits that are not valid."""
    code = mask_strand(fill_strand(1), bits, member, start)
    return code - mask_strand(load_strand(mean, start), valid, member, start)


@helper
def _multiply(first: np.ndarray, second: np.ndarray) -> float:
    """Return the scalar product of two axes."""
    sums = fill_strand(0)
    for start in range(0, len(first), STRAND_LENGTH):
        sums = sums + load_strand(first, start) * load_strand(second, start)
    return sum_strand(sums)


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
