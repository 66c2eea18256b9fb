"""Selected links to smooth branches that meet at clean junctions."""

from typing import NamedTuple

import numpy as np

from ..image.components import label_graph
from .chains import Chains, find_chains
from .crossings import find_crossings
from .curves import Curves
from .network import Network

JUNCTION_SIZE = 4
"""Junctions within this many pixels of each other along a branch are one."""
SMALLEST_LOOP = 10
"""A loop shorter than this is a flaw in a junction, as no map resolves the hole in it."""
SHORTEST_SPUR = 5
"""A dead end shorter than this is a bump on the side of a painted stroke. The map's own are left out by their price."""


class Branches(NamedTuple):
    """Curves with what was measured along them."""

    curves: Curves
    strengths: np.ndarray
    widths: np.ndarray
    """NaN where there is none."""

    @classmethod
    def concatenate(cls, parts: list["Branches"]) -> "Branches":
        if len(parts) == 1:
            return parts[0]
        curves, strengths, widths = zip(*parts, strict=True)
        return cls(Curves.concatenate(curves), np.concatenate(strengths), np.concatenate(widths))

    def join(self, chains: Chains) -> "Branches":
        """Return one branch for each chain of these. Its strength and width are the means by length."""
        members = chains.sides // 2
        lengths = self.curves.measure_lengths()[members]

        def average(values: np.ndarray) -> np.ndarray:
            weights = lengths * np.isfinite(values[members])
            sums = np.add.reduceat(weights * np.nan_to_num(values[members]), chains.starts[:-1])
            with np.errstate(invalid="ignore"):
                return sums / np.add.reduceat(weights, chains.starts[:-1])

        return Branches(self.curves.join(chains), average(self.strengths), average(self.widths))


class _Graph(NamedTuple):
    """Points and links, with the links sorted into branches."""

    points: np.ndarray
    links: np.ndarray
    strengths: np.ndarray
    branch_of_link: np.ndarray
    curves: Curves
    tips: np.ndarray
    """(branch, 2): the points at which each branch starts and ends."""
    degrees: np.ndarray
    """(branch, 2): how many links meet there."""


def _sort_into_branches(points: np.ndarray, links: np.ndarray, strengths: np.ndarray) -> _Graph:
    chains = find_chains(links)
    nodes, starts = chains.list_nodes(links)
    branch_of_link = np.empty(len(links), np.int64)
    branch_of_link[chains.sides // 2] = np.repeat(np.arange(len(starts) - 1), np.diff(chains.starts))
    tips = links.ravel()[chains.outer_sides]
    degrees = np.bincount(links.ravel())[tips]
    return _Graph(points, links, strengths, branch_of_link, Curves(points[nodes], starts), tips, degrees)


def _remove(graph: _Graph, branches: np.ndarray) -> _Graph:
    if not branches.any():
        return graph
    kept = ~branches[graph.branch_of_link]
    return _sort_into_branches(graph.points, graph.links[kept], graph.strengths[kept])


def _contract(graph: _Graph, branches: np.ndarray) -> _Graph:
    """Remove the branches marked, and make the two tips of each one point, midway between them."""
    if not branches.any():
        return graph
    merged = label_graph(len(graph.points), graph.tips[branches])
    counts = np.bincount(merged)
    points = np.column_stack([np.bincount(merged, axis) / counts for axis in graph.points.T])
    kept = ~branches[graph.branch_of_link]
    return _sort_into_branches(points, merged[graph.links[kept]], graph.strengths[kept])


def build_branches(network: Network, selected: np.ndarray) -> tuple[Curves, np.ndarray]:
    """Return the curves that the `selected` links form, and the mean strength of each.

    Curves that meet have exactly the same point there.
    """
    graph = _sort_into_branches(network.points, network.links[selected], network.strengths[selected].clip(0, 1))
    is_spur = (graph.degrees.min(axis=1) == 1) & (graph.degrees.max(axis=1) > 2)
    graph = _remove(graph, is_spur & (graph.curves.measure_lengths() < SHORTEST_SPUR))
    is_inner = (graph.degrees > 2).all(axis=1)
    graph = _contract(graph, is_inner & (graph.curves.measure_lengths() < JUNCTION_SIZE))
    is_closed = graph.tips[:, 0] == graph.tips[:, 1]
    graph = _contract(graph, is_closed & (graph.curves.measure_lengths() < SMALLEST_LOOP))
    graph = _contract(graph, find_crossings(graph.curves, graph.tips, graph.degrees))

    lengths = np.hypot(*(graph.points[graph.links[:, 0]] - graph.points[graph.links[:, 1]]).T) + 1e-9
    strengths = np.bincount(graph.branch_of_link, lengths * graph.strengths) / np.bincount(
        graph.branch_of_link, lengths
    )
    return graph.curves.smooth(is_loop=graph.degrees[:, 0] == 2), strengths
