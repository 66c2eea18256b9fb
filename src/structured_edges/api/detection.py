"""`detect`, `nms` and `orientation`."""

from collections.abc import Sequence

from ..detection.detector import Detector
from ..detection.pipeline import Detection, Job, Thinning, compute_box
from ..detection.volumes import plan_job
from ..errors import InputError
from ..forest.maps import OUTPUTS
from ..forest.model import Forest
from ..image.arrays import Array, as_array, is_lazy
from ..image.axes import NONE, ChannelAxis
from ..image.image import Image
from ..image.input_spec import match_channels
from ..image.spacing import PixelSize, compute_zoom
from ..image.stack import Channels, Stack, as_stack
from ..runtime.workers import Progress, Workers
from .forests import ForestLike, as_forest


def plan_detection(
    image: Stack | Image | Array,
    forest: Forest,
    *,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    pixel_size: PixelSize | str = None,
    volume: bool = False,
    nms: bool = False,
    foreground: bool = False,
) -> tuple[Detection, Stack]:
    """Check the options against the image. Return the job, and the stack that it works on."""
    settings = forest.settings.overruled(multiscale=multiscale, sharpen=sharpen)
    stack = as_stack(image, channel_axis, channels, pixel_size, forest.input_spec.channels)
    stack = match_channels(stack, forest.input_spec)
    zoom_z, zoom_y, zoom_x = compute_zoom(stack.pixel_size, forest.learnt.pixel_size)
    if forest.learnt.finds_size and forest.learnt.object_size:
        from ..image.blob_size import choose_zoom  # OpenCV is slow to import

        factor = choose_zoom(stack, forest.input_spec, forest.learnt.object_size)
        zoom_z, zoom_y, zoom_x = (factor * zoom for zoom in (zoom_z, zoom_y, zoom_x))
    detector = Detector(forest, (zoom_y, zoom_x), settings.multiscale, settings.sharpen, bool(nms), foreground)
    return plan_job(detector, stack, zoom_z, bool(volume)), stack


def _run(job: Job, stack: Stack, region: Sequence[slice] | None, workers: Workers) -> Array:
    """Return the last layer of a job's result. That is lazy for the whole of a lazy stack."""
    if region is None and is_lazy(stack.data):
        from ..detection.lazy import build_lazy_result  # dask is slow to import

        layers = build_lazy_result(job, stack, workers)
    else:
        layers = compute_box(job, stack, stack.box_of(region), workers)
    return stack.restore(layers[-1])


