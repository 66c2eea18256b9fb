"""`train`."""

from typing import Any

import numpy as np

from ..annotation.meaning import Meaning
from ..errors import InputError
from ..forest.model import Forest
from ..image.normalisation import InputSpec
from ..image.spacing import PixelSize, as_voxel_size, compute_zoom
from ..image.stack import Array, Stack
from ..runtime.workers import Progress, Workers
from ..settings import PRESETS
from ..training.examples import Annotated, gather_examples
from ..training.pipeline import fit_forest
from ..tuning.pipeline import tune
from .arguments import for_each, paired


def train(
    images: Array | list[Array],
    labels: Array | list[Array],
    *,
    unpainted: str | list[str],
    channel_axis: int | None = None,
    mask: Array | list[Array] | None = None,
    background_label: int | list[int | None] | None = None,
    boundary_label: int | list[int | None] | None = None,
    depth_channel: int | None = None,
    pixel_size: PixelSize | list[PixelSize] = None,
    preset: str = "auto",
    rng: int | np.random.Generator | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Forest:
    """Learn boundaries from annotated images.

    Parameters
    ----------
    images, labels, mask
        One array each, or lists. An item of `labels` may be a list, one array a person. Only pixels where `mask` is
        true count, and its rim is no boundary. In a stack without a mask, slices with no paint are left out.
    unpainted
        What label 0 means: ``"background"`` if every object is painted, ``"boundary"`` if it is the line between
        regions, or ``"unlabelled"`` if only some objects are painted.
    channel_axis
        The axis of the channels. Without it, a last axis of 3 or 4 is RGB or RGBA.
    background_label
        The label of strokes on what is neither an object nor a boundary. Their rim is no boundary.
    boundary_label
        The label of strokes drawn along boundaries.
    depth_channel
        The channel that holds depth, in which 0 and NaN are missing values.
    pixel_size
        In micrometres. The forest then follows a change of magnification. This, `unpainted` and the two labels may
        each be a list, with one item an image.
    preset
        ``"auto"`` chooses settings for scientific images and scores itself on held-out annotation, and
        ``"quick"`` does so with less effort. ``"photos"`` is the recipe of the bundled "natural" forest, and
        ``"paper"`` is Dollár and Zitnick's.
    rng
        A seed or a generator. The same seed gives the same forest, whatever the number of threads.
    threads, progress
        As in `detect`.
    **settings
        Any field of `Settings`. These are kept as given.
    """
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(map(repr, PRESETS))}, not {preset!r}.")
    chosen, workers = PRESETS[preset].changed(**settings), Workers(threads, progress)
    items = paired(images, labels, mask)
    values = {"unpainted": unpainted, "background_label": background_label, "boundary_label": boundary_label}
    meanings = list(map(Meaning, *(for_each(value, images, name) for name, value in values.items())))
    stacks = [Stack.of(image, channel_axis, None if depth_channel is None else 4) for image, _, _ in items]
    counts = sorted({stack.channels for stack in stacks})
    if len(counts) > 1:
        raise InputError(f"The images must have the same channels, but some have {counts[0]} and some {counts[-1]}.")
    if depth_channel is not None and depth_channel not in range(-counts[0], counts[0]):
        raise InputError(f"depth_channel={depth_channel!r} is not among the image's {counts[0]}: check channel_axis.")
    input_spec = InputSpec(counts[0], depth_channel=None if depth_channel is None else depth_channel % counts[0])
    input_spec = input_spec.changed(rgb=chosen.colour == "luv" and len(input_spec.colours) == 3)

    sizes = for_each(pixel_size, images, "pixel_size")
    known = sorted(size[2] for size in map(as_voxel_size, sizes) if size)
    reference = known[(len(known) - 1) // 2] if known else None
    annotated = [
        Annotated(stack, annotators, inside, meaning, compute_zoom(size, reference)[1:])
        for stack, (_, annotators, inside), meaning, size in zip(stacks, items, meanings, sizes, strict=True)
    ]
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed of at least 0, or a generator, not {rng!r}.") from None
    examples, input_spec = gather_examples(annotated, input_spec, workers)
    if preset in ("auto", "quick"):
        forest = tune(examples, input_spec, chosen, set(settings), preset == "quick", generator, workers)
    else:
        forest = fit_forest(examples, input_spec, chosen, generator, workers)
    return forest.having(pixel_size=reference)
