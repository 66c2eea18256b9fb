"""`process`."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from ...annotation.entries import Entry
from ...errors import InputError
from ...files.listing import Paths, as_paths, list_others
from ...files.names import display_name, format_of, is_folder
from ...forest.model import Forest
from ...image.axes import ChannelAxis
from ...image.scheduling import current_client, map_on_cluster
from ...image.spacing import PixelSize
from ...image.stack import Channels
from ...runtime.atomic import clear_abandoned
from ...runtime.workers import Progress, Workers
from ..forests import ForestLike, as_forest, is_project_path
from ..project import Project
from ..reading import Reading
from .corrections import Correction
from .jobs import Job, gather_sources, plan_jobs
from .outputs import EXTENSIONS, REVIEW_FOLDER
from .recipe import JobResult, Recipe
from .report import Report
from .review import PAGE, Review
from .task import COUNTS, GEOJSON, REVIEW, ROIS, SVG, TABLE, Task

TASKS = {"edges": "EDGES", "objects": "OBJECTS", "lines": "LINES"}
"""The module of each kind of result, and its task there. Only the one that is needed is imported."""
DRIVEN_BYTES = 256 << 20
"""On a cluster, a file up to this size is one task. Larger ones, and OME-Zarr, are shared out chunk by chunk."""
OUTDATED = "The project's forest is out of date: the painting has changed since it was trained. Train it again."
Corrections = Project | Sequence[Entry] | str | os.PathLike[str] | Literal[False] | None


def process(
    inputs: Paths,
    forest: ForestLike | Project,
    out: str | os.PathLike[str],
    *,
    objects: bool = False,
    lines: bool = False,
    table: bool = False,
    counts: bool = False,
    rois: bool = False,
    geojson: bool = False,
    svg: bool = False,
    review: bool = False,
    corrections: Corrections = None,
    format: str = "tiff",
    overwrite: bool = False,
    series: int | str | None = None,
    film: bool = False,
    channel_axis: ChannelAxis = None,
    channels: Channels = None,
    pixel_size: PixelSize | str = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Write the edges, the objects or the lines of image files and folders.

    Every series of a file gets its own result. An image that fails does not stop the rest, and running again does
    only what is missing or out of date. With a current `distributed` client the work goes to its cluster, which must
    see the same paths.

    Parameters
    ----------
    inputs : str or path, or a list of them
        Files, and folders of files.
    forest : Forest or Project or str or path
        As in `detect`. A project gives its forest and its `corrections`.
    out : str or path
        A folder, or for one image the path of the result.
    objects : bool, optional
        Write label images, as from `segment`, and not edge maps.
    lines : bool, optional
        Write masks of the lines that `trace` finds, and not edge maps.
    table, counts : bool, optional
        Also write each image's `object_table`, or its `count_objects`, as CSV. For lines these are `Lines.table` and
        `Lines.summary`.
    rois, geojson : bool, optional
        Also write the outlines or the lines for ImageJ, or for QuPath.
    svg : bool, optional
        Also write the lines as a drawing.
    review : bool, optional
        Also write one table of all objects, a summary for each image, and an HTML page of overlays with the most
        doubtful first. A review that is in the folder already is always brought up to date.
    corrections : Project or list of Entry or str or path or False, optional
        What is painted on an image is put into its result, as by `impose_annotation`. Images are recognised by their
        pixels. By default, the painting of `forest` if that is a project.
    format : {"tiff", "ome-tiff", "png", "zarr"}, optional
        Of the results in a folder.
    overwrite : bool, optional
        Redo everything, and replace files that something else made. Inputs are never replaced.
    series : int or str, optional
        Process only this image of each file, as in `read_image`.
    film : bool, optional
        Take each folder for the numbered frames of one film.
    channel_axis, channels, pixel_size, threads, progress
        As in `detect`. They overrule what the files say.
    **options
        The other options of `detect`, `segment` or `trace`. For edges also `threshold`, below which they become 0. For
        objects also `filters`, a dict of the limits that `filter_objects` takes.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If an option is wrong, there are no images, or an output would replace an input.

    Warns
    -----
    UserWarning
        Before the work starts, if the forest of a project is older than its painting.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> se.write_image("a.tif", synthetic.nuclei((96, 96))[0])
    >>> report = se.process("a.tif", "nuclei", "results", objects=True, table=True)
    >>> [path.name for path in report.written]
    ['a_objects.tif']
    """
    if format not in EXTENSIONS:
        raise InputError(f"format must be one of {', '.join(map(repr, EXTENSIONS))}, not {format!r}.")
    if objects and lines:
        raise InputError("Choose objects or lines, not both. Two runs can write to the same folder.")
    task = _load_task("objects" if objects else "lines" if lines else "edges")
    asked = {TABLE: table, COUNTS: counts, ROIS: rois, GEOJSON: geojson, SVG: svg, REVIEW: review}
    wanted = frozenset(kind for kind, is_asked in asked.items() if is_asked)
    options = _check_options(task, options, wanted)
    reading = Reading(channel_axis, channels, pixel_size)
    workers = Workers(threads, progress)
    given = as_paths(inputs)
    out = Path(out).expanduser()
    folder = out.parent if format_of(out) else out

    model, painted, notes = _open_forest(forest, corrections, task)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    sources, unreadable = gather_sources(given, series, film)
    jobs = plan_jobs(sources, out, f"_{task.name}{EXTENSIONS[format]}")
    folder_review = Review(folder, task.name)
    if review or (folder_review.exists() and not format_of(out)):
        wanted |= {REVIEW, TABLE} & task.companions
        wanted |= {COUNTS} & task.companions if folder_review.paths[COUNTS].exists() else set()
        if not overwrite:
            folder_review.check_replaceable()

    folder.mkdir(parents=True, exist_ok=True)
    clear_abandoned(folder)
    clear_abandoned(folder / REVIEW_FOLDER)
    recipe = Recipe(task, model, reading, options, painted, wanted, overwrite)
    results = _run_jobs(recipe, jobs, workers)

    report = _make_report(jobs, results, unreadable)
    report.passed_over = [] if film else _list_passed_over(given, folder)
    if REVIEW in wanted:
        others, left_out = folder_review.find_other_jobs(recipe, jobs, workers)
        if left_out:
            notes.append(f"The review leaves out {left_out} in this folder whose input, forest or options differ.")
        finished = [job for job, result in zip(jobs, results, strict=True) if result.failure is None]
        failures = {display_name(path): reason for path, reason in report.failed.items()}
        folder_review.write(finished + others, wanted, failures, notes)
        report.page = folder_review.paths[PAGE]
        report.reviewed = folder_review.read()
    report.notes[:0] = notes
    return report


