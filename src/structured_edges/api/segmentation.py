"""`segment`, `find_objects` and `build_hierarchy`."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from ..detection.volumes import VolumeDetection
from ..errors import InputError
from ..image.arrays import Array, is_lazy
from ..image.axes import ChannelAxis
from ..image.image import Image
from ..image.spacing import PixelSize
from ..image.stack import Channels
from ..image.windows import box_shape
from ..runtime.workers import Progress, Workers
from ..segmentation.hierarchy import Hierarchy
from ..segmentation.objects import Objects
from ..segmentation.segmenter import MOST_PIXELS, Segmenter
from .detection import plan_detection
from .forests import ForestLike, as_forest

LAZY_PIXELS = 1 << 25
"""A lazy image of more pixels than this is segmented tile by tile."""


def plan_segmentation(
    image: Image | Array,
    forest: ForestLike,
    region: Sequence[slice] | None = None,
    volume: bool = False,
    link: bool | None = None,
    **options: Any,
) -> Segmenter:
    """Check the arguments of `segment`, of which `options` are those that `plan_detection` takes."""
    forest = as_forest(forest)
    if link and not volume:
        raise InputError("link joins the objects of slices into 3D ones, so it needs volume=True.")
    detection, stack = plan_detection(image, forest, foreground=forest.has_foreground, volume=volume, **options)
    segmenter = Segmenter(detection, stack, stack.box_of(region))
    return plan_linking(segmenter, link) or segmenter


def plan_linking(segmenter: Segmenter, link: bool | None = None) -> Segmenter | None:
    """Return what links the objects of a volume's slices, or None if they are not to be linked."""
    detection = segmenter.detection
    if not isinstance(detection, VolumeDetection):
        return None
    z_step, _, x_step = detection.zoom
    if link or (link is None and round(z_step / x_step, 6) >= segmenter.forest.link_from):
        return replace(segmenter, detection=detection.slice_by_slice(), link_step=z_step)
    return None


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
    link: bool | None = None,
    tiled: bool | None = None,
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Find the objects in an image or a stack.

    Every region that the boundaries allow is scored by its evidence and by how like the painted objects it is, and the
    best set of regions that do not overlap is selected.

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
    link : bool, optional
        With `volume`, find objects slice by slice and join those that overlap. By default this is done if the slices
        lie at least ``forest.link_from`` pixels apart.
    tiled : bool, optional
        Work tile by tile, in little memory, on the current `distributed` cluster if there is one. By default this is
        done for a lazy image of over 32 megapixels, and for any slice or volume of over 512.
    region, threads, progress
        As in `detect`.

    Returns
    -------
    array of int32
        A label image. No number is used twice in a stack, and 0 is the background. From tiles it is a dask array,
        which is held compressed and costs no further detection.

    Raises
    ------
    InputError
        If the image does not fit the forest, or an option is beyond its limits.

    See Also
    --------
    find_objects : For the confidence of each object too.
    build_hierarchy : To try many values of `merge` and `min_size`.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, _ = synthetic.nuclei((96, 96))
    >>> se.segment(image, "nuclei").shape
    (96, 96)
    """
    return find_objects(
        image,
        forest,
        channel_axis=channel_axis,
        channels=channels,
        merge=merge,
        min_size=min_size,
        multiscale=multiscale,
        sharpen=sharpen,
        pixel_size=pixel_size,
        volume=volume,
        link=link,
        tiled=tiled,
        region=region,
        threads=threads,
        progress=progress,
    ).labels


def find_objects(
    image: Image | Array,
    forest: ForestLike,
    *,
    merge: float | None = None,
    min_size: int | None = None,
    tiled: bool | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Objects:
    """Find the objects in an image or a stack, and say how sure the forest is of each.

    Parameters
    ----------
    image, forest, merge, min_size, tiled, threads, progress
        As in `segment`.
    **options
        The other options of `segment`.

    Returns
    -------
    Objects
        The `labels` that `segment` returns, and a `confidence` for each label.

    Raises
    ------
    InputError
        If the image does not fit the forest, or an option is beyond its limits.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, _ = synthetic.nuclei((96, 96))
    >>> labels, confidence = se.find_objects(image, "nuclei")
    >>> table = se.object_table(labels, confidence=confidence)
    >>> bool(table["confidence"].max() > 0.9)
    True
    """
    workers = Workers(threads, progress)
    segmenter = plan_segmentation(image, forest, **options)
    if tiled and options.get("region") is not None:
        raise InputError("A region is segmented in one piece: leave out tiled, or cut the region out of the image.")
    if tiled or (tiled is None and options.get("region") is None and _needs_tiles(segmenter)):
        from ..segmentation.tiled.objects import segment_tiles  # dask is slow to import

        objects = segment_tiles(segmenter, merge, min_size, workers)
    else:
        objects = segmenter.label(segmenter.build_part, merge, min_size, workers)
    return objects._replace(labels=segmenter.stack.restore(objects.labels))


def _needs_tiles(segmenter: Segmenter) -> bool:
    shape = box_shape(segmenter.box)
    if is_lazy(segmenter.stack.data):
        return prod(shape) > LAZY_PIXELS
    return prod(shape[-len(segmenter.zoom) :]) > MOST_PIXELS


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
        The other options of `segment`, except `merge`, `min_size` and `tiled`.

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
