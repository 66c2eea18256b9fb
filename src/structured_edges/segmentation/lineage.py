"""The parents and children of the nodes of a merge tree."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiling import kernel


class Lineage(NamedTuple):
    """The nodes are first the basins, and then one for each merge. Parents follow their children."""

    parents: np.ndarray
    """A root is its own parent."""
    children: np.ndarray
    """(node, 2), the larger first. A basin is its own two children."""
    links: np.ndarray
    """A union-find forest of the basins, without shortcuts."""
    link_nodes: np.ndarray
    """For each basin, the node whose merge made its link, or the number of nodes if none did."""

    @classmethod
    def of(cls, sizes: np.ndarray, merges: np.ndarray) -> "Lineage":
        """Follow the `merges`, which are pairs of basins of these `sizes`."""
        nodes = np.arange(len(sizes) + len(merges))
        basins = np.arange(len(sizes))
        lineage = cls(nodes, np.column_stack([nodes, nodes]), basins, np.full(len(sizes), len(nodes)))
        _link(np.ascontiguousarray(merges), sizes.astype(np.int64), basins.copy(), *lineage)
        return lineage

    def list_ancestors(self, node: int) -> list[int]:
        """Return a node and all that hold it, from small to large."""
        path = [node]
        while self.parents[path[-1]] != path[-1]:
            path.append(int(self.parents[path[-1]]))
        return path

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Return the sum over each node of the basins' `values`."""
        sums = np.pad(values.astype(float), (0, len(self.parents) - len(values)))
        _add_up(self.parents, sums)
        return sums

    def hand_down(self, values: np.ndarray) -> np.ndarray:
        """Give each node whose value is 0 that of its nearest ancestor with another."""
        values = values.astype(np.int64)
        _hand_down(self.parents, values)
        return values


@kernel
def _link(
    merges: np.ndarray,
    sizes: np.ndarray,
    tops: np.ndarray,
    parents: np.ndarray,
    children: np.ndarray,
    links: np.ndarray,
    link_nodes: np.ndarray,
) -> None:
    """Fill a lineage. At each root of `links`, `sizes` and `tops` hold the area and the node of its whole region."""
    for merge in range(len(merges)):
        node = len(links) + merge
        larger, smaller = merges[merge, 0], merges[merge, 1]
        while links[larger] != larger:
            larger = links[larger]
        while links[smaller] != smaller:
            smaller = links[smaller]
        if sizes[larger] < sizes[smaller]:
            larger, smaller = smaller, larger
        children[node, 0], children[node, 1] = tops[larger], tops[smaller]
        parents[tops[larger]] = parents[tops[smaller]] = node
        sizes[larger] += sizes[smaller]
        links[smaller] = larger
        link_nodes[smaller] = tops[larger] = node


@kernel
def _hand_down(parents: np.ndarray, values: np.ndarray) -> None:
    for node in range(len(values) - 1, -1, -1):
        if values[node] == 0:
            values[node] = values[parents[node]]


@kernel
def _add_up(parents: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(sums)):
        if parents[node] != node:
            sums[parents[node]] += sums[node]