def _load_task(name: str) -> Task:
    return getattr(import_module(f".{name}", __package__), TASKS[name])


def _check_options(task: Task, options: dict[str, Any], wanted: frozenset[str]) -> dict[str, Any]:
    """Return the options that are given, in an order that does not depend on the caller's."""
    if unknown := (options.keys() - task.options) | (wanted - task.companions):
        raise InputError(f"{min(unknown)} is not an option for {task.name}.")
    task.check({name: value for name, value in options.items() if value is not None})
    return _tidy(options)


def _tidy(options: dict[str, Any]) -> dict[str, Any]:
    """Leave out what only repeats a default, so that the command and a script agree on what is done already."""
    tidied = {}
    for name, value in sorted(options.items()):
        if isinstance(value, dict):
            value = _tidy(value) or None
        is_default = value is None or (
            value is False and name in ("nms", "volume", "exclude_border", "follow_crossings")
        )
        if not is_default:
            tidied[name] = value
    return tidied


def _open_forest(
    forest: ForestLike | Project, corrections: Corrections, task: Task
) -> tuple[Forest, list[Correction], list[str]]:
    """Return the forest, the painting to keep, and what the user must know before the work starts."""
    notes = []
    if is_project_path(forest):
        forest = Project.load(forest)
    if isinstance(forest, Project):
        if forest.forest is None:
            raise InputError("The project has no forest yet: train one from it.")
        notes = [OUTDATED] if forest.is_outdated() else []
        corrections = forest if corrections is None else corrections
        forest = forest.forest

    if isinstance(corrections, str | os.PathLike):
        corrections = Project.load(corrections)
    if not corrections or not task.takes_corrections:
        return as_forest(forest), [], notes
    project = corrections if isinstance(corrections, Project) else Project(list(corrections))
    return as_forest(forest), [Correction.of(entry) for entry in project.painted_entries()], notes


def _run_jobs(recipe: Recipe, jobs: list[Job], workers: Workers) -> list[JobResult]:
    results: dict[Job, JobResult] = {}
    if (client := current_client()) is not None:
        small = [job for job in jobs if job.source.path.is_file() and job.source.path.stat().st_size <= DRIVEN_BYTES]
        absolute = [job.absolute() for job in small]
        results = dict(zip(small, map_on_cluster(client, recipe, absolute, workers, "Processing files"), strict=True))
    rest = [job for job in jobs if job not in results]
    results |= zip(rest, workers.nested("Processing files", recipe, rest), strict=True)
    return [results[job] for job in jobs]


def _make_report(jobs: list[Job], results: list[JobResult], unreadable: dict[Path, str]) -> Report:
    report = Report(failed=dict(unreadable))
    for job, result in zip(jobs, results, strict=True):
        source = job.source
        if result.failure is None:
            (report.written if result.is_written else report.kept).append(job.target)
        elif source.number is None:
            report.failed[source.path] = result.failure
        else:
            earlier = report.failed.get(source.path, "")
            report.failed[source.path] = f"{earlier} Series {source.series.name}: {result.failure}".strip()
    uses = Counter(note for result in results for note in result.notes)
    report.notes = [f"{count} image{'s' * (count > 1)}: {note}" for note, count in uses.most_common()]
    return report


def _list_passed_over(inputs: list[Path], out: Path) -> list[Path]:
    others = (path for folder in inputs if is_folder(folder) for path in list_others(folder))
    return [path for path in others if not (path.is_dir() and path.samefile(out))]
