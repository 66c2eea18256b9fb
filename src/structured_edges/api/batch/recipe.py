"""What a batch does to each of its images."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from ... import __version__
from ...errors import Cancelled, describe_error
from ...files.exchange.tables import Table, join_tables, write_table_parts
from ...files.formats import check_writable, read_series
from ...files.stamps import Stamp, hash_input, hash_values
from ...forest.model import Forest
from ...image.image import Image
from ...image.stack import as_stack
from ...runtime.workers import Workers
from ..novelty import SUSPECT, novelty
from ..reading import Reading
from .corrections import Correction, find_correction
from .jobs import Job
from .outputs import Outputs
from .records import write_record
from .task import COUNTS, GEOJSON, REVIEW, ROIS, SVG, TABLE, Outcome, Request, Task

UNFAMILIAR = "It looks unlike the training images, so check its result."


class JobResult(NamedTuple):
    is_written: bool = False
    failure: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """A forest with all that the user has asked for. On a cluster, each worker gets a copy."""

    task: Task
    forest: Forest
    reading: Reading
    options: dict[str, Any]
    corrections: list[Correction]
    wanted: frozenset[str]
    overwrite: bool

    @cached_property
    def identity(self) -> str:
        """A hash of all that decides a result, other than the image."""
        painting = sorted((each.digest, each.fingerprint or []) for each in self.corrections)
        return hash_values(__version__, self.task.name, self.forest.digest(), self.reading, self.options, painting)

    def find_outputs(self, job: Job) -> Outputs:
        source = job.source
        series = None if source.number is None else source.series.name
        state = hash_values(hash_input(source.series.files), series, self.identity)
        return Outputs(job.target, Stamp.of(source.path, series, job.target, state), self.task.companions)

    def __call__(self, job: Job, workers: Workers | None = None) -> JobResult:
        """Do one job. Whatever goes wrong with it is its result, so that the others go on."""
        try:
            return self._run(job, workers or Workers(1))
        except Cancelled:
            raise
        except Exception as error:
            if workers is not None and error is workers.raised:
                raise
            return JobResult(failure=describe_error(error))

    def _run(self, job: Job, workers: Workers) -> JobResult:
        outputs = self.find_outputs(job)
        wanted = self.wanted | outputs.inherited()
        if not self.overwrite:
            if outputs.is_done(self.wanted):
                return JobResult()
            outputs.check_replaceable(wanted)

        source = job.source
        image = read_series(source.path, source.number or 0, source.series)
        image = self.reading.settle(image, self.forest.input_spec.channels)
        lengths = {
            position: length for position, length in enumerate(image.data.shape) if position != image.channel_axis
        }
        check_writable(job.target, image.axes.replace("C", ""), tuple(lengths.values()))
        correction = find_correction(self.corrections, as_stack(image), source.path) if self.corrections else None

        request = Request(image, self.forest, self.reading.channels, self.options, wanted, correction, workers)
        outcome = self.task.run(request)
        outcome.notes += self._note_size(image) + self._note_correction(job, correction)
        self._judge_novelty(request, outcome)
        writers = self._list_writers(job, request, outcome)
        outputs.write(image.with_result(outcome.pixels), {kind: writers[kind] for kind in sorted(wanted)}, workers)
        return JobResult(is_written=True, notes=tuple(outcome.notes))

    def _list_writers(self, job: Job, request: Request, outcome: Outcome) -> dict[str, Callable[[Path], None]]:
        def write_named(parts: Iterable[Table] | None, path: Path) -> None:
            assert parts is not None
            write_table_parts(path, (join_tables({job.title: part}) for part in parts))

        def export(path: Path) -> None:
            assert outcome.export is not None
            outcome.export(path)

        return {
            TABLE: partial(write_named, outcome.table),
            COUNTS: partial(write_named, None if outcome.counts is None else [outcome.counts]),
            ROIS: export,
            GEOJSON: export,
            SVG: export,
            REVIEW: partial(write_record, self.task.name, job, request, outcome),
        }

    def _judge_novelty(self, request: Request, outcome: Outcome) -> None:
        """Say so if an image is unlike the training images. That is the doubt in a result that has no other."""
        value = novelty(request.image, self.forest, channels=request.channels)
        if value is None:
            return
        outcome.summary["novelty"] = round(value, 2)
        if outcome.doubt is None:
            # Confidence ranks bad results better alone than when it is mixed with novelty.
            outcome.doubt = 1 - SUSPECT / max(value, SUSPECT)
        if value > SUSPECT:
            outcome.notes.append(UNFAMILIAR)

    def _note_size(self, image: Image) -> list[str]:
        trained = self.forest.learnt.pixel_size
        if trained and image.pixel_size is None and self.reading.pixel_size is None:
            return [f"With no pixel size in the file, pixels were taken to be the forest's {trained:.4g} µm."]
        resizing = self.forest.describe_resizing(image.pixel_size)
        return [] if resizing is None else [resizing]

    def _note_correction(self, job: Job, correction: Correction | None) -> list[str]:
        if correction is not None:
            return ["What you painted is in the result."]
        path = Path(os.path.realpath(job.source.path))
        if job.source.number is None and any(each.path == path for each in self.corrections):
            return [f"What you painted on {job.title} is not in its result: the file's pixels are not the project's."]
        return []
