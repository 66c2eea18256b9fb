"""`train`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..annotation.annotated_image import AnnotatedImage
from ..annotation.meaning import Meaning
from ..detection.novelty import learn_textures, sample_textures
from ..errors import InputError
from ..forest.model import Forest
from ..image.arrays import Array
from ..image.axes import ChannelAxis
from ..image.image import Image
from ..image.input_spec import InputSpec, match_channels
from ..image.spacing import PixelSize
from ..image.stack import Channels, as_stack
from ..runtime.workers import Progress, Workers
from ..settings import PRESETS, TUNED_PRESETS, Settings
from ..training.examples import gather_examples
from ..training.pipeline import fit_forest
from ..training.volumes import find_annotated_volumes, gather_volume_examples
from ..tuning.pipeline import tune
from .arguments import for_each, paired
from .linking import calibrate_linking


def train(
    images: Image | Array | list[Image | Array],
    labels: Array | list[Array],
    *,
    unpainted: str | list[str],
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    mask: Array | list[Array] | None = None,
    background_label: int | list[int | None] | None = None,
    boundary_label: int | list[int | None] | None = None,
    depth_channel: int | None = None,
    pixel_size: PixelSize | str | list[PixelSize] = None,
    volume: bool = False,
    preset: str = "auto",
    rng: int | np.random.Generator | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Forest:
    """Learn boundaries and objects from annotated images.

    Parameters
    ----------
    images : Image or array, or a list of them
        As the `image` of `detect`.
    labels : array or list of arrays
        A label image for each image. An item may itself be a list, with one label image for each annotator.
    unpainted : {"background", "boundary", "unlabelled"} or list of these
        What label 0 means: the background, if every object is painted; the lines between regions; or nothing, if only
        some objects are painted.
    channel_axis : int or "none", optional
        The axis of the channels. By default, the one that each image declares, or else a last axis of 3 or 4.
    channels : int or str or list of these, optional
        The channels to learn from, by name or by number from 0. The forest remembers the choice.
    mask : array or list of arrays, optional
        Only pixels where it is true count, and its rim is no boundary. In a stack without a mask, slices with no paint
        are left out.
    background_label : int or list of int, optional
        The label of strokes on the background. Their rim is no boundary.
    boundary_label : int or list of int, optional
        The label of strokes drawn along boundaries.
    depth_channel : int, optional
        The channel that holds depth, in which 0 and NaN are missing values.
    pixel_size : float or tuple of float or "none", or a list of these, optional
        In micrometres; by default, what each image declares. The forest then follows a change of magnification.
    volume : bool, optional
        Learn to find 3D objects, for ``segment(..., volume=True)``. Labels may be painted on planes in any of the three
        directions, or in 3D. The forest also reads the planes round each one, as far as the voxel size allows.
    preset : {"auto", "quick", "thorough", "photos", "paper"}, optional
        ``"auto"`` chooses settings for scientific images and scores itself on held-out annotation. ``"quick"``
        does so with less effort, and ``"thorough"`` takes about half a minute for the best result. ``"photos"`` is the
        recipe of the bundled "natural" forest, and ``"paper"`` is Dollár and Zitnick's.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same forest, whatever the number of threads.
    threads, progress
        As in `detect`.
    **settings
        Any field of `Settings`. These are kept as given.

    Returns
    -------
    Forest

    Raises
    ------
    InputError
        If the labels do not fit the images or show no boundary, or an option is beyond its limits.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, labels = synthetic.nuclei((128, 128))
    >>> forest = se.train(image, labels, unpainted="background", preset="quick")
    >>> forest.learnt.score > 0.9
    True
    """
    items = paired(images, labels, mask)
    values = {"unpainted": unpainted, "background_label": background_label, "boundary_label": boundary_label}
    meanings = map(Meaning, *(for_each(value, images, name) for name, value in values.items()))
    sizes = for_each(pixel_size, images, "pixel_size")
    expected_channels = None if depth_channel is None else 4

    annotated = []
    for (image, annotators, inside), meaning, size in zip(items, meanings, sizes, strict=True):
        stack = as_stack(image, channel_axis, channels, size, expected_channels)
        annotators = [stack.arrange(each) for each in annotators]
        inside = None if inside is None else stack.arrange(inside, "mask")
        annotated.append(AnnotatedImage(stack, annotators, meaning, inside))
    return train_annotated(
        annotated,
        depth_channel=depth_channel,
        volume=volume,
        preset=preset,
        rng=rng,
        threads=threads,
        progress=progress,
        **settings,
    )


def train_annotated(
    annotated: list[AnnotatedImage],
    *,
    depth_channel: int | None = None,
    volume: bool = False,
    preset: str = "auto",
    rng: int | np.random.Generator | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Forest:
    """Train on images whose axes are settled. The options are those of `train`."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(map(repr, PRESETS))}, not {preset!r}.")
    chosen = PRESETS[preset].changed(**settings)
    workers = Workers(threads, progress)
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed of at least 0, or a generator, not {rng!r}.") from None

    annotated, input_spec = _align_channels(annotated, depth_channel, chosen)
    # Images of other magnifications are resized to the middle one.
    widths = sorted(item.stack.pixel_size[-1] for item in annotated if item.stack.pixel_size)
    pixel_size = widths[(len(widths) - 1) // 2] if widths else None

    if volume:
        volumes = find_annotated_volumes(annotated, pixel_size, workers)
        examples, input_spec = gather_volume_examples(volumes, input_spec, workers)
    else:
        examples, input_spec = gather_examples(annotated, input_spec, pixel_size, workers)
    if preset in TUNED_PRESETS:
        forest = tune(examples, input_spec, chosen, set(settings), preset, generator, workers)
    else:
        forest = fit_forest(examples, input_spec, chosen, generator, workers)
    if volume and preset in ("auto", "thorough"):
        trial: dict[str, Any] = {
            "scale": forest.settings.scale,
            "rng": generator,
            "threads": threads,
            "progress": progress,
        }
        train_trial = partial(train_annotated, depth_channel=depth_channel, volume=True, preset="quick", **trial)
        forest = calibrate_linking(forest, volumes, train_trial, workers)
    sources = {example.slice_key: (example.source, example.scale(forest.settings)) for example in examples}
    textures = learn_textures(workers.call("Measuring textures", lambda: sample_textures(list(sources.values()))))
    return replace(forest, textures=textures).with_values(pixel_size=pixel_size)


def _align_channels(
    annotated: list[AnnotatedImage], depth_channel: int | None, settings: Settings
) -> tuple[list[AnnotatedImage], InputSpec]:
    """Put all images' channels into the order of the first that names them. Return them, and what the forest needs."""
    counts = sorted({item.stack.channels for item in annotated})
    if len(counts) > 1:
        raise InputError(f"The images must have the same channels, but some have {counts[0]} and some {counts[-1]}.")
    reference = next((item for item in annotated if item.stack.channel_names), annotated[0])
    input_spec = InputSpec.of(reference.stack)
    if depth_channel is not None:
        if depth_channel not in range(-counts[0], counts[0]):
            raise InputError(
                f"depth_channel={depth_channel!r} is not among the image's {counts[0]}: check channel_axis."
            )
        input_spec = input_spec.changed(depth_channel=depth_channel % counts[0])
    input_spec = input_spec.changed(rgb=settings.colour == "luv" and len(input_spec.colours) == 3)
    return [replace(item, stack=match_channels(item.stack, input_spec)) for item in annotated], input_spec
