"""The disjoint nodes of a merge tree that are worth most together."""

import numpy as np

from ...runtime.compiling import kernel
from ..lineage import Lineage


def choose_nodes(lineage: Lineage, values: np.ndarray, cover: bool) -> np.ndarray:
    """Return for each node the chosen one that holds it, or 0. With `cover`, every basin must be in a chosen node."""
    owners = np.zeros(len(values), np.int64)
    _choose(lineage.parents, lineage.children, values.astype(float), -np.inf if cover else 0.0, owners)
    return owners


@kernel
def _choose(parents: np.ndarray, children: np.ndarray, values: np.ndarray, floor: float, owners: np.ndarray) -> None:
    """Going up, turn `values` into the most that each subtree can give. Going down, the highest choice wins."""
    for node in range(1, len(values)):
        is_basin = children[node, 0] == node
        without = floor if is_basin else values[children[node, 0]] + values[children[node, 1]]
        if values[node] > without:
            owners[node] = node
        else:
            values[node] = without
    for node in range(len(values) - 1, 0, -1):
        if owners[parents[node]]:
            owners[node] = owners[parents[node]]
