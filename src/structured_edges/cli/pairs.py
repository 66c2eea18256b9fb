"""Images with their label files, for the subcommands that take both."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import structured_edges as se

from ..api.exchange import SHAPE_SUFFIXES, STAMP
from ..errors import InputError
from ..files.formats import describe_series, find_series, read_labels, read_stamp
from ..files.names import display_name, format_of, is_folder
from ..files.pairing import pair_files
from ..image.arrays import Array
from ..image.image import UNKNOWN, Image
from ..settings import UNPAINTED
from . import say


class Pair(NamedTuple):
    image: Path
    labels: Path
    series: int | None
    """Which image of the file, if it has several. A label file with several has them in the same order."""

    @property
    def title(self) -> str:
        return display_name(self.image) + ("" if self.series is None else f": {self.series}")

    @property
    def is_berkeley(self) -> bool:
        return self.labels.suffix.lower() == ".mat"

    @property
    def may_state_meaning(self) -> bool:
        """Whether the labels are shapes, or a label image that we exported."""
        return self.labels.suffix.lower() in SHAPE_SUFFIXES or read_stamp(self.labels).startswith(STAMP)


def find_pairs(arguments: Namespace, image_kind: str | None = None) -> list[Pair]:
    """Pair the images and the labels of a command, series by series."""
    pairing = pair_files(arguments.images, arguments.labels, image_kind)
    for path in pairing.unpaired:
        say(f"Nothing pairs with {path}; it is left out.")
    pairs = []
    for image, labels in pairing.pairs:
        found = describe_series(image)
        label_count = _count_series(labels)
        if label_count not in (1, len(found)):
            raise InputError(f"{labels.name} holds {label_count} images, but {image.name} holds {len(found)}.")
        if arguments.series is not None or label_count < len(found):
            numbers = [find_series(image, found, arguments.series)]
        else:
            numbers = list(range(len(found)))
        pairs += [Pair(image, labels, number if len(found) > 1 else None) for number in numbers]
    return pairs


def _count_series(path: Path) -> int:
    return len(describe_series(path)) if format_of(path) else 1


def find_beside(
    pairs: list[Pair], images: Path, others: Path | None, noun: str, image_kind: str | None = None
) -> list[Callable[[], Image]] | None:
    """Return, for each pair, a function that reads the "mask" or the "objects" of its image from `others`."""
    if others is None:
        return None
    if is_folder(others):
        found = dict(pair_files(images, others, image_kind, label_kind=noun).pairs)
    else:
        found = {pair.image: others for pair in pairs}
    if missing := [pair.image for pair in pairs if pair.image not in found]:
        raise InputError(f"{others} has no file with the {noun} of {missing[0].name}.")
    return [partial(read_label_image, found[pair.image], pair.series) for pair in pairs]


def read_label_image(path: Path, series: int | str | None = None) -> Image:
    """Read a label image, with any colours last. A file of one image stands for every series."""
    labels = se.read_image(path, labels=True, series=series if _count_series(path) > 1 else None)
    if labels.channel_axis is None:
        return labels
    data = np.moveaxis(labels.data, labels.channel_axis, -1)
    axes = labels.axes.replace("C", "")
    if data.shape[-1] == 1:
        return Image(data[..., 0], axes, labels.steps)
    return Image(data, axes + "C", labels.steps)


def fit_to_image(labels: Image, image: Image) -> Array:
    """Return labels with their axes in the image's order, and with its axes of length 1, which formats add and drop."""
    lengths = [(axis, length) for axis, length in zip(image.axes, image.data.shape, strict=True) if axis != "C"]
    shape = tuple(length for _, length in lengths)
    colours = labels.data.shape[-1:] if labels.channel_axis is not None else ()
    own = [(axis, length) for axis, length in zip(labels.axes, labels.data.shape, strict=True) if axis != "C"]
    wanted = [each for each in lengths if each[1] > 1]
    present = [each for each in own if each[1] > 1]
    data = labels.data.reshape(*(length for _, length in present), *colours) if present else labels.data
    if sorted(present) == sorted(wanted) and all(axis != UNKNOWN for axis, _ in wanted):
        data = data.transpose([*map(present.index, wanted), *range(len(present), data.ndim)]) if present else data
    elif [length for _, length in present] != [length for _, length in wanted]:
        return labels.data  # the caller reports that the shapes differ
    return data.reshape(*shape, *colours)


def read_annotators(pair: Pair, image: Image) -> list[se.Annotation]:
    """Return each annotator's labels, on the grid of the image. Only a BSDS file has several."""
    if pair.is_berkeley:
        return [se.Annotation(labels) for labels in read_labels(pair.labels)]
    if pair.may_state_meaning:
        return [se.read_annotation(pair.labels, image)]
    labels = fit_to_image(read_label_image(pair.labels, pair.series), image)
    shape = tuple(length for axis, length in zip(image.axes, image.data.shape, strict=True) if axis != "C")
    if shape not in (labels.shape, labels.shape[:-1]):
        has_channels = image.channel_axis is not None and labels.shape == image.data.shape
        remedy = "give --channel-axis none if those are slices" if has_channels else "give --channel-axis"
        raise InputError(
            f"{display_name(pair.labels)} has shape {labels.shape}, but {pair.title} has {shape} without its channels: "
            f"paint on the image's own grid, or {remedy}."
        )
    return [se.Annotation(labels)]


def settle_meaning(annotation: se.Annotation, arguments: Namespace) -> se.Meaning:
    """Return what labels mean: as the options say, or else as their file does."""
    if arguments.unpainted is None and annotation.unpainted is None:
        raise InputError(f"Say what label 0 means with --unpainted: {', '.join(UNPAINTED)}.")
    strokes = {name: getattr(arguments, name) for name in ("background_label", "boundary_label")}
    annotation = replace(annotation, **{name: label for name, label in strokes.items() if label is not None})
    return annotation.meaning(arguments.unpainted)


def report_resizing(forest: se.Forest, pixel_sizes: list[tuple[float, ...] | None]) -> None:
    for sentence in dict.fromkeys(filter(None, map(forest.describe_resizing, pixel_sizes))):
        say(sentence)
