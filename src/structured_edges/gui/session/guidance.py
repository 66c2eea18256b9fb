"""Overlays that help with painting: what will be learnt, the errors, and where the trees disagree."""

from collections.abc import Callable

import numpy as np
from psygnal import Signal

import structured_edges as se

from ...errors import InputError
from ...image.windows import Box, box_shape, box_start
from ...runtime.workers import Progress
from .annotation import Content
from .edges import Edges
from .follower import VIEW_DELAY
from .state import ERRORS, LESSON, UNCERTAINTY, Result, State

CHECKING = "checking"
IGNORED = 2
TYPICAL_OBJECT_SIZE = 30


def _read_slice(content: Content, box: Box) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the 2D labels of a box that is one slice thick, and their mask of fully painted areas."""
    shape = box_shape(box)[-2:]
    complete = content.complete_mask(box)
    return np.array(content.labels[box]).reshape(shape), None if complete is None else complete.reshape(shape)


class Guidance:
    changed = Signal()

    def __init__(self, state: State, edges: Edges) -> None:
        self.state = state
        self._edges = edges
        self.shows_lesson = False
        """Whether the overlay of what will be learnt is on."""
        self._visited = 0
        state.painted.connect(self._update_lesson, max_args=0)
        state.view_changed.connect(self._view_changed)
        state.current_changed.connect(self._update_lesson)
        for signal in (state.current_changed, state.forest_changed, state.input_changed):
            signal.connect(self._drop_checks)

    def show_lesson(self, on: bool) -> None:
        self.shows_lesson = on
        self._update_lesson()
        self.changed.emit()

    def _view_changed(self) -> None:
        shown = self.state.results.get(LESSON)
        if self.shows_lesson and (shown is None or shown.box != self.state.slice_region()):
            self._update_lesson(VIEW_DELAY)

    def _update_lesson(self, delay: float = 0) -> None:
        state = self.state
        if not self.shows_lesson or state.current is None:
            state.runner.cancel(LESSON)
            return state.drop_result(LESSON)
        box = state.slice_region()
        content = state.current.annotation.content
        labels, complete = _read_slice(content, box)
        state.runner.start(
            LESSON,
            "Reading the annotation",
            lambda _: se.preview_annotation(labels, content.meaning, complete=complete),
            lambda targets: state.show_result(LESSON, Result(box, targets.reshape(box_shape(box)))),
            delay=delay,
        )

    def _drop_checks(self) -> None:
        """Take away what was shown about another forest or image."""
        self._visited = 0
        self.state.runner.cancel(CHECKING)
        for role in (ERRORS, UNCERTAINTY):
            self.state.drop_result(role)

    def show_errors(self, truth: Content | None = None) -> None:
        """Compare the edges of the slice on screen with some labels, by default with the painting."""
        state = self.state
        image = state.require_image()
        forest = state.require_forest()
        if truth is None and not image.annotation.is_painted:
            raise InputError("Nothing is painted on this image: choose a Labels layer to compare with.")
        content = truth or image.annotation.snapshot()
        box = state.slice_region()
        options = state.input_options(volume=False) | self._edges.detection_options()
        threshold = self._edges.threshold
        pixels = image.image
        remark = " The forest learnt from these labels, so this flatters it." * (truth is None and state.forest_is_own)

        def work(progress: Progress) -> tuple[np.ndarray, str]:
            labels, complete = _read_slice(content, box)
            edges = se.detect(pixels, forest, nms=True, region=box, progress=progress, **options)
            errors = se.find_errors(
                edges.reshape(labels.shape),
                labels,
                content.meaning,
                forest,
                complete=complete,
                threshold=threshold,
                pixel_size=options["pixel_size"],
            )
            text = (
                f"F {errors.f_measure:.2f} within {errors.tolerance:.2g} pixels: {errors.recall:.0%} of the boundary "
                f"is found, and {errors.precision:.0%} of the edges are right. Green is right, blue missed, red false."
            )
            return errors.verdicts.reshape(box_shape(box)), text + remark

        def done(result: tuple[np.ndarray, str]) -> None:
            state.show_result(ERRORS, Result(box, result[0]))
            state.feature(ERRORS)
            state.runner.say(result[1])

        state.runner.start(CHECKING, "Comparing", work, done)

    def show_uncertainty(self) -> None:
        def done(box: Box, uncertainty: np.ndarray, _places: object) -> None:
            self.state.show_result(UNCERTAINTY, Result(box, uncertainty))
            self.state.feature(UNCERTAINTY)

        self._ask_trees(done)

    def go_to_next_place(self) -> None:
        """Mark the unpainted place where the trees disagree most, or the next such place."""

        def done(box: Box, _uncertainty: object, places: list[tuple[int, int]]) -> None:
            if not places:
                return self.state.runner.say("The trees agree wherever this slice is not painted.")
            centre = np.add(places[self._visited % len(places)], box_start(box)[-2:]).tolist()
            self._visited += 1
            half = round((self.state.require_forest().learnt.object_size or TYPICAL_OBJECT_SIZE) / 2)
            self.state.point_at((*box[:-2], *(slice(i - half, i + half + 1) for i in centre)), go=True)
            self.state.runner.say("Paint or correct what is in the ring.")

        self._ask_trees(done)

    def _ask_trees(self, done: Callable[[Box, np.ndarray, list[tuple[int, int]]], None]) -> None:
        state = self.state
        image = state.require_image()
        forest = state.require_forest()
        box = state.slice_region()
        options = state.input_options(volume=False)
        pixels = image.image
        meaning = image.annotation.meaning
        labels, complete = _read_slice(image.annotation.content, box)

        def work(progress: Progress) -> tuple[np.ndarray, list[tuple[int, int]]]:
            uncertainty = se.measure_uncertainty(pixels, forest, region=box, progress=progress, **options)
            known = se.preview_annotation(labels, meaning, complete=complete) != IGNORED if labels.any() else None
            plane = uncertainty.reshape(labels.shape)
            return uncertainty, se.suggest_places(plane, known=known, object_size=forest.learnt.object_size)

        state.runner.start(CHECKING, "Asking the trees", work, lambda result: done(box, *result))
