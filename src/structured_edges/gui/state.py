"""What the widgets of one viewer share: the image, the training set, the forest and the jobs."""

import weakref
from collections.abc import Callable
from importlib import import_module
from typing import Any

from napari.layers import Labels, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..errors import InputError
from ..forest.model import Forest
from ..image.windows import Box
from . import results
from .annotating import Item, take_brush, watch
from .jobs import COMPILING, Runner
from .layers import ImageSelection, is_source, notes, set_visible
from .preview import Preview

NO_FOREST = "There is no forest yet: train or load one in “Train or load”."
KEYS = {"N": None, "G": "background_label", "S": "boundary_label"}


def tasks() -> Any:
    """Return the module of work for jobs. Importing it is slow, so call this in one."""
    return import_module(".tasks", __package__)


class Session:
    """It lasts as long as its viewer, so closing a widget loses nothing."""

    subject_changed = Signal()
    items_changed = Signal()
    edited = Signal()
    forest_changed = Signal()

    def __init__(self, viewer: Any) -> None:
        self._viewer = weakref.ref(viewer)
        self.subject: ImageSelection | None = None
        self.items: list[Item] = []
        self.forest: Forest | None = None
        self.forest_source: str | None = None
        """The file or bundled name that holds this forest, if any does."""
        self.foreign = False
        """Whether the forest has nothing to do with the annotation."""
        self.outdated = False
        """Whether the annotation has changed since the forest was trained from it."""
        self.limits: dict[str, Any] = {}
        """The arguments of `segment` that the user has moved from the forest's own."""
        self.zoom: tuple[float, ...] = (1, 1)
        """From the pixels that those count to the forest's."""
        self.runner = Runner()
        self.preview = Preview(self)
        self._watched: dict[Layer, Callable[[], None]] = {}
        viewer.layers.events.inserted.connect(self._layer_added)
        viewer.layers.events.removed.connect(self._layer_removed)
        self.runner.start("warming", COMPILING, lambda progress: tasks().warm(progress), lambda _: None)

    @property
    def viewer(self) -> Any:
        return self._viewer()

    @property
    def item(self) -> Item | None:
        """The current image's place in the training set."""
        return next((item for item in self.items if self.subject and item.subject.layer is self.subject.layer), None)

    def ready(self) -> tuple[ImageSelection, Forest]:
        forest = self.chosen_forest()
        return self.chosen(), forest

    def chosen_forest(self) -> Forest:
        if self.forest is None:
            raise InputError(NO_FOREST)
        return self.forest

    def settled_forest(self) -> Forest:
        """Make what the user has tuned the forest's own, so that it is saved with it."""
        forest, values = self.chosen_forest(), self.preview.choices() | self.limits
        if size := values.pop("min_size", None):
            values["min_size"] = forest.learnt.own_size(size, self.zoom)
        tuned = forest.having(**values)
        if (tuned.settings, tuned.learnt) != (forest.settings, forest.learnt):
            self.forest, self.forest_source = tuned, None
        return self.chosen_forest()

    def chosen(self) -> ImageSelection:
        if self.subject is None:
            raise InputError("Open an image first.")
        return self.subject

    def choose(self, subject: ImageSelection | None) -> None:
        if subject != self.subject:
            self.subject = subject
            if subject and self.item and self.item.subject != subject:
                self.item.subject = subject
                self.items_changed.emit()
            self.subject_changed.emit()

    def reveal(self) -> None:
        """Show the current image with its annotation and results, and hide those of the others in the training set."""
        if self.subject is None:
            return
        layers = self.viewer.layers
        others = [layer for item in self.items if item is not self.item for layer in (item.labels, item.areas) if layer]
        for layer in layers:
            source = results.source_of(layer, notes(layer).get("role", ""))
            above = layers.index(layer) > layers.index(self.subject.layer)
            covers = above and is_source(layer) and layer.blending != "additive" and layer.opacity == 1
            if layer in self.subject.layers or (self.item and layer is self.item.labels):
                set_visible(layer, True)
            elif covers or layer in others or source not in (None, self.subject.layer):
                set_visible(layer, False)

    def use(self, forest: Forest, source: str | None = None, foreign: bool = False, outdated: bool = False) -> None:
        """Change the forest, and show its edges. What the user chose stays only across retraining."""
        if source is not None or self.foreign:
            self.limits.clear()
            self.preview.reset()
        self.forest, self.forest_source, self.foreign, self.outdated = forest, source, foreign, outdated
        results.mark_stale(self.viewer)
        results.hide_checks(self.viewer)
        self.preview.adopt(forest)
        self.forest_changed.emit()
        if self.subject is not None:
            self.preview.show(self.subject, quick=True)

    def outdate(self) -> None:
        self.outdated = not self.foreign
        if self.outdated:
            results.mark_stale(self.viewer)

    def show(self, subject: ImageSelection, role: str, data: Any, box: Box) -> Layer | None:
        """Show a result of the forest, marked if that is out of date."""
        layer = results.show(self.viewer, subject, role, data, box)
        if self.outdated:
            results.mark_stale(self.viewer)
        return layer

    def enlist(self, labels: Labels, unpainted: str | None) -> Item:
        """Put the current image in the training set, with these labels."""
        subject = self.chosen()
        subject.on_grid(labels)
        if (item := self.item) is None:
            self.items.append(item := Item(subject, labels, unpainted))
        elif (item.labels, item.unpainted) == (labels, unpainted):
            return item
        item.labels, item.unpainted = labels, unpainted
        self.set_items(self.items)
        return item

    def set_items(self, items: list[Item]) -> None:
        """Replace the training set, and watch its layers for edits."""
        self.items = items
        wanted = [layer for item in items for layer in (item.labels, item.areas) if layer is not None]
        for layer in [layer for layer in self._watched if layer not in wanted]:
            self._watched.pop(layer)()
        for layer in wanted:
            if layer not in self._watched:
                self._watched[layer] = self._watch(layer)
        self.items_changed.emit()

    def _watch(self, layer: Layer) -> Callable[[], None]:
        if not isinstance(layer, Labels):
            layer.events.data.connect(self._area_edited)
            return lambda: layer.events.data.disconnect(self._area_edited)
        for key, stroke in KEYS.items():
            layer.bind_key(key, lambda layer, stroke=stroke: take_brush(self.viewer, layer, stroke), overwrite=True)
        # napari may tell of an edit before it makes it.
        return watch(layer, lambda: QTimer.singleShot(0, self.edited.emit))

    def _area_edited(self, event: Any) -> None:
        if str(event.action) in ("added", "changed", "removed"):
            self.edited.emit()

    def _layer_added(self, event: Any) -> None:
        """Work on a newly opened image, which covers the others. One that was computed does not interrupt painting."""
        source = event.value.source
        if is_source(event.value) and (source.path or source.sample or self.item is None):
            self.choose(ImageSelection.of(event.value))

    def _layer_removed(self, event: Any) -> None:
        gone = event.value
        for item in self.items:
            item.areas = None if item.areas is gone else item.areas
        self.set_items([item for item in self.items if gone is not item.labels and gone not in item.subject.layers])
        if self.subject and gone in self.subject.layers:
            self.choose(None)
        self.preview.forget(gone)


_sessions: dict[int, Session] = {}


def session_of(viewer: Any) -> Session:
    viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy, whose layers are new proxies
    if id(viewer) not in _sessions:
        _sessions[id(viewer)] = Session(viewer)
        weakref.finalize(viewer, _sessions.pop, id(viewer))
    return _sessions[id(viewer)]
