"""The stages of detection for one window of one slice.

Every stage works in the coordinates of the whole image, so the result in a window does not depend on the window.
"""

import threading
from dataclasses import dataclass
from math import ceil
from weakref import WeakKeyDictionary

import numpy as np

from ..channels import write_planes
from ..compiling import kernel
from ..filters import blur, resample, taps
from ..forest import Forest
from ..lanes import SIDE
from ..pixels import FILL_RADIUS, Source
from ..windows import Window
from . import snapping, thinning
from .traversal import WIDTH, Trees
from .voting import Leaves

F = np.float32
KNEE = F(0.75)
TILE_ROWS = 288
"""Most rows of cells that are worked on at once."""

_prepared: WeakKeyDictionary[Forest, tuple[Trees, Leaves]] = WeakKeyDictionary()
_preparing = threading.Lock()


def prepared(forest: Forest) -> tuple[Trees, Leaves]:
    with _preparing:
        if forest not in _prepared:
            _prepared[forest] = Trees(forest), Leaves(forest)
        return _prepared[forest]


@dataclass(frozen=True)
class Detector:
    """A forest and the options of one run."""

    forest: Forest
    scale: float
    multiscale: bool
    sharpen: int
    nms: bool = False
    foreground: bool = False

    @property
    def layers(self) -> int:
        return 1 + self.foreground

    @property
    def passes(self) -> list[tuple[float, int, float]]:
        """The scale, stride and weight of each pass over the image."""
        settings = self.forest.settings
        weights = settings.scale_weights if self.multiscale else (0, 1, 0)
        strides = settings.stride, settings.stride, settings.double_stride
        passes = zip((0.5, 1, 2), strides, weights, strict=True)
        return [(self.scale * factor, stride, weight / sum(weights)) for factor, stride, weight in passes if weight]

    @property
    def _spare(self) -> int:
        """Working pixels of votes that are needed round a result."""
        return 1 + (snapping.MARGIN if self.sharpen and self.forest.settings.leaves == "mean" else 0)

    @property
    def _piece(self) -> tuple[int, int]:
        """The largest working window whose planes fit a row."""
        settings = self.forest.settings
        cells = WIDTH - 2 * prepared(self.forest)[0].looks - 1
        return TILE_ROWS * settings.shrink, cells * settings.shrink - 2 * self._spare - 2 * SIDE

    @property
    def tile(self) -> tuple[int, int]:
        """A good size for windows, in image pixels."""
        spare = 2 * thinning.MARGIN * self.nms + 4
        height, width = (min(2048, max(64, int(side / self.scale) - spare)) for side in self._piece)
        return height, width

    @property
    def halo(self) -> int:
        """How far from a window, in image pixels, the image is read."""
        trees, settings = prepared(self.forest)[0], self.forest.settings
        working = (trees.looks + trees.rim + 1) * settings.shrink + 2 * SIDE + self._spare + 4
        return ceil(working / min(scale for scale, _, _ in self.passes)) + thinning.MARGIN + FILL_RADIUS + 4

    def maps(self, source: Source, window: Window) -> np.ndarray:
        """Return float32 (layer, y, x): edge strength and, if asked for, the chance of foreground."""
        wanted = window.grown(thinning.MARGIN * self.nms)
        first, *others = (self._at_scale(source, wanted, *each) for each in self.passes)
        maps = np.ascontiguousarray(sum(others, first))
        _saturate(maps[0].reshape(-1), F(self.forest.settings.gain))
        if self.nms:
            maps = thinning.thinned(maps[0])[None]
        if (missing := source.missing(window)) is not None:
            maps[:, missing] = 0
        return maps

    def _at_scale(self, source: Source, window: Window, scale: float, stride: int, weight: float) -> np.ndarray:
        """Return the weighted share of votes in a window of the image."""
        rows, columns = taps(window.top, window.bottom, 1 / scale), taps(window.left, window.right, 1 / scale)
        working = Window(rows.start, rows.stop, columns.start, columns.stop)
        settings = self.forest.settings
        share = F(weight / (255 * settings.voters * (settings.label_size // stride) ** 2))
        out = np.empty((self.layers, *working.shape), np.float32)
        for piece in working.tiles(*self._piece):
            np.multiply(self._votes(source, piece, scale, stride), share, out=out[(..., *piece.within(working))])
        return out if scale == 1 else resample(out, rows, columns)

    def _votes(self, source: Source, window: Window, scale: float, stride: int) -> np.ndarray:
        """Return the smoothed sum of votes in a window of the working image."""
        (trees, leaves), settings = prepared(self.forest), self.forest.settings
        shrink = settings.shrink
        # The frames of all positions whose label touches the window; their centres; and the pixels that those need.
        frames = window.grown(self._spare + settings.label_size // 2).aligned(stride).grown(-stride)
        first = frames.top // stride, frames.left // stride
        shape = frames.shape[0] // stride + 1, frames.shape[1] // stride + 1
        rim = max(trees.rim, SIDE // 2 // shrink + 1 - trees.looks)
        extra = (trees.looks + rim) * shrink
        top, bottom, left, right = frames.grown(extra)
        seen = Window(top, bottom + shrink, left, right + shrink)
        frames = frames.grown(SIDE // 2)

        image = source.working(seen, scale)
        planes = np.empty((seen.shape[0] // shrink - 2 * rim, trees.planes, WIDTH), np.int16)
        write_planes(image, source.intake, settings, rim, planes)
        reached = trees.leaves(planes, shape, stride // shrink, first)
        if self.sharpen and not leaves.are_maps:
            image = blur(np.nan_to_num(image) if source.intake.depth_channel is not None else image, 1)
        votes = leaves.votes(reached, stride, self.layers, image, extra - SIDE // 2, self.sharpen)
        if self.sharpen and leaves.are_maps:
            learnt = self.forest.learnt
            attraction = snapping.guide(image[(..., *frames.within(seen))].copy(), learnt.snap_to, learnt.snap_channel)
            votes[0] = snapping.snapped(votes[0], attraction, self.sharpen)
        return blur(votes, 1)[(..., *window.within(frames))]


@kernel
def _saturate(edges: np.ndarray, gain: float) -> None:
    """Scale, and approach 1 smoothly. Clipping would leave plateaus that NMS cannot thin."""
    for i in range(len(edges)):
        value = edges[i] * gain
        edges[i] = value if value < KNEE else F(1) - (F(1) - KNEE) ** 2 / (value + F(1) - KNEE - KNEE)
