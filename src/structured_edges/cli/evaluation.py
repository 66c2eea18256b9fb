"""The subcommand `evaluate`."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import structured_edges as se

from ..api.forests import as_forest
from ..errors import InputError
from ..image.axes import NONE, settle_axes
from ..image.image import Image
from ..runtime.atomic import write_atomically
from .options import check_output, make_reading, pick_given, show_progress
from .pairs import Pair, find_beside, find_pairs, read_annotators, read_label_image, report_resizing, settle_meaning

SCORING_OPTIONS = ("tolerance", "relative_tolerance", "thresholds", "nms", "threads", "multiscale", "sharpen", "volume")


def evaluate(arguments: Namespace) -> None:
    forest = None if arguments.forest is None else as_forest(arguments.forest)
    kind = None if forest else "objects" if arguments.objects is True else "edges"
    pairs = find_pairs(arguments, kind)
    if arguments.plot:
        check_output(arguments.plot, [path for pair in pairs for path in pair[:2]], (".png", ".svg", ".pdf"))
    reading = make_reading(arguments)
    options = pick_given(arguments, *SCORING_OPTIONS)
    if forest:
        options |= {"forest": forest, "channels": reading.channels}
    pixel_sizes = []

    def read_source(pair: Pair) -> Image:
        if forest:
            image = reading.read(pair.image, forest.input_spec.channels, pair.series)
            pixel_sizes.append(image.pixel_size)
            return image
        if arguments.objects is True:
            image = read_label_image(pair.image, pair.series)
            return settle_axes(image, NONE if image.channel_axis is None else None)
        return reading.read(pair.image, series=pair.series)

    masks = find_beside(pairs, arguments.images, arguments.mask, "mask", kind)
    objects = arguments.objects is True or find_beside(pairs, arguments.images, arguments.objects, "objects", kind)
    with show_progress(arguments) as progress:
        scores = se.evaluate(
            [partial(read_source, pair) for pair in pairs],
            **_read_references(pairs, read_source, arguments),
            mask=masks,
            objects=objects,
            lines=arguments.lines,
            names=[pair.title for pair in pairs],
            progress=progress,
            **options,
        )
    if forest:
        report_resizing(forest, pixel_sizes)
    print({"table": scores.table, "csv": scores.to_csv, "json": scores.to_json}[arguments.format]().rstrip("\n"))
    if arguments.plot:
        with write_atomically(arguments.plot) as partial_path:
            scores.plot().savefig(partial_path, format=arguments.plot.suffix[1:].lower(), dpi=150)


def _read_references(pairs: list[Pair], read_source: Callable[[Pair], Image], arguments: Namespace) -> dict[str, Any]:
    """Return the labels and their meaning, as `se.evaluate` takes them. Label images are read only when needed."""

    def read_labels(pair: Pair) -> Any:
        return read_annotators(pair, read_source(pair))[0].labels

    labels: list[Any] = []
    meanings = set()
    for pair in pairs:
        if pair.may_state_meaning:
            (annotation,) = read_annotators(pair, read_source(pair))
            if annotation.complete is not None:
                raise InputError(f"{pair.labels.name} marks fully labelled areas: give them as --mask instead.")
            meanings.add(settle_meaning(annotation, arguments))
            labels.append(annotation.labels)
        else:
            labels.append(pair.labels if pair.is_berkeley else partial(read_labels, pair))
    if len(meanings) > 1:
        raise InputError("The label files differ in what their labels mean: score each kind by itself.")
    given = pick_given(arguments, "unpainted", "background_label", "boundary_label")
    return {"labels": labels, **(vars(meanings.pop()) if meanings else given)}
