"""Repeated splits to one tree. The grower sees only features and bit codes, so it serves any structured label."""

from math import ceil, isqrt, log2
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import helper, kernel
from ..runtime.simd import count_bits, empty_bitmask, load_bitmask
from ..settings import Settings
from .splitting import BINS, best_split, bin_values, count_classes, read_values, sum_components
from .targets import KMEANS, NONE, SIGNS, classify, principal_components, random_below

FEATURE, THRESHOLD, CHILD, START, STOP, DEPTH = range(6)
"""Columns of a grown node. Its patches are ``order[START:STOP]``. A leaf's FEATURE is -1."""


class Rules(NamedTuple):
    tried: int
    node_patches: int
    discretise: int
    components: int
    classes: int
    entropy: bool
    max_depth: int
    min_leaf: int
    persist: bool
    balance: float


class GrownTree(NamedTuple):
    """int32 (node, 6), where children come in pairs after their parent, and the patches in the leaves' order."""

    nodes: np.ndarray
    order: np.ndarray


def grow_tree(
    planes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    codes: tuple[np.ndarray, np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
    stop: np.ndarray,
) -> GrownTree:
    """Grow a tree on patches whose feature f is ``planes[centre + offsets[f, 0]] - planes[centre + offsets[f, 1]]``.

    `codes` are the bits of each patch's label and which of those are valid. Growth ends early when ``stop[0]`` is set.
    """
    pool = rng.choice(len(offsets), ceil(len(offsets) * settings.feature_share), replace=False)
    how = {"signs": SIGNS, "kmeans": KMEANS, "none": NONE}[settings.discretise]
    rules = Rules(
        settings.node_features or isqrt(len(pool)),
        settings.node_patches,
        how,
        min(settings.components, ceil(log2(settings.classes))) if how == SIGNS else settings.components,
        settings.classes,
        settings.criterion == "entropy",
        settings.max_depth,
        settings.min_leaf,
        settings.persist,
        settings.balance,
    )
    nodes = np.empty((2 * (len(centres) // settings.min_leaf) + 1, 6), np.int32)
    order = np.arange(len(centres), dtype=np.uint32)
    state = rng.integers(2**63, size=1, dtype=np.uint64)
    used = _grow(planes.reshape(-1), centres, offsets, pool, *codes, rules, state, stop, nodes, order)
    return GrownTree(nodes[:used].copy(), order)


@helper
def _all_alike(bits: np.ndarray, valid: np.ndarray, members: np.ndarray) -> bool:
    ones, zeros = empty_bitmask(), empty_bitmask()
    for i in members:
        ones, zeros = ones | load_bitmask(bits, i), zeros | (load_bitmask(valid, i) & ~load_bitmask(bits, i))
    return count_bits(ones & zeros) == 0


@kernel
def _choose(
    planes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
    members: np.ndarray,
    rules: Rules,
    state: np.ndarray,
) -> tuple[int, int]:
    """Return which of the features with these `offsets` splits the members best, or -1, and its threshold."""
    n, tried = len(members), len(offsets)
    components = np.empty((rules.components, n), np.float32)
    principal_components(bits, valid, members, state, components)
    values, cells = np.empty((n, tried), np.int16), np.empty((n, tried), np.uint32)
    read_values(planes, centres, members, offsets, values)
    bins = min(BINS, 8 + n // 4)
    bin_values(values, bins, cells)
    sums = np.zeros((1 + (rules.components if rules.discretise == NONE else rules.classes), bins * tried), np.float32)
    if rules.discretise == NONE:
        sum_components(cells, components, sums)
    else:
        classes = np.empty(n, np.uint8)
        classify(components, rules.discretise, rules.classes, classes)
        count_classes(cells, classes, sums)
    least = max(rules.min_leaf, int(rules.balance * n)) if rules.persist else 1
    feature, last = best_split(sums, tried, rules.entropy, least)
    below, above = -32768, 32767
    for j in range(n if feature >= 0 else 0):
        if cells[j, feature] <= last * tried + feature:
            below = max(below, values[j, feature])
        else:
            above = min(above, values[j, feature])
    return feature, (below + above + 1) // 2


@kernel
def _grow(
    planes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    pool: np.ndarray,
    bits: np.ndarray,
    valid: np.ndarray,
    rules: Rules,
    state: np.ndarray,
    stop: np.ndarray,
    nodes: np.ndarray,
    order: np.ndarray,
) -> int:
    """Split depth first, so that a small subtree's patches stay in the cache. Return the number of nodes."""
    features, chosen = np.empty(rules.tried, np.int64), np.empty((rules.tried, 2), np.int64)
    values, right = np.empty((len(order), 1), np.int16), np.empty_like(order)
    waiting, top, used = np.zeros(rules.max_depth + 2, np.int64), 1, 1
    nodes[0, START], nodes[0, STOP], nodes[0, DEPTH] = 0, len(order), 0
    while top:
        top -= 1
        node = nodes[waiting[top]]
        node[FEATURE], node[THRESHOLD], node[CHILD] = -1, 0, -1
        members = order[node[START] : node[STOP]]
        n = len(members)
        if stop[0] or n < 2 * rules.min_leaf or node[DEPTH] >= rules.max_depth or _all_alike(bits, valid, members):
            continue
        for f in range(rules.tried):
            features[f] = pool[random_below(state, len(pool))]
            chosen[f, 0], chosen[f, 1] = offsets[features[f], 0], offsets[features[f], 1]
        some = np.empty(min(n, rules.node_patches), np.uint32)
        for j in range(len(some)):
            some[j] = members[j * n // len(some)]
        best, threshold = _choose(planes, centres, chosen, bits, valid, some, rules, state)
        if best < 0:
            continue
        read_values(planes, centres, members, chosen[best : best + 1], values)
        left = 0
        for j in range(n):
            members[left], right[j - left] = members[j], members[j]
            left += values[j, 0] < threshold
        for j in range(n - left):
            members[left + j] = right[j]
        if min(left, n - left) < rules.min_leaf:
            continue
        node[FEATURE], node[THRESHOLD], node[CHILD] = features[best], threshold, used
        for side in range(2):
            child = nodes[used + side]
            child[START] = node[START] + side * left
            child[STOP] = node[STOP] if side else node[START] + left
            child[DEPTH] = node[DEPTH] + 1
            waiting[top + 1 - side] = used + side
        top, used = top + 2, used + 2
    return used
