"""The foot of the panel: the progress of the running job, Cancel, and the last message."""

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar

from .controls import listen, row, text
from .step import Part
from .workspace import Workspace

PROGRESS_INTERVAL = 150
"""Milliseconds. A job that is quicker shows no progress, so that the panel does not flicker."""
FAILURE = "border-left: 3px solid #e0533d; padding-left: 4px"
WARNING = "border-left: 3px solid #e69f00; padding-left: 4px"
LONGEST_MESSAGE = 600
UNFAMILIAR = "This image is unlike those that the forest has learnt from. Check the result, or paint here and train."


class Status(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.warning = text()
        self.warning.setText(UNFAMILIAR)
        self.warning.setStyleSheet(WARNING)
        self.message = text()
        self.stage = text(lines=1)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedSize(70, 12)
        self.cancel = self.button("Cancel", "Stop the work that is running.", self._cancel)
        self._progress = row(self.stage, self.bar, self.cancel)
        self._progress.layout().setStretch(0, 1)
        policy = self._progress.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._progress.setSizePolicy(policy)
        self.fill(self.warning, self.message, self._progress, stretching=self.message)
        self._timer = QTimer(self)
        self._timer.setInterval(PROGRESS_INTERVAL)
        self._timer.timeout.connect(self._show_progress)
        listen(self._show, self.runner.changed, self.session.familiarity.changed)
        self._show_progress()
        self._show()

    def _cancel(self) -> None:
        self.runner.cancel_all()
        self.runner.say("Cancelled.")

    def _show(self) -> None:
        if not self.runner.running:
            self._show_progress()
        elif not self._timer.isActive():
            self._timer.start()
        self.warning.setVisible(self.session.familiarity.is_unfamiliar)
        message = self.runner.message
        if len(message) > LONGEST_MESSAGE:
            message = message[:LONGEST_MESSAGE] + "…"
        if message != self.message.text():
            self.message.setText(message)
            self.message.setStyleSheet(FAILURE if self.runner.failed else "")
            self.message.setMinimumHeight(0)
            self.message.setMinimumHeight(max(self.message.heightForWidth(self.width()), 0))

    def _show_progress(self) -> None:
        running = self.runner.running
        self._progress.setVisible(bool(running))
        if not running:
            return self._timer.stop()
        stage, done, total = running[-1].progress
        self.stage.setText(stage)
        self.bar.setRange(0, total)
        self.bar.setValue(done)
