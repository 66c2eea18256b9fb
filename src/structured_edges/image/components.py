"""Connected components of graphs and of label images."""

from itertools import product

import numpy as np

from ..runtime.compiling import helper, kernel
from .windows import split_into_strips


def label_graph(count: int, pairs: np.ndarray) -> np.ndarray:
    """Number the nodes that (n, 2) `pairs` join alike, from 0 in the order of each component's first node."""
    out = np.arange(count)
    _join(np.ascontiguousarray(pairs, np.int64), out)
    return out


@helper
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(pairs: np.ndarray, parents: np.ndarray) -> None:
    for i in range(len(pairs)):
        a, b = _root(parents, pairs[i, 0]), _root(parents, pairs[i, 1])
        parents[max(a, b)] = min(a, b)
    roots = 0
    for node in range(len(parents)):
        is_root = parents[node] == node
        parents[node] = roots if is_root else parents[parents[node]]
        roots += is_root


def label_components(labels: np.ndarray, corners: bool = False, axes: int | None = None) -> np.ndarray:
    """Return int32 that numbers each connected piece of each label from 1. Label 0 stays 0.

    Pixels touch along the last `axes`, by default all, and with `corners` also diagonally.
    This is scikit-image's `label`, on runs of pixels. That needs 24 bytes a pixel, and Ctrl-C cannot stop it.
    """
    starts = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=starts[..., 1:])
    runs = np.flatnonzero(starts)
    # Node 0 is label 0, and the runs follow it.
    blank = np.flatnonzero(labels[starts] == 0) + 1
    pairs = [np.column_stack([blank, np.zeros_like(blank)])]
    sides = {-1: slice(None, -1), 0: slice(None), 1: slice(1, None)}
    axes = axes or labels.ndim
    for step in product(*[[0]] * (labels.ndim - axes), *[[-1, 0, 1]] * axes):
        if step[:-1] > (0,) * (labels.ndim - 1) and (corners or np.count_nonzero(step) == 1):
            here, there = (tuple(sides[sign * each] for each in step) for sign in (-1, 1))
            meet = np.zeros(labels.shape, bool)
            np.equal(labels[here], labels[there], out=meet[here], where=starts[here] | starts[there])
            places = np.flatnonzero(meet)
            offset = np.dot(step, starts.strides)
            pairs.append(np.column_stack([np.searchsorted(runs, each, "right") for each in (places, places + offset)]))
    numbers = label_graph(len(runs) + 1, np.concatenate(pairs))[1:].astype(np.int32)
    out, ends = np.empty(labels.size, np.int32), np.append(runs, labels.size)
    for part in split_into_strips((len(runs), 16)):  # `repeat` holds the GIL
        out[ends[part.start] : ends[part.stop]] = np.repeat(numbers[part], np.diff(ends[part.start : part.stop + 1]))
    return out.reshape(labels.shape)