def detect(
    image: Image | Array,
    forest: ForestLike,
    *,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    nms: bool = False,
    pixel_size: PixelSize | str = None,
    volume: bool = False,
    output: str = "boundary",
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Find the edges in an image or a stack.

    Parameters
    ----------
    image : Image or array
        A numpy, dask or zarr array of any real dtype. Unless it is an `Image` that declares its axes, the last two
        axes that are not channels are y and x, and any before them are slices.
    forest : Forest or str or path
        A forest, the path of a forest or project, or ``"natural"`` or ``"nuclei"``.
    channel_axis : int or "none", optional
        The axis of the channels. By default, the one that the image declares, or else a last axis of 3 or 4.
    channels : int or str or list of these, optional
        The channels to use, by name or by number from 0. By default they are found by the names, or else by the
        numbers, that they had in training.
    multiscale : bool, optional
        Also look at half and double size, and average by the forest's `scale_weights`. By default, as the forest says.
    sharpen : {0, 1, 2}, optional
        Steps that pull edges onto the image's own detail; True is 2. By default, as the forest says.
    nms : bool, optional
        Thin the edges, as `nms` does.
    pixel_size : float or tuple of float or "none", optional
        In micrometres: one number, (y, x) or (z, y, x). By default, what the image declares. If the forest knows its
        own pixel size, the image is resized to match, and the result is resized back.
    volume : bool, optional
        Work in 3D. The z axis is the one that the image declares, or else its last axis of slices.
    output : {"boundary", "foreground"}, optional
        Edge strength, or the probability that a pixel lies inside an object.
    region : tuple of slice, optional
        Compute only this part of the result, now, with one slice for each axis but the channels.
    threads : int, optional
        How many to use; all cores by default. A lazy result is computed by dask's scheduler instead.
    progress : callable, optional
        Called as ``progress(stage, done, total)``. Raise `Cancelled` from it to stop.

    Returns
    -------
    array of float32
        Values from 0 to 1, with the image's shape less the channel axis. It is a dask array if the image is lazy and
        no `region` is given.

    Raises
    ------
    InputError
        If the image does not fit the forest, or an option is beyond its limits.

    References
    ----------
    P. Dollár and C. L. Zitnick, "Fast Edge Detection Using Structured Forests", IEEE TPAMI, 2015.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, _ = synthetic.nuclei((96, 96))
    >>> edges = se.detect(image, "nuclei")
    >>> part = se.detect(image, "nuclei", region=np.s_[10:40, 20:60])
    >>> np.array_equal(part, edges[10:40, 20:60])
    True
    """
    workers = Workers(threads, progress)
    forest = as_forest(forest)
    if output not in OUTPUTS:
        raise InputError(f"output must be one of {', '.join(map(repr, OUTPUTS))}, not {output!r}.")
    if output not in forest.leaves.outputs:
        raise InputError("This forest knows no foreground: train it on objects with background round them.")
    if nms and output != "boundary":
        raise InputError("Only edges can be thinned, so nms does not go with output='foreground'.")
    detection, stack = plan_detection(
        image,
        forest,
        channel_axis=channel_axis,
        channels=channels,
        multiscale=multiscale,
        sharpen=sharpen,
        pixel_size=pixel_size,
        volume=volume,
        nms=nms,
        foreground=output == "foreground",
    )
    return _run(detection, stack, region, workers)


def as_edge_stack(edges: Image | Array) -> Stack:
    """Return an edge map as a stack of one channel."""
    if isinstance(edges, Image) and "Y" in edges.axes:
        stack = as_stack(edges)
        shape = stack.data.shape
        is_colour = stack.channels > 1
    else:
        edges = as_array(edges.data if isinstance(edges, Image) else edges, "edge map")
        stack = as_stack(edges, NONE)
        shape = edges.shape
        is_colour = len(shape) > 2 and shape[-1] in (3, 4) and shape[-2] > 4
    if is_colour:
        raise InputError(f"An edge map has one channel, but this has shape {shape}, like a colour image.")
    return stack


def nms(
    edges: Image | Array,
    *,
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Thin a soft edge map by non-maximum suppression: zero each pixel that has a stronger neighbour across the edge.

    Parameters
    ----------
    edges : Image or array
        An edge map from any tool, or a stack of them, which is thinned slice by slice.
    region, threads, progress
        As in `detect`.

    Returns
    -------
    array of float32
        It has the shape and the range of `edges`, and is lazy if that is.

    Raises
    ------
    InputError
        If `edges` has several channels.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> ridge = np.tile(np.exp(-np.arange(-8, 9) ** 2 / 4), (20, 1))
    >>> np.flatnonzero(se.nms(ridge)[10] > 0.1)
    array([8])
    """
    return _run(Thinning(), as_edge_stack(edges), region, Workers(threads, progress))


def orientation(
    edges: Image | Array,
    *,
    region: Sequence[slice] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Measure the direction across the edges of a soft edge map.

    Parameters
    ----------
    edges, region, threads, progress
        As in `nms`.

    Returns
    -------
    array of float32
        Radians: 0 along x, π/2 along y, and up to π.

    Raises
    ------
    InputError
        If `edges` has several channels.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> horizontal = np.tile(np.exp(-np.arange(-8, 9) ** 2 / 4), (20, 1)).T
    >>> round(float(se.orientation(horizontal)[8, 10]), 2)
    1.57
    """
    return _run(Thinning(angles=True), as_edge_stack(edges), region, Workers(threads, progress))
