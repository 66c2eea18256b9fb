"""The part of "Train or load" that says how good the forest is, and where to paint next."""

from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ..errors import InputError
from ..image.windows import box_start
from ..settings import UNPAINTED
from . import results
from .annotating import Item
from .controls import Fold, LayerBox, choice, form, listen, row, text, tipped
from .keeping import TrainingSnapshot
from .layers import is_annotation
from .painting import UNPAINTED_TIP
from .panel import Panel
from .preview import SLICE, covered
from .state import tasks


class Curve(QWidget):
    """A precision-recall plot, with a dot at the suggested threshold."""

    def __init__(self) -> None:
        super().__init__()
        self.rows, self.threshold = np.zeros((0, 3)), 0.0
        self.setFixedHeight(130)
        tipped(self, "On annotation that the trees did not see. The nearer the curve to the top right, the better.")

    def paintEvent(self, _event: Any) -> None:
        painter, ink = QPainter(self), self.palette().color(self.foregroundRole())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        frame, centre = QRectF(34, 4, self.width() - 44, self.height() - 24), Qt.AlignmentFlag.AlignCenter
        painter.setPen(QPen(ink, 1))
        painter.drawRect(frame)
        under = QRectF(frame.left(), frame.bottom(), frame.width(), 20)
        for title, side in (
            ("0", Qt.AlignmentFlag.AlignLeft),
            ("boundary found", centre),
            ("1", Qt.AlignmentFlag.AlignRight),
        ):
            painter.drawText(under, side, title)
        painter.drawText(QRectF(20, 0, 12, 20), centre, "1")
        painter.save()
        painter.rotate(-90)
        painter.drawText(QRectF(-frame.bottom(), 2, frame.height(), 20), centre, "edges right")
        painter.restore()
        if len(rows := self.rows[self.rows[:, 1] > 0]):
            points = [
                QPointF(frame.left() + r * frame.width(), frame.bottom() - p * frame.height()) for _, r, p in rows
            ]
            painter.setPen(QPen(QColor("#e69f00"), 2))
            painter.drawPolyline(QPolygonF(points))
            painter.setBrush(ink)
            painter.drawEllipse(points[int(np.abs(rows[:, 0] - self.threshold).argmin())], 4, 4)
        painter.end()


class Guide(QWidget):
    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self.panel, self.session, self._visited = panel, panel.session, 0
        self.score, self.curve = text(), Curve()
        self.doubt = panel.button(
            "Show uncertainty", "Colour the places where the trees disagree.", lambda: self._doubt(False)
        )
        self.next_place = panel.button(
            "Where next?",
            "Go to the place where painting would help most. Press again for the next.",
            lambda: self._doubt(True),
        )
        self.truth = LayerBox(panel.viewer, is_annotation, "Labels to check the edges against.")
        self.unpainted = choice({None: "Choose…", **UNPAINTED}, UNPAINTED_TIP)
        self.compare = panel.button(
            "Show errors", "Colour the edges green where right, red where false, and blue where missed.", self._compare
        )
        details = form(
            self.curve,
            row(self.doubt, self.next_place),
            ("Against", self.truth),
            ("Unpainted", self.unpainted),
            self.compare,
        )
        self.section = Fold("Check and improve", "See how good the forest is, and where to paint next.", details)
        form(self.score, self.section, on=self)
        self.truth.chosen.connect(lambda: self.unpainted.setCurrentIndex(0))
        listen(self._show, self.session.forest_changed)
        self._show()

    def _show(self) -> None:
        forest, self._visited = self.session.forest, 0
        self.score.setText(forest.verdict() if forest else "No forest yet.")
        self.curve.setVisible(forest is not None and len(forest.curve) > 0)
        if forest is not None:
            self.curve.rows, self.curve.threshold = forest.curve, forest.learnt.threshold
            self.curve.update()

    def _compare(self) -> None:
        (subject, forest), session, viewer = self.session.ready(), self.session, self.panel.viewer
        if (labels := self.truth.layer) is None:
            raise InputError("There is no Labels layer to check against.")
        own = session.item if session.item and session.item.labels is labels else None
        draft = TrainingSnapshot.of(own or Item(subject, labels, self.unpainted.currentData()))
        box, threshold = covered(subject, viewer, SLICE, quick=True), session.preview.threshold
        keywords = replace(session.preview.options, scope=SLICE).keywords(subject, forest)

        def done(result: tuple[np.ndarray, str]) -> None:
            session.show(subject, results.ERRORS, result[0], box)
            if (edges := results.find(viewer, subject, results.EDGES)) is not None:
                edges.visible = False
            session.runner.say(result[1] + " The forest learnt from these labels, so this flatters it." * bool(own))

        session.runner.start(
            "guide",
            "Comparing",
            lambda progress: tasks().errors(draft, forest, box, keywords, threshold, progress),
            done,
        )

    def _doubt(self, go: bool) -> None:
        (subject, forest), session, viewer = self.session.ready(), self.session, self.panel.viewer
        draft = TrainingSnapshot.of(session.item) if session.item and session.item.unpainted else None
        box = covered(subject, viewer, SLICE, quick=not go or subject.lazy)

        def done(result: tuple[np.ndarray, list[tuple[int, int]]]) -> None:
            if session.show(subject, results.DOUBT, result[0], box) is None or not go:
                return
            if not (places := result[1]):
                return session.runner.say("The trees agree wherever this slice is not painted.")
            y, x = places[self._visited % len(places)]
            self._visited += 1
            point = np.array(box_start(box), float)
            point[-2:] += y, x
            viewer.scene.camera.center = subject.to_world(point)[-2:]
            across = 8 * (forest.learnt.object_size or 30) * abs(subject.layer.scale[-1])
            viewer.scene.camera.zoom = max(viewer.scene.camera.zoom, min(viewer.canvas.size) / across)

        session.runner.start(
            "guide", "Asking the trees", lambda progress: tasks().doubt(subject, forest, box, draft, progress), done
        )
