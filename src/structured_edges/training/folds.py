"""The parts of the annotation that trees are kept from, so that the forest can be scored without a second training.

Tree ``t`` never sees fold ``t % FOLDS``.
"""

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


class Folds:
    """Whole examples where there are many, else quarters of each with equal lengths of boundary."""

    def __init__(self, examples: list[Example]) -> None:
        self.parts: list[tuple[int, Example]] = []
        points = [np.argwhere(example.truth().boundaries()) for example in examples]
        lengths = np.array([len(each) for each in points])
        self.boundary = int(lengths.sum())
        loads = np.zeros(FOLDS)
        for i in np.argsort(-lengths, kind="stable"):
            example, window = examples[i], examples[i].window
            whole = lengths[i] <= self.boundary / FOLDS
            for part in [window] if whole else _quarters(window, points[i] + [window.top, window.left]):
                fold = int(loads.argmin())
                loads[fold] += 1 + lengths[i] / (1 if whole else FOLDS)
                self.parts.append((fold, example.narrowed(part)))

    def enough(self, settings: Settings) -> bool:
        return (
            self.boundary * settings.scale >= LEAST_BOUNDARY
            and settings.trees % FOLDS == 0
            and settings.voting == settings.trees
        )

    def held_out(self, view: AugmentedCrop, settings: Settings) -> np.ndarray:
        """Set bit k on the pixels in or near fold k, so that no label of a training patch reaches into it."""
        example, bits = view.example, np.zeros(view.shape, np.uint8)
        guard = ceil(settings.label_size / 2 / min(view.scale))
        for fold, part in self.parts:
            if part.source.stack is example.source.stack and part.source.index == example.source.index:
                bits |= view.covers(part.window.grown(guard).meeting(example.window)) * np.uint8(1 << fold)
        return bits


def _halves(window: Window, points: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    if len(points) < 2:
        yield window, points
        return
    axis = int(points.std(axis=0).argmax())
    cut = int(np.median(points[:, axis])) + 1
    before = points[:, axis] < cut
    yield window._replace(**{("bottom", "right")[axis]: cut}), points[before]
    yield window._replace(**{("top", "left")[axis]: cut}), points[~before]


def _quarters(window: Window, points: np.ndarray) -> list[Window]:
    return [part for half in _halves(window, points) for part, _ in _halves(*half) if min(part.shape) > 0]
