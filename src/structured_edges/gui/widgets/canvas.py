"""What is done to napari's canvas as a Qt widget."""

from typing import Any

from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from ..layers.bridge import Bridge
from .controls import listen


class CanvasOverlay(QWidget):
    """Lies on the canvas while the user drags, and shows the line that is being drawn."""

    def __init__(self, canvas: QOpenGLWidget, bridge: Bridge) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        self._tools = bridge.session.tools
        self._line = QPolygonF()
        listen(self._draw, bridge.mouse.dragged)
        listen(self._show_cursor, self._tools.changed)
        listen(self._make_current, bridge.viewer.layers.events.removing)

    def _make_current(self, _event: Any) -> None:
        """Keep napari from crashing when a layer is removed.

        It frees the layer's textures at once, in whichever OpenGL context is current. If that is Qt's own, the next
        drawing of the canvas ends the process.
        """
        self.parent().makeCurrent()

    def _show_cursor(self) -> None:
        tool = self._tools.current
        canvas = self.parent()
        if tool is not None and tool.action is not None:
            canvas.setCursor(Qt.CursorShape.CrossCursor)
        elif canvas.cursor().shape() == Qt.CursorShape.CrossCursor:
            canvas.unsetCursor()

    def _draw(self, positions: list[tuple[float, float]]) -> None:
        self._line = QPolygonF([QPointF(float(x), float(y)) for x, y in positions])
        self.setGeometry(self.parent().rect())
        self.setVisible(bool(positions))
        self.update()

    def paintEvent(self, _event: Any) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, width in (("black", 4), ("white", 2)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawPolyline(self._line)
        painter.end()
