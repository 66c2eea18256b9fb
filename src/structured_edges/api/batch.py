"""Files and folders through `detect` or `segment`."""

import csv
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..errors import Cancelled, InputError, describe_error
from ..files import outputs
from ..files.formats import write_pixels
from ..files.listing import Paths, as_paths, list_images, list_others
from ..files.names import ZARR, format_of, image_name, is_folder
from ..forest.model import Forest
from ..image.scheduling import current_client, map_on_cluster
from ..image.spacing import PixelSize
from ..runtime.atomic import clear_abandoned, sync, write_atomically
from ..runtime.workers import Progress, Workers
from .detection import detect
from .forests import ForestLike, as_forest
from .reading import Reading

EXTENSIONS = {"tiff": ".tif", "png": ".png", "zarr": ".ome.zarr"}
DRIVEN_BYTES = 256 << 20
"""On a cluster, a file up to this size is one task. Larger ones, and OME-Zarr, are shared out chunk by chunk."""


@dataclass
class Report:
    """What became of each input."""

    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    """Outputs that an earlier run made from the same input, forest and settings."""
    failed: dict[Path, str] = field(default_factory=dict)
    """Inputs, each with the reason."""
    passed_over: list[Path] = field(default_factory=list)
    """Subfolders, and files of formats that cannot be read."""

    def __str__(self) -> str:
        lines = [f"{len(self.written)} written, {len(self.kept)} done already, {len(self.failed)} failed"]
        if others := self.passed_over:
            lines.append(f"Passed over {len(others)} of other formats, or subfolders, such as {others[0].name}")
        return "\n".join(lines + [f"{path}: {reason}" for path, reason in self.failed.items()])


@dataclass(frozen=True)
class _Recipe:
    """What is done to every file."""

    forest: Forest
    objects: bool
    table: bool
    overwrite: bool
    reading: Reading
    options: dict[str, Any]
    identity: str

    def __call__(self, job: tuple[Path, Path], workers: Workers | None = None) -> bool | str:
        """Return whether the output was written, or why it could not be."""
        try:
            return self._run(*job, workers or Workers(1))
        except Cancelled:
            raise
        except Exception as error:
            if workers is not None and error is workers.raised:
                raise
            return describe_error(error)

    def _run(self, source: Path, target: Path, workers: Workers) -> bool:
        stamp, sheet = outputs.stamp(source, self.identity), target.with_name(f"{image_name(target)}.csv")
        if outputs.is_done(target, stamp, self.overwrite) and (not self.table or sheet.exists()):
            return False
        # A table beside an earlier result is part of that result, and must not outlive it.
        table = self.table or (self.objects and sheet.exists() and target.exists() and _is_table(sheet))
        if table and sheet.exists() and not self.overwrite and not _is_table(sheet):
            raise InputError(f"{sheet.name} is there already: choose another output, or allow overwriting.")
        picture = self.reading.read(source, self.forest.input_spec.channels)
        volume = self.options.get("volume", False)
        shared: dict[str, Any] = {"channels": self.reading.channels, "threads": workers.threads}
        if self.objects:
            from .segmentation import segment

            result = segment(picture, self.forest, progress=workers.report, **shared, **self.options)
        else:
            result = detect(picture, self.forest, progress=workers.report, **shared, **self.options)
        with ExitStack() as block:
            if table:
                _write_table(
                    partial := block.enter_context(write_atomically(sheet)),
                    source.name,
                    result,
                    picture.pixel_size,
                    volume,
                )
                sync(partial)
            # The old table goes only when both files are on the disk. If we die then, its absence has the job redone.
            with write_atomically(target, [sheet] if table else []) as pixels:
                write_pixels(pixels, target, picture.with_result(result), stamp, workers)
        return True


def _is_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12) == b"image,label,"


def _write_table(path: Path, name: str, objects: np.ndarray, pixel_size: PixelSize, volume: bool) -> None:
    from ..evaluation.scores import as_text
    from ..segmentation.table import object_table

    table = object_table(objects, pixel_size, volume=volume)
    columns = [
        [float(f"{value:.10g}") for value in each] if each.dtype.kind == "f" else each for each in table.values()
    ]
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["image", *table])
        writer.writerows([as_text(name), *row] for row in zip(*columns, strict=True))


