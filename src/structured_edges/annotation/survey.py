"""What a label image of any size is like, judged from a few windows of it."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from math import ceil
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..image.arrays import DENSE_PIXELS, Array
from ..image.sparse import list_stored_chunks
from ..image.windows import Window, overlap_box
from .label_images import as_integer_labels, refuse_pictures
from .meaning import Meaning
from .surround import CLEAR_CONVEXITY, find_surround, is_two_classes, measure_convexity

SAMPLE_SIDE = 2048
SAMPLES = 3
"""Labels are judged by this many windows of at most `SAMPLE_SIDE`: ones that show an outline, spread over them."""
WHITE = (255, 65_535)
LEAST_BACKGROUND = 0.01
"""An image with a smaller share of 0 than this has no background."""
CERTAIN_CONVEXITY = -0.5
"""Below this, objects bulge into a value so plainly that no other image of the set can overrule it."""


class Sample(NamedTuple):
    """A window of one slice."""

    labels: np.ndarray
    inside: np.ndarray

    @property
    def zeros(self) -> np.ndarray:
        return (self.labels == 0) & self.inside

    def without(self, value: int) -> "Sample":
        """Return the sample with 0 in place of a value."""
        return Sample(self.labels * (self.labels != value), self.inside)


@dataclass(frozen=True)
class Survey:
    """What was seen of one label image."""

    samples: list[Sample] = field(default_factory=list)
    surround: int = 0
    """The value other than 0 that surrounds the objects, or 0."""
    surrounded: list[Sample] = field(default_factory=list)
    """The samples in which it does."""
    fill: int = 0
    """The value of the windows that show no outline, or 0."""

    @property
    def has_zeros(self) -> bool:
        return any(each.zeros.sum() > LEAST_BACKGROUND * each.inside.sum() for each in self.samples)

    @property
    def is_two_classes(self) -> bool:
        """Whether there is no 0, and one of two values must be the background."""
        return bool(self.samples) and all(is_two_classes(*each) for each in self.samples)

    @property
    def is_certain(self) -> bool:
        """Whether the surround is beyond doubt, or is a white canvas under objects of other values."""
        if self.surround in WHITE and not self.is_mask:
            return True
        convexities = (measure_convexity(each.labels == self.surround, each.inside) for each in self.surrounded)
        return any(convexity < CERTAIN_CONVEXITY for convexity in convexities)

    @property
    def is_mask(self) -> bool:
        """Whether there is a surround, and only 0 beside it."""
        return bool(self.surrounded) and not any(
            each.without(self.surround).labels[each.inside].any() for each in self.surrounded
        )


def survey_labels(labels: Array, meaning: Meaning, mask: Array | None) -> Survey:
    """Look at labels of shape (..., y, x), unless their meaning already says where the background is."""
    if meaning.background_label == 0 or (meaning.unpainted == "unlabelled" and meaning.background_label is not None):
        return Survey()
    samples, fill = _take_samples(labels, mask)
    found = [find_surround(*sample) for sample in samples]
    objects = {value for value in set(found) if _is_an_object(value, samples)}
    found = [0 if value in objects else value for value in found]
    votes = Counter(value for value in found if value != 0 and value != meaning.boundary_label)
    if len(votes) == len(found) > 1:
        raise InputError(
            f"The labels' background is {found[0]} in one place and {found[1]} in another: make it 0 everywhere, "
            "or give background_label=0 if those are objects."
        )
    # In a stack, slices with black round their objects do not outvote one with white.
    surround = next((value for value, count in votes.items() if 2 * count >= len(found) or value in WHITE), 0)
    surrounded = [sample for sample, value in zip(samples, found, strict=True) if surround and value == surround]
    return Survey(samples, surround, surrounded, fill)


def _is_an_object(value: int, samples: list[Sample]) -> bool:
    """Say whether a value bulges into its neighbours anywhere, as a large cell does and a background does not."""
    if value == 0 or value in WHITE:
        return False
    return any(measure_convexity(each.labels == value, each.inside) > CLEAR_CONVEXITY for each in samples)


def _take_samples(labels: Array, mask: Array | None) -> tuple[list[Sample], int]:
    """Return some windows that show an outline, and the value other than 0 of any that show none."""
    *leading, height, width = labels.shape
    windows = list(Window.whole((height, width)).split(ceil(height / SAMPLE_SIDE), ceil(width / SAMPLE_SIDE)))
    places = list(product(np.ndindex(*leading), windows))
    if labels.size > DENSE_PIXELS and 0 < len(stored := list_stored_chunks(labels)) < len(windows):
        # All else is 0, and need not be read.
        places = [
            (index, window)
            for index, window in places
            if any(overlap_box(box, (*(slice(i, i + 1) for i in index), *window.slices)) for box in stored)
        ]
    samples: list[Sample] = []
    fill = 0
    evenly_spread = [(2 * part + 1) * len(places) // (2 * SAMPLES) for part in range(SAMPLES)]
    for number in dict.fromkeys([*evenly_spread, *range(len(places))]):
        index, window = places[number]
        place = (*index, *window.slices)
        inside = np.ones(window.shape, bool) if mask is None else np.asarray(mask[place]) != 0
        if not inside.any():
            continue
        part = as_integer_labels(np.asarray(labels[place]))
        first = part.flat[inside.argmax()]
        if not np.any((part != first) & inside):
            fill = fill or int(first)
            continue
        refuse_pictures(part)
        samples.append(Sample(part, inside))
        if len(samples) == SAMPLES:
            break
    return samples, fill
