"""An image and trees to the leaf that each voting tree reaches at each position."""

import numpy as np

from .channels import plane_count, write_planes
from .compiling import U, helper, kernel
from .features import offsets, reach
from .forest import Forest
from .lanes import LINE_BYTES, prefetch

WIDTH = 352
"""Cells in a row of planes. It is fixed so that nodes can hold ready-made offsets."""
LEAF = 1 << 16
"""A threshold that no value reaches. A leaf is its own child, and has this plus its number as its threshold."""
BATCH = 256


class Trees:
    """A forest's nodes as rows of (offset, offset, threshold, child), for planes laid out as (y, plane, width)."""

    def __init__(self, forest: Forest, width: int = WIDTH) -> None:
        self.intake, self.settings, self.width = forest.intake, forest.settings, width
        self.planes = plane_count(forest.intake, forest.settings)
        self.looks, self.rim = reach(forest.features, forest.settings)
        row = self.planes * width
        table = offsets(forest.features, width, row, 1) + self.looks * (row + 1)
        leaf = forest.node_feature < 0
        self.nodes = np.empty((len(leaf), 4), np.int32)
        self.nodes[:, :2] = np.vstack([table, [0, 0]]).astype(np.int32).take(forest.node_feature, axis=0)
        self.nodes[:, 2] = np.where(leaf, LEAF + 1 + forest.node_next, forest.node_threshold)
        self.nodes[:, 3] = np.where(leaf, np.arange(len(leaf)), forest.node_next)

    def leaves(
        self, image: np.ndarray, rim: int, roots: np.ndarray, voters: int, stride: int, first: tuple[int, int]
    ) -> np.ndarray:
        """Return int32 (voter, y, x) leaf numbers, -1 for blank ones, at positions `stride` pixels apart.

        `image` is (channel, y, x), with ``looks + rim`` cells round the positions. The first position's place `first`
        in the grid of the whole image decides which trees vote there.
        """
        shrink = self.settings.shrink
        height, width = (side // shrink - 2 * rim for side in image.shape[1:])
        if width > self.width:
            raise ValueError("The image is wider than a row of planes.")
        planes = np.empty((height, self.planes, self.width), np.int16)
        write_planes(image, self.intake, self.settings, rim, planes)
        step = stride // shrink
        out = np.empty((voters, *((side - 2 * self.looks - 1) // step + 1 for side in (height, width))), np.int32)
        _descend(planes, step, self.looks, self.nodes.reshape(-1), roots, *first, out)
        return out


@helper
def _child(planes: np.ndarray, nodes: np.ndarray, node: np.uint64, place: np.uint64) -> np.uint64:
    at = U(4) * node
    value = np.int32(planes[place + U(np.uint32(nodes[at]))]) - np.int32(planes[place + U(np.uint32(nodes[at + U(1)]))])
    return U(np.uint32(nodes[at + U(3)])) + U(value >= nodes[at + U(2)])


@kernel
def _descend(
    tile: np.ndarray,
    step: int,
    looks: int,
    nodes: np.ndarray,
    roots: np.ndarray,
    first_y: int,
    first_x: int,
    out: np.ndarray,
) -> None:
    """Move a batch of positions down one tree together, without branches, so that their memory reads overlap."""
    voters, height, width = out.shape
    planes, flat, row = tile.reshape(-1), out.reshape(-1), step * tile.shape[1] * tile.shape[2]
    teams = (len(roots) + voters - 1) // voters
    rows, columns = 16, BATCH // 16 * teams
    at, places, slots = np.empty(BATCH, np.uint32), np.empty(BATCH, np.uint32), np.empty(BATCH, np.uint32)
    for top in range(0, height, rows):
        for left in range(0, width, columns):
            next_y, next_x = (top, left + columns) if left + columns < width else (top + rows, 0)
            # The part of the planes that the next batch adds. Few features look further than half way.
            first, lines = (next_y * step + looks // 2) * tile.shape[1], (rows * step + looks) * tile.shape[1]
            start, stop = next_x * step + (2 * looks if next_x else 0), (next_x + columns) * step + 2 * looks
            for tree in range(teams * voters):
                # Each tree fetches a share of that. Left to the descent, the misses take up to half of its time.
                for line in range(lines * tree // (teams * voters), lines * (tree + 1) // (teams * voters)):
                    for x in range(start, stop, LINE_BYTES // 2):
                        prefetch(planes, (first + line) * tile.shape[2] + x)
                team, voter = divmod(tree, voters)
                active = U(0)
                for y in range(top, min(top + rows, height)):
                    # Two teams alternate as on a chequerboard; more are staggered from row to row.
                    lead = left + (team - first_x - left - (y + first_y) * max(1, teams // 2)) % teams
                    for x in range(lead, min(left + columns, width), teams):
                        places[active] = y * row + x * step
                        slots[active] = (voter * height + y) * width + x
                        active += U(1)
                at[:active] = roots[tree % len(roots)]
                steps = 8  # few paths end sooner, and sorting out those that have ended costs as much as a step
                while active:
                    for _ in range(steps):
                        for i in range(active):
                            at[i] = _child(planes, nodes, U(at[i]), U(places[i]))
                    kept, steps = U(0), 2
                    for i in range(active):
                        node, place, slot = U(at[i]), places[i], slots[i]
                        threshold = nodes[U(4) * node + U(2)]
                        flat[slot] = threshold - (LEAF + 1)
                        at[kept] = _child(planes, nodes, node, U(place))
                        places[kept], slots[kept] = place, slot
                        kept += U(threshold < LEAF)
                    active = kept
