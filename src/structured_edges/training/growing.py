"""Growing one tree by repeated splits. The grower sees only features and bit codes, so it serves any structured label.

At each node it draws some features at random, reduces the codes of a sample of the node's patches to a few principal
components, and takes the feature and threshold that separate those best.
"""

from math import ceil, isqrt, log2
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import helper, kernel
from ..runtime.simd import STRAND_LENGTH, count_bits, empty_bitmask, load_bitmask
from ..settings import Settings
from .splitting import BINS, bin_values, count_classes, find_best_split, read_values, sum_components
from .targets import classify_by_signs, find_principal_components, random_below, refine_by_kmeans

FEATURE, THRESHOLD, CHILD, START, STOP, DEPTH = range(6)
"""The columns of a node. A leaf's FEATURE is -1. A node's patches are ``order[START:STOP]``."""


class GrownTree(NamedTuple):
    """A tree as the grower leaves it."""

    nodes: np.ndarray
    """int32 (node, 6). A node's children come after it: CHILD for values under the threshold, CHILD + 1 for others."""
    order: np.ndarray
    """The indices of the patches, sorted so that those of each node are adjacent."""


class _Rules(NamedTuple):
    """The settings that govern splits, in a form that kernels can read."""

    node_patches: int
    components: int
    classes: int
    """0 if splits regress on the components themselves."""
    sign_bits: int
    """How many leading components give a patch its class by their signs."""
    kmeans: bool
    entropy: bool
    max_depth: int
    min_leaf: int
    persist: bool
    balance: float
    code_length: int
    """Beyond this many bits, no code has a valid one. It is a multiple of 64."""

    @classmethod
    def of(cls, settings: Settings, valid: np.ndarray) -> "_Rules":
        is_used = valid.view(np.uint64).any(axis=0)
        sign_bits = min(settings.components, ceil(log2(settings.classes)))
        return cls(
            node_patches=settings.node_patches,
            components=sign_bits if settings.discretise == "signs" else settings.components,
            classes=0 if settings.discretise == "none" else settings.classes,
            sign_bits=sign_bits,
            kmeans=settings.discretise == "kmeans",
            entropy=settings.criterion == "entropy",
            max_depth=settings.max_depth,
            min_leaf=settings.min_leaf,
            persist=settings.persist,
            balance=settings.balance,
            code_length=STRAND_LENGTH * (1 + int(np.flatnonzero(is_used).max(initial=0))),
        )


