"""Branches that were traced a block at a time, cut at the seams and sewn together again.

Each block is traced with a halo, so two neighbours find the same points where a line crosses their seam.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..image.windows import Window
from .branches import Branches
from .chains import find_chains
from .curves import Curves
from .measuring import build_graph

HALO = 64
"""A block's lines are selected among the ridges within this many working pixels of it."""
SEAM = -0.4871
"""Where a block begins, from the centre of its first pixel. Lines drawn on the grid never lie exactly there."""


class Cutting(NamedTuple):
    """The parts of some curves that lie in one block."""

    curves: Curves
    parents: np.ndarray
    """The curve that each part was cut from."""
    is_cut: np.ndarray
    """For each tip: whether the curve goes on beyond the seam."""


def cut_curves(curves: Curves, block: Window) -> Cutting:
    """Keep the steps whose middles lie in a block. So each step of a line belongs to just one block."""
    middles = curves.points + curves.measure_steps() / 2 - SEAM
    is_kept = ((middles >= (block.top, block.left)) & (middles < (block.bottom, block.right))).all(axis=1)
    is_kept[curves.starts[1:] - 1] = False  # No step starts at a curve's last point.
    firsts, lasts = np.flatnonzero(np.diff(is_kept, prepend=False)).reshape(-1, 2).T
    is_kept[lasts] = True
    parts = Curves(curves.points[is_kept], np.append(0, np.cumsum(lasts + 1 - firsts)))
    parents = np.searchsorted(curves.starts, firsts, "right") - 1
    is_cut = np.column_stack([firsts != curves.starts[parents], lasts != curves.starts[parents + 1] - 1])
    return Cutting(parts, parents, is_cut.ravel())


def sew_branches(blocks: list[tuple[Branches, np.ndarray]], reach: float) -> Branches:
    """Join the branches of all blocks, which come with `Cutting.is_cut`. The list is emptied, to free their memory.

    Cut tips from two blocks are joined if each is the other's nearest, and within `reach` of it.
    """
    is_cut = np.concatenate([cuts for _, cuts in blocks])
    block_of_tip = np.repeat(np.arange(len(blocks)), [len(cuts) for _, cuts in blocks])
    parts = Branches.concatenate([branches for branches, _ in blocks])
    blocks.clear()
    curves = parts.curves
    if not len(curves):
        return parts

    tips = np.flatnonzero(is_cut)
    positions = curves.find_tip_positions()[tips]
    if len(tips) > 1:
        own = np.arange(len(tips))
        distances, nearest = cKDTree(curves.points[positions]).query(curves.points[positions], 2)
        # Of two tips at the very same point, either may be listed first.
        others = np.where(nearest[:, 0] == own, nearest[:, 1], nearest[:, 0])
        is_pair = (others[others] == own) & (own < others) & (distances[:, 1] <= reach)
        is_pair &= block_of_tip[tips] != block_of_tip[tips[others]]
        curves.points[positions[others[is_pair]]] = curves.points[positions[is_pair]]
    return parts.join(find_chains(build_graph(curves, np.zeros(len(curves))).branches))
