"""The stages of detection for one window of one slice.

Every stage works in the coordinates of the whole image, so the result in a window does not depend on the window.
"""

import threading
import weakref
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..forest.mean_leaves import STEPS, apply_logistic, count_votes_per_pixel, sum_leaf_maps
from ..forest.medoid_leaves import Masks
from ..forest.model import Forest
from ..forest.traversal import WIDTH, Trees
from ..image.filters import blur, plan_taps, resample
from ..image.pixels import FILL_RADIUS, SliceReader
from ..image.windows import Window, Zoom, pad_by_reflection
from ..runtime.compiling import f32, kernel
from ..runtime.memory import keep_freed_memory
from ..runtime.simd import SIDE
from . import sharpening, thinning

KNEE = f32(0.75)
FAINTEST = f32(0.005)
"""A chance of a boundary below this is no edge at all."""
TILE_ROWS = 288
"""Most rows of cells that are worked on at once."""

_prepared: dict[int, tuple[Trees, Masks]] = {}
_preparing = threading.Lock()


def prepared(forest: Forest) -> tuple[Trees, Masks]:
    """Lay out a forest for the kernels, once for all forests that share its nodes, and for as long as those live."""
    key = id(forest.node_next)
    with _preparing:
        if key not in _prepared:
            keep_freed_memory()
            _prepared[key] = Trees(forest), Masks(forest)
            weakref.finalize(forest.node_next, _prepared.pop, key)
        return _prepared[key]


