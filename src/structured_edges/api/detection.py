"""`detect`, `nms` and `orientation`."""

import os
from dataclasses import replace
from functools import lru_cache

from ..detection.detector import Detector
from ..detection.pipeline import Detection, Job, Thinning, fitted
from ..errors import InputError
from ..forest.file import digest, load
from ..forest.model import Forest
from ..image.normalisation import Levels, levels
from ..image.spacing import PixelSize, compute_zoom
from ..image.stack import Array, Stack, as_array, is_lazy
from ..runtime.workers import Progress, Workers
from ..settings import BUNDLED

ForestLike = Forest | str | os.PathLike[str]
_bundled = lru_cache(len(BUNDLED))(load)


def as_forest(forest: ForestLike) -> Forest:
    if isinstance(forest, Forest):
        return forest
    if not isinstance(forest, str | os.PathLike):
        raise InputError(
            f"The forest must come from train or load, or be a file's path, not a {type(forest).__name__}."
        )
    if os.fspath(forest).lower().endswith(".project"):
        from .project import Project

        if (kept := Project.load(forest).forest) is None:
            raise InputError(f"The project {os.fspath(forest)} has no forest yet: train one from it.")
        return kept
    return _bundled(forest) if forest in BUNDLED else load(forest)


def plan_detection(
    image: Array,
    forest: Forest,
    *,
    channel_axis: int | None = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    pixel_size: PixelSize = None,
    volume: bool = False,
    nms: bool = False,
    foreground: bool = False,
    known_levels: Levels | None = None,
) -> tuple[Detection, Stack]:
    """Check the options and measure the image's levels. Return the job, and the stack that it works on."""
    settings = forest.settings.overruled(multiscale=multiscale, sharpen=sharpen)
    stack = fitted(image, forest, channel_axis)
    if volume and len(stack.shape) < 3:
        raise InputError(f"A volume needs z, y and x axes, but the image has shape {stack.shape}.")
    z, y, x = compute_zoom(pixel_size, forest.learnt.pixel_size, volume)
    detector = Detector(forest, (y, x), settings.multiscale, settings.sharpen, bool(nms), foreground)
    return Detection(
        detector, known_levels or levels(stack, forest.input_spec), stack.shape, z if volume else None
    ), stack


def run(job: Job, stack: Stack, workers: Workers) -> Array:
    """Return the (layer, ..., y, x) result of a job on a whole stack, lazily if that is lazy."""
    if not is_lazy(stack.data):
        return job(stack.data, stack.box, stack.box, workers)
    from ..detection.lazy import build_lazy_result

    identity = job
    if isinstance(job, Detection):  # hashing the arrays is quicker than the pickling that dask would do
        identity = replace(job, detector=replace(job.detector, forest=digest(job.detector.forest)))  # type: ignore[arg-type]
    return build_lazy_result(job, stack.data, identity)


def detect(
    image: Array,
    forest: ForestLike,
    *,
    channel_axis: int | None = None,
    multiscale: bool | None = None,
    sharpen: int | None = None,
    nms: bool = False,
    pixel_size: PixelSize = None,
    volume: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Array:
    """Find the edges in an image or a stack.

    Parameters
    ----------
    image
        A numpy, dask or zarr array of any real dtype. The last two axes that are not channels are y and x, and any
        before them are slices.
    forest
        A forest, the path of one, or ``"natural"`` or ``"nuclei"``.
    channel_axis
        The axis of the channels. Without it, a last axis of 3 or 4 is RGB or RGBA.
    multiscale
        Also look at half and double size, and average by the forest's `scale_weights`.
        None takes the forest's own setting.
    sharpen
        0, 1 or 2 (True is 2) steps that pull edges onto the image's own detail. None takes the forest's own setting.
    nms
        Thin the edges, as `nms` does.
    pixel_size
        In micrometres: one number, (y, x) or (z, y, x). If the forest knows its own, the image is resized to match.
    volume
        Treat the last axis of slices as z, and join the edges found in all three directions.
    threads
        How many to use; all cores by default. A lazy result is computed by dask's scheduler instead.
    progress
        Called as ``progress(stage, done, total)``. Raise `Cancelled` from it to stop.

    Returns
    -------
    float32 in [0, 1], with the image's shape less the channel axis. It is a dask array if the image is dask or zarr.
    """
    workers = Workers(threads, progress)
    job, stack = plan_detection(
        image,
        as_forest(forest),
        channel_axis=channel_axis,
        multiscale=multiscale,
        sharpen=sharpen,
        pixel_size=pixel_size,
        volume=volume,
        nms=nms,
    )
    return run(job, stack, workers)[0]


def _across(edges: Array, job: Thinning, workers: Workers) -> Array:
    edges = as_array(edges, "edge map")
    if edges.ndim > 2 and edges.shape[-1] in (3, 4) and edges.shape[-2] > 4:
        raise InputError(f"An edge map has one channel, but this has shape {edges.shape}, like a colour image.")
    return run(job, Stack(edges[..., None]), workers)[0]


def nms(edges: Array, *, threads: int | None = None, progress: Progress | None = None) -> Array:
    """Thin any soft edge map: zero each pixel that has a stronger neighbour across the edge.

    The result is float32 with the same shape and range, slice by slice, and is lazy if `edges` is.
    """
    return _across(edges, Thinning(), Workers(threads, progress))


def orientation(edges: Array, *, threads: int | None = None, progress: Progress | None = None) -> Array:
    """Return the direction across the edges of a soft map, in radians: 0 along x, π/2 along y, up to π."""
    return _across(edges, Thinning(angles=True), Workers(threads, progress))
