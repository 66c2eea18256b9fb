"""Label images to polygons that follow the pixels' edges, and polygons back to pixels."""

import numpy as np

from ...image.components import label_components
from ...runtime.compiling import kernel
from .shapes import Polygon

# East, south, west and north as (dy, dx). Each is a right turn from the one before.
HEADINGS = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
# For each heading, the pixel ahead and to the right of a corner, counted from the pixel above and left of that corner.
AHEAD_RIGHT = np.array([[1, 1], [1, 0], [0, 0], [0, 1]])


def trace_outlines(labels: np.ndarray) -> dict[int, list[Polygon]]:
    """Return for each label of a 2D image, in rising order, a polygon for each of its 4-connected pieces.

    A polygon's first ring is its outline, and the others are its holes. No ring touches itself, so the polygons are
    valid by the OGC's rules, which QuPath requires.
    """
    pieces = np.pad(label_components(labels), 1)
    # Every ring has a horizontal edge for each two corners, and an edge borders on at most two pieces.
    horizontal_edges = np.count_nonzero(pieces[1:] != pieces[:-1])
    corners = np.empty((4 * horizontal_edges, 2), np.int32)
    ring_ends = np.empty(horizontal_edges, np.int64)
    ring_count = _trace_rings(pieces, HEADINGS, AHEAD_RIGHT, np.zeros(pieces.shape, bool), corners, ring_ends)

    polygons: dict[int, Polygon] = {}
    outlines: dict[int, list[Polygon]] = {}
    start = 0
    for end in ring_ends[:ring_count].tolist():
        x, y = corners[start].tolist()
        piece = int(pieces[y + 1, x + 1])
        if piece not in polygons:
            polygons[piece] = []
            outlines.setdefault(int(labels[y, x]), []).append(polygons[piece])
        polygons[piece].append(corners[start:end])
        start = end
    return dict(sorted(outlines.items()))


@kernel
def _trace_rings(
    pieces: np.ndarray,
    headings: np.ndarray,
    ahead_right: np.ndarray,
    traced: np.ndarray,
    corners: np.ndarray,
    ring_ends: np.ndarray,
) -> int:
    """Walk round each piece and each hole with the piece on the right, and return the number of rings.

    `pieces` has a frame of zeros. `traced` marks the pixels whose top edge is part of a ring already. A ring starts
    at the top left corner of a pixel of its piece.
    """
    corner_count = ring_count = 0
    for row in range(1, pieces.shape[0] - 1):
        for column in range(1, pieces.shape[1] - 1):
            piece = pieces[row, column]
            if piece == 0 or pieces[row - 1, column] == piece or traced[row, column]:
                continue
            y, x = row - 1, column - 1
            heading, previous = 0, -1
            while previous < 0 or y != row - 1 or x != column - 1:
                if heading != previous:
                    corners[corner_count, 0] = x
                    corners[corner_count, 1] = y
                    corner_count += 1
                if heading == 0:
                    traced[y + 1, x + 1] = True
                y += headings[heading, 0]
                x += headings[heading, 1]
                previous, left = heading, (heading + 3) % 4
                # Where a piece meets itself at a corner, turning left keeps the two rings that meet there apart.
                if pieces[y + ahead_right[left, 0], x + ahead_right[left, 1]] == piece:
                    heading = left
                elif pieces[y + ahead_right[heading, 0], x + ahead_right[heading, 1]] != piece:
                    heading = (heading + 1) % 4
            ring_ends[ring_count] = corner_count
            ring_count += 1
    return ring_count


def fill_polygon(rings: Polygon, top: int, left: int, shape: tuple[int, int]) -> np.ndarray:
    """Mark the pixels whose centres are inside a polygon, in a window of `shape` whose first pixel is (top, left).

    As in ImageJ, a centre exactly on a right or lower edge is inside, and one on a left or upper edge is not. So
    polygons that share an edge share no pixel, and leave none out.
    """
    marks = np.zeros(shape, bool)
    for ring in rings:
        _flip_right_of_edges(np.ascontiguousarray(ring, np.float64), top, left, marks)
    return np.logical_xor.accumulate(marks, axis=1)


@kernel
def _flip_right_of_edges(ring: np.ndarray, top: int, left: int, marks: np.ndarray) -> None:
    """Wherever an edge crosses a row of centres, flip the first pixel to the right of it."""
    height, width = marks.shape
    for corner in range(len(ring)):
        # In these coordinates, the centres of the window's pixels are whole numbers.
        x = ring[corner - 1, 0] - (left + 0.5)
        y = ring[corner - 1, 1] - (top + 0.5)
        next_x = ring[corner, 0] - (left + 0.5)
        next_y = ring[corner, 1] - (top + 0.5)
        first_row = max(int(np.floor(min(y, next_y))) + 1, 0)
        last_row = min(int(np.floor(max(y, next_y))) + 1, height)
        for row in range(first_row, last_row):
            column = max(int(np.floor(x + (row - y) * (next_x - x) / (next_y - y))) + 1, 0)
            if column < width:
                marks[row, column] = not marks[row, column]
