"""A real viewer with the workbench, and a stopwatch for its buttons."""

import time

import napari
from qtpy.QtCore import QEventLoop, QTimer

from structured_edges.gui.launch import open_workbench


class Driver:
    def __init__(self, viewer=None):
        self.viewer = viewer or napari.Viewer()
        self.panel = None
        self.longest_block = 0.0

    def open(self):
        self.panel = open_workbench(self.viewer)
        self.session = self.panel.workspace.session

    def step(self, title):
        """Go to a step of the workbench, and return it."""
        return self.panel.go_to(next(step for step in self.panel.steps if step.title == title))

    def paint(self, mask, tool="new_object"):
        """Take a brush, and fill these pixels as one stroke."""
        getattr(self.step("Train"), tool).click()
        layer = self.viewer.layers.selection.active
        layer.data_setitem(mask.nonzero(), layer.selected_label)

    def run(self, action, grace=0.1):
        """Return the seconds from `action` until its last job has ended, and note the event loop's longest block."""
        loop, timer = QEventLoop(), QTimer()
        start = last = busy = time.perf_counter()
        self.longest_block = 0.0

        def tick():
            nonlocal last, busy
            now = time.perf_counter()
            self.longest_block = max(self.longest_block, now - last)
            last = now
            if self.panel.workspace.busy:
                busy = now
            elif now > busy + grace:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start(2)
        action()
        busy = time.perf_counter()
        loop.exec()
        timer.stop()
        assert not self.session.runner.failed, self.session.runner.message
        return busy - start
