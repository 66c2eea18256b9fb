"""The order in which neighbouring basins merge: always across the border of least mean strength.

scikit-image's `merge_hierarchical` stops at one threshold and keeps no order, so a slider could not use it.
"""

import heapq

import numpy as np

from ..runtime.compiling import helper, kernel


def order_merges(
    count: int, pairs: np.ndarray, sums: np.ndarray, lengths: np.ndarray, stop: np.ndarray, limit: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of basins that merge, in order, and their strengths, which never fall.

    Each of `pairs` is a border, with its summed strength and its length. Only those weaker than `limit` merge.
    The work ends early when ``stop[0]`` is set.
    """
    borders = np.empty(count, np.int64)
    strengths = np.empty(count)
    first = np.full(count, -1)
    following = np.empty(pairs.size, np.int64)
    degrees = np.zeros(count, np.int64)
    n = _merge(
        pairs.flatten(),
        sums.astype(float),
        lengths.astype(float),
        first,
        following,
        degrees,
        stop,
        float(limit),
        borders,
        strengths,
    )
    return pairs[borders[:n]], np.maximum.accumulate(strengths[:n])


@helper
def _attach(end: int, basin: int, basins: np.ndarray, first: np.ndarray, following: np.ndarray) -> None:
    """Put an end of a border at the front of a basin's list."""
    basins[end] = basin
    following[end] = first[basin]
    first[basin] = end


@helper
def _between(
    basin: int, other: int, basins: np.ndarray, lengths: np.ndarray, first: np.ndarray, following: np.ndarray
) -> int:
    """Return the border of two basins, or -1. Borders that are gone are unlinked from the list on the way."""
    end = first[basin]
    while end >= 0:
        if lengths[end // 2] and basins[end ^ 1] == other:
            return end // 2
        while following[end] >= 0 and not lengths[following[end] // 2]:
            following[end] = following[following[end]]
        end = following[end]
    return -1


@kernel
def _merge(
    basins: np.ndarray,
    sums: np.ndarray,
    lengths: np.ndarray,
    first: np.ndarray,
    following: np.ndarray,
    degrees: np.ndarray,
    stop: np.ndarray,
    limit: float,
    borders: np.ndarray,
    strengths: np.ndarray,
) -> int:
    """Border k has the ends 2k and 2k + 1, each in the linked list of one of `basins`. Length 0 marks it as gone."""
    for end in range(len(basins)):
        _attach(end, basins[end], basins, first, following)
        degrees[basins[end]] += 1
    n = 0
    heap = [(sums[border] / lengths[border], border) for border in range(len(sums))]
    heapq.heapify(heap)
    while heap and heap[0][0] < limit and not stop[0]:
        strength, border = heapq.heappop(heap)
        if not lengths[border] or strength != sums[border] / lengths[border]:
            continue
        borders[n] = border
        strengths[n] = strength
        n += 1
        lengths[border] = 0
        kept, gone = basins[2 * border], basins[2 * border + 1]
        if degrees[kept] < degrees[gone]:
            kept, gone = gone, kept
        degrees[kept] -= 1
        while first[gone] >= 0:
            end = first[gone]
            first[gone] = following[end]
            border = end // 2
            other = basins[end ^ 1]
            if not lengths[border]:
                continue
            shorter = other if degrees[other] < degrees[kept] else kept
            shared = _between(shorter, other + kept - shorter, basins, lengths, first, following)
            if shared < 0:
                _attach(end, kept, basins, first, following)
                degrees[kept] += 1
            else:
                sums[shared] += sums[border]
                lengths[shared] += lengths[border]
                lengths[border] = 0
                degrees[other] -= 1
                heapq.heappush(heap, (sums[shared] / lengths[shared], shared))
    return n
