"""Label images against what their owner says that 0 means.

The rule: what surrounds the objects is no object. If that is a value other than 0, it becomes 0. Labels that can be
read in two ways, or that cannot mean what `unpainted` says, are refused.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..image.arrays import Array
from ..image.components import label_components
from .ground_truth import distance_to, mark_outlines
from .label_images import as_integer_labels
from .meaning import Meaning
from .surround import SPECK
from .survey import WHITE, Sample, Survey, survey_labels

WIDEST_LINE = 16
"""Unpainted bands up to this many pixels wide are lines, however small the regions between them are."""
MOST_BLANK = 0.01
"""The share of an image that may be unpainted and yet no part of a line, when 0 is said to be lines."""


class UnfitLabels(InputError):
    """Labels have 0 in places where their meaning does not expect it. A poor segmentation can look like that too."""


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
    surveys = [survey_labels(*each) for each in zip(label_images, meanings, masks, strict=True)]
    seen = [survey for survey in surveys if survey.samples]
    with_background = sum(survey.has_zeros or bool(survey.surround) or survey.is_two_classes for survey in seen)
    is_mosaic = 2 * with_background < len(seen)
    if seen:
        surveys = _agree(surveys)
    else:
        # Labels of one value throughout are an empty field, unless they are what a mask shows of one object.
        surveys = [
            replace(each, surround=each.fill * (mask is None)) for each, mask in zip(surveys, masks, strict=True)
        ]

    settled = []
    for number, (labels, meaning, survey) in enumerate(zip(label_images, meanings, surveys, strict=True), 1):
        try:
            if meaning.unpainted == "boundary":
                labels = _settle_lines(labels, survey, is_mosaic)
            elif not is_mosaic:
                labels = _settle_background(labels, meaning, survey)
        except InputError as error:
            if len(surveys) == 1:
                raise
            raise InputError(f"Label image {number} of {len(surveys)}: {error}") from None
        settled.append(labels)
    return settled


def _agree(surveys: list[Survey]) -> list[Survey]:
    """Let the set decide for an image that has too few objects, or too many, to show its own background."""
    seen = [survey for survey in surveys if survey.samples]
    votes = Counter(survey.surround for survey in seen if survey.surround or survey.has_zeros)
    usual = next((value for value, count in votes.items() if 2 * count > len(seen)), None)

    def decide(survey: Survey) -> int:
        if not survey.samples:
            return survey.fill if survey.fill in votes else 0
        if survey.surround == usual or survey.is_certain:
            return survey.surround
        if survey.has_zeros:
            return 0 if usual == 0 else survey.surround
        labels, inside = survey.samples[0]
        if usual and np.any(labels[inside] == usual):
            return usual
        borrowed = (value for value in sorted(votes) if value and np.mean(labels[inside] == value) > 1 / 3)
        return survey.surround or next(borrowed, 0)

    decided = map(decide, surveys)
    return [
        survey if value == survey.surround else replace(survey, surround=value, surrounded=[])
        for survey, value in zip(surveys, decided, strict=True)
    ]


def _settle_background(labels: Array, meaning: Meaning, survey: Survey) -> Array:
    """Make 0 of the value that surrounds the objects."""
    value = survey.surround
    if not value and meaning.is_plain and survey.is_two_classes:
        first, second = np.unique(survey.samples[0].labels[survey.samples[0].inside])
        raise InputError(
            f"The labels have no 0, and either {first} or {second} could be the background: give it as "
            "background_label, or give background_label=0 if both are objects."
        )
    if not value or (meaning.unpainted == "unlabelled" and value not in WHITE):
        # Among objects that were painted one by one, a matrix round inclusions can be one. A white canvas cannot.
        return labels
    if meaning.background_label is not None:
        # Naming the white of a mask makes its black the objects. Among strokes, 0 is only what nobody has painted.
        if meaning.background_label != value or not survey.is_mask or meaning.boundary_label is not None:
            return labels
        return _exchange(labels, value, 2 if value == 1 else 1)
    if not survey.is_mask and all(each.zeros.sum() <= SPECK for each in survey.surrounded):
        return labels * (labels != value)
    if not survey.is_mask and all(_zero_is_one_object(each, value) for each in survey.surrounded):
        return _exchange(labels, value, value)
    if meaning.unpainted == "unlabelled":
        raise InputError("The labels are painted in black on white, but 0 is what is unpainted: invert them.")
    if survey.is_mask:
        raise InputError(
            f"In this mask {value} surrounds 0, so either could be the background: give background_label={value} "
            "if the objects are black, or background_label=0 if the background is."
        )
    raise UnfitLabels(
        f"The value {value} surrounds the objects like a background, and there are areas of 0 as well: give "
        f"background_label={value} if both are background, or background_label=0 if {value} is an object."
    )


def _zero_is_one_object(sample: Sample, surround: int) -> bool:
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


def _settle_lines(labels: Array, survey: Survey, is_mosaic: bool) -> Array:
    """Make sure that 0 is lines between regions. If there is no 0 and another value forms such lines, it becomes 0."""
    if not survey.samples:
        return labels
    first = survey.samples[0]
    values, counts = np.unique(first.labels[first.inside], return_counts=True)
    value = int(values[counts.argmin()]) if survey.is_two_classes else survey.surround
    if value and not is_mosaic and all(each.zeros.sum() <= SPECK for each in survey.samples):
        if _zero_is_lines([each.without(value) for each in survey.samples]):
            return labels * (labels != value)
        if value not in WHITE:
            return labels
    elif _zero_is_lines(survey.samples):
        return labels
    elif len(values) == 2 and _is_thin(first.labels != 0):
        raise UnfitLabels(
            "With unpainted='boundary' the lines between regions are 0, but in this mask they seem to be "
            f"{int(values[1])}: invert it, or use unpainted='background' if the painted pixels are the objects."
        )
    raise UnfitLabels(
        "With unpainted='boundary' only the lines between regions are unpainted, but these labels leave wide areas: "
        "use 'background' if every object is painted, or 'unlabelled' if only some are."
    )


def _is_thin(marks: np.ndarray) -> bool:
    """Say whether hardly any of the marked pixels lie in something wider than a line."""
    return bool(np.percentile(distance_to(~marks)[marks], 99) <= WIDEST_LINE / 4)


def _zero_is_lines(samples: list[Sample]) -> bool:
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


def settle_painting(labels: Array, meaning: Meaning, complete: Array | None) -> Array:
    """Return one image's labels as training reads them, so that they can be put into a result."""
    labels = as_integer_labels(labels)
    if meaning.unpainted != "unlabelled" and complete is None:
        (labels,) = settle_labels([labels], [meaning], [None])
    return labels
