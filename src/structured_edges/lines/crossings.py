"""Where lines cross, and which branches continue each other there."""

import numpy as np

from .chains import Chains, follow_partners
from .curves import Curves

NEAR, FAR = 4, 14
"""A branch bends into its junction, so its direction is taken between these two depths, in points."""
LONGEST_OVERLAP = 24
"""Lines that cross at a shallow angle run as one for at most this many pixels."""
AIM = 2.0
"""The four arms of a crossing point at its middle to within this many pixels."""
STRAIGHT = np.cos(np.radians(35))
"""A line goes on through a junction if it turns by less than this."""


def find_crossings(curves: Curves, tips: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Say which branches are only the overlap of two crossing lines, which thinning leaves as two forks.

    `tips` and `degrees` are (branch, 2): the node at each tip, and how many tips meet there.
    """
    is_crossing = (degrees == 3).all(axis=1) & (tips[:, 0] != tips[:, 1])
    is_crossing &= curves.measure_lengths() < LONGEST_OVERLAP
    branches = np.flatnonzero(is_crossing)
    nodes = tips.ravel()
    order = np.argsort(nodes, kind="stable")
    # (branch, fork, 3) are the tips at each of its forks. Without its own, the two arms of that fork are left.
    at_forks = order[np.searchsorted(nodes[order], tips[branches])[..., None] + np.arange(3)]
    own = 2 * branches[:, None, None] + np.arange(2)[:, None]
    arms = at_forks[at_forks != own].reshape(-1, 2, 2)

    headings = curves.measure_headings(NEAR, FAR)[arms]
    middles = curves.find_tip_points().reshape(-1, 2, 2)[branches].mean(axis=1)
    offsets = curves.find_tip_points(FAR)[arms] - middles[:, None, None]
    misses = np.abs(offsets[..., 0] * headings[..., 1] - offsets[..., 1] * headings[..., 0])
    cosines = -np.einsum("bik,bjk->bij", headings[:, 0], headings[:, 1])
    one_way = np.minimum(cosines[:, 0, 0], cosines[:, 1, 1])
    other_way = np.minimum(cosines[:, 0, 1], cosines[:, 1, 0])
    is_crossing[branches] = (misses < AIM).all(axis=(1, 2)) & (np.maximum(one_way, other_way) > STRAIGHT)
    return is_crossing


def follow_through_junctions(curves: Curves, tips: np.ndarray, slices: np.ndarray, spacing: np.ndarray) -> Chains:
    """Chain the branches that continue each other, taking the straightest pair at each node first.

    The chains are in the order of the `slices` that their branches lie in. `spacing` is the size of a pixel.
    """
    nodes = tips.ravel()
    order = np.argsort(nodes, kind="stable")
    pairs = np.empty((0, 2), np.int64)
    for distance in range(1, np.bincount(nodes).max(initial=0)):
        candidates = np.column_stack([order[:-distance], order[distance:]])
        pairs = np.vstack([pairs, candidates[nodes[candidates[:, 0]] == nodes[candidates[:, 1]]]])
    headings = curves.measure_headings(NEAR, FAR, spacing)
    cosines = -(headings[pairs[:, 0]] * headings[pairs[:, 1]]).sum(axis=1)
    straightest = np.argsort(-cosines, kind="stable")[: np.count_nonzero(cosines > STRAIGHT)]
    partners = np.full(len(nodes), -1)
    for one, other in pairs[straightest].tolist():
        if partners[one] < 0 and partners[other] < 0:
            partners[one] = other
            partners[other] = one
    chains = follow_partners(partners)
    slice_of_side = slices[chains.sides // 2]
    sizes = np.diff(chains.starts)[np.argsort(slice_of_side[chains.starts[:-1]], kind="stable")]
    return Chains(chains.sides[np.argsort(slice_of_side, kind="stable")], np.append(0, np.cumsum(sizes)))
