"""Every ridge of a soft edge map, however faint, as pixels and the links between them.

All that is decided here depends on the map within `MARGIN` pixels, so a map may be cut into tiles in any way.
"""

from typing import NamedTuple

import numpy as np

from ..image.filters import blur
from ..image.windows import Window, pad_by_reflection
from ..runtime.compiling import f32, helper, kernel
from .drawing import thin_mask

FAINTEST = 0.04
"""The strength below which there is no ridge."""
CERTAIN = 0.9
"""Above this strength a pixel is part of a ridge even where the map is level, as inside a saturated line."""
SMOOTHING = 1
"""The radius of the triangle filter under which the map's curvature is measured."""
LEAST_CURVATURE = 0.02
"""How sharply the map must bend down across a ridge, as a share of its strength."""
SADDLE = 0.7
"""How much the map's bending up along a ridge counts against its bending down across it."""
FLANK = 0.7
"""A pixel with less than this share of a neighbour's strength lies on the flank of a ridge, however the map bends."""
LONGEST_BRIDGE = 12
"""The longest gap, in pixels, that a straight link may cross."""
BRIDGE_COSINE = 0.8
"""A bridge leaves the end of a ridge within this cosine of the ridge's own direction."""
HEADING_STEPS = 6
"""The direction at an end is taken over this many pixels."""
MARGIN = 48
"""Pixels of the map that are needed round a window. Ridges up to about 30 pixels wide are thinned alike within it."""


class RidgeTile(NamedTuple):
    """The ridge pixels of a window. A pixel's key is ``y * width + x`` in the whole map."""

    keys: np.ndarray
    points: np.ndarray
    """(pixel, 2): the (y, x) of the crest next to each pixel."""
    links: np.ndarray
    """(link, 2): the keys of neighbours, or of the two banks of a gap. The second may lie outside the window."""
    strengths: np.ndarray
    """The mean of the map along each link."""


def find_tile_ridges(edges: np.ndarray, held: Window, window: Window, shape: tuple[int, ...]) -> RidgeTile:
    """Find the ridges in a `window` of a map of this `shape`.

    `edges` is float32 and covers `held`: the window and `MARGIN` round it, as far as the map goes. Values beyond
    0 and 1 mark what the user has ruled out or drawn. They count in the strengths of links, but do not shape ridges.
    """
    # A mirror at the map's border lets a ridge run right up to it, where thinning would otherwise shorten it.
    padded = window.grown(MARGIN).meeting(Window.whole(shape).grown(8))
    smooth = blur(np.ascontiguousarray(pad_by_reflection(edges.clip(0, 1), held, padded)), SMOOTHING)
    band = np.zeros(smooth.shape, bool)
    _mark_concave(smooth, band)
    _fill_pinholes(band)

    inside = held.within(padded)
    skeleton = np.ascontiguousarray(thin_mask(band)[inside])
    rows, columns = window.within(held)
    pixels = np.column_stack(np.divmod(np.flatnonzero(skeleton[rows, columns]), window.shape[1]))
    pixels += np.array([rows.start, columns.start])
    links, strengths = _link_pixels(np.pad(skeleton, 1), np.ascontiguousarray(edges), pixels)

    corner = np.array([held.top, held.left])
    shifts = _find_crests(smooth, pixels + np.array([inside[0].start, inside[1].start]))
    points = np.clip(pixels + corner + shifts, 0, np.subtract(shape, 1))
    to_key = np.array([shape[1], 1])
    return RidgeTile((pixels + corner) @ to_key, points, (links + corner) @ to_key, strengths)


@kernel
def _mark_concave(smooth: np.ndarray, band: np.ndarray) -> None:
    """Mark the pixels at which the map bends down in some direction: a band a few pixels wide along each ridge."""
    rim = 3
    for y in range(rim, smooth.shape[0] - rim):
        above, level, below = smooth[y - 1, rim - 1 :], smooth[y, rim - 1 :], smooth[y + 1, rim - 1 :]
        out = band[y, rim:]
        for x in range(smooth.shape[1] - 2 * rim):
            here = level[x + 1]
            yy = above[x + 1] + below[x + 1] - here - here
            xx = level[x] + level[x + 2] - here - here
            xy = (above[x] - above[x + 2] - below[x] + below[x + 2]) * f32(0.25)
            mean = (yy + xx) * f32(0.5)
            spread = np.sqrt((yy - mean) * (yy - mean) + xy * xy)
            curvature = mean - spread + f32(SADDLE) * max(mean + spread, f32(0))
            highest = max(max(above[x + 1], below[x + 1]), max(level[x], level[x + 2]))
            is_crest = (curvature < f32(-LEAST_CURVATURE) * here) & (here >= f32(FLANK) * highest)
            out[x] = (here >= f32(CERTAIN)) | ((here >= f32(FAINTEST)) & is_crest)


def _fill_pinholes(band: np.ndarray) -> None:
    """Set each pixel whose four neighbours are set, as thinning would leave a tiny loop round it."""
    band[1:-1, 1:-1] |= band[:-2, 1:-1] & band[2:, 1:-1] & band[1:-1, :-2] & band[1:-1, 2:]


