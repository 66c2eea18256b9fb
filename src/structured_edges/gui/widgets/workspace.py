"""A viewer's session, its layers, and the timers and questions that need Qt. All widgets of a viewer share one."""

import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QObject, QTimer
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from ...errors import InputError
from ..layers.bridge import Bridge
from ..layers.other_labels import gather_spares
from ..session.jobs import WRITING
from ..session.session import Session
from . import dialogs
from .canvas import CanvasOverlay
from .controls import listen
from .dialogs import Button

BUSY_INTERVAL, IDLE_INTERVAL = 8, 500
"""Milliseconds between two looks at the jobs."""
Then = Callable[[], object]


class Workspace(QObject):
    """It lasts as long as the viewer's window, so closing a widget loses nothing."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer.window.main_menu.window())
        self.viewer = weakref.proxy(viewer)
        self.session = session = Session()
        self.state = session.state
        self.runner = session.runner
        self.bridge = Bridge(self.viewer, session)
        CanvasOverlay(self.canvas, self.bridge)
        session.tools.keys["Control-S"] = self.save_project
        self._key = id(viewer)
        self._discarded: int | None = None
        """The revision of the painting at which the user last agreed to quit."""

        self._catching_up = QTimer(self)
        self._catching_up.setSingleShot(True)
        self._catching_up.timeout.connect(self.bridge.catch_up)
        self._polling = QTimer(self)
        self._polling.timeout.connect(self._poll)
        self._polling.start(BUSY_INTERVAL)
        listen(self._catch_up_soon, self.bridge.behind)
        listen(self._pace, self.runner.changed)
        self.window.installEventFilter(self)
        self.bridge.catch_up()

    @property
    def window(self) -> QWidget:
        return self.parent()

    @property
    def canvas(self) -> QOpenGLWidget:
        return self.window.findChild(QOpenGLWidget)

    @property
    def busy(self) -> bool:
        """Whether anything is still to come of what has been done."""
        return self.runner.busy or self._catching_up.isActive()

    def act(self, action: Then) -> None:
        """Do what a control asks for, and show any bad input that it meets."""
        self.bridge.annotation.find_silent_edits()
        self.bridge.act(action)

    def _catch_up_soon(self) -> None:
        self._catching_up.start(0)

    def _poll(self) -> None:
        if self._catching_up.isActive():
            self.bridge.catch_up()
        self.session.poll()

    def _pace(self) -> None:
        interval = BUSY_INTERVAL if self.runner.busy else IDLE_INTERVAL
        if interval != self._polling.interval():
            self._polling.setInterval(interval)

    # Saving and opening

    def save_project(self, then: Then | None = None, ask_where: bool = False) -> None:
        if not self.state.images:
            raise InputError("There is nothing to save: open an image first.")
        path = self.session.files.project_path
        if ask_where or path is None:
            name = Path(path).stem if path else self.state.images[0].name
            path = dialogs.ask_to_save(self.window, "Save the project", name, dialogs.PROJECTS)
        if path:
            self.bridge.sources.note_looks()
            spares, remarks = gather_spares(list(filter(self.bridge.is_other_labels, self.viewer.layers)))
            self.session.files.save_project(path, spares, remarks, then)

    def save_forest(self, then: Then | None = None) -> None:
        self.state.require_forest()
        if path := dialogs.ask_to_save(self.window, "Save the forest", "untitled", dialogs.FORESTS):
            self.session.files.save_forest(path, then)

    def open_paths(self, paths: list[str]) -> None:
        """Open images, folders of frames, a project and a forest, each as its name says."""
        projects = [path for path in paths if path.lower().endswith(".project")]
        forests = [path for path in paths if path.lower().endswith(".forest")]
        if images := [path for path in paths if path not in projects + forests]:
            self.session.files.open_images(images)
        if projects:
            self._after_asking(
                "before another project is opened", lambda: self.session.files.open_project(projects[-1])
            )
        elif forests:
            self.load_forest(forests[-1])

    def load_forest(self, source: str) -> None:
        """Use a forest from a file, or a bundled one by its name."""

        def load() -> None:
            self.session.files.load_forest(source)

        answer = Button.Discard
        if self.state.forest_is_unsaved:
            answer = dialogs.ask_whether_to_save(self.window, "Save the forest that you trained before it is replaced?")
        if answer == Button.Save:
            self.save_forest(load)
        elif answer == Button.Discard:
            load()

    def _ask_about_work(self, when: str) -> Button:
        """Ask what is to become of unsaved work. With none, there is nothing to keep, so the answer is Discard."""
        unsaved = ["painting"] * self.state.painting_is_unsaved + ["forest"] * self.state.forest_is_unsaved
        if not unsaved:
            return Button.Discard
        return dialogs.ask_whether_to_save(self.window, f"Save your {' and '.join(unsaved)} {when}?")

    def _after_asking(self, when: str, then: Then) -> None:
        answer = self._ask_about_work(when)
        if answer == Button.Save:
            self._save_work(then)
        elif answer == Button.Discard:
            then()

    def _save_work(self, then: Then) -> None:
        if self.state.images:
            self.save_project(then)
        else:
            self.save_forest(then)

    # Quitting

    def eventFilter(self, _window: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close and self._key in _workspaces:
            # A script's `viewer.close()` has removed all layers by now, and must not wait for an answer.
            if not event.spontaneous() and not self.viewer.layers:
                self._end(keep_unsaved=True)
            elif not self._may_quit():
                event.ignore()
                return True
        # napari may ask its own question after ours, so the session ends only when the window has gone.
        elif event.type() == QEvent.Type.Hide and not event.spontaneous() and self._discarded is not None:
            self._end(keep_unsaved=self._discarded != self.state.revision)
        return False

    def _may_quit(self) -> bool:
        self.act(self._finish_writing)
        answer = self._ask_about_work("before napari closes")
        saved: list[bool] = []
        if answer == Button.Save:
            self.runner.attempt(self._save_work, lambda: saved.append(True))
            self._finish_writing()
        self._discarded = self.state.revision if saved or answer == Button.Discard else None
        return self._discarded is not None

    def _finish_writing(self) -> None:
        for lane, job in list(self.runner.lanes.items()):
            if lane.startswith(WRITING):
                job.thread.join()
        self.runner.poll()

    def _end(self, keep_unsaved: bool) -> None:
        if _workspaces.pop(self._key, None) is not None:
            self._polling.stop()
            self._catching_up.stop()
            self.bridge.behind.disconnect()
            self.session.close(keep_unsaved)


_workspaces: dict[int, Workspace] = {}


def workspace_of(viewer: Any) -> Workspace:
    viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy, whose layers are new proxies
    if id(viewer) not in _workspaces:
        _workspaces[id(viewer)] = Workspace(viewer)
    return _workspaces[id(viewer)]
