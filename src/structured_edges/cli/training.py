"""The subcommand `train`."""

from argparse import Namespace
from collections import defaultdict
from typing import Any

import structured_edges as se

from ..errors import InputError
from ..files.names import format_of
from ..files.pairing import ANNOTATION_SUFFIXES
from ..settings import PRESETS
from .options import check_output, make_reading, pick_given, show_progress
from .pairs import find_beside, find_pairs, fit_to_image, read_annotators, report_resizing, settle_meaning


def train(arguments: Namespace) -> None:
    if format_of(arguments.out) or arguments.out.suffix.lower() in (".project", *ANNOTATION_SUFFIXES):
        raise InputError(f"{arguments.out.name} is no name for a forest: end it in .forest.")
    check_output(arguments.out, [path for path in (arguments.images, arguments.labels) if path is not None])
    settings = dict(arguments.set)
    PRESETS[arguments.preset or "auto"].changed(**settings)  # a wrong setting is refused before any image is read
    options = pick_given(arguments, "preset", "depth_channel", "threads") | {"rng": arguments.seed} | settings
    if arguments.volume:
        options["volume"] = True

    if arguments.labels is None:
        project = _load_project(arguments)
        options |= pick_given(arguments, "unpainted", "background_label", "boundary_label")
        with show_progress(arguments) as progress:
            forest = project.train(progress=progress, **options)
        pixel_sizes = [entry.stack().pixel_size for entry in project.painted_entries()]
    else:
        options |= _read_training_set(arguments)
        with show_progress(arguments) as progress:
            forest = se.train(channels=arguments.channels, progress=progress, **options)
        pixel_sizes = [image.pixel_size for image in options["images"]]
    forest.save(arguments.out)
    report_resizing(forest, pixel_sizes)
    print(forest.describe())


def _load_project(arguments: Namespace) -> se.Project:
    if format_of(arguments.images) or arguments.images.is_dir():
        raise InputError("Give the labels after the images, or give a project.")
    if ignored := pick_given(arguments, "mask", "channel_axis", "channels", "pixel_size", "series"):
        option = min(ignored).replace("_", "-")
        raise InputError(f"A project holds its images ready for training, so it takes no --{option}.")
    return se.Project.load(arguments.images)


def _read_training_set(arguments: Namespace) -> dict[str, list[Any]]:
    """Return the arguments of `se.train` that come from files, each as a list with an item for each image."""
    pairs = find_pairs(arguments)
    reading = make_reading(arguments)
    mask_readers = find_beside(pairs, arguments.images, arguments.mask, "mask")
    expected_channels = None if arguments.depth_channel is None else 4

    lists = defaultdict(list)
    for number, pair in enumerate(pairs):
        image = reading.read(pair.image, expected_channels, pair.series)
        annotators = read_annotators(pair, image)
        first = annotators[0]
        mask = None if mask_readers is None else fit_to_image(mask_readers[number](), image)
        # With fully labelled areas, an image counts twice: inside them and outside.
        entry = se.Entry(pair.title, image, first.labels, settle_meaning(first, arguments), first.complete)
        for meaning, area in entry.parts():
            if mask is not None and area is not None:
                raise InputError(f"{pair.labels.name} marks fully labelled areas, so it takes no --mask.")
            item = {"images": image, "labels": [each.labels for each in annotators], **vars(meaning)}
            for name, value in (item | {"mask": mask if area is None else area}).items():
                lists[name].append(value)
    return dict(lists)
