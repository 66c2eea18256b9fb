"""From parsed options to the arguments of the library."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..api.reading import Reading
from ..errors import InputError
from ..runtime.workers import Progress


def pick_given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return those of these options that have a value."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def make_reading(arguments: Namespace) -> Reading:
    return Reading(arguments.channel_axis, arguments.channels, arguments.pixel_size)


def make_filters(arguments: Namespace) -> dict[str, Any]:
    """Return the limits that `filter_objects` takes."""
    return {"min_size": arguments.min_area, "max_size": arguments.max_area, "exclude_border": arguments.exclude_border}


@contextmanager
def show_progress(arguments: Namespace) -> Iterator[Progress | None]:
    """Yield a callback that draws a progress bar, if there is a terminal to draw it on."""
    if arguments.quiet or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(leave=False, bar_format="{l_bar}{bar}| {n}/{total} [{elapsed}<{remaining}]", total=1) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            if not bar.desc.startswith(stage) or total != bar.total:
                bar.set_description(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield progress


def check_output(out: Path, inputs: Sequence[Path], suffixes: Sequence[str] = (), overwrite: bool = True) -> None:
    """Refuse an output before the work that would be lost."""
    is_zarr = out.suffix.lower() == ".zarr"
    if not out.parent.is_dir() or (out.is_dir() and not is_zarr):
        raise InputError(f"Cannot write {out}: it must be a file in a folder that exists.")
    if suffixes and out.suffix.lower() not in suffixes:
        raise InputError(f"{out.name} must end in {' or '.join(suffixes)}.")
    if not out.exists():
        return
    if any(out.samefile(each) for path in inputs if path.exists() for each in (path, *path.resolve().parents)):
        raise InputError(f"The output {out} would overwrite an input: choose another.")
    if not overwrite:
        raise InputError(f"{out} is there already: choose another output, or give --overwrite.")
