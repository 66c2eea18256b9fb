"""`trace`, and `find_ridges` for tracing one image many times over."""

from collections.abc import Sequence
from typing import NamedTuple

from ..annotation.meaning import Meaning
from ..errors import InputError
from ..image.arrays import Array
from ..image.axes import NONE, ChannelAxis
from ..image.image import Image
from ..image.spacing import PixelSize
from ..image.stack import Channels, as_stack
from ..lines.layout import Layout
from ..lines.result import Lines
from ..runtime.workers import Progress, Workers
from .detection import as_edge_stack, plan_detection
from .forests import ForestLike, as_forest
from .line_sources import LineSource
from .line_steps import assemble_lines, build_network, check_limits, map_slices, trace_slice
from .ridges import Ridges


def trace(
    image: Image | Array,
    forest: ForestLike | None = None,
    *,
    threshold: float | None = None,
    min_length: float = 0,
    follow_crossings: bool = False,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    pixel_size: PixelSize | str = None,
    full_strength: float | None = None,
    annotation: Image | Array | None = None,
    meaning: Meaning | None = None,
    complete: Array | None = None,
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Lines:
    """Trace the edges of an image as lines that can be measured: cracks, vessels, fibres or boundaries.

    Lines follow the ridges of the edge map at sub-pixel positions. They go on through junctions and across short
    faint gaps, and spurs and specks are left out.

    Parameters
    ----------
    image : Image or array
        An image or a stack, as in `detect`; a stack is traced slice by slice. A dask or zarr array is read a block
        at a time, and gives the same lines as it would in memory.
    forest : Forest or str or path, optional
        The forest that finds the edges. Without one, `image` is itself an edge map, soft or thin, from any tool.
    threshold : float, optional
        From 0.05 (more lines) to 1 (fewer): the strength at which a ridge counts neither for a line nor against
        one. By default, what the forest has learnt from held-out annotation, or 0.3 for an edge map.
    min_length : float, optional
        Drop each connected piece that is shorter than this in all, in micrometres if the pixel size is known and
        else in pixels.
    follow_crossings : bool, optional
        Go on straight through junctions, so that each fibre is one line. By default a line ends at a junction.
    channel_axis, channels, multiscale, sharpen, pixel_size, threads, progress
        As in `detect`.
    full_strength : float, optional
        Without a forest: the value of a certain edge. By default it is 1 for a map that goes no higher, 255 for
        other maps in uint8, and else the map's highest value.
    annotation : Image or array, optional
        Painted labels that overrule the edge map: boundary strokes and the outlines of objects are lines, and no
        line crosses what is known to be background.
    meaning : Meaning, optional
        What the labels of `annotation` stand for.
    complete : array of bool, optional
        Where every line is painted, so that all else is background.
    region : tuple of slice, optional
        Trace only this part, with one slice for each axis but the channels. Points still count from the corner of
        the whole image.

    Returns
    -------
    Lines
        With ``paths`` and ``graph``, and the methods ``table()``, ``summary()`` and ``mask()``.

    Raises
    ------
    InputError
        If the image does not fit the forest, an edge map is not one, or an option is beyond its limits.

    See Also
    --------
    find_ridges : For trying many thresholds, or correcting lines, without detecting again.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> y, x = np.mgrid[-50:50, -50:50]
    >>> ring = np.exp(-((np.hypot(y, x) - 30) ** 2) / 4)
    >>> (path,) = se.trace(ring).paths
    >>> bool((path[0] == path[-1]).all())
    True
    >>> se.trace(ring).table()["length_px"].round()
    array([188.])
    """
    check_limits(threshold, min_length)
    workers = Workers(threads, progress)
    options = _Options(channel_axis, channels, multiscale, sharpen, pixel_size, full_strength, region)
    source = _open_source(image, forest, options, workers)
    painting = source.check_painting(annotation, meaning, complete)
    level = float(threshold or source.threshold)
    found = map_slices(source, lambda index, inner: trace_slice(source, index, painting, level, inner), workers)
    return assemble_lines(source, found, min_length, follow_crossings)


def find_ridges(
    image: Image | Array,
    forest: ForestLike | None = None,
    *,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    pixel_size: PixelSize | str = None,
    full_strength: float | None = None,
    annotation: Image | Array | None = None,
    meaning: Meaning | None = None,
    complete: Array | None = None,
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Ridges:
    """Do the slow half of `trace`: find every ridge of the edge map, however faint.

    Parameters
    ----------
    image, forest, channel_axis, channels, multiscale, sharpen, pixel_size, full_strength, annotation, meaning
        As in `trace`.
    complete, region, threads, progress
        As in `trace`.

    Returns
    -------
    Ridges
        Its `trace` method gives the lines at any threshold.

    Raises
    ------
    InputError
        As `trace` does.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> x = np.tile(np.arange(60), (50, 1))
    >>> ridges = se.find_ridges(np.exp(-((x - 20) ** 2) / 4) + 0.4 * np.exp(-((x - 40) ** 2) / 4))
    >>> len(ridges.trace(0.2)), len(ridges.trace(0.5))
    (2, 1)
    """
    workers = Workers(threads, progress)
    options = _Options(channel_axis, channels, multiscale, sharpen, pixel_size, full_strength, region)
    source = _open_source(image, forest, options, workers)
    painting = source.check_painting(annotation, meaning, complete)
    networks = map_slices(source, lambda index, inner: build_network(source, index, painting, inner), workers)
    return Ridges(source, dict(zip(source.list_slices(), networks, strict=True)))


class _Options(NamedTuple):
    channel_axis: ChannelAxis
    channels: Channels
    multiscale: bool | None
    sharpen: int | None
    pixel_size: PixelSize | str
    full_strength: float | None
    region: Sequence[slice] | None


def _open_source(image: Image | Array, forest: ForestLike | None, options: _Options, workers: Workers) -> LineSource:
    channel_axis, channels, multiscale, sharpen, pixel_size, full_strength, region = options
    if forest is None:
        if multiscale is not None or sharpen is not None:
            raise InputError("multiscale and sharpen are options of a forest, but no forest was given.")
        if channel_axis is None and channels is None:
            as_edge_stack(image)  # refuses a colour image
            channel_axis = None if isinstance(image, Image) and "Y" in image.axes else NONE
        stack = as_stack(image, channel_axis, channels, pixel_size)
        if stack.channels > 1:
            raise InputError("An edge map has one channel: choose it with channels, or give a forest.")
        return LineSource.from_map(stack, Layout.of(stack, stack.box_of(region), image), full_strength, workers)
    if full_strength is not None:
        raise InputError("full_strength describes an edge map that is traced without a forest: leave out one of them.")
    detection, stack = plan_detection(
        image,
        as_forest(forest),
        channel_axis=channel_axis,
        channels=channels,
        multiscale=multiscale,
        sharpen=sharpen,
        pixel_size=pixel_size,
    )
    return LineSource.from_detection(detection, stack, Layout.of(stack, stack.box_of(region), image))
