"""The subcommands that run a forest on files and folders."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import structured_edges as se

from ..api.batch.processing import OUTDATED
from ..errors import InputError
from .options import make_filters, pick_given, show_progress

BATCH_OPTIONS = ("format", "review", "film", "overwrite", "threads", "multiscale", "sharpen")
READING_OPTIONS = ("series", "channel_axis", "channels", "pixel_size")
COMPANION_OPTIONS = ("table", "counts", "rois", "geojson")


def detect(arguments: Namespace) -> int:
    output = "foreground" if arguments.foreground else None
    return _process(arguments, output=output, **pick_given(arguments, "volume", "nms", "threshold"))


def segment(arguments: Namespace) -> int:
    options = pick_given(arguments, "volume", "merge", "min_size", "link", "tiled", "corrections", *COMPANION_OPTIONS)
    filters = make_filters(arguments) | {"min_confidence": arguments.min_confidence}
    return _process(arguments, objects=True, filters=filters, **options)


def trace(arguments: Namespace) -> int:
    options = pick_given(arguments, "threshold", "min_length", "follow_crossings", "corrections", "svg")
    return _process(arguments, lines=True, **options, **pick_given(arguments, *COMPANION_OPTIONS))


def _process(arguments: Namespace, **options: Any) -> int:
    options |= pick_given(arguments, *BATCH_OPTIONS, *READING_OPTIONS)
    with _connect(arguments.scheduler), show_progress(arguments) as progress:
        report = se.process(arguments.inputs, arguments.forest, arguments.out, progress=progress, **options)
    unsaid = [note for note in report.notes if note != OUTDATED]  # that was a warning before the work
    print(replace(report, notes=unsaid), file=sys.stderr if report.failed else sys.stdout)
    return int(bool(report.failed))


def _connect(address: str | None) -> Any:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs the cluster extra: pip install 'napari-structured-edges[cluster]'."
        ) from None
    return Client(address)
