"""The "Train or load" widget."""

from typing import Any

import napari

from ..errors import InputError
from .advanced import Advanced
from .controls import Fold, check, delay, form, listen, row, text
from .guide import Guide
from .keeping import TrainingSnapshot
from .layers import notes
from .painting import Painting
from .panel import Panel
from .picker import Picker
from .shelf import Shelf
from .state import tasks

LIVE_DELAY_MILLISECONDS = 60


class TrainWidget(Panel):
    lanes = ("forest", "project", "labels", "lesson", "guide")

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer)
        session = self.session
        self.hint, self._edited = text(), False
        self.hint.setStyleSheet("font-weight: bold")
        self.picker, self.painting = Picker(session), Painting(self)
        self.train = self.button("Train", "Learn from everything painted, and show the edges.", self._train)
        self.live = check("Live", "Train again, with quicker settings, after every stroke.")
        self.guide, self.advanced = Guide(self), Advanced()
        self.shelf = Shelf(self, self.advanced, lambda: self.live.setChecked(False))
        self.fill(
            self.hint,
            self.picker,
            self.painting,
            row(self.train, self.live),
            self.guide,
            self.shelf,
            Fold("Advanced", "Settings that few people need.", form(self.painting.strokes, self.advanced)),
        )
        self._timer = delay(LIVE_DELAY_MILLISECONDS, self.acting(lambda: self._train(live=True)), self)
        self.live.toggled.connect(self._retrain)
        listen(self._painted, session.edited)
        listen(self._set_changed, session.items_changed)
        listen(self._advise, session.subject_changed)
        listen(self._forest_changed, session.forest_changed)
        self._set = self._training_set()
        self._advise()

    def shut(self) -> None:
        self.live.setChecked(False)
        self._timer.stop()
        super().shut()

    def _advice(self) -> str:
        session, item = self.session, self.session.item
        if session.subject is None:
            return "Open an image, or a sample from File ▸ Open Sample."
        if item is None and session.forest:
            return "Find edges in “Detect”, or annotate this image too."
        if item is None:
            return "Press Start annotating, or open labels that you have."
        if item.unpainted is None:
            return "Say what the unpainted pixels are."
        if session.forest:
            return (
                "Press Train, or tick Live."
                if self._edited
                else "Paint where the edges are wrong, or go on to “Objects”."
            )
        if item.unpainted != "unlabelled" or notes(item.labels).get("background_label") != 1:
            return "Press Train."
        if "highest" in notes(item.labels):
            return "Press N for each new object, and G to scribble on any background. After a dozen, Train."
        return "Fill in one whole object with the brush."

    def _advise(self) -> None:
        self.hint.setText(self._advice())

    def _forest_changed(self) -> None:
        self._edited = self.session.outdated
        self._advise()

    def _training_set(self) -> list[Any]:
        return [(item.subject, item.labels, item.unpainted, item.areas) for item in self.session.items]

    def _set_changed(self) -> None:
        now = self._training_set()
        if now != self._set:
            self._set = now
            self._painted()

    def _painted(self) -> None:
        self._edited = True
        self.session.outdate()
        self._advise()
        self._retrain()

    def _retrain(self) -> None:
        if self.live.isChecked() and self.session.items:
            self.runner.cancel("forest")
            self._timer.start()

    def _train(self, live: bool = False) -> None:
        self.painting.enlist()
        if not self.session.items:
            raise InputError("There is nothing to learn from: press Start annotating, or choose labels.")
        drafts, (preset, settings) = [TrainingSnapshot.of(item) for item in self.session.items], self.advanced.chosen()
        preset = "quick" if live and preset == "auto" else preset
        self._edited = False
        self.runner.start(
            "forest",
            "Training",
            lambda progress: tasks().project(drafts, preset, settings).train(progress=progress),
            lambda forest: self.session.use(forest, outdated=self._edited),
        )
