"""Label images and lines to shapes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import ceil

import numpy as np

from ...annotation.label_images import as_integer_labels
from ...image.arrays import Array, Index
from ...image.components import label_components
from ...image.stack import Stack
from ...runtime.workers import Workers
from .outlines import trace_outlines
from .planes import index_to_plane
from .shapes import Polygon, Role, Shape

BLOCK = 1024
"""Labels are searched for paint in squares of this side, so that a large, nearly empty slice is never held whole."""


def trace_labels(
    labels: Array,
    stack: Stack,
    role_of: Callable[[int], Role],
    notes: Mapping[str, str],
    workers: Workers,
    measure: Callable[[Index, int], dict[str, float]] | None = None,
) -> Iterator[Shape]:
    """Yield a shape for each label of each slice. `labels` has the shape and the order of `stack`."""
    indices = list(stack.indices())
    for number, index in enumerate(indices):
        workers.report("Tracing outlines", number, len(indices))
        z, t = index_to_plane(index, stack)
        for label, polygons in _trace_slice(labels[index]).items():
            role = role_of(label)
            yield Shape(
                name=_name_shape(str(label) if role is Role.OBJECT else role.value, z, t),
                role=role,
                polygons=polygons,
                z=z,
                t=t,
                notes={**notes, "label": str(label)},
                measurements=measure(index, label) if measure else {},
            )


def _name_shape(name: str, z: int | None, t: int | None) -> str:
    """Add the plane, counted from 1 as ImageJ shows it, so that names differ throughout a stack."""
    return name + "".join(f"-{letter}{value + 1}" for letter, value in (("t", t), ("z", z)) if value is not None)


def _trace_slice(labels: Array) -> dict[int, list[Polygon]]:
    """Trace each group of touching blocks that hold any paint. No piece of an object can leave its group."""
    from scipy.ndimage import find_objects

    painted = np.zeros([ceil(length / BLOCK) for length in labels.shape], bool)
    for row, column in np.ndindex(painted.shape):
        painted[row, column] = labels[row * BLOCK : (row + 1) * BLOCK, column * BLOCK : (column + 1) * BLOCK].any()
    groups = label_components(painted)

    outlines: dict[int, list[Polygon]] = {}
    for number, (rows, columns) in enumerate(find_objects(groups), 1):
        top = rows.start * BLOCK
        left = columns.start * BLOCK
        part = as_integer_labels(np.array(labels[top : rows.stop * BLOCK, left : columns.stop * BLOCK]))
        for row, column in np.argwhere(groups[rows, columns] != number):
            part[row * BLOCK : (row + 1) * BLOCK, column * BLOCK : (column + 1) * BLOCK] = 0
        for label, polygons in trace_outlines(part).items():
            corner = np.array([left, top])
            outlines.setdefault(label, []).extend([ring + corner for ring in polygon] for polygon in polygons)
    return dict(sorted(outlines.items()))


def convert_paths(
    paths: Iterable[np.ndarray], stack: Stack, measurements: Sequence[dict[str, float]] | None
) -> Iterator[Shape]:
    """Yield a shape for each path of (..., y, x) points, which count from the centre of the first pixel."""
    for number, path in enumerate(paths):
        z, t = index_to_plane(tuple(path[0, :-2].astype(int).tolist()), stack)
        yield Shape(
            name=_name_shape(f"Line {number + 1}", z, t),
            role=Role.BOUNDARY,
            lines=[path[:, [-1, -2]] + 0.5],
            z=z,
            t=t,
            measurements=measurements[number] if measurements else {},
        )
