"""Which links of a network of ridges are lines.

Each link gains in proportion to its length where it is stronger than the threshold, and loses where it is weaker.
Each loose end, junction and sharp bend has a price. The selection is the set of links with the greatest gain less
prices. So a faint gap is crossed if that costs less than the two ends it saves, and a spur or a speck is dropped if it
gains less than its ends cost.

Along a chain the best choice is found exactly, by the Viterbi algorithm. Chains agree at their junctions by max-sum
belief propagation, which is exact on trees and close on networks with loops. The time is linear in the links.
"""

import numpy as np

from ..image.components import label_graph
from ..runtime.compiling import helper, kernel
from .network import Network

LOWEST_THRESHOLD = 0.05
END_PRICE = 4.5
"""The usual price of a loose end. Prices are in pixels of clear line: one at least twice as strong as the threshold."""
PIECE_ENDS = 2.5
"""A connected piece must gain as much as this many ends cost, even if it has none."""
JUNCTION_PRICE = 1.5
BEND_PRICE = 3.0
"""For a right angle between two chains. It grows as one less the cosine."""
BRIDGE_PRICE = 0.5
"""The least that a bridge costs. It follows no ridge, so it is only worth the ends that it saves."""
BORDER_SHARE = 0.5
"""The share of its price that an end costs at the border of the image."""
SWEEPS = 12


def select_links(network: Network, threshold: float, end_price: float = END_PRICE) -> np.ndarray:
    """Return, for each link, whether it is part of a line."""
    if not len(network.links):
        return np.zeros(0, bool)
    end_price = float(end_price)
    drawn = np.maximum(network.strengths - 1, 0)
    gains = (np.minimum(network.strengths / threshold - 1, 1) + drawn) * network.lengths
    gains[network.bridges] = np.minimum(gains[network.bridges], -BRIDGE_PRICE)
    chains = network.chains
    along = gains[chains.sides // 2]

    # A *tip* is where a chain meets a node: tip ``2 * i`` starts chain ``i``, and ``2 * i + 1`` ends it.
    tip_nodes = network.links.ravel()[chains.outer_sides.ravel()]
    tips = np.argsort(tip_nodes, kind="stable")
    nodes, node_starts = np.unique(tip_nodes[tips], return_index=True)
    end_prices = end_price * np.where(network.is_at_border(nodes), BORDER_SHARE, 1)
    values = _value_chains(along, chains.starts, end_price)
    node_starts = np.append(node_starts, len(tips))
    tips_kept = _agree_at_nodes(values, tips, node_starts, network.headings, end_prices, np.zeros(len(tips)))

    kept = np.empty(len(gains), bool)
    kept[chains.sides // 2] = _choose_along_chains(along, chains.starts, end_price, tips_kept)
    pieces = label_graph(len(network.points), network.links[kept])[network.links[:, 0]]
    return kept & (np.bincount(pieces, gains * kept)[pieces] >= PIECE_ENDS * end_price)


@helper
def _step(dropped: float, kept: float, gain: float, end_price: float) -> tuple[float, float]:
    """From the best totals with the last link dropped and kept, return those for one more link."""
    return max(dropped, kept - end_price), max(kept, dropped - end_price) + gain


@kernel
def _value_chains(gains: np.ndarray, starts: np.ndarray, end_price: float) -> np.ndarray:
    """Return (chain, 2, 2): the best total of each chain with its first tip, and its last, dropped or kept."""
    values = np.empty((len(starts) - 1, 2, 2))
    for chain in range(len(values)):
        for first in range(2):
            dropped, kept = (-np.inf, 0.0) if first else (0.0, -np.inf)
            for link in range(starts[chain], starts[chain + 1]):
                dropped, kept = _step(dropped, kept, gains[link], end_price)
            values[chain, first, 0], values[chain, first, 1] = _step(dropped, kept, 0.0, end_price)
    return values


@kernel
def _choose_along_chains(gains: np.ndarray, starts: np.ndarray, end_price: float, tips_kept: np.ndarray) -> np.ndarray:
    """Return which links to keep, given the choice at each tip."""
    chosen = np.empty(len(gains), np.bool_)
    leads = np.empty(len(gains))
    for chain in range(len(starts) - 1):
        dropped, kept = (-np.inf, 0.0) if tips_kept[2 * chain] else (0.0, -np.inf)
        for link in range(starts[chain], starts[chain + 1]):
            dropped, kept = _step(dropped, kept, gains[link], end_price)
            leads[link] = kept - dropped
        keep = tips_kept[2 * chain + 1]
        for link in range(starts[chain + 1] - 1, starts[chain] - 1, -1):
            keep = leads[link] > (-end_price if keep else end_price)
            chosen[link] = keep
    return chosen


@helper
def _offer(values: np.ndarray, tip: int, far_wish: float) -> float:
    """Return what a chain gains if this tip is kept, when the node at its other tip gains `far_wish` from that one."""
    chain = tip // 2
    only_near, only_far = values[chain, 1, 0], values[chain, 0, 1]
    if tip % 2:
        only_near, only_far = only_far, only_near
    return max(only_near, values[chain, 1, 1] + far_wish) - max(values[chain, 0, 0], only_far + far_wish)


@kernel
def _agree_at_nodes(
    values: np.ndarray,
    tips: np.ndarray,
    starts: np.ndarray,
    headings: np.ndarray,
    end_prices: np.ndarray,
    wishes: np.ndarray,
) -> np.ndarray:
    """Return which tips to keep. Those at node ``i`` are ``tips[starts[i]:starts[i + 1]]``.

    `wishes` are the messages from the nodes: what each gains if a tip is kept, apart from that tip's own chain.
    """
    kept = np.empty(len(tips), np.bool_)
    most = 0
    for node in range(len(end_prices)):
        most = max(most, starts[node + 1] - starts[node])
    offers = np.empty(most)
    best = np.empty((most, 2))
    for sweep in range(SWEEPS):
        for turn in range(len(end_prices)):
            node = len(end_prices) - 1 - turn if sweep % 2 else turn
            start = starts[node]
            degree = starts[node + 1] - start
            for k in range(degree):
                offers[k] = _offer(values, tips[start + k], wishes[tips[start + k] ^ 1])
                best[k, 0] = best[k, 1] = -np.inf
            best_total, best_subset = -np.inf, 0
            for subset in range(1 << degree):
                total, count, one, other = 0.0, 0, 0, 0
                for k in range(degree):
                    if subset >> k & 1:
                        total += offers[k]
                        count, one, other = count + 1, tips[start + k], one
                if count == 1:
                    total -= end_prices[node]
                elif count == 2:
                    cosine = -headings[one, 0] * headings[other, 0] - headings[one, 1] * headings[other, 1]
                    total -= BEND_PRICE * (1 - cosine)
                elif count > 2:
                    total -= JUNCTION_PRICE * (count - 2)
                for k in range(degree):
                    best[k, subset >> k & 1] = max(best[k, subset >> k & 1], total)
                if total > best_total:
                    best_total, best_subset = total, subset
            for k in range(degree):
                tip = tips[start + k]
                kept[tip] = best_subset >> k & 1
                wishes[tip] = best[k, 1] - best[k, 0] - offers[k]
    return kept
