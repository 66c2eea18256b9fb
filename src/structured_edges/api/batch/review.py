"""The review of a folder of results: one table of everything, a summary for each image, and a page of pictures."""

import csv
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files.exchange.tables import as_text, write_table
from ...files.stamps import hash_file
from ...runtime.atomic import write_atomically
from ...runtime.workers import Workers
from .jobs import Job, list_sources
from .outputs import REVIEW_FOLDER, locate_companion
from .page import write_page
from .recipe import Recipe
from .records import Record, read_record
from .report import ReviewEntry
from .task import COUNTS, REVIEW, TABLE

SUMMARY = "summary"
PAGE = "page"
FILE_NAMES = {TABLE: "{}.csv", COUNTS: "{}_counts.csv", SUMMARY: "{}_summary.csv", PAGE: "{}_review.html"}
INDEX_NAME = "{}.index"
WRITTEN_FOLDER = "written"
"""It has an empty file named for the hash of each file that a review has written. Only those are replaced."""


class Review:
    """The review of one kind of result in a folder."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder = folder
        self.kind = kind
        self.paths = {part: folder / name.format(kind) for part, name in FILE_NAMES.items()}
        self.index = folder / REVIEW_FOLDER / INDEX_NAME.format(kind)
        self.written = folder / REVIEW_FOLDER / WRITTEN_FOLDER

    def exists(self) -> bool:
        return self.index.exists() and any(path.exists() for path in self.paths.values())

    def check_replaceable(self) -> None:
        """Refuse to replace a file that no review wrote, or that has been edited since."""
        for path in self.paths.values():
            if path.exists() and not (path.is_file() and (self.written / hash_file(path)).exists()):
                raise InputError(
                    f"{path} is there already, and has been edited or is not ours: "
                    "move it away, or allow overwriting (overwrite, --overwrite)."
                )

    def find_other_jobs(self, recipe: Recipe, jobs: list[Job], workers: Workers) -> tuple[list[Job], int]:
        """Return the results of other runs that this recipe would make just so, and the number of the rest."""
        taken = {locate_companion(job.target, REVIEW) for job in jobs}
        images = {(os.path.realpath(job.source.path), job.source.number) for job in jobs}
        paths = sorted(set((self.folder / REVIEW_FOLDER).glob("*.json")) - taken)
        current = []
        left_out = 0
        for number, path in enumerate(paths):
            workers.report("Checking earlier results", number, len(paths))
            with suppress(OSError, ValueError, KeyError):  # a damaged record is no result
                record = read_record(path)
                source = self._locate(record["source"])
                image = (os.path.realpath(source), record["series"])
                target = self.folder / record["result"]
                if record["kind"] != self.kind or image in images or not target.exists():
                    continue
                left_out += 1
                job = Job(list_sources(source, record["series"] or 0)[0], record["title"], target)
                if recipe.find_outputs(job).is_done(recipe.wanted):
                    left_out -= 1
                    images.add(image)
                    current.append(job)
        return current, left_out

    def _locate(self, relative: str) -> Path:
        return Path(os.path.normpath(self.folder.resolve() / relative))

    def write(self, jobs: list[Job], wanted: frozenset[str], failures: dict[str, str], notes: list[str]) -> None:
        """Write the review of these finished jobs, and of the images that failed, given with their reasons."""
        records: list[Record] = []
        for job in jobs:
            path = locate_companion(job.target, REVIEW)
            records.append(read_record(path) | {"title": job.title, "picture": path})
        ranked = sorted(records, key=lambda record: -record["doubt"])
        self.written.mkdir(parents=True, exist_ok=True)

        for part in (TABLE, COUNTS):
            if part in wanted:
                tables = [(job.title, locate_companion(job.target, part)) for job in jobs]
                self._write(part, partial(_concatenate_tables, tables))
            else:
                self.paths[part].unlink(missing_ok=True)
        self._write(SUMMARY, partial(_write_summary, records, failures))
        self._write(PAGE, partial(write_page, self.kind, ranked, failures, notes))
        keys = ("title", "source", "series", "result", "summary", "doubt")
        with write_atomically(self.index) as partial_path:
            partial_path.write_text(json.dumps([{key: record[key] for key in keys} for record in ranked]), "utf-8")

    def _write(self, part: str, write: Callable[[Path], None]) -> None:
        with write_atomically(self.paths[part]) as partial_path:
            write(partial_path)
            (self.written / hash_file(partial_path)).touch()

    def read(self) -> list[ReviewEntry]:
        return [
            ReviewEntry(
                name=record["title"],
                source=self._locate(record["source"]),
                series=record["series"],
                result=self.folder / record["result"],
                summary=record["summary"],
                doubt=record["doubt"],
            )
            for record in json.loads(self.index.read_text("utf-8"))
        ]


def _concatenate_tables(tables: list[tuple[str, Path]], path: Path) -> None:
    """Put CSV files below each other, a row at a time. A column that one lacks is empty there."""
    columns = {"image": None}
    for _, table in tables:
        with table.open(newline="", encoding="utf-8") as file:
            columns |= dict.fromkeys(next(csv.reader(file)))
    with path.open("w", newline="", encoding="utf-8", errors="replace") as combined:
        writer = csv.DictWriter(combined, list(columns))
        writer.writeheader()
        for title, table in tables:
            with table.open(newline="", encoding="utf-8") as file:
                writer.writerows(row | {"image": as_text(title)} for row in csv.DictReader(file))


def _write_summary(records: list[Record], failures: dict[str, str], path: Path) -> None:
    rows = [
        {
            "image": record["title"],
            **record["summary"],
            "doubt": record["doubt"],
            "result": record["result"],
            "notes": " ".join(record["notes"]),
        }
        for record in records
    ]
    rows += [{"image": title, "notes": f"Failed: {reason}"} for title, reason in failures.items()]
    numbers = dict.fromkeys(name for record in records for name in record["summary"])
    columns = ["image", *numbers, "doubt", "result", "notes"]
    write_table(path, {name: np.array([row.get(name) for row in rows], object) for name in columns})


def read_review(out: str | os.PathLike[str], kind: str = "objects") -> list[ReviewEntry]:
    """Return the images in the review of an earlier batch.

    Parameters
    ----------
    out : str or path
        The folder that `process` wrote to, with ``review=True``.
    kind : {"objects", "edges", "lines"}, optional
        What that batch made.

    Returns
    -------
    list of ReviewEntry
        The most doubtful first.

    Raises
    ------
    InputError
        If the folder has no such review.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> se.write_image("a.tif", synthetic.nuclei((96, 96))[0])
    >>> report = se.process("a.tif", "nuclei", "results", objects=True, review=True)
    >>> [entry.name for entry in se.read_review("results")]
    ['a.tif']
    """
    try:
        return Review(Path(out).expanduser(), kind).read()
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"There is no review of {kind} in {out}: process the images with a review first.") from None
