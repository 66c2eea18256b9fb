"""The subcommands that hand objects and painting to other programs."""

import re
from argparse import Namespace
from collections import Counter
from pathlib import Path

import structured_edges as se

from ..api.batch.outputs import EXTENSIONS
from ..errors import InputError
from ..files.exchange.tables import Table, count_rows, join_tables
from ..files.names import WRITABLE_SUFFIXES, display_name, format_of, image_name
from ..image.axes import NONE, settle_axes
from ..image.image import Image
from .options import check_output, make_filters, make_reading
from .pairs import fit_to_image, read_label_image

ANNOTATION_EXTENSIONS = {"geojson": ".geojson", "rois": ".zip", **EXTENSIONS}


def measure(arguments: Namespace) -> None:
    inputs = [path for path in (arguments.objects, arguments.image) if path is not None]
    for out in arguments.out:
        check_output(out, inputs, (".csv", ".zip", ".geojson", *WRITABLE_SUFFIXES), arguments.overwrite)
    if arguments.counts is not None:
        check_output(arguments.counts, inputs, (".csv",), arguments.overwrite)

    objects, image = _read_objects(arguments)
    table = se.object_table(objects, image=image, channels=arguments.channels, volume=arguments.volume)
    found = count_rows(table)
    kept, table = se.filter_objects(objects, table, image=image, **make_filters(arguments))
    objects = objects.with_result(kept)

    name = display_name(inputs[-1])
    for out in arguments.out:
        _write_objects(out, objects, table, name)
    if arguments.counts is not None:
        se.write_table(arguments.counts, join_tables({name: se.count_objects(objects, volume=arguments.volume)}))
    removed = found - count_rows(table)
    print(f"{count_rows(table)} objects" + (f", after removing {removed}" if removed else ""))


def _read_objects(arguments: Namespace) -> tuple[Image, Image | None]:
    """Return the label image with the axes and pixel size that it is measured by, and the image if one is given."""
    reading = make_reading(arguments)
    objects = read_label_image(arguments.objects, arguments.series)
    if objects.channel_axis is not None:
        raise InputError(f"{arguments.objects.name} is a colour picture: save the objects with one number a pixel.")
    if arguments.image is None:
        return reading.settle(settle_axes(objects, NONE)), None
    image = reading.read(arguments.image, series=arguments.series)
    if image.pixel_size is None and arguments.pixel_size is None:
        image = image.with_pixel_size(objects.pixel_size)
    labels = fit_to_image(objects, image)
    shape = tuple(length for axis, length in zip(image.axes, image.data.shape, strict=True) if axis != "C")
    if labels.shape != shape:
        raise InputError(f"{arguments.objects.name} has shape {labels.shape}, but {arguments.image.name} has {shape}.")
    return image.with_result(labels), image


def _write_objects(out: Path, objects: Image, table: Table, name: str) -> None:
    if format_of(out):
        se.write_image(out, objects, labels=True)
    elif out.suffix.lower() == ".csv":
        se.write_table(out, join_tables({name: table}))
    else:
        se.export_objects(out, objects, table=table)


def export(arguments: Namespace) -> None:
    entries = se.Project.load(arguments.project).painted_entries()
    if not entries:
        raise InputError(f"Nothing is painted in {arguments.project.name}.")
    ending = "_labels" + ANNOTATION_EXTENSIONS[arguments.format]
    targets = [arguments.out / (name + ending) for name in _name_entries(entries)]
    arguments.out.mkdir(parents=True, exist_ok=True)
    inputs = [arguments.project, *(Path(entry.path) for entry in entries if entry.path)]
    for target in targets:
        check_output(target, inputs, overwrite=arguments.overwrite)

    for entry, target in zip(entries, targets, strict=True):
        image = None
        if entry.image is not None:
            stack = entry.stack()
            steps = entry.image.steps if isinstance(entry.image, Image) else {}
            image = Image(stack.data, stack.axes + "C", steps).with_pixel_size(stack.pixel_size)
        se.export_annotation(target, entry.labels, entry.meaning, complete=entry.complete, image=image)
        print(target)


def _name_entries(entries: list[se.Entry]) -> list[str]:
    """Name each entry for its file, so that `train` pairs them, or else by its own name. No two are the same."""
    names = []
    for entry in entries:
        is_whole_file = entry.path is not None and entry.series is None
        names.append(image_name(Path(entry.path or "")) if is_whole_file else re.sub(r"[^\w-]+", "_", entry.name)[:100])
    uses = Counter(name.casefold() for name in names)
    return [f"{name}_{number}" if uses[name.casefold()] > 1 else name for number, name in enumerate(names, 1)]
