"""The part of "Train or load" that makes annotation and keeps the training set."""

from pathlib import Path
from typing import Any

from napari.layers import Shapes
from qtpy.QtWidgets import QListWidget, QSpinBox, QWidget

from ..errors import InputError
from ..files.picture import FORMATS, stem
from ..settings import UNPAINTED
from . import results
from .annotating import STROKES, Item, new_annotation, new_areas, take_brush
from .controls import Fold, LayerBox, ask_to_open, check, choice, form, listen, row, select, tipped
from .keeping import TrainingSnapshot
from .layers import KEY, arguments, is_annotation, notes
from .panel import Panel
from .preview import SLICE, covered
from .state import tasks

UNPAINTED_TIP = (
    "What the pixels that you left unpainted are. If you painted only some objects, they are not labelled. "
    "If every object is painted, they are background. In a tracing of membranes, they are the lines."
)


class Painting(QWidget):
    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self.panel, self.session, self._updating = panel, panel.session, False
        session, button = panel.session, panel.button
        self.start = button(
            "Start annotating", "Paint on the chosen labels, or on a new layer that fits this image.", self._start
        )
        self.next_object = button(
            "Next object", "Paint a new object, filled in to its edge. Key: N.", lambda: self._brush(None)
        )
        self.background = button(
            "Background", "Scribble on what is neither object nor boundary. Key: G.", lambda: self._brush(STROKES[0])
        )
        self.boundary = button(
            "Boundary", "Draw a stroke along a boundary, crack or fibre. Key: S.", lambda: self._brush(STROKES[1])
        )
        self.labels = LayerBox(panel.viewer, is_annotation, "The layer in which objects are painted.", "None")
        self.open_labels = button("Open…", "Read labels or a mask of this image from a file.", self._open)
        self.unpainted = choice({None: "Choose…", **UNPAINTED}, UNPAINTED_TIP)
        self.overlay = check("Show what will be learnt", "Pink is learnt as boundary. Dimmed areas are ignored.")
        self.areas = LayerBox(
            panel.viewer,
            lambda layer: isinstance(layer, Shapes),
            "Shapes round the areas in which every object is painted.",
            "None",
        )
        self.mark = button("Mark areas", "Draw round areas in which you have painted every object.", self._mark)
        self.listing = tipped(QListWidget(), "The images that are learnt from. Click one to work on it.")
        self.listing.setMaximumHeight(76)
        self.add = button("Add", "Add the chosen image and labels to the training set.", lambda: self._chosen_item())
        self.remove = button("Remove", "Stop learning from the selected image. Its layers stay.", self._remove)
        self.values = {name: QSpinBox() for name in STROKES}
        for name, box in self.values.items():
            tipped(box, f"The label number that marks {name.removesuffix('_label')} strokes in the chosen layer.")
            box.setRange(0, 2**31 - 1)
            box.setSpecialValueText("None")
            box.valueChanged.connect(self._values_chosen)
        self.strokes = form(*((name.replace("_", " ").capitalize(), box) for name, box in self.values.items()))
        more = form(("Fully painted", row(self.areas, self.mark)), self.listing, row(self.add, self.remove))
        self.section = Fold("Training set", "Learn from several images, or from fully painted areas.", more)
        brushes, chosen = row(self.next_object, self.background, self.boundary), row(self.labels, self.open_labels)
        form(
            self.start, brushes, ("Labels", chosen), ("Unpainted", self.unpainted), self.overlay, self.section, on=self
        )

        for signal in (self.labels.chosen, self.areas.chosen, self.unpainted.currentIndexChanged):
            signal.connect(self._chosen)
        self.listing.currentRowChanged.connect(self._row_chosen)
        self.overlay.toggled.connect(self._show_lesson)
        listen(self._show, session.subject_changed, session.items_changed)
        listen(self._show_lesson, session.edited)
        listen(self._show, panel.viewer.layers.events.renamed)
        listen(self._show_lesson, panel.viewer.dims.events.point)
        self._show()

    def enlist(self) -> Item | None:
        """Put the chosen image and labels in the training set, if there are any."""
        if self.labels.layer is None or self.session.subject is None:
            return None
        areas, item = self.areas.layer, self.session.enlist(self.labels.layer, self.unpainted.currentData())
        if item.areas is not areas:
            item.areas = areas
            self.session.set_items(self.session.items)
        return item

    def _chosen_item(self) -> Item:
        self.session.chosen()
        if (item := self.enlist()) is None:
            raise InputError("Press Start annotating, or choose labels, first.")
        return item

    def _chosen(self, *_: Any) -> None:
        if self._updating:
            return
        item = self.session.item
        self.session.runner.say("")
        if item is not None and item.labels is not self.labels.layer:
            # What was said of the last layer's unpainted pixels does not hold for this one.
            layer = self.labels.layer
            self.session.set_items([other for other in self.session.items if other is not item])
            self.labels.select(layer)
        else:
            self.session.runner.attempt(self.enlist)

    def _start(self) -> None:
        if self.session.item is None:
            self.session.enlist(new_annotation(self.panel.viewer, self.session.chosen()), "unlabelled")
        self.session.reveal()
        self._brush(None)

    def _brush(self, stroke: str | None) -> None:
        if self.labels.layer is None:
            self._start()
        take_brush(self.panel.viewer, self._chosen_item().labels, stroke)
        self._show()

    def _open(self) -> None:
        subject = self.session.chosen()
        if not (path := ask_to_open(self, "label image", " ".join(f"*{suffix}" for suffix in FORMATS))):
            return

        def done(labels: Any) -> None:
            data, place = subject.laid_out(labels)
            layer = self.panel.viewer.add_labels(data, name=stem(Path(path)), opacity=0.5, **arguments(place))
            if self.session.subject == subject:
                self.labels.select(layer)

        shape = subject.shape
        self.session.runner.start("labels", "Reading labels", lambda _: tasks().labels_in(Path(path), shape), done)

    def _mark(self) -> None:
        item = self._chosen_item()
        if item.areas is None:
            self.areas.select(new_areas(self.panel.viewer, item.subject))
        self.panel.viewer.layers.selection.active = self.areas.layer
        self.areas.layer.mode = "add_rectangle"

    def _remove(self) -> None:
        chosen = self.listing.currentRow()
        self.session.set_items([item for number, item in enumerate(self.session.items) if number != chosen])

    def _row_chosen(self, number: int) -> None:
        if not self._updating and number >= 0:
            self.session.choose(self.session.items[number].subject)
            self.session.reveal()

    def _values_chosen(self) -> None:
        if not self._updating and self.labels.layer is not None:
            self.labels.layer.metadata.setdefault(KEY, {}).update(
                {name: box.value() or None for name, box in self.values.items()}
            )
            self.session.edited.emit()

    def _show(self, _event: Any = None) -> None:
        item, items, self._updating = self.session.item, self.session.items, True
        self.labels.select(item and item.labels)
        self.areas.select(item and item.areas)
        select(self.unpainted, item and item.unpainted)
        for name, box in self.values.items():
            box.setValue((item and notes(item.labels).get(name)) or 0)
        names = [f"{each.subject.layer.name}: {each.labels.name}" for each in items]
        if names != [self.listing.item(i).text() for i in range(self.listing.count())]:
            self.listing.clear()
            self.listing.addItems(names)
        self.listing.setCurrentRow(items.index(item) if item else -1)
        self.section.rename(f"Training set: {len(items)} image{'s' * (len(items) != 1)}")
        self._updating = False
        self._show_lesson()

    def _show_lesson(self, _event: Any = None) -> None:
        item, viewer, runner = self.session.item, self.panel.viewer, self.session.runner
        if item is None or item.unpainted is None:
            return
        if not self.overlay.isChecked():
            if "lesson" in runner.lanes:
                runner.cancel("lesson")
            return results.remove(viewer, item.subject, results.LESSON)

        def start() -> None:
            draft, box = TrainingSnapshot.of(item), covered(item.subject, viewer, SLICE, quick=True)

            def done(data: Any) -> None:
                results.show(viewer, draft.subject, results.LESSON, data, box)

            runner.start("lesson", "Reading the annotation", lambda _: tasks().lesson(draft, box), done, compiled=False)

        runner.attempt(start)
