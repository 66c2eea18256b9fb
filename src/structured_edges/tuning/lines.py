"""The settings of `trace` that best give back the held-out strokes."""

import numpy as np
from scipy import ndimage

from ..forest.model import Forest
from ..image.windows import Window
from ..lines import maps as line_maps
from ..lines.drawing import draw_links
from ..lines.network import Network
from ..lines.ridges import find_tile_ridges
from ..lines.selection import END_PRICE, select_links
from .holdout import Holdout, Scene, make_detector

THRESHOLDS = np.array([0.1, 0.14, 0.18, 0.22, 0.27, 0.32, 0.38, 0.45, 0.53, 0.62])
OTHER_PRICES = (2.5, 9.0)
PRICE_LEAD = 0.005
"""The gain in merit for which the usual price of a loose end is left."""
LOWEST_SHARE = 0.6
"""The threshold of the whole forest is at least this share of that of its held-out trees."""
LENGTH_WEIGHT = 0.3
"""The F-measure that is given up for each unit of error in the logarithm of the total length.

Lines are traced to be measured. The F-measure is level near its top, and by itself would choose too little length.
"""


def calibrate_lines(forest: Forest, holdout: Holdout, maps: list[np.ndarray]) -> Forest:
    """Return the forest with a threshold, a price and a score for lines, if the annotation has any strokes.

    `maps` are the (layer, y, x) results for the scenes of `holdout`, from trees that did not see them.
    """
    if not any(scene.example.truth().lines.any() for scene in holdout.scenes):
        return forest
    scenes = list(zip(holdout.scenes, maps, strict=True))
    tracers = holdout.workers.map("Choosing how lines are traced", lambda job: _Tracer(forest, *job), scenes)

    def score(threshold: float, price: float) -> tuple[float, float]:
        """Return the merit of these settings, and their F-measure."""
        counts = holdout.workers.map(
            "Choosing how lines are traced", lambda tracer: tracer.count(threshold, price, holdout), tracers, brief=True
        )
        recalled, true, right, predicted = np.maximum(np.sum(counts, axis=0), 1)
        f_measure = 2 / (true / recalled + predicted / right)
        return f_measure - LENGTH_WEIGHT * abs(np.log(predicted / true)), f_measure

    merits = np.array([score(threshold, END_PRICE)[0] for threshold in THRESHOLDS])
    threshold = _find_peak(merits)
    trials = {price: score(threshold, price) for price in (END_PRICE, *OTHER_PRICES)}
    price = max(trials, key=lambda each: trials[each][0] + PRICE_LEAD * (each == END_PRICE))

    # A few trees are noisier than all, and so give more length. Find where the whole forest gives the same.
    def trace_whole(scene: Scene) -> _Tracer:
        example = scene.example
        return _Tracer(forest, scene, make_detector(forest, example).detect(example.source, example.window))

    whole = holdout.workers.map("Choosing how lines are traced", trace_whole, holdout.scenes)
    wanted = sum(tracer.measure_length(threshold, price) for tracer in tracers)
    lengths = [sum(tracer.measure_length(each, price) for tracer in whole) for each in THRESHOLDS]
    matching = np.interp(-wanted, -np.minimum.accumulate(lengths), THRESHOLDS)
    threshold = float(np.clip(matching, LOWEST_SHARE * threshold, threshold))

    # False lines cost nothing where nobody has annotated, so a few strokes make a low threshold look best.
    trust = np.mean(
        [ndimage.binary_erosion(scene.matcher.scored, iterations=8, border_value=1).mean() for scene in holdout.scenes]
    )
    threshold = trust * threshold + (1 - trust) * max(threshold, forest.learnt.threshold)
    return forest.with_values(
        line_threshold=round(float(threshold), 3), line_end_price=price, line_score=float(trials[price][1])
    )


def _find_peak(merits: np.ndarray) -> float:
    """Return the mean of `THRESHOLDS`, weighted steeply by merit. It lies between two that are about as good."""
    return float(np.average(THRESHOLDS, weights=np.exp((merits - merits.max()) / 0.005)))


class _Tracer:
    """The ridges of one held-out map, ready to be scored with any settings."""

    def __init__(self, forest: Forest, scene: Scene, maps: np.ndarray) -> None:
        edges = maps[0]
        self.matcher = scene.matcher
        self.shape = edges.shape
        self.zoom = line_maps.limit_zoom(scene.example.scale(forest.settings))
        whole = Window.whole(line_maps.scale_shape(edges.shape, self.zoom))
        working = line_maps.read_resized(lambda part: edges[part.slices], edges.shape, self.zoom, whole)
        self.network = Network.from_tiles([find_tile_ridges(working, whole, whole, whole.shape)], whole.shape)

    def measure_length(self, threshold: float, price: float) -> int:
        """Return the number of links that are traced, also where nothing is annotated."""
        return len(self.network.links[select_links(self.network, threshold, price)])

    def count(self, threshold: float, price: float, holdout: Holdout) -> np.ndarray:
        """Return the true pixels found, the true pixels, the traced pixels that are right, and all that are traced."""
        links = self.network.links[select_links(self.network, threshold, price)]
        mask = draw_links((self.network.points[links] + 0.5) / self.zoom - 0.5, self.shape)
        return self.matcher.counts(mask, np.array([0.5]), holdout.workers.quiet(1))[0]