@kernel
def _find_crests(smooth: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return the step from each pixel to the top of the parabola across its ridge, of at most one pixel."""
    shifts = np.empty((len(pixels), 2))
    for i in range(len(pixels)):
        y, x = pixels[i, 0], pixels[i, 1]
        yy = smooth[y - 1, x] + smooth[y + 1, x] - 2.0 * smooth[y, x]
        xx = smooth[y, x - 1] + smooth[y, x + 1] - 2.0 * smooth[y, x]
        xy = (smooth[y - 1, x - 1] - smooth[y - 1, x + 1] - smooth[y + 1, x - 1] + smooth[y + 1, x + 1]) / 4.0
        curvature = (yy + xx) / 2 - np.sqrt((yy - xx) ** 2 / 4 + xy * xy)
        # Either row of the Hessian less the curvature gives the normal. The longer is the more exact.
        normal_y, normal_x = (curvature - xx, xy) if yy < xx else (xy, curvature - yy)
        size = np.sqrt(normal_y * normal_y + normal_x * normal_x)
        shifts[i, 0] = shifts[i, 1] = 0
        if size > 1e-9 and curvature < -1e-4:
            slope = (smooth[y + 1, x] - smooth[y - 1, x]) * normal_y + (smooth[y, x + 1] - smooth[y, x - 1]) * normal_x
            step = min(max(-slope / (2 * size * curvature), -1.0), 1.0)
            shifts[i, 0] = step * normal_y / size
            shifts[i, 1] = step * normal_x / size
    return shifts


@helper
def _is_linked(framed: np.ndarray, y: int, x: int, dy: int, dx: int) -> bool:
    """Say whether the ridge pixel (y, x) is linked to a neighbour. `framed` has a blank rim of one pixel.

    No link may close a loop within a square of four pixels. So a diagonal yields to a way round the corner, and the
    lower side of a full square is left out.
    """
    y, x = y + 1, x + 1
    if (dy == 0 and dx == 0) or not framed[y + dy, x + dx]:
        return False
    if dy != 0 and dx != 0:
        return not (framed[y + dy, x] or framed[y, x + dx])
    return dx == 0 or not (framed[y - 1, x] and framed[y - 1, x + dx])


@helper
def _walk_back(framed: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """Return the pixel up to `HEADING_STEPS` along the ridge from its end at (y, x). That is (y, x) if it is no end."""
    last_y, last_x = y, x
    for _ in range(HEADING_STEPS):
        ways, next_y, next_x = 0, y, x
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                if _is_linked(framed, y, x, dy, dx) and (y + dy != last_y or x + dx != last_x):
                    ways, next_y, next_x = ways + 1, y + dy, x + dx
        if ways != 1:
            break
        last_y, last_x, y, x = y, x, next_y, next_x
    return y, x


@helper
def _find_far_bank(framed: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """Return the ridge pixel that lies nearest and straightest ahead of an end, or (y, x) itself if there is none."""
    back_y, back_x = _walk_back(framed, y, x)
    heading_y, heading_x = y - back_y, x - back_x
    size = np.sqrt(heading_y * heading_y + heading_x * heading_x)
    best, best_y, best_x = np.inf, y, x
    if size < 2:
        return y, x
    for other_y in range(max(y - LONGEST_BRIDGE, 0), min(y + LONGEST_BRIDGE + 1, framed.shape[0] - 2)):
        for other_x in range(max(x - LONGEST_BRIDGE, 0), min(x + LONGEST_BRIDGE + 1, framed.shape[1] - 2)):
            if framed[other_y + 1, other_x + 1]:
                dy, dx = other_y - y, other_x - x
                distance = np.sqrt(dy * dy + dx * dx)
                ahead = (dy * heading_y + dx * heading_x) / size
                cost = distance + 4 * (distance - ahead)
                if 1.5 < distance <= LONGEST_BRIDGE and ahead >= BRIDGE_COSINE * distance and cost < best:
                    best, best_y, best_x = cost, other_y, other_x
    return best_y, best_x


@kernel
def _link_pixels(framed: np.ndarray, edges: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (link, 2, 2) pixels of the links to later neighbours and across gaps, and the strength of each."""
    links = np.empty((3 * len(pixels), 2, 2), np.int64)
    strengths = np.empty(len(links), np.float32)
    count = 0
    for i in range(len(pixels)):
        y, x = pixels[i, 0], pixels[i, 1]
        far_y, far_x = _find_far_bank(framed, y, x)
        for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1), (far_y - y, far_x - x)):
            steps = max(abs(dy), abs(dx))
            if steps > 1 or _is_linked(framed, y, x, dy, dx):
                total = (edges[y, x] + edges[y + dy, x + dx]) / 2.0
                for step in range(1, steps):
                    total += edges[y + round(dy * step / steps), x + round(dx * step / steps)]
                links[count, 0, 0], links[count, 0, 1] = y, x
                links[count, 1, 0], links[count, 1, 1] = y + dy, x + dx
                strengths[count] = total / steps
                count += 1
    return links[:count], strengths[:count]
