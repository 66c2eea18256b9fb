"""Connected components of graphs and of label images."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ..runtime.compiling import helper, kernel
from .windows import split_into_strips


def label_graph(count: int, pairs: np.ndarray) -> np.ndarray:
    """Return the connected component of each of `count` nodes, given the (n, 2) `pairs` of nodes that are joined.

    Components are numbered from 0, in the order of their first nodes.
    """
    components = np.arange(count)
    _union_find(np.ascontiguousarray(pairs, np.int64), components)
    return components


@helper
def _find_root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _union_find(pairs: np.ndarray, parents: np.ndarray) -> None:
    """Turn `parents`, in which each node starts as its own parent, into the number of each node's component."""
    for i in range(len(pairs)):
        first = _find_root(parents, pairs[i, 0])
        second = _find_root(parents, pairs[i, 1])
        parents[max(first, second)] = min(first, second)
    # A parent always precedes its children, so it already holds its component's number when they look it up.
    components = 0
    for node in range(len(parents)):
        is_root = parents[node] == node
        parents[node] = components if is_root else parents[parents[node]]
        components += is_root


def label_components(labels: np.ndarray, corners: bool = False, axes: int | None = None) -> np.ndarray:
    """Give each connected piece of each label a number of its own.

    The result is that of `skimage.measure.label`, which needs 24 bytes a pixel and cannot be stopped by Ctrl-C. This
    version joins runs of equal pixels along the last axis instead of single pixels.

    Parameters
    ----------
    labels : ndarray
        A label image or a mask, of any number of dimensions.
    corners : bool, optional
        Whether pixels that touch only diagonally are connected.
    axes : int, optional
        Pixels are connected only along this many of the last axes. By default, along all.

    Returns
    -------
    ndarray of int32
        The pieces, numbered from 1. Label 0 stays 0.
    """
    starts_run = np.ones(labels.shape, bool)
    np.not_equal(labels[..., 1:], labels[..., :-1], out=starts_run[..., 1:])
    run_starts = np.flatnonzero(starts_run)

    # Run i is node i + 1 of a graph. Node 0 collects all runs of label 0, so that they end up as component 0.
    background_runs = np.flatnonzero(labels[starts_run] == 0) + 1
    pairs = [np.column_stack([background_runs, np.zeros_like(background_runs)])]
    for step in _steps_to_later_rows(labels.ndim, axes or labels.ndim, corners):
        pixels = _find_contacts(labels, starts_run, step)
        neighbours = pixels + np.dot(step, starts_run.strides)  # The strides of a bool array count pixels.
        pairs.append(np.column_stack([np.searchsorted(run_starts, each, "right") for each in (pixels, neighbours)]))
    run_numbers = label_graph(len(run_starts) + 1, np.concatenate(pairs))[1:].astype(np.int32)

    out = np.empty(labels.size, np.int32)
    run_bounds = np.append(run_starts, labels.size)
    # `np.repeat` holds the GIL, so it gets one strip at a time, supposing 16 pixels a run.
    for runs in split_into_strips((len(run_starts), 16)):
        bounds = run_bounds[runs.start : runs.stop + 1]
        out[bounds[0] : bounds[-1]] = np.repeat(run_numbers[runs], np.diff(bounds))
    return out.reshape(labels.shape)


def _steps_to_later_rows(ndim: int, axes: int, corners: bool) -> Iterator[tuple[int, ...]]:
    """Yield the steps from a pixel to its neighbours in later rows. Each pair of neighbours is thus visited once."""
    for step in product(*[[0]] * (ndim - axes), *[[-1, 0, 1]] * axes):
        if step[:-1] > (0,) * (ndim - 1) and (corners or np.count_nonzero(step) == 1):
            yield step


def _find_contacts(labels: np.ndarray, starts_run: np.ndarray, step: tuple[int, ...]) -> np.ndarray:
    """Return the flat indices of the pixels where a run first meets another of the same label, one `step` away."""
    shifted = {-1: slice(None, -1), 0: slice(None), 1: slice(1, None)}
    here = tuple(shifted[-each] for each in step)
    there = tuple(shifted[each] for each in step)
    contacts = np.zeros(labels.shape, bool)
    np.equal(labels[here], labels[there], out=contacts[here], where=starts_run[here] | starts_run[there])
    return np.flatnonzero(contacts)
