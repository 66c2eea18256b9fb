"""The parts of the annotation that trees are kept from, so that the forest can be scored without a second training.

Tree ``t`` never sees fold ``t % FOLDS``.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil

import numpy as np

from ..forest.model import FOLDS
from ..image.windows import Window
from ..settings import Settings
from .augmentation import AugmentedCrop
from .examples import Example

LEAST_BOUNDARY = 400
"""With fewer working pixels of boundary than this, nothing is held out."""
LARGEST_SHARE = 0.6
"""Images are held out whole unless one of them has more than this share of all annotated boundary."""


class Folds:
    """Whole images where there are several, and else parts with equal lengths of boundary."""

    def __init__(self, examples: list[Example]) -> None:
        points = [np.argwhere(example.truth().boundaries()) for example in examples]
        lengths = np.array([len(each) for each in points])
        self.boundary = int(lengths.sum())
        """The length of all annotated boundary, in pixels."""
        by_image = defaultdict(list)
        for number, example in enumerate(examples):
            by_image[example.slice_key].append(number)
        self.whole_images = max(lengths[each].sum() for each in by_image.values()) <= LARGEST_SHARE * self.boundary

        groups: list[tuple[float, list[Example]]] = []
        if self.whole_images:
            groups = [(lengths[each].sum(), [examples[number] for number in each]) for each in by_image.values()]
        else:
            for example, own, length in zip(examples, points, lengths, strict=True):
                window = example.window
                is_small = length <= self.boundary / FOLDS
                parts = [window] if is_small else _cut_into_quarters(window, own + np.array([window.top, window.left]))
                groups += [(length / len(parts), [example.narrowed(part)]) for part in parts]

        self.parts: list[tuple[int, Example]] = []
        """Each part of the annotation, after the number of its fold."""
        loads = np.zeros(FOLDS)
        for length, members in sorted(groups, key=lambda group: -group[0]):
            fold = int(loads.argmin())
            loads[fold] += 1 + length
            self.parts += [(fold, member) for member in members]

    def enough(self, settings: Settings) -> bool:
        """Say whether there is enough annotation to hold some of it out."""
        return self.boundary * settings.scale >= LEAST_BOUNDARY

    def held_out(self, crop: AugmentedCrop, settings: Settings) -> np.ndarray:
        """Set bit k on the pixels in or near fold k, so that no label of a training patch reaches into it."""
        example = crop.example
        bits = np.zeros(crop.shape, np.uint8)
        guard = ceil(settings.label_size / 2 / min(crop.scale))
        for fold, part in self.parts:
            if part.slice_key == example.slice_key:
                bits |= crop.covers(part.window.grown(guard).meeting(example.window)) * np.uint8(1 << fold)
        return bits


def _cut_into_halves(window: Window, points: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    """Yield the two parts of a window that each hold half of the points, with those points."""
    if len(points) < 2:
        yield window, points
        return
    axis = int(points.std(axis=0).argmax())
    cut = int(np.median(points[:, axis])) + 1
    before = points[:, axis] < cut
    yield window._replace(**{("bottom", "right")[axis]: cut}), points[before]
    yield window._replace(**{("top", "left")[axis]: cut}), points[~before]


def _cut_into_quarters(window: Window, points: np.ndarray) -> list[Window]:
    halves = _cut_into_halves(window, points)
    return [part for half in halves for part, _ in _cut_into_halves(*half) if min(part.shape) > 0]
