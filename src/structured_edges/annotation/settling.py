"""Label images against what their owner says that 0 means.

The rule: what surrounds the objects is no object. If that is a value other than 0, it becomes 0. Labels that can be
read in two ways, or that cannot mean what `unpainted` says, are refused.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from ..image.components import label_components
from ..image.windows import Window
from .ground_truth import distance_to, mark_outlines
from .label_images import as_integer_labels, refuse_pictures
from .meaning import Meaning
from .surround import SPECK, find_surround, is_two_classes

SAMPLE_SIDE = 2048
SAMPLES = 3
"""Labels are judged by this many windows of at most `SAMPLE_SIDE`: ones that show an outline, spread over them."""
WHITE = (255, 65_535)
LEAST_BACKGROUND = 0.01
"""An image with a smaller share of 0 than this has no background."""
WIDEST_LINE = 16
"""Unpainted bands up to this many pixels wide are lines, however small the regions between them are."""
MOST_BLANK = 0.01
"""The share of an image that may be unpainted and yet no part of a line, when 0 is said to be lines."""


class _Sample(NamedTuple):
    """A window of one slice."""

    labels: np.ndarray
    inside: np.ndarray

    @property
    def zeros(self) -> np.ndarray:
        return (self.labels == 0) & self.inside


@dataclass(frozen=True)
class _Survey:
    """What was seen of one label image."""

    samples: list[_Sample]
    surround: int
    """The value other than 0 that surrounds the objects, or 0."""
    surrounded: list[_Sample]
    """The samples in which it does."""
    fill: int
    """The value of the windows that show no outline, or 0."""

    @property
    def shows_background(self) -> bool:
        has_zeros = any(each.zeros.sum() > LEAST_BACKGROUND * each.inside.sum() for each in self.samples)
        return has_zeros or bool(self.surround)

    @property
    def is_two_classes(self) -> bool:
        """Whether there is no 0, and one of two values must be the background."""
        return bool(self.samples) and all(is_two_classes(*each) for each in self.samples)


def settle_labels(
    label_images: Sequence[Array], meanings: Sequence[Meaning], masks: Sequence[Array | None]
) -> list[Array]:
    """Return label images in which 0 is what their meanings say. Lazy ones stay lazy.

    Pass all of a set at once. If most of them have no background at all, as with photographs or confluent tissue,
    then a large region in one of the others is no background either.

    Parameters
    ----------
    label_images : sequence of array
        Each of shape (..., y, x), as `as_label_array` returns it.
    meanings : sequence of Meaning
        One for each label image.
    masks : sequence of array or None
        One for each label image, of its shape. Only pixels where it is not 0 count.

    Returns
    -------
    list of array

    Raises
    ------
    InputError
        If labels can be read in two ways, or cannot mean what `unpainted` says.
    """
    surveys = [_survey(*each) for each in zip(label_images, meanings, masks, strict=True)]
    seen = [survey for survey in surveys if survey.samples]
    is_mosaic = 2 * sum(survey.shows_background or survey.is_two_classes for survey in seen) < len(seen)
    surrounds = {survey.surround for survey in surveys}
    if not seen:
        # Labels of one value throughout are an empty field, unless they are what a mask shows of one object.
        surrounds = {survey.fill for survey, mask in zip(surveys, masks, strict=True) if mask is None}

    settled = []
    for number, (labels, meaning, survey) in enumerate(zip(label_images, meanings, surveys, strict=True), 1):
        try:
            if meaning.unpainted == "boundary":
                labels = _settle_lines(labels, survey, is_mosaic)
            elif not is_mosaic:
                labels = _settle_background(labels, meaning, survey, surrounds)
        except InputError as error:
            if len(surveys) == 1:
                raise
            raise InputError(f"Label image {number} of {len(surveys)}: {error}") from None
        settled.append(labels)
    return settled


def _survey(labels: Array, meaning: Meaning, mask: Array | None) -> _Survey:
    if meaning.background_label == 0 or (meaning.unpainted == "unlabelled" and meaning.background_label is not None):
        return _Survey([], 0, [], 0)  # the user has said where the background is
    samples, fill = _take_samples(labels, mask)
    found = [find_surround(*sample) for sample in samples]
    votes = Counter(value for value in found if value != 0 and value != meaning.boundary_label)
    # In a set of slices, those with black round their objects do not outvote one with white.
    surround = next((value for value, count in votes.items() if 2 * count >= len(found) or value in WHITE), 0)
    if len(votes) == len(found) > 1:
        raise InputError(
            f"The labels' background is {found[0]} in one place and {found[1]} in another: make it 0 everywhere, "
            "or give background_label=0 if those are objects."
        )
    surrounded = [sample for sample, value in zip(samples, found, strict=True) if value == surround]
    return _Survey(samples, surround, surrounded, fill)


def _take_samples(labels: Array, mask: Array | None) -> tuple[list[_Sample], int]:
    """Return some windows that show an outline, and the value other than 0 of any that show none."""
    *leading, height, width = labels.shape
    windows = list(Window.whole((height, width)).split(ceil(height / SAMPLE_SIDE), ceil(width / SAMPLE_SIDE)))
    places = list(product(np.ndindex(*leading), windows))
    samples: list[_Sample] = []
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
        samples.append(_Sample(part, inside))
        if len(samples) == SAMPLES:
            break
    return samples, fill


def _settle_background(labels: Array, meaning: Meaning, survey: _Survey, surrounds: set[int]) -> Array:
    """Make 0 of the value that surrounds the objects. `surrounds` are those of all images of the set."""
    value = survey.surround or _borrow_surround(survey, surrounds)
    if not value and meaning == Meaning("background") and survey.is_two_classes:
        first, second = np.unique(survey.samples[0].labels[survey.samples[0].inside])
        raise InputError(
            f"The labels have no 0, and either {first} or {second} could be the background: give it as "
            "background_label, or give background_label=0 if both are objects."
        )
    if not value or (meaning.unpainted == "unlabelled" and value not in WHITE):
        # Among objects that were painted one by one, a matrix round inclusions can be one. A white canvas cannot.
        return labels
    samples = survey.surrounded if survey.surround else []
    is_mask = bool(samples) and not any(
        np.any((each.labels != value) & (each.labels != 0) & each.inside) for each in samples
    )
    if meaning.background_label is not None:
        if meaning.background_label != value or not is_mask:
            return labels
        unused = min({1, 2, 3} - {value, meaning.boundary_label})
        return _exchange(labels, value, unused)
    if not is_mask and all(each.zeros.sum() <= SPECK for each in samples):
        return labels * (labels != value)
    if not is_mask and all(_zero_is_one_object(each, value) for each in samples):
        return _exchange(labels, value, value)
    if meaning.unpainted == "unlabelled":
        raise InputError("The labels are painted in black on white, but 0 is what is unpainted: invert them.")
    if is_mask:
        raise InputError(
            f"In this mask {value} surrounds 0, so either could be the background: give background_label={value} "
            "if the objects are black, or background_label=0 if the background is."
        )
    raise InputError(
        f"The value {value} surrounds the objects like a background, and there are areas of 0 as well: give "
        f"background_label={value} if both are background, or background_label=0 if {value} is an object."
    )


def _borrow_surround(survey: _Survey, surrounds: set[int]) -> int:
    """Return the background of an image that has too few objects, or too many, to show it."""
    if not survey.samples:
        return survey.fill if survey.fill in surrounds else 0
    if survey.shows_background:
        return 0
    labels, inside = survey.samples[0]
    return next((value for value in sorted(surrounds) if value and np.mean(labels[inside] == value) > 1 / 3), 0)


def _zero_is_one_object(sample: _Sample, surround: int) -> bool:
    """Say whether 0 is one piece like the other objects, as in a palette whose first colour is an object's."""
    zeros = sample.zeros
    if not zeros.any():
        return True
    is_border = zeros.any(axis=0).all() or zeros.any(axis=1).all()
    others = label_components(sample.labels * (sample.inside & (sample.labels != surround)))
    largest = np.bincount(others.ravel())[1:].max(initial=0)
    return not is_border and zeros.sum() <= 2 * largest and label_components(zeros, corners=True).max() == 1


