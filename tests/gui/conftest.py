import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from structured_edges.gui.controls import Fold
from structured_edges.gui.layers import notes
from structured_edges.gui.state import session_of

NAMES = {
    "train": "Train or load",
    "detect": "Detect",
    "thin": "Thin edges (NMS)",
    "objects": "Objects",
    "files": "Process files",
}


class Bench:
    """A real viewer, whose widgets open from the manifest when first named."""

    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch
        self.session = session_of(viewer)

    def __getattr__(self, name):
        if name not in NAMES:
            raise AttributeError(name)
        return self.viewer.window.add_plugin_dock_widget("napari-structured-edges", NAMES[name], tabify=True)[1]

    def settle(self):
        self.qtbot.wait(150)
        self.qtbot.waitUntil(lambda: not self.session.runner.busy, timeout=180_000)

    def press(self, button, wait=True):
        fold = button.parent()
        while fold is not None:
            if isinstance(fold, Fold):
                fold.header.setChecked(True)
            fold = fold.parent()
        self.qtbot.wait(1)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        if wait:
            self.settle()

    def answer(self, path):
        for dialog in ("getSaveFileName", "getOpenFileName"):
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))

    def clear(self):
        """Remove all layers for a blank one. Under Mesa, napari can crash as it draws an emptied viewer."""
        old = list(self.viewer.layers)
        self.viewer.add_points()
        for layer in old:
            self.viewer.layers.remove(layer)

    def results(self, role):
        return [layer for layer in self.viewer.layers if notes(layer).get("role") == role]

    def paint(self, labels, ids, index=()):
        """Outline each object with the polygon brush, as a person would."""
        from skimage.measure import find_contours

        for value in ids:
            self.press(self.train.painting.next_object, wait=False)
            layer = self.viewer.layers.selection.active
            outline = max(find_contours(np.pad(labels == value, 1), 0.99), key=len) - 1
            layer.paint_polygon([[*index, *point] for point in outline.round()], layer.selected_label)

    @property
    def message(self):
        return self.session.runner.message


@pytest.fixture
def bench(make_napari_viewer, npe2pm, qtbot, monkeypatch):
    for distribution in ("napari", "napari-structured-edges"):
        npe2pm.register(PluginManifest.from_distribution(distribution))
    viewer = make_napari_viewer(show=True)
    bench = Bench(viewer, qtbot, monkeypatch)
    bench.settle()
    yield bench
    bench.session.preview.stop()
    bench.session.runner.cancel(*bench.session.runner.lanes)
    bench.settle()
