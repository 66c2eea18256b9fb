"""The stages of detection for one window of one slice.

Every stage works in the coordinates of the whole image, so the result in a window does not depend on the window.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from ..forest.mean_leaves import STEPS, count_votes_per_pixel
from ..forest.model import Forest
from ..forest.traversal import WIDTH
from ..image.filters import blur, plan_taps, resample
from ..image.pixels import FILL_RADIUS, SliceReader
from ..image.windows import Window, Zoom, pad_by_reflection
from ..runtime.compiling import f32, kernel
from ..runtime.memory import allocate_scratch
from ..runtime.simd import SIDE
from ..settings import Settings
from . import sharpening, thinning

KNEE = f32(0.75)
"""Above this, edge strength bends smoothly towards 1."""
TILE_ROWS = 288
"""Most rows of cells that are worked on at once."""


@dataclass(frozen=True)
class Detector:
    """A forest and the options of one run.

    *Working pixels* are those of the image after it is resized by `zoom`, by the forest's scale and, in a multiscale
    pass, by a half or two.
    """

    forest: Forest
    zoom: Zoom
    """The enlargement that gives the image the pixel size of the training images."""
    multiscale: bool
    sharpen: int
    nms: bool = False
    foreground: bool = False
    voters: int | None = None
    """How many trees vote at each position, if not as many as the forest says."""

    def __dask_tokenize__(self) -> tuple[object, ...]:
        """Identify the run. Hashing the forest's arrays is quicker than the pickling that dask would do."""
        return self.forest.digest(), self.zoom, self.multiscale, self.sharpen, self.nms, self.foreground, self.voters

    @cached_property
    def settings(self) -> Settings:
        return self.forest.settings.overruled(multiscale=self.multiscale, sharpen=self.sharpen, voters=self.voters)

    @property
    def layers(self) -> int:
        """How many of the forest's outputs are computed."""
        return 1 + self.foreground

    @property
    def passes(self) -> list[tuple[Zoom, int, float]]:
        """The scale, stride and weight of each pass over the image."""
        settings = self.settings
        weights = settings.scale_weights if self.multiscale else (0, 1, 0)
        strides = settings.stride, settings.stride, settings.double_stride
        passes = zip((0.5, 1, 2), strides, weights, strict=True)
        return [(self._scale(factor), stride, weight / sum(weights)) for factor, stride, weight in passes if weight]

    def _scale(self, factor: float) -> Zoom:
        y, x = (zoom * self.settings.scale * factor for zoom in self.zoom)
        return y, x

    @property
    def _largest_piece(self) -> tuple[int, int]:
        """The height and width, in working pixels, of the largest window whose planes fit the kernel layout."""
        settings = self.settings
        cells = WIDTH - 2 * self.forest.layout.feature_radius - 1
        return TILE_ROWS * settings.shrink, cells * settings.shrink - 2 * settings.smooth - 2 * SIDE

    @property
    def tile(self) -> tuple[int, int]:
        """A good size for windows, in image pixels."""
        spare = 2 * thinning.MARGIN * self.nms + 4
        sides = zip(self._largest_piece, self._scale(1), strict=True)
        height, width = (min(2048, max(64, int(side / scale) - spare)) for side, scale in sides)
        return height, width

    @property
    def halo(self) -> int:
        """How far beyond a window, in image pixels, the image is read."""
        layout = self.forest.layout
        features = (layout.feature_radius + layout.rim + 1) * self.settings.shrink
        working_pixels = features + 2 * SIDE + self.settings.smooth + sharpening.MARGIN
        coarsest = min(min(scale) for scale, _, _ in self.passes)
        return ceil(working_pixels / coarsest) + thinning.MARGIN + FILL_RADIUS + 4

    def detect(self, source: SliceReader, window: Window) -> np.ndarray:
        """Return float32 (layer, y, x): edge strength and, if it is asked for, the probability of foreground."""
        padded = window.grown(thinning.MARGIN * self.nms)
        inside = padded.clipped(source.shape)
        attraction = self.measure_attraction(source, inside) if self.sharpen else None
        layers = self.finish(self.vote(source, inside), attraction)
        if (missing := source.missing(inside)) is not None:
            layers[:, missing] = 0
        if self.nms:
            return thinning.suppress_non_maxima(pad_by_reflection(layers[0], inside, padded))[None]
        return layers

    def vote(self, source: SliceReader, window: Window) -> np.ndarray:
        """Return (layer, y, x), the mean vote over all passes."""
        total, *others = (self._vote_at_scale(source, window, *each) for each in self.passes)
        for other in others:
            total += other
        return total

    def measure_attraction(self, source: SliceReader, window: Window) -> np.ndarray | None:
        """Return how much each pixel looks like a boundary, or None if the leaves sharpen their own segments."""
        if self.forest.leaves.has_segments:
            return None
        learnt = self.forest.learnt
        return sharpening.attraction(source, window, self._scale(1), learnt.snap_to, learnt.snap_channel)

    def finish(self, votes: np.ndarray, attraction: np.ndarray | None) -> np.ndarray:
        """Turn mean votes into maps, in place."""
        leaves = self.forest.leaves
        boundary = votes[0]
        if attraction is not None:
            boundary += attraction * f32(self.sharpen * self.forest.learnt.snap_strength * STEPS)
        leaves.convert_votes(votes)
        _saturate(boundary.reshape(-1), f32(self.settings.gain), f32(leaves.faintest))
        return votes

    def _vote_at_scale(
        self, source: SliceReader, window: Window, scale: Zoom, stride: int, weight: float
    ) -> np.ndarray:
        """Return one pass's mean vote in a window of the image, times its weight."""
        rows = plan_taps(window.top, window.bottom, 1 / scale[0])
        columns = plan_taps(window.left, window.right, 1 / scale[1])
        working = Window(rows.start, rows.stop, columns.start, columns.stop)
        share = f32(weight / count_votes_per_pixel(self.settings, stride))
        out = allocate_scratch((self.layers, *working.shape))
        for piece in working.tiles(*self._largest_piece):
            np.multiply(self._sum_votes(source, piece, scale, stride), share, out=out[(..., *piece.within(working))])
        return out if scale == (1, 1) else resample(out, rows, columns)

    def _sum_votes(self, source: SliceReader, window: Window, scale: Zoom, stride: int) -> np.ndarray:
        """Return the smoothed sum of votes in a window of working pixels."""
        settings = self.settings
        layout = self.forest.layout
        shrink = settings.shrink
        # The centres of all voting positions whose 16×16 frame touches the window.
        centres = window.grown(settings.smooth + SIDE // 2).aligned(stride).grown(-stride)
        first_position = centres.top // stride, centres.left // stride
        # The pixels that the features of those positions need.
        rim = max(layout.rim, SIDE // 2 // shrink + 1 - layout.feature_radius)
        context = (layout.feature_radius + rim) * shrink
        top, bottom, left, right = centres.grown(context)
        image = source.working(Window(top, bottom + shrink, left, right + shrink), scale)

        reached = layout.leaves(image, rim, settings.voting, stride, first_position)
        votes = self.forest.leaves.vote(reached, stride, self.layers, image, context - SIDE // 2, settings)
        return blur(votes, settings.smooth)[(..., *window.within(centres.grown(SIDE // 2)))]


@kernel
def _saturate(edges: np.ndarray, gain: float, floor: float) -> None:
    """Scale, and approach 1 smoothly. Clipping would leave plateaus that NMS cannot thin."""
    for i in range(len(edges)):
        value = max(edges[i] - floor, f32(0)) * gain
        edges[i] = value if value < KNEE else f32(1) - (f32(1) - KNEE) ** 2 / (value + f32(1) - KNEE - KNEE)
