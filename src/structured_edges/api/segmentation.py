"""`segment` and `build_hierarchy`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..image.arrays import Array
from ..image.axes import ChannelAxis
from ..image.image import Image
from ..image.spacing import PixelSize
from ..image.stack import Channels
from ..runtime.workers import Progress, Workers
from ..segmentation.hierarchy import Hierarchy
from ..segmentation.segmenter import Segmenter
from .detection import plan_detection
from .forests import ForestLike, as_forest


def plan_segmentation(
    image: Image | Array, forest: ForestLike, region: Sequence[slice] | None = None, **options: Any
) -> Segmenter:
    """Check the arguments of `segment`, of which `options` are those that `plan_detection` takes."""
    forest = as_forest(forest)
    detection, stack = plan_detection(image, forest, foreground=forest.has_foreground, **options)
    return Segmenter(detection, stack, stack.box_of(region))


def segment(
    image: Image | Array,
    forest: ForestLike,
    *,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    merge: float | None = None,
    min_size: int | None = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    pixel_size: PixelSize | str = None,
    volume: bool = False,
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Find the objects in an image or a stack.

    Parameters
    ----------
    image, forest, channel_axis, channels
        As in `detect`.
    merge : float, optional
        From 0 (finer) to 1 (coarser). By default, the value learnt from the annotation.
    min_size : int, optional
        Objects of fewer pixels join a neighbour, or the background. By default, the learnt value.
    multiscale, sharpen, pixel_size
        As in `detect`.
    volume : bool, optional
        Find 3D objects. The z axis is the one that the image declares, or else its last axis of slices.
    region, threads, progress
        As in `detect`.

    Returns
    -------
    ndarray of int32
        A label image in memory. No number is used twice in a stack, and 0 is the background.

    Raises
    ------
    InputError
        If the image does not fit the forest, or an option is beyond its limits.

    See Also
    --------
    build_hierarchy : To try many values of `merge` and `min_size`.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, _ = synthetic.nuclei((96, 96))
    >>> se.segment(image, "nuclei").shape
    (96, 96)
    """
    workers = Workers(threads, progress)
    segmenter = plan_segmentation(
        image,
        forest,
        region,
        channel_axis=channel_axis,
        channels=channels,
        multiscale=multiscale,
        sharpen=sharpen,
        pixel_size=pixel_size,
        volume=volume,
    )
    return segmenter.label(segmenter.build_part, merge, min_size, workers)


def build_hierarchy(
    image: Image | Array,
    forest: ForestLike,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Hierarchy:
    """Find the candidate objects in an image, and keep them so that choosing among them is instant.

    Parameters
    ----------
    image, forest, threads, progress
        As in `segment`.
    **options
        The other options of `segment`, except `merge` and `min_size`.

    Returns
    -------
    Hierarchy

    Raises
    ------
    InputError
        If the image does not fit the forest, or an option is beyond its limits.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, _ = synthetic.nuclei((96, 96))
    >>> hierarchy = se.build_hierarchy(image, "nuclei")
    >>> bool((hierarchy.cut() == se.segment(image, "nuclei")).all())
    True
    """
    workers = Workers(threads, progress)
    return Hierarchy(plan_segmentation(image, forest, **options), workers)
