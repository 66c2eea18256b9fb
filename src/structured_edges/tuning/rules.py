"""What the annotation says before any tree is grown."""

from math import prod

import numpy as np
from scipy import ndimage

from ..annotation.ground_truth import distance_to, mark_outlines
from ..detection import sharpening
from ..settings import Settings
from ..training.examples import Example

SMALL, LARGE = 14, 60
"""Objects between these diameters, in pixels, are learnt at their own size."""
MOST_EXAMPLES = 8
USUAL_BOUNDARY = 4000
"""Up to this many working pixels of boundary, which a dozen large objects have, training makes its least effort."""
MOST_EFFORT = 3


def _pick_some(examples: list[Example]) -> list[Example]:
    return examples[:: -(-len(examples) // MOST_EXAMPLES)]


def measure_areas(examples: list[Example]) -> np.ndarray:
    """Return the areas, in the forest's pixels, of the painted objects; of the whole ones if there are enough."""
    whole, every = [], []
    for example in _pick_some(examples):
        truth = example.truths[0]
        areas = np.bincount(truth.regions[truth.known], minlength=truth.regions.max() + 1) * prod(example.zoom)
        cut = np.zeros(len(areas), bool)
        cut[truth.regions[~ndimage.binary_erosion(truth.known)]] = True
        every += [areas[1:][areas[1:] > 4]]
        whole += [areas[1:][(areas[1:] > 4) & ~cut[1:]]]
    return np.concatenate(whole if sum(map(len, whole)) >= 3 else every)


def measure_diameter(areas: np.ndarray) -> float | None:
    """Return the median diameter, with each object counted by the length of its outline."""
    if not len(areas):
        return None
    diameters = np.sqrt(4 * areas / np.pi)
    return float(np.quantile(diameters, 0.5, weights=diameters, method="inverted_cdf"))


def sizes_vary(areas: np.ndarray) -> bool:
    """Say whether large objects are over six times as wide as small ones."""
    return len(areas) > 0 and bool(np.percentile(areas, 90) > 36 * np.percentile(areas, 10))


def survives_halving(diameter: float | None, scale: float) -> bool:
    """Say whether an object would still fill a tree's patch at half the working size."""
    return diameter is not None and diameter * scale >= 32


def list_scales(diameter: float | None) -> list[float]:
    """Return the working scale that suits objects of this size, and then those worth trying against it."""
    if diameter is None:
        return [1.0, 0.7, 0.5, 0.25]
    ideal = SMALL / diameter if diameter < SMALL else min(1, LARGE / diameter) ** 0.8
    # Steps of √2 keep the choice steady as strokes are added.
    step = round(2 * np.log2(np.clip(ideal, 0.125, 2)))
    steps = [step, step - 1, *([step + 1] if step < 0 else []), *([min(step + 3, 0)] if step < -1 else [])]
    return [round(2 ** (each / 2), 3) for each in steps]


def scale_effort(settings: Settings, boundary: int, fixed: set[str]) -> Settings:
    """Return settings that spend more where there are more pixels of annotated `boundary` to learn from."""
    factor = float(np.clip(np.sqrt(boundary * settings.scale / USUAL_BOUNDARY), 1, MOST_EFFORT))
    more = {"patches": round(settings.patches * factor), "refine_megapixels": settings.refine_megapixels * factor**1.4}
    return settings.changed(**{name: value for name, value in more.items() if name not in fixed})


def choose_boundary_look(examples: list[Example], scale: float) -> tuple[str, int]:
    """Return the kind of guide, and its channel, that peaks most clearly on the annotated boundaries."""
    sums: dict[tuple[str, int], np.ndarray] = {}
    for example in _pick_some(examples)[::2]:
        piece = max(example.pieces(int(256 / scale)), key=lambda piece: piece.truth().boundaries().sum(), default=None)
        if piece is None:
            continue
        truth = piece.truth()
        zoom = piece.zoom[0] * scale, piece.zoom[1] * scale
        corner = np.array([piece.window.top, piece.window.left])
        distance = distance_to(mark_outlines(truth.regions) & truth.known | truth.lines) * max(zoom)
        places = [np.argwhere(marks) for marks in (distance < 0.5, (distance > 1) & (distance < 3.1))]
        on, beside = (((each + corner + 0.5) * zoom).astype(int) for each in places)
        if not len(on) or not len(beside):
            continue
        window = piece.window.scaled(zoom).grown(sharpening.MARGIN)
        image = piece.source.working(window, zoom)
        for look in [("step", 0), *((kind, c) for kind in sharpening.KINDS[1:] for c in range(len(image)))]:
            guide = sharpening.contrast(image, *look)
            means = [guide[tuple((each - [window.top, window.left]).T)].mean() for each in (on, beside)]
            sums[look] = sums.get(look, 0) + np.array(means) * len(on)
    # A step has a line on each side, and a line a step: but only the true kind peaks on the boundary itself.
    return max(sums, key=lambda look: sums[look][0] - sums[look][1], default=("step", 0))
