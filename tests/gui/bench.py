"""A real viewer with the workbench, and what a person does there."""

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QFileDialog, QInputDialog, QMessageBox
from skimage.measure import find_contours
from superqt import QCollapsible

from structured_edges.gui.launch import PLUGIN, open_workbench
from structured_edges.gui.layers.placement import to_world
from structured_edges.gui.widgets.controls import select
from structured_edges.settings import UNPAINTED

LEFT = Qt.MouseButton.LeftButton
QUICK = {"patches": 4000, "views": 4, "refine_views": 4}


class Bench:
    """The steps are its attributes `train`, `edges`, `objects` and so on. Naming one goes to its tab."""

    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer = viewer
        self.qtbot = qtbot
        self.monkeypatch = monkeypatch
        self.answers = []
        self.questions = []
        monkeypatch.setattr(QMessageBox, "exec", lambda box: self._reply(box.text()))
        monkeypatch.setattr(QInputDialog, "getItem", lambda *given: (UNPAINTED[self._reply(given[2])], True))
        self.panel = open_workbench(viewer)
        self.header = self.panel.header
        self.workspace = self.panel.workspace
        self.session = self.workspace.session
        self.state = self.session.state
        self.runner = self.session.runner
        self.session.training.configure("quick", QUICK)
        self.settle()

    def __getattr__(self, name):
        for step in self.panel.steps:
            if step.title.lower() == name:
                page = self.panel.go_to(step)
                self.settle()
                return page
        raise AttributeError(name)

    def widget(self, name):
        return self.viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)[1]

    @property
    def message(self):
        return self.panel.status.message.text()

    @property
    def painting(self):
        return self.state.current.annotation.content.labels

    @property
    def names(self):
        return [layer.name for layer in self.viewer.layers]

    def layer(self, name):
        (found,) = [layer for layer in self.viewer.layers if layer.name.removesuffix(" (out of date)") == name]
        return found

    def settle(self):
        self.qtbot.wait(5)
        self.qtbot.waitUntil(lambda: not self.workspace.busy, timeout=300_000)

    # Dialogs

    def will_answer(self, *answers):
        """Give the answers to the next questions: the names of buttons, or what label 0 means."""
        self.answers += [getattr(QMessageBox.StandardButton, each, each) for each in answers]

    def _reply(self, question):
        self.questions.append(question)
        return self.answers.pop(0)

    def will_choose(self, path):
        for dialog in ("getSaveFileName", "getOpenFileName"):
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))
        self.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    # The panel

    def press(self, button, path=None, wait=True):
        if path is not None:
            self.will_choose(path)
        holder = button
        while holder := holder.parent():
            if isinstance(holder, QCollapsible) and not holder.isExpanded():
                holder.expand(animate=False)
                self.qtbot.waitUntil(lambda: button.width() > 16 and button.height() > 10)
        self.qtbot.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.settle()

    def pick(self, box, value):
        select(box, value)
        self.settle()

    def set(self, control, value):
        control.setValue(value)
        self.settle()

    def menu(self, button, title, path):
        self.will_choose(path)
        next(action for action in button.menu().actions() if action.text().startswith(title)).trigger()
        self.settle()

    def open(self, path):
        self.press(self.header.open, path)

    def ready_made(self, name):
        self.pick(self.train.bundled, name)

    # The canvas

    def add(self, image, **options):
        layer = self.viewer.add_image(image, **options)
        self.settle()
        return layer

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier, wait=True):
        self.qtbot.keyClick(self.workspace.canvas, key, modifier)
        if wait:
            self.settle()

    def undo(self):
        self.key("z", Qt.KeyboardModifier.ControlModifier)

    def on_screen(self, pixel):
        """Return where a pixel of the current image is on the canvas."""
        world = to_world(self.viewer, self.workspace.bridge.sources.layer, pixel)
        camera = self.viewer.scene.camera
        shown = np.subtract(self.viewer.dims.displayed[-2:], self.viewer.dims.ndim)
        y, x = (world[shown] - camera.center[-2:]) * camera.zoom + np.divide(self.viewer.canvas.size, 2)
        return QPoint(round(x), round(y))

    def drag(self, *pixels):
        canvas = self.workspace.canvas
        points = [self.on_screen(pixel) for pixel in pixels]
        self.qtbot.mousePress(canvas, LEFT, pos=points[0])
        for point in points[1:]:
            self.qtbot.wait(20)
            self.qtbot.mouseMove(canvas, point)
        self.qtbot.wait(20)
        self.qtbot.mouseRelease(canvas, LEFT, pos=points[-1])
        self.settle()

    def click(self, pixel):
        self.drag(pixel)

    def paint(self, labels, values, index=()):
        """Outline each of these objects with napari's polygon tool."""
        for value in values:
            self.press(self.train.new_object, wait=False)
            layer = self.viewer.layers.selection.active
            outline = max(find_contours(np.pad(labels == value, 1), 0.99), key=len) - 1
            layer.paint_polygon([[*index, *point] for point in outline.round()], layer.selected_label)
        self.settle()

    def learn(self):
        self.press(self.panel.step.buttons.train)
        assert not self.runner.failed, self.message
