"""Small plots in the colours of napari's theme."""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from .controls import with_tip

ACCENT = "#e69f00"
Align = Qt.AlignmentFlag
MOST_BINS = 40


class Plot(QWidget):
    """A frame with the ends of both axes written beside it. Subclasses draw inside."""

    def __init__(self, height: int, tip: str) -> None:
        super().__init__()
        self.setFixedHeight(height)
        with_tip(self, tip)
        self.x_range = self.y_range = (0.0, 1.0)
        self.x_title = self.y_title = ""

    @property
    def frame(self) -> QRectF:
        return QRectF(38, 6, self.width() - 44, self.height() - 24)

    def to_screen(self, x: float, y: float) -> QPointF:
        frame = self.frame
        return QPointF(
            float(np.interp(x, self.x_range, (frame.left(), frame.right()))),
            float(np.interp(y, self.y_range, (frame.bottom(), frame.top()))),
        )

    def draw_data(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, _event: Any) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        frame = self.frame
        painter.setPen(QPen(self.palette().color(self.foregroundRole()), 1))
        painter.drawPolyline(QPolygonF([frame.topLeft(), frame.bottomLeft(), frame.bottomRight()]))
        under = QRectF(frame.left(), frame.bottom() + 1, frame.width(), 17)
        painter.drawText(under, Align.AlignLeft, f"{self.x_range[0]:.4g}")
        painter.drawText(under, Align.AlignHCenter, self.x_title)
        painter.drawText(under, Align.AlignRight, f"{self.x_range[1]:.4g}")
        beside = QRectF(0, 0, frame.left() - 3, frame.bottom() + 6)
        painter.drawText(beside, Align.AlignRight | Align.AlignTop, f"{self.y_range[1]:.4g}")
        painter.drawText(beside, Align.AlignRight | Align.AlignBottom, f"{self.y_range[0]:.4g}")
        painter.save()
        painter.rotate(-90)
        painter.drawText(QRectF(-frame.bottom(), 0, frame.height(), 18), Align.AlignCenter, self.y_title)
        painter.restore()
        painter.setPen(QPen(QColor(ACCENT), 2))
        self.draw_data(painter)
        painter.end()


class Curve(Plot):
    """Precision against recall, with a dot at the suggested threshold."""

    def __init__(self) -> None:
        super().__init__(120, "On annotation that the trees did not see. The nearer to the top right, the better.")
        self.x_title = "boundary found"
        self.y_title = "edges right"
        self.rows = np.zeros((0, 3))
        self._threshold = 0.0

    def show_curve(self, rows: np.ndarray, threshold: float) -> None:
        """Show rows of threshold, recall and precision."""
        self.rows = rows[rows[:, 1] > 0]
        self._threshold = threshold
        self.update()

    def draw_data(self, painter: QPainter) -> None:
        if len(self.rows):
            points = [self.to_screen(recall, precision) for _, recall, precision in self.rows]
            painter.drawPolyline(QPolygonF(points))
            painter.setBrush(QColor(ACCENT))
            painter.drawEllipse(points[int(np.abs(self.rows[:, 0] - self._threshold).argmin())], 3, 3)


class Histogram(Plot):
    """Bars: the distribution of some values, or one value for each frame."""

    def __init__(self, tip: str) -> None:
        super().__init__(84, tip)
        self.heights = np.zeros(0)

    def show_distribution(self, values: np.ndarray, title: str) -> None:
        values = np.asarray(values, float)
        values = values[np.isfinite(values)]
        heights, edges = np.histogram(values, int(np.clip(1.5 * np.sqrt(len(values)), 1, MOST_BINS)))
        self.show_bars(heights, (float(edges[0]), float(edges[-1])), title)

    def show_bars(self, heights: np.ndarray, x_range: tuple[float, float], title: str) -> None:
        self.heights = np.nan_to_num(np.asarray(heights, float))
        self.x_range = x_range
        self.y_range = 0.0, float(self.heights.max(initial=0)) or 1.0
        self.x_title = title
        self.update()

    def draw_data(self, painter: QPainter) -> None:
        frame = self.frame
        width = frame.width() / max(len(self.heights), 1)
        for position, value in enumerate(self.heights):
            height = frame.height() * value / self.y_range[1]
            bar = QRectF(frame.left() + position * width + 1, frame.bottom() - height, max(width - 1, 1), height)
            painter.fillRect(bar, QColor(ACCENT))
