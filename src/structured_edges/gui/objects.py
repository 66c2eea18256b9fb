"""The "Objects" widget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QSpinBox

from ..errors import InputError
from ..image.windows import box_start
from . import results
from .annotating import new_annotation, unused_label
from .controls import check, choice, form, listen, slider, tipped
from .detect import SCOPE_TIP
from .layers import ImageSelection, notes
from .panel import Panel
from .picker import Picker
from .preview import ALL, SLICE, VOLUME, covered
from .state import tasks


class ObjectsWidget(Panel):
    lanes = ("objects", "cut")

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer)
        self._found: tuple[ImageSelection, Any, Any] | None = None
        self.picker = Picker(self.session)
        self.scope = choice({scope: scope for scope in (SLICE, ALL, VOLUME)}, SCOPE_TIP)
        self.find_objects = self.button("Find objects", "Turn the edges into a layer of separate objects.", self._find)
        self.merge = slider("To the left, objects are split at fainter boundaries. To the right, they are joined.")
        self.min_size = tipped(QSpinBox(), "Objects of fewer pixels join a neighbour, or are dropped.")
        self.min_size.setRange(0, 2**31 - 1)
        self.min_size.setSpecialValueText("As learnt")
        self.accept = check(
            "Click objects to accept them", "A click copies a found object into the annotation, to be learnt from."
        )
        self._options = form(
            ("Slices", self.scope), self.find_objects, ("Finer – coarser", self.merge), ("Smallest", self.min_size)
        )
        self.fill(self.picker, self._options, self.accept, self.copy_buttons("segment", self._request))
        self._forest_changed()
        self._subject_changed()
        self.merge.valueChanged.connect(lambda value: self._limit(merge=round(value, 3)))
        self.min_size.valueChanged.connect(lambda value: self._limit(min_size=value or None))
        self.accept.toggled.connect(self._accepting)
        listen(self._forest_changed, self.session.forest_changed)
        listen(self._subject_changed, self.session.subject_changed)
        listen(self._layer_removed, self.viewer.layers.events.removed)

    def shut(self) -> None:
        self._found = None
        self.accept.setChecked(False)
        super().shut()

    def _subject_changed(self) -> None:
        subject = self.session.subject
        self._options.layout().setRowVisible(self.scope, subject is not None and len(subject.shape) > 2)

    def _layer_removed(self, event: Any) -> None:
        if self._found and self._found[0].layer in (event.value, results.source_of(event.value, results.OBJECTS)):
            self._found = None

    def _forest_changed(self) -> None:
        limits, forest = self.session.limits, self.session.forest
        with QSignalBlocker(self.merge), QSignalBlocker(self.min_size):
            self.merge.setValue(limits.get("merge", forest.learnt.merge if forest else 0.5))
            self.min_size.setValue(limits.get("min_size") or 0)
        self.runner.cancel(*self.lanes)
        following, self._found = self._found and self._found[0] == self.session.subject, None
        if following and (self.scope.currentData() == SLICE or len(self.session.chosen().shape) == 2):
            self.runner.attempt(self._find)

    def _request(self) -> tuple[ImageSelection, dict[str, Any], Any]:
        (subject, forest), scope = self.session.ready(), self.scope.currentData()
        keywords = replace(self.session.preview.options, scope=scope).keywords(subject, forest)
        return subject, keywords | self.session.limits, covered(subject, self.viewer, scope)

    def _find(self) -> None:
        (subject, keywords, box), forest = self._request(), self.session.forest
        keywords = {name: value for name, value in keywords.items() if name not in self.session.limits}

        def done(found: Any) -> None:
            self._found, self.session.zoom = (subject, box, found), found.segmenter.zoom
            self._cut()

        self.runner.start(
            "objects", "Finding objects", lambda progress: tasks().Found(subject, forest, box, keywords, progress), done
        )

    def _limit(self, **limit: Any) -> None:
        self.session.limits.update(limit)
        self._cut()

    def _cut(self) -> None:
        if self._found is None:
            return
        (subject, box, found), forest = self._found, self.session.chosen_forest()
        limits, item = forest.learnt.limits(found.segmenter.zoom, **self.session.limits), self.session.item
        no_background = not forest.has_foreground and item is not None and item.unpainted == "unlabelled"
        advice = " They fill the image. If it has a background, scribble on that (G) and train again." * no_background

        def work(progress: Any) -> tuple[np.ndarray, int]:
            count = int((objects := found.objects(limits, progress)).max())
            return objects.astype(np.uint16) if count < 60_000 else objects, count  # napari draws 16 bits at once

        def done(result: tuple[np.ndarray, int]) -> None:
            if (layer := self.session.show(subject, results.OBJECTS, result[0], box)) is not None:
                results.keep_edits(layer)
                self._shown = result[0]
                self.runner.say(f"{result[1]:,} object{'s' * (result[1] != 1)}.{advice}")

        self.runner.start("cut", "Cutting", work, done, compiled=False)

    def _accepting(self, on: bool) -> None:
        callbacks = self.viewer.mouse_drag_callbacks
        callbacks.append(self._click) if on else callbacks.remove(self._click)
        if on and self._found and (layer := results.find(self.viewer, self._found[0], results.OBJECTS)) is not None:
            self.viewer.layers.selection.active = layer
            layer.mode = "pan_zoom"

    def _click(self, viewer: Any, event: Any) -> Iterator[None]:
        active, position, start = viewer.layers.selection.active, event.position, np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        if (
            np.abs(event.pos - start).max() < 4
            and event.button == 1
            and getattr(active, "mode", "pan_zoom") == "pan_zoom"
        ):
            self.runner.attempt(self._take, position)

    def _take(self, position: Any) -> None:
        """Paint the object at a point of the world, on that slice, wherever the annotation is still empty."""
        if self._found is None or self._found[0] != self.session.subject or "cut" in self.runner.lanes:
            return
        subject, box, _ = self._found
        start = np.array(box_start(box))
        point = np.rint(subject.from_world(position)).astype(int) - start
        if (point < 0).any() or (point >= self._shown.shape).any() or not self._shown[tuple(point)]:
            return
        ys, xs = np.nonzero(self._shown[tuple(point[:-2])] == self._shown[tuple(point)])
        indices = [np.full(len(ys), i) for i in point[:-2] + start[:-2]] + [ys + start[-2], xs + start[-1]]
        if (item := self.session.item) is None:
            active = self.viewer.layers.selection.active
            item = self.session.enlist(new_annotation(self.viewer, subject), "unlabelled")
            self.viewer.layers.selection.active = active
        covers = subject.on_grid(item.labels)[1]
        if any(axis.min() < part.start or axis.max() >= part.stop for axis, part in zip(indices, covers, strict=True)):
            raise InputError("That object lies outside the annotation layer.")
        indices = [axis - part.start for axis, part in zip(indices, covers, strict=True)]
        if item.labels.ndim > len(indices):
            indices.insert(subject.channel_axis or 0, np.zeros(len(ys), int))
        label = item.labels.selected_label = unused_label(item.labels)
        empty = np.isin(item.labels.data[tuple(indices)], [0, notes(item.labels).get("background_label") or 0])
        if empty.mean() > 0.5:
            item.labels.data_setitem(tuple(axis[empty] for axis in indices), label)
            item.labels.refresh()
