"""The images of a batch's inputs, and the name of each one's result."""

import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError, describe_error
from ...files.formats import describe_series, find_series, is_result
from ...files.listing import list_images
from ...files.names import ZARR, display_name, format_of, image_name, is_folder
from ...files.series import Series
from ...files.stamps import hash_values

LONGEST_SERIES_NAME = 60


class Source(NamedTuple):
    """One image of an input."""

    path: Path
    series: Series
    number: int | None
    """Which of the file's images it is, or None if it is the only one."""

    @property
    def title(self) -> str:
        name = display_name(self.path)
        return name if self.number is None else f"{name}: {self.series.name}"


class Job(NamedTuple):
    source: Source
    title: str
    """What tables call the image. No other job has the same."""
    target: Path

    def absolute(self) -> "Job":
        """Return the job for a process that has another working folder."""
        series = self.source.series._replace(files=tuple(path.absolute() for path in self.source.series.files))
        source = self.source._replace(path=self.source.path.absolute(), series=series)
        return Job(source, self.title, self.target.absolute())


def list_sources(path: Path, choice: int | str | None = None) -> list[Source]:
    """Return each image of a file, or the chosen one. A folder is one film."""
    found = describe_series(path)
    numbers = range(len(found)) if choice is None else [find_series(path, found, choice)]
    return [Source(path, found[number], number if len(found) > 1 else None) for number in numbers]


def gather_sources(inputs: list[Path], choice: int | str | None, film: bool) -> tuple[list[Source], dict[Path, str]]:
    """Return every image of the inputs once, and the files that cannot be opened, each with the reason."""
    paths = []
    for each in inputs:
        is_listed = is_folder(each) and not film
        paths += [path for path in list_images(each) if not is_result(path)] if is_listed else [each]
    if not paths:
        raise InputError("There are no images to process, other than earlier results.")

    sources: dict[tuple[object, ...], Source] = {}
    failed = {}
    for path in paths:
        try:
            found = list_sources(path, choice)
        except (InputError, OSError) as error:
            failed[path] = describe_error(error)
            continue
        for source in found:
            # An image whose planes lie in several files is listed by each of them.
            files = frozenset(map(os.path.realpath, source.series.files))
            sources.setdefault((files, None if source.number is None else source.series.name), source)
    return list(sources.values()), failed


def plan_jobs(sources: list[Source], out: Path, ending: str) -> list[Job]:
    """Name the results in folder `out`, or take `out` as the one result."""
    if format_of(out):
        if len(sources) > 1:
            raise InputError(f"There are {len(sources)} images, so the output must be a folder, not {out.name}.")
        targets = [out] * len(sources)
    elif out.is_file() or out.suffix.lower() == ".csv":
        raise InputError(f"The output {out} must be a folder or end in .tif, .png or .zarr.")
    else:
        names = _make_unique(
            sources,
            _name_result,
            lambda source: f"{_name_result(source)}_{source.path.suffix[1:]}",
            lambda source: f"{source.path.absolute().parent.name}_{_name_result(source)}",
            lambda source: f"{_name_result(source)}_{hash_values(os.path.realpath(source.path), source.number)[:8]}",
        )
        targets = [out / (name + ending) for name in names]
    _refuse_to_replace_inputs(sources, targets)
    titles = _make_unique(
        sources,
        lambda source: source.title,
        lambda source: f"{source.path.absolute().parent.name}/{source.title}",
        lambda source: f"{source.path.absolute().parent.as_posix()}/{source.title}",
    )
    return [Job(*parts) for parts in zip(sources, titles, targets, strict=True)]


def _name_result(source: Source) -> str:
    name = image_name(source.path)
    if source.number is None:
        return name
    # A series may be called anything, also what Windows allows in no file's name.
    series = re.sub(r"[^\w.-]+", "_", source.series.name)[:LONGEST_SERIES_NAME]
    return f"{name}_{series}"


def _make_unique(sources: list[Source], *namings: Callable[[Source], str]) -> list[str]:
    """Name each source by the first of the namings, and those whose names clash by the next."""
    names = [namings[0](source) for source in sources]
    for naming in namings[1:]:
        uses = Counter(name.casefold() for name in names)
        names = [
            naming(source) if uses[name.casefold()] > 1 else name for source, name in zip(sources, names, strict=True)
        ]
    return names


def _refuse_to_replace_inputs(sources: list[Source], targets: list[Path]) -> None:
    # Case is ignored, as Windows and macOS do.
    def locate(path: Path) -> Path:
        return Path(os.path.realpath(path).casefold())

    read = {locate(path) for source in sources for path in source.series.files}
    read |= {locate(source.path) for source in sources if format_of(source.path) == ZARR}
    holding = {folder for path in read for folder in path.parents}
    for target in targets:
        place = locate(target)
        if place in read or place in holding or not read.isdisjoint(place.parents):
            raise InputError(f"The output {target} would overwrite an input: choose another.")
