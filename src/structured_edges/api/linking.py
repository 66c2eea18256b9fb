"""Whether thick sections are better linked or segmented in 3D, tried on annotation that a small forest has not seen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..annotation.annotated_image import AnnotatedImage
from ..annotation.ground_truth import GroundTruth, find_regions
from ..annotation.label_images import as_integer_labels
from ..errors import InputError
from ..evaluation.objects import score_volume
from ..forest.model import Forest
from ..forest.objects import ObjectScores
from ..image.arrays import Index
from ..image.image import Image
from ..image.slabs import THICK_SECTIONS
from ..image.spacing import MOST_ZOOM
from ..image.stack import as_stack
from ..image.windows import Box, enclosing_box
from ..runtime.workers import Workers
from ..training.volumes import AnnotatedVolume
from .segmentation import plan_segmentation

MOST_SLICES = 24
LONGEST_SIDE = 192
"""Of each half of the block that is tried, in working pixels."""
FEWEST_OBJECTS = 8
LEAD = 0.05
"""The gain in object F1 for which the trial overrules the voxel size."""


def calibrate_linking(
    forest: Forest, volumes: list[AnnotatedVolume], train: Callable[[list[AnnotatedImage]], Forest], workers: Workers
) -> Forest:
    """Return the forest with the spacing from which its slices are linked.

    Only a run of annotated slices shows objects in 3D. If there is one, `train` makes a forest of its left half, and
    both ways are scored on the right half.
    """
    volume = max(volumes, key=lambda each: each.annotation.body.sum())
    spacing = volume.zoom[0] / volume.zoom[2]
    if forest.objects is None or not volume.annotation.body.any() or not THICK_SECTIONS <= spacing <= MOST_ZOOM:
        return forest
    side = int(LONGEST_SIDE / forest.settings.scale / volume.zoom[2])
    try:
        left, right = (_cut_out(volume, box) for box in _choose_halves(volume, side))
        trial = train([left])
        in_3d, linked = (_score(trial, right, link, workers) for link in (False, True))
    except InputError:  # A half holds nothing to learn from.
        return forest
    if in_3d.true < FEWEST_OBJECTS or abs(linked.f1 - in_3d.f1) < LEAD:
        return forest
    # The result also holds for slices that lie a little closer or further apart.
    if linked.f1 > in_3d.f1:
        return forest.with_values(link_from=min(forest.link_from, 0.9 * spacing))
    return forest.with_values(link_from=max(forest.link_from, min(1.1 * spacing, MOST_ZOOM)))


def _choose_halves(volume: AnnotatedVolume, side: int) -> list[Box]:
    """Return two boxes that lie side by side in the middle of the longest run of annotated slices."""
    annotation = volume.annotation
    runs = np.flatnonzero(np.diff(annotation.body, prepend=False, append=False)).reshape(-1, 2)
    first, last = max(runs.tolist(), key=lambda run: run[1] - run[0])
    _, rows, columns = enclosing_box([box for box in annotation.boxes if box[0].start < last and box[0].stop > first])
    slices = _cut_middle(slice(first, last), MOST_SLICES)
    rows = _cut_middle(rows, side)
    columns = _cut_middle(columns, 2 * side)
    middle = (columns.start + columns.stop) // 2
    return [(slices, rows, slice(columns.start, middle)), (slices, rows, slice(middle, columns.stop))]


def _cut_middle(span: slice, length: int) -> slice:
    spare = max(span.stop - span.start - length, 0)
    return slice(span.start + spare // 2, span.stop - (spare + 1) // 2)


def _cut_out(volume: AnnotatedVolume, box: Box) -> AnnotatedImage:
    """Return a box of a volume with its first annotator's labels. Its voxel size is in the forest's pixels."""
    annotation = volume.annotation
    stack = as_stack(Image(np.asarray(volume.pixels[box]), "ZYXC"), pixel_size=volume.zoom)
    labels = as_integer_labels(np.asarray(annotation.annotators[0][box]))
    mask = None if annotation.mask is None else np.asarray(annotation.mask[box]) != 0
    meaning = annotation.meaning
    if meaning.unpainted == "background":
        # The background is settled, and a large cell in this box must not be taken for another.
        meaning = replace(meaning, background_label=meaning.background_label or 0)
    return AnnotatedImage(stack, [labels], meaning, mask)


def _score(forest: Forest, item: AnnotatedImage, link: bool, workers: Workers) -> ObjectScores:
    image = Image(item.stack.data, "ZYXC")
    segmenter = plan_segmentation(image, forest, volume=True, link=link, pixel_size=item.stack.pixel_size)
    found = segmenter.label(segmenter.build_part, None, None, workers).labels
    (labels,) = item.annotators
    masks = [None] * len(labels) if item.mask is None else item.mask
    truths: dict[Index, GroundTruth] = {
        (z,): find_regions(plane, item.meaning, masks[z]) for z, plane in enumerate(labels)
    }
    return score_volume(found, labels, truths, item.mask)
