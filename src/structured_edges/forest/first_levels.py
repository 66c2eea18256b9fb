"""The first levels of a tree, evaluated for many neighbouring cells at once.

Near the root there are few nodes. Testing every one of them on a vector of adjacent cells is several times quicker than
following each cell's own path, which needs a scattered read at each step.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..runtime.simd import point_at_vector, repeat_value

LEVELS = 5
SPLITS = 2**LEVELS - 1
"""The nodes of those levels are numbered as in a heap: the children of node n are 2n + 1 and 2n + 2."""
LANES = 32
"""The number of cells that are evaluated together."""


def tabulate_first_levels(nodes: np.ndarray, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Arrange the top of each tree for `evaluate_first_levels`.

    Parameters
    ----------
    nodes : ndarray of int32, (node, 4)
        Rows of (offset, offset, threshold, first child), in which a leaf is its own child.
    roots : ndarray of int32, (tree,)

    Returns
    -------
    splits : ndarray of int32, (tree, SPLITS, 4)
        The rows of the nodes in the first levels.
    exits : ndarray of int32, (tree, SPLITS + 1)
        The nodes one level further down, from left to right. A leaf further up stands for all exits below it.
    """
    levels = [roots[:, None]]
    for _ in range(LEVELS):
        left = nodes[levels[-1], 3]
        right = left + (left != levels[-1])
        levels.append(np.stack([left, right], axis=-1).reshape(len(roots), -1))
    return nodes[np.hstack(levels[:-1])], levels[-1]


@intrinsic
def evaluate_first_levels(_: Any, planes: Any, place: Any, splits: Any, out: Any, start: Any) -> Any:
    """Set ``out[start : start + LANES]`` to the exits that the cells from ``planes[place]`` onwards reach.

    `planes` and `out` are flat int16, and `splits` is one tree's. This can be called only from a kernel.
    """
    word = ir.IntType(16)
    vector = ir.VectorType(word, LANES)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        planes_value, place_value, splits_value, out_value, start_value = arguments
        table = context.make_array(splits)(context, builder, splits_value).data

        def read_field(node: int, column: int) -> Any:
            return builder.load(cgutils.gep(builder, table, 4 * node + column))

        def read_planes(offset: Any) -> Any:
            first = builder.add(place_value, builder.sext(offset, place_value.type))
            return builder.load(point_at_vector(context, builder, planes, planes_value, first, LANES), align=1)

        def choose_exit(node: int) -> Any:
            if node >= SPLITS:
                return vector([node - SPLITS] * LANES)
            values = builder.sub(read_planes(read_field(node, 0)), read_planes(read_field(node, 1)))
            threshold = repeat_value(builder, builder.trunc(read_field(node, 2), word), LANES)
            goes_left = builder.icmp_signed("<", values, threshold)
            return builder.select(goes_left, choose_exit(2 * node + 1), choose_exit(2 * node + 2))

        target = point_at_vector(context, builder, out, out_value, start_value, LANES)
        builder.store(choose_exit(0), target, align=1)

    return types.void(planes, types.intp, splits, out, types.intp), build
