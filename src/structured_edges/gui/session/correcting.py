"""Corrections by one gesture each. Every one is a step of the annotation, so it is kept, learnt and can be undone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...image.windows import Box, box_start, enclosing_box, relative_box, shift_box
from ...segmentation.gestures import Shapes, merge_objects, pick_object, split_objects
from .annotation import BACKGROUND
from .follower import holds
from .objects import Objects
from .state import OBJECTS, State
from .tools import Point, Tool, Tools


@dataclass
class LastClick:
    """The candidates at the last click, among which the user can step."""

    choices: list[Shapes]
    """From small to large, in the image's pixels."""
    chosen: int
    revision: int
    """The state's revision just after the chosen one was painted."""


class Correcting:
    """The tools that correct objects, and the keys that go with them."""

    def __init__(self, state: State, objects: Objects, tools: Tools) -> None:
        self.state = state
        self.objects = objects
        self._last: LastClick | None = None
        self._visited: list[Point] = []

        def tool(title: str, key: str, tip: str, action: Callable[[list[Point]], None], drags: bool = False) -> Tool:
            return Tool(title, key, tip, action, drags, self._prepare)

        self.accept_tool = tool(
            "Accept or add", "A", "Click a good object to keep it, or a missed one to add it.", self.accept
        )
        self.delete_tool = tool("Delete", "D", "Click a false object to make it background.", self.delete)
        self.merge_tool = tool("Merge", "J", "Drag across the pieces of one object to join them.", self.merge, True)
        self.split_tool = tool("Split", "K", "Draw a line across an object to cut it in two.", self.split, True)
        tools.add(self.accept_tool, self.delete_tool, self.merge_tool, self.split_tool)
        tools.keys |= {",": self.smaller, ".": self.larger, "U": self.go_to_least_certain}
        state.current_changed.connect(self._forget)
        state.forest_changed.connect(self._visited.clear)

    def accept(self, path: list[Point]) -> None:
        """Keep the object at a pixel. Where there is none, add the best candidate."""
        candidates, corrected = self.objects.require()
        (point,) = self._within(path[:1])
        if corrected.is_painted(int(corrected.labels[point])):
            return self.state.runner.say("That object is yours already.")
        offered, best = candidates.hierarchy.candidates_at(point)
        choices = [Shapes(candidate.box, candidate.mask.astype(np.int32)) for candidate in offered]
        shown = pick_object(corrected, point)
        if shown is not None:
            size = np.count_nonzero(shown.labels)
            smaller = [choice for choice in choices if np.count_nonzero(choice.labels) < size]
            larger = [choice for choice in choices if np.count_nonzero(choice.labels) > size]
            choices = [*smaller, shown, *larger]
            best = len(smaller)
        if not choices:
            raise InputError("The forest sees no object there: press N and paint it.")
        choices = [self._in_image(choice) for choice in choices]
        self._add(choices[best])
        self._last = LastClick(choices, best, self.state.revision)
        self.state.runner.say(f"{'Added' if shown is None else 'Accepted'}. Press , for smaller or . for larger.")

    def smaller(self) -> None:
        self._step(-1)

    def larger(self) -> None:
        self._step(1)

    def delete(self, path: list[Point]) -> None:
        shapes = pick_object(self.objects.require()[1], self._within(path[:1])[0])
        if shapes is None:
            raise InputError("There is no object there to delete.")
        annotation = self.state.require_image().annotation
        background = annotation.stroke_label(BACKGROUND)
        box, mask = self._in_image(shapes)
        annotation.write(box, np.where(mask, background, annotation.read(box)))
        self.state.runner.say("Deleted.")

    def merge(self, path: list[Point]) -> None:
        self._paint(self._in_image(merge_objects(self.objects.require()[1], self._within(path))))
        self.state.runner.say("Merged.")

    def split(self, path: list[Point]) -> None:
        shapes = split_objects(self.objects.require()[1], self._within(path))
        self._paint(self._in_image(shapes))
        self.state.runner.say(f"Split into {shapes.labels.max()}.")

    def retouch(self, box: Box, labels: np.ndarray) -> None:
        """Take a stroke of napari's brush or eraser on a box of the objects. What it has changed becomes the user's."""
        corrected = self.objects.require()[1]
        shown = self.state.results[OBJECTS].data
        changed = labels != shown[box]
        erased = changed & (labels == 0)
        touched = np.union1d(labels[changed & ~erased], shown[box][erased]).astype(int)
        region = enclosing_box(
            [box, *(corrected.box_of(label) for label in np.intersect1d(touched, self.objects.shown_labels))]
        )
        after = shown[region].copy()
        after[relative_box(box, region)] = labels
        annotation = self.state.require_image().annotation
        background = annotation.stroke_label(BACKGROUND)
        in_image = self._in_image(Shapes(region, after)).box
        painting = annotation.read(in_image).astype(np.int64)
        painting[relative_box(box, region)][erased] = background
        for number, label in enumerate(touched):
            painting[after == label] = annotation.unused_label() + number
        annotation.write(in_image, painting)

    def go_to_least_certain(self) -> None:
        """Show the least certain object that has been neither corrected nor shown yet."""
        self._prepare()
        candidates, corrected = self.objects.require()
        confidence = corrected.confidence
        on_screen = self.objects.shown_labels
        seen = {int(corrected.labels[point]) for point in self._visited_points(candidates.box)}
        for label in on_screen[np.argsort(confidence[on_screen], kind="stable")].tolist():
            if label not in seen and not corrected.is_painted(label):
                box = corrected.box_of(label)
                pixels = np.argwhere(corrected.labels[box] == label) + box_start(shift_box(box, candidates.box))
                self._visited.append(tuple(pixels[len(pixels) // 2].tolist()))
                self.state.point_at(shift_box(box, candidates.box), go=True)
                rating = "" if np.isnan(confidence[label]) else f"Confidence {confidence[label]:.2f}. "
                return self.state.runner.say(f"{rating}Accept or correct this object, or press U.")
        self._visited.clear()
        self.state.runner.say("You have seen every object. Press U to start again.")

    def _visited_points(self, box: Box) -> list[Point]:
        inside = [point for point in self._visited if holds(box, tuple(slice(i, i + 1) for i in point))]
        return [tuple(np.subtract(point, box_start(box)).tolist()) for point in inside]

    def _prepare(self) -> None:
        self.state.require_forest()
        self.objects.follow()

    def _forget(self) -> None:
        self._last = None
        self._visited.clear()

    def _within(self, path: list[Point]) -> list[Point]:
        """Turn pixels of the image into pixels of the objects."""
        candidates, corrected = self.objects.require()
        points = np.subtract(path, box_start(candidates.box))
        if (points < 0).any() or (points >= corrected.labels.shape).any():
            raise InputError("No objects have been found there yet.")
        return [tuple(point) for point in points.tolist()]

    def _in_image(self, shapes: Shapes) -> Shapes:
        return Shapes(shift_box(shapes.box, self.objects.require()[0].box), shapes.labels)

    def _paint(self, shapes: Shapes) -> None:
        """Paint each shape with a label of its own."""
        annotation = self.state.require_image().annotation
        labels = shapes.labels.astype(np.int64) + annotation.unused_label() - 1
        annotation.write(shapes.box, np.where(shapes.labels, labels, annotation.read(shapes.box)))

    def _add(self, shapes: Shapes) -> None:
        """Paint one object, but not over those that are painted already."""
        annotation = self.state.require_image().annotation
        strokes = [0, annotation.meaning.background_label or 0, annotation.meaning.boundary_label or 0]
        self._paint(Shapes(shapes.box, (shapes.labels > 0) & np.isin(annotation.read(shapes.box), strokes)))

    def _step(self, direction: int) -> None:
        last = self._last
        if last is None or last.revision != self.state.revision:
            raise InputError("Click an object with “Accept or add” first: this then changes its size.")
        if not 0 <= last.chosen + direction < len(last.choices):
            raise InputError(f"There is no {'larger' if direction > 0 else 'smaller'} candidate there.")
        self.state.require_image().annotation.undo()
        last.chosen += direction
        self._add(last.choices[last.chosen])
        last.revision = self.state.revision
        self.state.runner.say(f"Candidate {last.chosen + 1} of {len(last.choices)}.")
