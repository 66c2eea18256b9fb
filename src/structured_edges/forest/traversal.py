"""An image and trees to the leaf that each voting tree reaches at each position."""

import numpy as np

from ..features.channels import count_planes, write_planes
from ..features.table import compute_offsets, measure_feature_radius
from ..image.input_spec import InputSpec
from ..runtime.compiling import helper, kernel, u64
from ..runtime.memory import keep_freed_memory
from ..runtime.simd import LINE_BYTES, prefetch
from ..settings import Settings
from .trees import Trees

WIDTH = 352
"""Cells in a row of planes. It is fixed so that nodes can hold ready-made offsets."""
LEAF = 1 << 16
"""A threshold that no value reaches. A leaf is its own child, and has this plus its number as its threshold."""
BATCH = 256


class KernelLayout:
    """A forest's nodes as rows of (offset, offset, threshold, child), for planes laid out as (y, plane, width)."""

    def __init__(self, trees: Trees, input_spec: InputSpec, settings: Settings, width: int = WIDTH) -> None:
        keep_freed_memory()
        self.input_spec = input_spec
        self.settings = settings
        self.width = width
        self.planes = count_planes(input_spec, settings)
        self.feature_radius, self.rim = measure_feature_radius(trees.features, settings)
        row = self.planes * width
        table = compute_offsets(trees.features, width, row, 1) + self.feature_radius * (row + 1)
        leaf = trees.node_feature < 0
        self.nodes = np.empty((len(leaf), 4), np.int32)
        self.nodes[:, :2] = np.vstack([table, [0, 0]]).astype(np.int32).take(trees.node_feature, axis=0)
        self.nodes[:, 2] = np.where(leaf, LEAF + 1 + trees.node_next, trees.node_threshold)
        self.nodes[:, 3] = np.where(leaf, np.arange(len(leaf)), trees.node_next)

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
        write_planes(image, self.input_spec, self.settings, rim, planes)
        step = stride // shrink
        out = np.empty(
            (voters, *((side - 2 * self.feature_radius - 1) // step + 1 for side in (height, width))), np.int32
        )
        _descend(planes, step, self.feature_radius, self.nodes.reshape(-1), roots, *first, out)
        return out


@helper
def _child(planes: np.ndarray, nodes: np.ndarray, node: np.uint64, place: np.uint64) -> np.uint64:
    at = u64(4) * node
    value = np.int32(planes[place + u64(np.uint32(nodes[at]))]) - np.int32(
        planes[place + u64(np.uint32(nodes[at + u64(1)]))]
    )
    return u64(np.uint32(nodes[at + u64(3)])) + u64(value >= nodes[at + u64(2)])


@kernel
def _descend(
    tile: np.ndarray,
    step: int,
    feature_radius: int,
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
            first, lines = (
                (next_y * step + feature_radius // 2) * tile.shape[1],
                (rows * step + feature_radius) * tile.shape[1],
            )
            start, stop = (
                next_x * step + (2 * feature_radius if next_x else 0),
                (next_x + columns) * step + 2 * feature_radius,
            )
            for tree in range(teams * voters):
                # Each tree fetches a share of that. Left to the descent, the misses take up to half of its time.
                for line in range(lines * tree // (teams * voters), lines * (tree + 1) // (teams * voters)):
                    for x in range(start, stop, LINE_BYTES // 2):
                        prefetch(planes, (first + line) * tile.shape[2] + x)
                team, voter = divmod(tree, voters)
                active = u64(0)
                for y in range(top, min(top + rows, height)):
                    # Two teams alternate as on a chequerboard; more are staggered from row to row.
                    lead = left + (team - first_x - left - (y + first_y) * max(1, teams // 2)) % teams
                    for x in range(lead, min(left + columns, width), teams):
                        places[active] = y * row + x * step
                        slots[active] = (voter * height + y) * width + x
                        active += u64(1)
                at[:active] = roots[tree % len(roots)]
                steps = 8  # few paths end sooner, and sorting out those that have ended costs as much as a step
                while active:
                    for _ in range(steps):
                        for i in range(active):
                            at[i] = _child(planes, nodes, u64(at[i]), u64(places[i]))
                    kept, steps = u64(0), 2
                    for i in range(active):
                        node, place, slot = u64(at[i]), places[i], slots[i]
                        threshold = nodes[u64(4) * node + u64(2)]
                        flat[slot] = threshold - (LEAF + 1)
                        at[kept] = _child(planes, nodes, node, u64(place))
                        places[kept], slots[kept] = place, slot
                        kept += u64(threshold < LEAF)
                    active = kept