def grow_tree(
    planes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    codes: tuple[np.ndarray, np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
    stop: np.ndarray,
) -> GrownTree:
    """Grow a tree.

    Parameters
    ----------
    planes : ndarray of int16
        The values that features read. It is treated as flat.
    centres : ndarray of int64, (patch,)
        Each patch's offset into `planes`.
    offsets : ndarray of int64, (feature, 2)
        Feature f of a patch is ``planes[centre + offsets[f, 0]] - planes[centre + offsets[f, 1]]``.
    codes : Codes
        The bits of each patch's label, and which of them are valid.
    settings : Settings
        How to split, and when to stop.
    rng : numpy.random.Generator
        Decides which features the tree may use, and seeds the choices at its nodes.
    stop : ndarray of uint8, (1,)
        Once another thread sets this to 1, no more nodes are split.
    """
    allowed_features = rng.choice(len(offsets), ceil(len(offsets) * settings.feature_share), replace=False)
    tried = settings.node_features or isqrt(len(allowed_features))
    rules = _Rules.of(settings, codes[1])
    random_state = rng.integers(2**63, size=1, dtype=np.uint64)
    most_leaves = len(centres) // settings.min_leaf
    nodes = np.empty((2 * most_leaves + 1, 6), np.int32)
    order = np.arange(len(centres), dtype=np.uint32)
    used = _grow(
        planes.reshape(-1), centres, offsets, allowed_features, tried, *codes, rules, random_state, stop, nodes, order
    )
    return GrownTree(nodes[:used].copy(), order)


@helper
def _is_pure(bits: np.ndarray, valid: np.ndarray, members: np.ndarray) -> bool:
    """Say whether the members' codes agree in every bit that is valid."""
    ever_set = empty_bitmask()
    ever_clear = empty_bitmask()
    for j in range(len(members)):
        code = load_bitmask(bits, members[j])
        ever_set = ever_set | code
        ever_clear = ever_clear | (load_bitmask(valid, members[j]) & ~code)
    return count_bits(ever_set & ever_clear) == 0


@kernel
def _choose_split(
    values: np.ndarray, bits: np.ndarray, valid: np.ndarray, sample: np.ndarray, rules: _Rules, random_state: np.ndarray
) -> tuple[int, int]:
    """Return the column of `values`, (sample, feature), that splits the sample best, or -1, and its threshold."""
    n, tried = values.shape
    components = np.empty((rules.components, n), np.float32)
    scratch = np.empty((2 + rules.components, rules.code_length), np.float32)
    find_principal_components(bits, valid, sample, random_state, scratch, components)

    bins = min(BINS, 8 + n // 4)
    entries = np.empty((n, tried), np.uint32)
    bin_values(values, bins, np.empty((2, tried), np.int16), np.empty(tried, np.float32), entries)
    histograms = np.zeros((1 + (rules.classes or rules.components), bins * tried), np.float32)
    if rules.classes:
        classes = np.empty(n, np.uint32)
        classify_by_signs(components, rules.sign_bits, rules.classes, classes)
        if rules.kmeans:
            refine_by_kmeans(components, np.empty((rules.classes, 1 + rules.components), np.float32), classes)
        count_classes(entries, classes, histograms)
    else:
        sum_components(entries, components, histograms)

    min_side = max(rules.min_leaf, int(rules.balance * n)) if rules.persist else 1
    last_left_entry = find_best_split(histograms, tried, rules.entropy, min_side, np.empty(bins * tried, np.float32))
    if last_left_entry < 0:
        return -1, 0

    # Put the threshold half way between the two sides' nearest values.
    feature = last_left_entry % tried
    highest_left = -32768
    lowest_right = 32767
    for j in range(n):
        if entries[j, feature] <= last_left_entry:
            highest_left = max(highest_left, values[j, feature])
        else:
            lowest_right = min(lowest_right, values[j, feature])
    return feature, (highest_left + lowest_right + 1) // 2


@helper
def _partition(members: np.ndarray, values: np.ndarray, threshold: int, scratch: np.ndarray) -> int:
    """Move the members whose value is under the threshold to the front, keeping their order. Return their number."""
    left = 0
    for j in range(len(members)):
        # Writing each member to both sides, and advancing only one side, avoids a branch that cannot be predicted.
        member = members[j]
        members[left] = member
        scratch[j - left] = member
        left += values[j, 0] < threshold
    for j in range(len(members) - left):
        members[left + j] = scratch[j]
    return left


@helper
def _start_node(nodes: np.ndarray, node: int, start: int, stop: int, depth: int) -> None:
    """Make a node a leaf that holds ``order[start:stop]``."""
    nodes[node, FEATURE] = -1
    nodes[node, THRESHOLD] = 0
    nodes[node, CHILD] = -1
    nodes[node, START] = start
    nodes[node, STOP] = stop
    nodes[node, DEPTH] = depth


@kernel
def _grow(
    planes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    allowed_features: np.ndarray,
    tried: int,
    bits: np.ndarray,
    valid: np.ndarray,
    rules: _Rules,
    random_state: np.ndarray,
    stop: np.ndarray,
    nodes: np.ndarray,
    order: np.ndarray,
) -> int:
    """Split nodes depth first, so that a small subtree's patches stay in the cache. Return the number of nodes."""
    candidates = np.empty(tried, np.int64)
    candidate_offsets = np.empty((tried, 2), np.int64)
    split_values = np.empty((len(order), 1), np.int16)
    scratch = np.empty(len(order), np.uint32)
    stack = np.empty(rules.max_depth + 2, np.int64)

    zero = np.int64(0)  # A literal 0 would have numba compile `_start_node` a second time.
    _start_node(nodes, zero, zero, len(order), zero)
    used = np.int64(1)
    stack[0] = 0
    waiting = 1
    while waiting and not stop[0]:
        waiting -= 1
        node = stack[waiting]
        start = np.int64(nodes[node, START])
        end = np.int64(nodes[node, STOP])
        depth = nodes[node, DEPTH]
        members = order[start:end]
        n = len(members)
        if n < 2 * rules.min_leaf or depth >= rules.max_depth or _is_pure(bits, valid, members):
            continue

        for f in range(tried):
            candidates[f] = allowed_features[random_below(random_state, len(allowed_features))]
            candidate_offsets[f, 0] = offsets[candidates[f], 0]
            candidate_offsets[f, 1] = offsets[candidates[f], 1]
        sample = np.empty(min(n, rules.node_patches), np.uint32)
        for j in range(len(sample)):
            sample[j] = members[j * n // len(sample)]
        values = np.empty((len(sample), tried), np.int16)
        read_values(planes, centres, sample, candidate_offsets, values)
        best, threshold = _choose_split(values, bits, valid, sample, rules, random_state)
        if best < 0:
            continue

        read_values(planes, centres, members, candidate_offsets[best : best + 1], split_values)
        left = _partition(members, split_values, threshold, scratch)
        if min(left, n - left) < rules.min_leaf:
            continue
        nodes[node, FEATURE] = candidates[best]
        nodes[node, THRESHOLD] = threshold
        nodes[node, CHILD] = used
        _start_node(nodes, used, start, start + left, depth + 1)
        _start_node(nodes, used + 1, start + left, end, depth + 1)
        stack[waiting] = used + 1
        stack[waiting + 1] = used
        waiting += 2
        used += 2
    return int(used)