def _exchange(labels: Array, surround: int, new_value: int) -> Array:
    """Turn `surround` into 0, and 0 into `new_value`. Slices without `surround` stay as they are."""
    is_surround = labels == surround
    was_zero = (labels == 0) & is_surround.any(axis=(-2, -1), keepdims=True)
    return np.where(was_zero, new_value, labels * ~is_surround)


def _settle_lines(labels: Array, survey: _Survey, is_mosaic: bool) -> Array:
    """Make sure that 0 is lines between regions. If there is no 0 and another value forms such lines, it becomes 0."""
    value = survey.surround
    if value and not is_mosaic and all(each.zeros.sum() <= SPECK for each in survey.samples):
        cleared = [_Sample(each.labels * (each.labels != value), each.inside) for each in survey.samples]
        if _zero_is_lines(cleared):
            return labels * (labels != value)
        if value not in WHITE:
            return labels
    elif _zero_is_lines(survey.samples):
        return labels
    raise InputError(
        "With unpainted='boundary' only the lines between regions are unpainted, but these labels leave wide areas: "
        "use 'background' if every object is painted, or 'unlabelled' if only some are."
    )


def _zero_is_lines(samples: list[_Sample]) -> bool:
    """Say whether 0 covers under half, and is hardly anywhere wider than the regions are."""
    area = zeros = blank = 0
    for sample in samples:
        unpainted = sample.zeros
        painted = sample.inside & ~unpainted
        area += int(sample.inside.sum())
        zeros += int(unpainted.sum())
        if unpainted.any():
            region_radius = np.percentile(distance_to(mark_outlines(sample.labels))[painted], 90)
            blank += int(np.sum(distance_to(painted)[unpainted] > max(region_radius, WIDEST_LINE / 2)))
    return zeros <= area / 2 and blank <= MOST_BLANK * area
