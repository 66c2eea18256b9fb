"""The links of a graph, sorted into chains that run from one end or junction to the next."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiling import kernel


class Chains(NamedTuple):
    """Walks that together pass along every link of a graph once.

    Link ``k`` has two *sides*: ``2 * k`` at its first node and ``2 * k + 1`` at its second, so that ``side ^ 1`` is
    the opposite side and ``links.ravel()[side]`` is the node. A walk lists the side by which it enters each link.
    """

    sides: np.ndarray
    """The walks, one after another."""
    starts: np.ndarray
    """Walk ``i`` is ``sides[starts[i]:starts[i + 1]]``."""

    @property
    def outer_sides(self) -> np.ndarray:
        """(walk, 2): the side at which each walk begins, and that at which it ends."""
        return np.column_stack([self.sides[self.starts[:-1]], self.sides[self.starts[1:] - 1] ^ 1])

    def list_nodes(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the nodes of all walks in order, and where each walk starts among them. A loop repeats its first."""
        nodes = links.ravel()
        visited = np.insert(nodes[self.sides], self.starts[1:], nodes[self.outer_sides[:, 1]])
        return visited, self.starts + np.arange(len(self.starts))


def find_chains(links: np.ndarray) -> Chains:
    """Chain (n, 2) `links` through every node at which exactly two of them meet."""
    return follow_partners(pair_sides(links))


def pair_sides(links: np.ndarray) -> np.ndarray:
    """Return, for each side of each link, the only other side at its node, or -1 at an end or a junction."""
    nodes = np.ascontiguousarray(links, np.int64).ravel()
    degrees = np.bincount(nodes)
    partners = np.full(len(nodes), -1)
    _pair_sides(nodes, degrees, np.full(len(degrees), -1), partners)
    return partners


def follow_partners(partners: np.ndarray) -> Chains:
    """Chain links, given the side by which a walk goes on after each side, or -1 where it stops."""
    link_count = len(partners) // 2
    sides = np.empty(link_count, np.int64)
    starts = np.zeros(link_count + 1, np.int64)
    walks = _follow_partners(partners, np.zeros(link_count, bool), sides, starts)
    return Chains(sides, starts[: walks + 1].copy())


@kernel
def _pair_sides(nodes: np.ndarray, degrees: np.ndarray, waiting: np.ndarray, partners: np.ndarray) -> None:
    for side in range(len(nodes)):
        node = nodes[side]
        if degrees[node] == 2:
            if waiting[node] >= 0:
                partners[side] = waiting[node]
                partners[waiting[node]] = side
            waiting[node] = side


@kernel
def _follow_partners(partners: np.ndarray, walked: np.ndarray, sides: np.ndarray, starts: np.ndarray) -> int:
    steps = 0
    walks = 0
    # The first round starts only where a walk must stop. What it leaves are loops, which may start anywhere.
    for loops in range(2):
        for first in range(len(partners)):
            if walked[first // 2] or (partners[first] >= 0 and not loops):
                continue
            side = first
            while side >= 0 and not walked[side // 2]:
                walked[side // 2] = True
                sides[steps] = side
                steps += 1
                side = partners[side ^ 1]
            walks += 1
            starts[walks] = steps
    return walks
