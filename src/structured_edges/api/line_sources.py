"""Where tracing gets its edge map: from a forest, or as it was given."""

from dataclasses import dataclass
from itertools import islice, product
from numbers import Real

import numpy as np

from ..annotation.label_images import as_label_array
from ..annotation.line_masks import settle_line_masks
from ..annotation.meaning import Meaning
from ..detection.pipeline import Detection, compute_box
from ..errors import InputError
from ..image.arrays import Array, Index, is_lazy
from ..image.image import Image
from ..image.spacing import compute_zoom
from ..image.stack import Stack
from ..image.windows import Box, Window, Zoom, split_into_strips
from ..lines import maps
from ..lines.layout import Layout
from ..lines.painting import REACH, Painting, impose_strokes
from ..lines.selection import END_PRICE, LOWEST_THRESHOLD
from ..runtime.workers import Workers

SAMPLES = 16
SAMPLE_SIDE = 512
"""What a given map is like is judged from this many squares of this side."""


@dataclass(frozen=True)
class LineSource:
    """The edge map of a box of a stack, at the working scale at which its ridges are a few pixels wide."""

    stack: Stack
    layout: Layout
    zoom: Zoom
    """From the image's pixels to working pixels."""
    detection: Detection | None = None
    """How to compute the map. Without it, the stack is the map."""
    threshold: float = maps.THRESHOLD
    end_price: float = END_PRICE
    full_strength: float = 1
    is_thin: bool = False

    @classmethod
    def from_detection(cls, detection: Detection, stack: Stack, layout: Layout) -> "LineSource":
        forest = detection.detector.forest
        zoom_y, zoom_x = (zoom * forest.settings.scale for zoom in detection.detector.zoom)
        learnt = forest.learnt
        threshold = learnt.threshold if learnt.line_threshold is None else learnt.line_threshold
        zoom = maps.limit_zoom((zoom_y, zoom_x))
        return cls(stack, layout, zoom, detection, max(threshold, LOWEST_THRESHOLD), learnt.line_end_price)

    @classmethod
    def from_map(
        cls, stack: Stack, layout: Layout, full_strength: float | None, workers: Workers, may_be_faint: bool = False
    ) -> "LineSource":
        if full_strength is None:
            full_strength = maps.choose_full_strength(
                _find_highest(stack.data, workers), stack.data.dtype, may_be_faint
            )
        elif not isinstance(full_strength, Real) or not 0 < full_strength < np.inf:
            raise InputError(f"full_strength must be a positive number, not {full_strength!r}.")
        unscaled = cls(stack, layout, (1, 1), full_strength=full_strength)
        windows = list(Window.whole(stack.shape).tiles(SAMPLE_SIDE, SAMPLE_SIDE))
        places = [(index, window) for index in islice(stack.indices(), 4096) for window in windows]
        chosen = np.unique((np.arange(SAMPLES) * 0.618034 % 1 * len(places)).astype(int))
        width = maps.measure_ridge_width([unscaled._read_map(*places[i], workers) for i in chosen])
        scale = maps.choose_scale(width)
        _, zoom_y, zoom_x = compute_zoom(stack.pixel_size, None)
        zoom = maps.limit_zoom((zoom_y * scale, zoom_x * scale))
        return cls(stack, layout, zoom, full_strength=full_strength, is_thin=width < maps.THIN)

    @property
    def box(self) -> Box:
        return self.layout.box

    @property
    def window(self) -> Window:
        """The part of each slice that is traced, in the image's pixels."""
        return Window.of(self.box)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a slice of the working map."""
        return maps.scale_shape(self.window.shape, self.zoom)

    def list_slices(self) -> list[Index]:
        return list(product(*(range(axis.start, axis.stop) for axis in self.box[:-2])))

    def check_painting(
        self, annotation: Image | Array | None, meaning: Meaning | None, complete: Array | None
    ) -> Painting | None:
        """Return the annotation that is to be imposed, if there is one."""
        if annotation is None:
            return None
        if not isinstance(meaning, Meaning):
            raise InputError("An annotation needs its meaning, such as Meaning('unlabelled', 1, boundary_label=2).")
        labels = as_label_array(self.stack.arrange(annotation, "annotation"), self.stack.shape)
        if complete is not None:
            complete = as_label_array(self.stack.arrange(complete, "mask"), self.stack.shape)
        return Painting(labels, settle_line_masks([labels], meaning), complete)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """Convert (y, x) from working pixels to those of the image. The rim of the one is the rim of the other."""
        last = np.subtract(self.window.shape, 1)
        scaled = ((points + 0.5) / self.zoom - 0.5).clip(0, last)
        scaled = np.where(points <= 0, 0, np.where(points >= np.subtract(self.shape, 1), last, scaled))
        return scaled + np.array([self.window.top, self.window.left])

    def to_working(self, points: np.ndarray) -> np.ndarray:
        return (points - np.array([self.window.top, self.window.left]) + 0.5) * self.zoom - 0.5

    def read(self, index: Index, window: Window, painting: Painting | None, workers: Workers) -> np.ndarray:
        """Return a window of the working map of one slice, with any painting imposed on it."""
        around = window.grown(2 * self.is_thin + (2 * REACH if painting else 0)).clipped(self.shape)
        shape = self.window.shape
        edges = maps.read_resized(
            lambda part: self._read_map(index, self._shift(part), workers), shape, self.zoom, around
        )
        if self.is_thin:
            edges = maps.widen_ridges(edges)
        if painting:
            paint = maps.read_resized(lambda part: painting.read(index, self._shift(part)), shape, self.zoom, around)
            edges = impose_strokes(edges, paint[0] > 0.1 * min(self.zoom), paint[1] > 0.5)
        return edges[window.within(around)]

    def _shift(self, part: Window) -> Window:
        """Return a part of `window` in the coordinates of the whole image."""
        top, _, left, _ = self.window
        return Window(part.top + top, part.bottom + top, part.left + left, part.right + left)

    def _read_map(self, index: Index, window: Window, workers: Workers) -> np.ndarray:
        if self.detection is not None:
            box = (*(slice(i, i + 1) for i in index), *window.slices)
            return compute_box(self.detection, self.stack, box, workers).reshape(window.shape)
        edges = (self.stack.read(index, window)[..., 0] / np.float32(self.full_strength)).astype(np.float32)
        return np.nan_to_num(edges, posinf=0).clip(0, 1)

    def read_image(self, index: Index, window: Window) -> np.ndarray:
        """Return float32 pixels of the channel in which the forest's lines show best."""
        assert self.detection is not None
        forest = self.detection.detector.forest
        pixels = self.stack.read(index, window)
        colours = list(forest.input_spec.colours)
        if forest.input_spec.rgb or forest.learnt.snap_channel >= len(colours):
            return pixels[..., colours or [0]].mean(axis=-1, dtype=np.float32)
        return np.ascontiguousarray(pixels[..., colours[forest.learnt.snap_channel]], np.float32)


def _find_highest(data: Array, workers: Workers) -> float:
    """Return the highest finite value of an array, or 0."""
    if is_lazy(data):
        from ..image.scheduling import compute_array  # dask is slow to import

        return float(compute_array(np.where(np.isfinite(data), data, 0).max(), workers, "Reading the edge map"))
    return float(
        max(data[rows].max(where=np.isfinite(data[rows]), initial=0) for rows in split_into_strips(data.shape))
    )
