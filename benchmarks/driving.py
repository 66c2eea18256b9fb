"""A real viewer, and a stopwatch for its buttons."""

import time

import napari
from qtpy.QtCore import QEventLoop, QTimer
from structured_edges.gui.state import session_of

from structured_edges.gui.launch import PLUGIN


class Driver:
    def __init__(self):
        self.viewer = napari.Viewer()
        self.longest_block = 0.0

    @property
    def session(self):
        return session_of(self.viewer)

    def widget(self, name):
        return self.viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)[1]

    def clear(self):
        """Remove all layers for a blank one. Under Mesa, napari can crash as it draws an emptied viewer."""
        old = list(self.viewer.layers)
        self.viewer.add_points()
        self.run(lambda: [self.viewer.layers.remove(layer) for layer in old])

    def run(self, action, grace=0.1):
        """Return the seconds from `action` until its last job has ended, and note the event loop's longest block."""
        loop, timer = QEventLoop(), QTimer()
        start = last = busy = time.perf_counter()
        self.longest_block = 0.0

        def tick():
            nonlocal last, busy
            now = time.perf_counter()
            self.longest_block, last = max(self.longest_block, now - last), now
            if self.session.runner.busy:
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
