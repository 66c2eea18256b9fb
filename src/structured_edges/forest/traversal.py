"""The descent: from an image to the leaf that each voting tree reaches at each position.

Reading memory is what takes the time. So the planes are as small as the forest allows, and a batch of positions moves
down a tree together, without branches, which lets the processor overlap their reads.
"""

from math import ceil, gcd

import numpy as np

from ..features.planes import count_planes, write_phases
from ..features.table import compute_offsets, measure_feature_radius
from ..image.input_spec import InputSpec
from ..runtime.compiling import helper, kernel, u64
from ..runtime.memory import allocate_scratch
from ..runtime.simd import LINE_BYTES, prefetch
from ..settings import Settings
from .first_levels import LANES, evaluate_first_levels, tabulate_first_levels
from .trees import Trees

WIDTH = 448
"""The most cells in a row of a tile. It is fixed so that nodes can hold ready-made offsets into the planes."""
LEAF = 1 << 16
"""A threshold that no value reaches. A leaf's threshold is this, plus 1, plus its number."""
BATCH_ROWS = 8
BATCH_COLUMNS = LANES
UNCHECKED_STEPS = 5
"""After the first levels, paths take this many steps before we look for those that have ended, since few have."""


class KernelLayout:
    """A forest's nodes, arranged for the kernel that descends them.

    Attributes
    ----------
    feature_radius, rim : int
        How many cells away features read the planes, and how many more cells of the image those planes need.
    slots : ndarray of int64, (plane, period, period)
        Where each phase of each plane is kept, or -1 if no node reads it. See `features.planes`.
    nodes : ndarray of int32, (node, 4)
        Rows of (offset, offset, threshold, first child). The offsets lead from a position to the two ends of the node's
        feature, in planes laid out as (y, slot, x). A leaf is its own child.
    """

    def __init__(self, trees: Trees, input_spec: InputSpec, settings: Settings, width: int = WIDTH) -> None:
        self.input_spec = input_spec
        self.settings = settings
        self.width = width
        self.feature_radius, self.rim = measure_feature_radius(trees.features, settings)
        self.period = gcd(2, settings.stride // settings.shrink, settings.double_stride // settings.shrink)
        self.row_length = LANES * ceil(width / self.period / LANES)

        # Split each end of each feature into a phase, and a number of whole periods from the corner of the patch.
        plane = trees.features[..., 0]
        distance, phase = np.divmod(trees.features[..., 1:] + self.feature_radius, self.period)
        is_leaf = trees.node_feature < 0
        is_used = np.zeros(len(trees.features), bool)
        is_used[trees.node_feature[~is_leaf]] = True
        phase[plane == 0] = 0  # All phases of the plane of zeros are the same.
        is_read = np.zeros((count_planes(input_spec, settings), self.period, self.period), bool)
        is_read[plane[is_used], phase[is_used, :, 0], phase[is_used, :, 1]] = True
        is_read[0, 0, 0] = True
        self.slot_count = int(is_read.sum())
        self.slots = np.where(is_read, np.cumsum(is_read).reshape(is_read.shape) - 1, -1)

        table = np.dstack([self.slots[plane, phase[..., 0], phase[..., 1]], distance])
        table[plane == 0] = 0
        offsets = compute_offsets(table, self.row_length, self.slot_count * self.row_length, 1)
        self.nodes = np.empty((len(is_leaf), 4), np.int32)
        # A leaf's feature is -1, which takes the added row of zeros.
        self.nodes[:, :2] = np.vstack([offsets, [0, 0]]).astype(np.int32).take(trees.node_feature, axis=0)
        self.nodes[:, 2] = np.where(is_leaf, LEAF + 1 + trees.node_next, trees.node_threshold)
        self.nodes[:, 3] = np.where(is_leaf, np.arange(len(is_leaf)), trees.node_next)
        self._first_levels = tabulate_first_levels(self.nodes, trees.roots)

    def leaves(self, image: np.ndarray, rim: int, voters: int, stride: int, first: tuple[int, int]) -> np.ndarray:
        """Find the leaves that are reached on a grid of positions.

        Parameters
        ----------
        image : ndarray of float32, (channel, y, x)
            Normalised working pixels, with ``feature_radius + rim`` cells on every side of the positions.
        rim : int
            At least the layout's own `rim`.
        voters : int
            How many trees vote at each position. If there are more trees than that, teams of them take turns.
        stride : int
            The distance between positions, in working pixels: the forest's `stride` or `double_stride`.
        first : tuple of int
            The row and column of the first position in the grid of the whole image, which decide whose turn it is.

        Returns
        -------
        ndarray of int32, (voter, y, x)
            The numbers of the leaves, or -1 for a leaf that casts no vote.
        """
        shrink = self.settings.shrink
        height, width = (side // shrink - 2 * rim for side in image.shape[1:])
        if width > self.width:
            raise ValueError(f"The image is {width} cells wide, but this layout has room for {self.width}.")
        # The last vector of a row may run past its end, which the extra row allows for.
        planes = allocate_scratch((ceil(height / self.period) + 1, self.slot_count, self.row_length), np.int16)
        write_phases(image, self.input_spec, self.settings, rim, self.slots, planes)

        rows, columns = (ceil((side - 2 * self.feature_radius) * shrink / stride) for side in (height, width))
        out = allocate_scratch((voters, rows, columns), np.int32)
        step = stride // shrink // self.period
        batch = np.empty((3, BATCH_ROWS * BATCH_COLUMNS), np.uint32)
        row_exits = np.empty(BATCH_COLUMNS * step, np.int16)
        splits, exits = self._first_levels
        feature_span = 2 * self.feature_radius // self.period
        _descend(planes, step, feature_span, splits, exits, self.nodes.reshape(-1), *first, batch, row_exits, out)
        return out


@helper
def _step_down(planes: np.ndarray, nodes: np.ndarray, node: np.uint64, place: np.uint64) -> np.uint64:
    """Return the child that the position at `place` goes to. `nodes` is flat."""
    row = u64(4) * node
    first = np.int32(planes[place + u64(np.uint32(nodes[row]))])
    second = np.int32(planes[place + u64(np.uint32(nodes[row + u64(1)]))])
    return u64(np.uint32(nodes[row + u64(3)])) + u64(first - second >= nodes[row + u64(2)])


@helper
def _finish_paths(planes: np.ndarray, nodes: np.ndarray, batch: np.ndarray, size: np.uint64, out: np.ndarray) -> None:
    """Move the first `size` positions of a batch down to their leaves, and write the leaves' numbers to `out`."""
    current, places, targets = batch[0], batch[1], batch[2]
    steps = UNCHECKED_STEPS
    while size:
        for _ in range(steps):
            for i in range(size):
                current[i] = _step_down(planes, nodes, u64(current[i]), u64(places[i]))
        # Drop the positions that are at a leaf, without a branch: each writes a result, which a later round overwrites
        # if it was no leaf yet, and each is copied to the front, where the next overwrites it if it was.
        remaining = u64(0)
        for i in range(size):
            node, place, target = u64(current[i]), places[i], targets[i]
            threshold = nodes[u64(4) * node + u64(2)]
            out[target] = threshold - (LEAF + 1)
            current[remaining] = _step_down(planes, nodes, node, u64(place))
            places[remaining] = place
            targets[remaining] = target
            remaining += u64(threshold < LEAF)
        size = remaining
        steps = 1


@helper
def _prefetch_block(
    planes: np.ndarray, top: int, left: int, step: int, feature_span: int, share: int, shares: int
) -> None:
    """Start to fetch one of several `shares` of the planes that the block of positions at (top, left) will read.

    Left to the descent itself, those cache misses take up to half of its time.
    """
    _, slots, row_length = planes.shape
    # Few features look further than half of their radius, so the outermost rows are not worth fetching.
    first_row = (top * step + feature_span // 4) * slots
    rows = (BATCH_ROWS * step + feature_span // 2) * slots
    # The block to the left has already read the columns that the two share.
    start = left * step + (feature_span if left else 0)
    stop = (left + BATCH_COLUMNS) * step + feature_span
    for row in range(first_row + rows * share // shares, first_row + rows * (share + 1) // shares):
        for x in range(start, stop, LINE_BYTES // 2):
            prefetch(planes, row * row_length + x)


@kernel
def _descend(
    planes: np.ndarray,
    step: int,
    feature_span: int,
    splits: np.ndarray,
    exits: np.ndarray,
    nodes: np.ndarray,
    first_y: int,
    first_x: int,
    batch: np.ndarray,
    row_exits: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` block by block. All trees visit one block before the next, so that its planes stay in the cache."""
    voters, height, width = out.shape
    flat_planes = planes.reshape(-1)
    flat_out = out.reshape(-1)
    row_stride = step * planes.shape[1] * planes.shape[2]
    teams = (len(exits) + voters - 1) // voters
    for top in range(0, height, BATCH_ROWS):
        for left in range(0, width, BATCH_COLUMNS):
            columns = min(BATCH_COLUMNS, width - left)
            next_top, next_left = (top, left + columns) if left + columns < width else (top + BATCH_ROWS, np.int64(0))
            for turn in range(teams * voters):
                _prefetch_block(planes, next_top, next_left, step, feature_span, turn, teams * voters)
                team, voter = divmod(turn, voters)
                tree = turn % len(exits)
                size = u64(0)
                for y in range(top, min(top + BATCH_ROWS, height)):
                    row_start = y * row_stride + left * step
                    for lane in range(0, (columns - 1) * step + 1, LANES):
                        evaluate_first_levels(flat_planes, row_start + lane, splits[tree], row_exits, lane)
                    # Two teams alternate as on a chequerboard. More teams are staggered from row to row.
                    own_first = (team - first_x - left - (first_y + y) * max(1, teams // 2)) % teams
                    for x in range(own_first, columns, teams):
                        batch[0, size] = exits[tree, u64(row_exits[u64(x * step)])]
                        batch[1, size] = row_start + x * step
                        batch[2, size] = (voter * height + y) * width + left + x
                        size += u64(1)
                _finish_paths(flat_planes, nodes, batch, size, flat_out)