def process(
    inputs: Paths,
    forest: ForestLike,
    out: str | os.PathLike[str],
    *,
    objects: bool = False,
    table: bool = False,
    format: str = "tiff",
    overwrite: bool = False,
    channel_axis: int | str | None = None,
    channels: int | Sequence[int] | None = None,
    pixel_size: PixelSize | str = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Write the edges, or the `objects`, of image files and folders.

    A file that fails does not stop the rest, and running again does only what is missing or out of date. With a
    current `distributed` client the work goes to its cluster, which must see the same paths.

    Parameters
    ----------
    out
        A folder, or for one input the path of the result.
    table
        Also write a CSV table of each image's objects.
    format
        ``"tiff"``, ``"png"`` or ``"zarr"``, for outputs in a folder.
    overwrite
        Redo everything, and replace files that something else made. Inputs are never replaced.
    channel_axis, pixel_size
        These overrule what the files say. ``"none"`` means no channels, or no known size.
    channels
        Use only these channels, counted from 0, in this order.
    **options
        The other options of `detect` or `segment`.
    """
    if format not in EXTENSIONS:
        raise InputError(f"format must be one of {', '.join(map(repr, EXTENSIONS))}, not {format!r}.")
    allowed = {"multiscale", "sharpen", "volume", *(("merge", "min_size") if objects else ("nms",))}
    if unknown := (options.keys() - allowed) | ({"table"} if table and not objects else set()):
        raise InputError(f"{min(unknown)} is not an option for {'objects' if objects else 'edges'}.")
    reading, given = Reading(channel_axis, channels, pixel_size), as_paths(inputs)
    model, workers, out = as_forest(forest), Workers(threads, progress), Path(out).expanduser()
    options = {name: value for name, value in sorted(options.items()) if value is not None}
    identity = repr([__version__, model.digest(), objects, reading, options])
    recipe = _Recipe(model, objects, table, overwrite, reading, options, identity)
    jobs = _jobs(given, out, ("_objects" if objects else "_edges") + EXTENSIONS[format])

    results: dict[tuple[Path, Path], bool | str] = {}
    if (client := current_client()) is not None:
        small = [job for job in jobs if job[0].is_file() and job[0].stat().st_size <= DRIVEN_BYTES]
        absolute = [(source.absolute(), target.absolute()) for source, target in small]
        results = dict(zip(small, map_on_cluster(client, recipe, absolute, workers, "Processing files"), strict=True))
    rest = [job for job in jobs if job not in results]
    results |= zip(rest, workers.nested("Processing files", recipe, rest), strict=True)
    others = [path for folder in given if is_folder(folder) for path in list_others(folder)]
    report = Report(
        passed_over=[path for path in others if not (out.exists() and path.is_dir() and path.samefile(out))]
    )
    for source, target in jobs:
        if isinstance(result := results[source, target], str):
            report.failed[source] = result
        else:
            (report.written if result else report.kept).append(target)
    return report


def _jobs(given: list[Path], out: Path, ending: str) -> list[tuple[Path, Path]]:
    named, everything = (
        {path for path in given if not is_folder(path)},
        list(dict.fromkeys(p for each in given for p in list_images(each))),
    )
    if not (sources := [path for path in everything if path in named or not outputs.is_result(path)]):
        raise InputError("There are no images to process, other than earlier results.")
    if not format_of(out) and (out.is_file() or out.suffix.lower() == ".csv"):
        raise InputError(f"The output {out} must be a folder or end in .tif, .png or .zarr.")
    targets = outputs.targets(sources, out, ending)
    read = {Path(os.path.realpath(path)) for path in sources}
    for target in targets:
        real = Path(os.path.realpath(target))
        inside = format_of(target) == ZARR and any(real in path.parents for path in read)
        if inside or real in read or not read.isdisjoint(real.parents):
            raise InputError(f"The output {target} would overwrite an input: choose another.")
    targets[0].parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(targets[0].parent)
    return list(zip(sources, targets, strict=True))