@dataclass(frozen=True)
class Detector:
    """A forest and the options of one run."""

    forest: Forest
    zoom: Zoom
    """From the image's pixels to those that the forest was trained on."""
    multiscale: bool
    sharpen: int
    nms: bool = False
    foreground: bool = False

    @property
    def layers(self) -> int:
        return 1 + self.foreground

    @property
    def passes(self) -> list[tuple[Zoom, int, float]]:
        """The scale, stride and weight of each pass over the image."""
        settings = self.forest.settings
        weights = settings.scale_weights if self.multiscale else (0, 1, 0)
        strides = settings.stride, settings.stride, settings.double_stride
        passes = zip((0.5, 1, 2), strides, weights, strict=True)
        return [(self._scale(factor), stride, weight / sum(weights)) for factor, stride, weight in passes if weight]

    def _scale(self, factor: float) -> Zoom:
        y, x = (zoom * self.forest.settings.scale * factor for zoom in self.zoom)
        return y, x

    @property
    def _piece(self) -> tuple[int, int]:
        """The largest working window whose planes fit a row."""
        settings = self.forest.settings
        cells = WIDTH - 2 * prepared(self.forest)[0].feature_radius - 1
        return TILE_ROWS * settings.shrink, cells * settings.shrink - 2 * settings.smooth - 2 * SIDE

    @property
    def tile(self) -> tuple[int, int]:
        """A good size for windows, in image pixels."""
        spare = 2 * thinning.MARGIN * self.nms + 4
        sides = zip(self._piece, self._scale(1), strict=True)
        height, width = (min(2048, max(64, int(side / scale) - spare)) for side, scale in sides)
        return height, width

    @property
    def halo(self) -> int:
        """How far from a window, in image pixels, the image is read."""
        trees, settings = prepared(self.forest)[0], self.forest.settings
        working = (
            (trees.feature_radius + trees.rim + 1) * settings.shrink + 2 * SIDE + settings.smooth + sharpening.MARGIN
        )
        return ceil(working / min(min(scale) for scale, _, _ in self.passes)) + thinning.MARGIN + FILL_RADIUS + 4

    def maps(self, source: SliceReader, window: Window) -> np.ndarray:
        """Return float32 (layer, y, x): edge strength and, if asked for, the chance of foreground."""
        padded = window.grown(thinning.MARGIN * self.nms)
        wanted = padded.clipped(source.shape)
        pulled = self.sharpen and self.forest.settings.leaves == "mean"
        maps = self.finished(self.votes(source, wanted), self.attraction(source, wanted) if pulled else None)
        if (missing := source.missing(wanted)) is not None:
            maps[:, missing] = 0
        return thinning.suppress_non_maxima(pad_by_reflection(maps[0], wanted, padded))[None] if self.nms else maps

    def votes(self, source: SliceReader, window: Window) -> np.ndarray:
        """Return (layer, y, x), the mean vote over all passes."""
        first, *others = (self._at_scale(source, window, *each) for each in self.passes)
        for other in others:
            first += other
        return first

    def attraction(self, source: SliceReader, window: Window) -> np.ndarray:
        learnt = self.forest.learnt
        return sharpening.attraction(source, window, self._scale(1), learnt.snap_to, learnt.snap_channel)

    def finished(self, votes: np.ndarray, attraction: np.ndarray | None) -> np.ndarray:
        """Turn votes into maps, in place."""
        settings = self.forest.settings
        if attraction is not None:
            votes[0] += attraction * f32(self.sharpen * self.forest.learnt.snap_strength * STEPS)
        if settings.leaves == "mean":
            apply_logistic(votes.reshape(-1), f32(1 / STEPS))
        _saturate(votes[0].reshape(-1), f32(settings.gain), FAINTEST if settings.leaves == "mean" else f32(0))
        return votes

    def _at_scale(self, source: SliceReader, window: Window, scale: Zoom, stride: int, weight: float) -> np.ndarray:
        """Return the weighted share of votes in a window of the image."""
        rows, columns = (
            plan_taps(window.top, window.bottom, 1 / scale[0]),
            plan_taps(window.left, window.right, 1 / scale[1]),
        )
        working = Window(rows.start, rows.stop, columns.start, columns.stop)
        share = f32(weight / count_votes_per_pixel(self.forest.settings, stride))
        out = np.empty((self.layers, *working.shape), np.float32)
        for piece in working.tiles(*self._piece):
            np.multiply(self._votes(source, piece, scale, stride), share, out=out[(..., *piece.within(working))])
        return out if scale == (1, 1) else resample(out, rows, columns)

    def _votes(self, source: SliceReader, window: Window, scale: Zoom, stride: int) -> np.ndarray:
        """Return the smoothed sum of votes in a window of the working image."""
        forest, settings, (trees, masks) = self.forest, self.forest.settings, prepared(self.forest)
        shrink = settings.shrink
        # The centres of all positions whose frame touches the window, and the pixels that those need.
        frames = window.grown(settings.smooth + SIDE // 2).aligned(stride).grown(-stride)
        first = frames.top // stride, frames.left // stride
        rim = max(trees.rim, SIDE // 2 // shrink + 1 - trees.feature_radius)
        extra = (trees.feature_radius + rim) * shrink
        top, bottom, left, right = frames.grown(extra)
        seen = Window(top, bottom + shrink, left, right + shrink)

        image = source.working(seen, scale)
        leaves = trees.leaves(image, rim, forest.roots, settings.voting, stride, first)
        if settings.leaves == "mean":
            votes = sum_leaf_maps(leaves, stride, forest.maps, self.layers)
        else:
            colours = blur(np.nan_to_num(image), 1) if self.sharpen else image
            votes = masks.votes(leaves, stride, colours, extra - SIDE // 2, self.sharpen)
        return blur(votes, settings.smooth)[(..., *window.within(frames.grown(SIDE // 2)))]


@kernel
def _saturate(edges: np.ndarray, gain: float, floor: float) -> None:
    """Scale, and approach 1 smoothly. Clipping would leave plateaus that NMS cannot thin."""
    for i in range(len(edges)):
        value = max(edges[i] - floor, f32(0)) * gain
        edges[i] = value if value < KNEE else f32(1) - (f32(1) - KNEE) ** 2 / (value + f32(1) - KNEE - KNEE)
