"""What every widget has: a scrolling column of controls, and under it the progress, Cancel and the last message."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import QApplication, QFrame, QProgressBar, QPushButton, QScrollArea, QVBoxLayout, QWidget

from . import recipes
from .controls import ask_to_save, listen, row, text, tipped
from .state import session_of

WIDTH = 350


class Panel(QWidget):
    lanes: tuple[str, ...] = ()
    """The jobs that end when this widget is closed."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session_of(napari_viewer)
        self.runner = self.session.runner
        self.bar, self.stage, self.message = QProgressBar(), text(), text()
        self.bar.setTextVisible(False)
        self.cancel = self.button("Cancel", "Stop the work that is running.", self._cancel)
        self._busy = row(self.bar, self.cancel)
        self._scroll = QScrollArea()
        self._scroll.setWidgetResizable(True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 4)
        for widget in (self._scroll, self.stage, self._busy, self.message):
            layout.addWidget(widget, widget is self._scroll)
        listen(self._show_state, self.runner.changed)
        self._show_state()

    @property
    def viewer(self) -> Any:
        return self.session.viewer

    def fill(self, *widgets: QWidget) -> None:
        self.content = QWidget()
        layout = QVBoxLayout(self.content)
        layout.setContentsMargins(0, 0, 2, 0)
        layout.setSpacing(5)
        for widget in widgets:
            layout.addWidget(widget)
        layout.addStretch()
        self._scroll.setWidget(self.content)
        self.setMinimumWidth(WIDTH)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 700)

    def acting(self, action: Callable[[], object]) -> Callable[..., None]:
        """Return a slot that clears the last message, and shows bad input as a new one."""

        def slot(*_: Any) -> None:
            self.runner.say("")
            self.runner.attempt(action)

        return slot

    def button(self, title: str, tip: str, action: Callable[[], object]) -> QPushButton:
        button = tipped(QPushButton(title), tip)
        button.clicked.connect(self.acting(action))
        return button

    def save_forest(self, then: Callable[[], object] = lambda: None) -> None:
        self.session.chosen_forest()
        if not (path := ask_to_save(self, "forest")):
            return
        forest = self.session.settled_forest()

        def done(_: None) -> None:
            self.runner.say(f"Saved {path}")
            if self.session.forest is forest:
                self.session.forest_source = path
                then()

        self.runner.start(f"save {path}", "Saving", lambda _: forest.save(path), done, compiled=False)

    def copy_buttons(self, function: str, request: Callable[[], tuple[Any, dict[str, Any], Any]]) -> QWidget:
        """Make the two Copy buttons. `request` returns the subject, the keywords and the box of the result."""

        def copy(as_python: bool) -> None:
            subject, keywords, box = request()
            source = self.session.forest_source
            if as_python:
                recipe = recipes.python(function, subject, source or "", keywords, box)
            else:
                recipe = recipes.command(function, subject, source or "", keywords)
            if source is None:
                self.runner.say("The copy needs the forest as a file.")
                return self.save_forest(lambda: copy(as_python))
            QApplication.clipboard().setText(recipe)
            self.runner.say("Copied.")

        self.copy_python = self.button(
            "Copy as Python", "Copy a script that gives this same result.", lambda: copy(True)
        )
        self.copy_command = self.button(
            "Copy as command", "Copy a terminal command that gives this same result.", lambda: copy(False)
        )
        return row(self.copy_python, self.copy_command)

    def _cancel(self) -> None:
        self.runner.cancel(*(lane for lane in self.runner.lanes if not lane.startswith("save")))
        self.runner.say("Cancelled.")

    def _show_state(self) -> None:
        running, message = self.runner.running, self.runner.message
        for widget in (self._busy, self.stage):
            widget.setVisible(bool(running))
        if running:
            stage, done, total = running[-1].state
            self.stage.setText(stage)
            self.bar.setRange(0, total)
            self.bar.setValue(done)
        self.message.setVisible(bool(message))
        if message != self.message.text():
            self.message.setText(message)
            self.message.setMinimumHeight(0)
            self.message.setMinimumHeight(max(0, min(self.message.heightForWidth(self.width() - 24), 300)))
            self.message.setStyleSheet(
                "border-left: 3px solid #e0533d; padding-left: 4px" if self.runner.failed else ""
            )

    def shut(self) -> None:
        self.runner.cancel(*self.lanes)

    def event(self, event: Any) -> bool:
        # napari closes a widget by taking it out of its dock.
        if event.type() == QEvent.Type.Close or (event.type() == QEvent.Type.ParentChange and self.parent() is None):
            self.shut()
            self.deleteLater()
        return super().event(event)
