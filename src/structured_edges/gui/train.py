"""The "Train or load" widget."""

from typing import Any

import napari
from qtpy.QtCore import QTimer

from ..errors import InputError
from ..settings import BUNDLED
from .advanced import Advanced
from .controls import Fold, ask_to_open, ask_to_save, check, choice, form, listen, row, text
from .guide import Guide
from .keeping import Draft, restore
from .layers import notes
from .painting import Painting
from .panel import Panel
from .picker import Picker
from .state import tasks

LIVE_DELAY_MILLISECONDS = 60


class TrainWidget(Panel):
    lanes = ("forest", "lesson", "guide")

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer)
        session = self.session
        self.hint, self._edited = text(), False
        self.hint.setStyleSheet("font-weight: bold")
        self.picker, self.painting = Picker(session), Painting(self)
        self.train = self.button("Train", "Learn from everything painted, and show the edges.", self._train)
        self.live = check("Live", "Train again, with quicker settings, after every stroke.")
        self.guide, self.advanced = Guide(self), Advanced()
        titles = {name: f"{name}: for {use}" for name, use in BUNDLED.items()}
        self.bundled = choice(
            {None: "Use a ready-made forest…", **titles}, "Forests that come with the plugin, and need no painting."
        )
        self.load = self.button(
            "Load forest…", "Use a forest that was saved earlier.", lambda: self._load(ask_to_open(self, "forest"))
        )
        self.save = self.button("Save forest…", "Save what was learnt, to use on other images.", self.save_forest)
        self.open_project = self.button(
            "Open project…", "Go on with saved work.", lambda: self.reopen(ask_to_open(self, "project"))
        )
        self.save_project = self.button(
            "Save project…",
            "Save the images, the painting, the settings and the forest in one file.",
            self._save_project,
        )
        keeping = form(self.bundled, row(self.load, self.save), row(self.open_project, self.save_project))
        self.fill(
            self.hint,
            self.picker,
            self.painting,
            row(self.train, self.live),
            self.guide,
            keeping,
            Fold("Advanced", "Settings that few people need.", form(self.painting.strokes, self.advanced)),
        )
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(LIVE_DELAY_MILLISECONDS)
        self._timer.timeout.connect(self.acting(lambda: self._train(live=True)))
        self.live.toggled.connect(self._retrain)
        self.bundled.activated.connect(self.acting(lambda: self._load(self.bundled.currentData())))
        listen(self._painted, session.edited)
        listen(self._set_changed, session.items_changed)
        listen(self._advise, session.subject_changed, session.forest_changed)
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
            return "Press Start annotating, or choose labels that you have."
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
            return "Press N for each new object. After about a dozen, Train."
        return "Fill in one whole object with the brush."

    def _advise(self) -> None:
        self.hint.setText(self._advice())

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

    def _drafts(self) -> list[Draft]:
        self.painting.enlist()
        if not self.session.items:
            raise InputError("There is nothing to learn from: press Start annotating, or choose labels.")
        return [Draft.of(item) for item in self.session.items]

    def _train(self, live: bool = False) -> None:
        drafts, (preset, settings) = self._drafts(), self.advanced.chosen()
        preset = "quick" if live and preset == "auto" else preset
        self._edited = False

        def done(forest: Any) -> None:
            self.session.use(forest)
            if self._edited:
                self.session.outdate()
            self.bundled.setCurrentIndex(0)
            if self.session.subject is not None:
                self.session.preview.show(self.session.subject, quick=True)

        self.runner.start(
            "forest",
            "Training",
            lambda progress: tasks().project(drafts, preset, settings).train(progress=progress),
            done,
        )

    def _load(self, source: str | None) -> None:
        def done(forest: Any) -> None:
            self.live.setChecked(False)
            self._edited = False
            self.session.use(forest, source)
            if self.session.subject is not None:
                self.session.preview.show(self.session.subject, quick=True)

        if source:
            self.runner.start("forest", "Loading", lambda _: tasks().as_forest(source), done)

    def _save_project(self) -> None:
        drafts, (preset, settings), forest = self._drafts(), self.advanced.chosen(), self.session.forest
        if not (path := ask_to_save(self, "project")):
            return

        def done(_: None) -> None:
            self.runner.say(f"Saved {path}")
            if self.session.forest_source == path and self.session.forest is not forest:
                self.session.forest_source = None

        self.runner.start(
            f"save {path}",
            "Saving",
            lambda _: tasks().project(drafts, preset, settings, forest).save(path),
            done,
            compiled=False,
        )

    def reopen(self, path: str) -> None:
        """Add a project's layers to those that are open, and make them the training set."""

        def done(project: Any) -> None:
            self.live.setChecked(False)
            try:
                items = [restore(self.viewer, entry) for entry in project.entries]
            except (KeyError, TypeError, ValueError, IndexError) as error:
                raise (
                    error if isinstance(error, InputError) else InputError("The project's layers are damaged.")
                ) from None
            self.session.set_items(items)
            self.advanced.show_chosen(project.preset, project.settings)
            self.session.choose(items[0].subject if items else self.session.subject)
            self._edited = False
            if project.forest is not None:
                self.session.use(project.forest, path)
                self.session.preview.show(self.session.chosen(), quick=True)

        if path:
            self.runner.start("forest", "Opening", lambda _: tasks().open_project(path), done, compiled=False)
