"""The part of "Train or load" that opens and saves forests and projects."""

from collections.abc import Callable
from typing import Any

from qtpy.QtWidgets import QWidget

from ..errors import InputError
from ..settings import BUNDLED
from .advanced import Advanced
from .controls import ask_to_open, ask_to_save, choice, form, listen, row, select
from .keeping import drafted, restore, restore_spare
from .panel import Panel
from .state import tasks


class Shelf(QWidget):
    def __init__(self, panel: Panel, advanced: Advanced, replacing: Callable[[], None]) -> None:
        """`replacing` is called before something that was read takes the place of the work in hand."""
        super().__init__()
        self.session, self.runner, self.advanced, self._replacing = panel.session, panel.runner, advanced, replacing
        button, titles = panel.button, {name: f"{name}: for {use}" for name, use in BUNDLED.items()}
        self.bundled = choice(
            {None: "Use a ready-made forest…", **titles}, "Forests that come with the plugin, and need no painting."
        )
        self.load = button(
            "Load forest…", "Use a forest that was saved earlier.", lambda: self.use(ask_to_open(self, "forest"))
        )
        self.save = button("Save forest…", "Save what was learnt and tuned, to use on other images.", panel.save_forest)
        self.open_project = button(
            "Open project…", "Go on with saved work.", lambda: self.reopen(ask_to_open(self, "project"))
        )
        self.save_project = button(
            "Save project…", "Save the images, the painting, the settings and the forest in one file.", self._save
        )
        form(self.bundled, row(self.load, self.save), row(self.open_project, self.save_project), on=self)
        self.bundled.activated.connect(panel.acting(lambda: self.use(self.bundled.currentData())))
        listen(self._name_forest, self.session.forest_changed)

    def _name_forest(self) -> None:
        select(self.bundled, self.session.forest_source)

    def use(self, source: str | None) -> None:
        """Load a forest from a file, or by its bundled name."""

        def done(forest: Any) -> None:
            self._replacing()
            self.session.use(forest, source, foreign=True)

        if source:
            self.runner.start("forest", "Loading", lambda _: tasks().as_forest(source), done)

    def _save(self) -> None:
        session, (preset, settings) = self.session, self.advanced.chosen()
        drafts, spares, remarks = drafted(session.viewer, session.items)
        if not drafts and not spares:
            raise InputError("There is no painting to save: press Start annotating, or choose labels.")
        if not (path := ask_to_save(self, "project")):
            return
        forest = session.forest and session.settled_forest()

        def work(_: Any) -> list[str]:
            (project := tasks().project(drafts, preset, settings, forest, spares)).save(path)
            return [entry.name for entry in project.left_out() if entry.path is None]

        def done(left_out: list[str]) -> None:
            missing = [f"“{name}” is too large to go in: keep it, and open it before the project." for name in left_out]
            self.runner.say("\n".join([f"Saved {path}", *remarks, *missing]))
            if session.forest_source == path and session.forest is not forest:
                session.forest_source = None

        self.runner.start(f"save {path}", "Saving", work, done, compiled=False)

    def reopen(self, path: str) -> None:
        """Add a project's layers to those that are open, and make them the training set."""

        def done(project: Any) -> None:
            session = self.session
            self._replacing()
            try:
                items = [restore(session.viewer, entry) for entry in project.entries]
                for spare in project.spares:
                    restore_spare(session.viewer, spare)
            except InputError:
                raise
            except (KeyError, TypeError, ValueError, IndexError):
                raise InputError("The project's layers are damaged.") from None
            session.set_items(items)
            self.advanced.show_chosen(project.preset, project.settings)
            session.choose(items[0].subject if items else session.subject)
            if len(items) > 1:
                session.reveal()
            if project.forest is not None:
                session.use(project.forest, path)

        if path:
            self.runner.cancel("forest")
            self.runner.start("project", "Opening", lambda _: tasks().Project.load(path), done, compiled=False)
