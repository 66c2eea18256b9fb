"""Results and annotations to files that other programs read, and annotations from such files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import structured_edges as se

from ...annotation.settling import settle_painting
from ...errors import InputError
from ...image.arrays import Array, blank_labels
from ...image.image import Image
from ...image.windows import Box, whole_box
from ...runtime.workers import Progress
from .annotation import Content, make_paintable
from .jobs import WRITING
from .measuring import Measured, Measuring
from .state import EDGES, State
from .tracing import Tracing

if TYPE_CHECKING:
    from ...annotation.annotation import Annotation

AskUnpainted = Callable[[], str | None]
"""Asks the user what label 0 means. None cancels."""


def _calibrated(image: Image, box: Box, result: np.ndarray) -> Image:
    """Return the result for a box of an image, with that image's spacing and with the box's place in it."""
    placed = image.with_result(result)
    steps = image.bare_steps | image.steps
    starts = {axis: part.start for axis, part in zip(placed.axes, box, strict=True) if part.start}
    moved = {axis: image.origin.get(axis, 0.0) + start * steps.get(axis, 1.0) for axis, start in starts.items()}
    return replace(placed, origin=image.origin | moved)


def _on_whole_image(measured: Measured) -> Array:
    shape = measured.image.data.shape[:-1]
    if measured.box == whole_box(shape):
        return measured.labels
    labels = blank_labels(shape)
    labels[measured.box] = measured.labels
    return labels


class Exchange:
    """What is written is what is on screen: corrections, filters and the threshold of thin edges included."""

    def __init__(self, state: State, measuring: Measuring, tracing: Tracing) -> None:
        self.state = state
        self._measuring = measuring
        self._tracing = tracing

    def write(self, path: str, work: Callable[[Progress], object]) -> None:
        """Run a job that writes a file, and say when it is there."""
        runner = self.state.runner
        runner.start(WRITING + path, "Saving", work, lambda _: runner.say(f"Saved {path}"), compiled=False)

    def _write_measured(self, path: str, write: Callable[[Measured], object]) -> None:
        measure = self._measuring.prepare()
        self.write(path, lambda progress: write(measure(progress)))

    def export_table(self, path: str) -> None:
        name = self.state.require_image().name

        def write(measured: Measured) -> None:
            se.write_table(path, {"image": np.full(len(measured.table["label"]), name), **measured.table})

        self._write_measured(path, write)

    def export_counts(self, path: str) -> None:
        self._write_measured(path, lambda measured: se.write_table(path, measured.counts))

    def export_labels(self, path: str) -> None:
        self._write_measured(path, lambda each: se.write_image(path, _calibrated(each.image, each.box, each.labels)))

    def export_outlines(self, path: str) -> None:
        """Write ImageJ ROIs or QuPath's GeoJSON, by the path's ending."""
        self._write_measured(
            path, lambda each: se.export_objects(path, _on_whole_image(each), image=each.image, table=each.table)
        )

    def export_lines(self, path: str) -> None:
        """Write the table, a mask, ImageJ ROIs, GeoJSON or SVG, by the path's ending."""
        lines = self._tracing.require().lines
        self.write(path, lambda progress: se.export_lines(path, lines, progress=progress))

    def export_line_summary(self, path: str) -> None:
        summary = self._tracing.require().summary
        self.write(path, lambda _: se.write_table(path, summary))

    def export_edges(self, path: str) -> None:
        if EDGES not in self.state.results:
            raise InputError("Press Detect first.")
        result = self.state.results[EDGES]
        edges = _calibrated(self.state.require_image().image, result.box, result.data)
        self.write(path, lambda _: se.write_image(path, edges))

    def export_annotation(self, path: str) -> None:
        image = self.state.require_image()
        if not image.annotation.is_painted:
            raise InputError("Nothing is painted on this image.")
        content = image.annotation.snapshot()
        pixels = image.image
        self.write(
            path,
            lambda _: se.export_annotation(
                path, content.labels, content.meaning, complete=content.complete_mask(), image=pixels
            ),
        )

    def import_annotation(self, path: str, ask: AskUnpainted) -> None:
        """Replace the current image's painting with labels, ROIs or GeoJSON from a file. This can be undone."""
        pixels = self.state.require_image().image
        self._import(Path(path).name, lambda: se.read_annotation(path, pixels), ask)

    def import_labels(self, name: str, labels: Array, ask: AskUnpainted) -> None:
        """Replace the current image's painting with a copy of a label image on its grid. This can be undone."""
        self._import(name, lambda: se.Annotation(labels), ask)

    def _import(self, name: str, read: Callable[[], "Annotation"], ask: AskUnpainted) -> None:
        image = self.state.require_image()
        runner = self.state.runner

        def copy(annotation: "Annotation") -> None:
            unpainted = annotation.unpainted or ask()
            if unpainted is not None:
                meaning = annotation.meaning(unpainted)

                def work(_: Progress) -> Content:
                    labels = settle_painting(annotation.labels, meaning, annotation.complete)
                    return Content(make_paintable(labels), meaning, complete=annotation.complete)

                runner.start("import", "Reading labels", work, done, compiled=False)

        def done(content: Content) -> None:
            replaced = " It has replaced your painting: Undo brings that back." * image.annotation.is_painted
            image.annotation.set_content(content)
            runner.say(f"“{name}” is now the annotation.{replaced}")

        runner.start("import", "Reading labels", lambda _: read(), copy, compiled=False)
