"""Small controls. Each has a tooltip, and shows users' text as plain text."""

import os
import weakref
from collections.abc import Callable
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QWidget,
)
from superqt import QLabeledDoubleSlider


def text(content: str = "") -> QLabel:
    label = QLabel(content)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # a long word must not widen it
    policy.setHeightForWidth(True)
    label.setSizePolicy(policy)
    return label


def tipped(widget: Any, tip: str) -> Any:
    widget.setToolTip(f"<p>{tip}</p>")  # as rich text it wraps
    return widget


def check(title: str, tip: str) -> QCheckBox:
    return tipped(QCheckBox(title), tip)


def narrow(box: QComboBox, tip: str) -> Any:
    """Keep a long entry from widening the panel."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return tipped(box, tip)


def choice(entries: dict[Any, str], tip: str) -> QComboBox:
    box = QComboBox()
    for value, title in entries.items():
        box.addItem(title, value)
    return narrow(box, tip)


def select(box: QComboBox, value: Any) -> None:
    box.setCurrentIndex(max(0, box.findData(value)))


def slider(tip: str) -> QLabeledDoubleSlider:
    bar = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
    bar.setRange(0, 1)
    bar.setSingleStep(0.01)
    return tipped(bar, tip)


def row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def form(*rows: QWidget | tuple[str, QWidget], on: QWidget | None = None) -> QWidget:
    """Lay out rows, each with a title or without, `on` a widget or on a new one."""
    holder = QWidget() if on is None else on
    layout = QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for each in rows:
        layout.addRow(*each) if isinstance(each, tuple) else layout.addRow(each)
    return holder


class Fold(QWidget):
    """A section that opens when its header is clicked."""

    def __init__(self, title: str, tip: str, content: QWidget) -> None:
        super().__init__()
        self.header = tipped(QPushButton(), tip)
        self.header.setCheckable(True)
        self.header.setStyleSheet("text-align: left; background: transparent; padding-left: 0")
        form(self.header, content, on=self)
        content.hide()
        self.header.toggled.connect(content.setVisible)
        self.header.toggled.connect(lambda: self.rename(self._title))
        self.rename(title)

    def rename(self, title: str) -> None:
        self._title = title
        self.header.setText(f"{'▾' if self.header.isChecked() else '▸'} {title}")


def delay(milliseconds: int, action: Callable[..., object], parent: QWidget | None = None) -> QTimer:
    """Return a timer that acts once, this long after it was last started."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(action)
    return timer


def listen(slot: Any, *signals: Any, **options: Any) -> None:
    """Connect a widget's method to napari events or psygnal signals, until Qt deletes that widget."""
    method = weakref.WeakMethod(slot)

    def stop() -> None:
        for signal in signals if method() else ():
            signal.disconnect(method())

    for signal in signals:
        signal.connect(slot, **options)
    slot.__self__.destroyed.connect(stop)


def ask_to_open(parent: QWidget, kind: str, patterns: str | None = None) -> str:
    return QFileDialog.getOpenFileName(parent, f"Open a {kind}", "", f"{patterns or f'*.{kind}'};;*")[0]


def ask_to_save(parent: QWidget, kind: str) -> str:
    path = QFileDialog.getSaveFileName(parent, f"Save the {kind}", f"untitled.{kind}", f"*.{kind}")[0]
    if not path or path.endswith(f".{kind}"):
        return path
    path += f".{kind}"  # the dialog has not asked about this name
    question = f"A {kind} of that name is there already. Replace it?"
    if os.path.exists(path) and QMessageBox.question(parent, "Replace?", question) != QMessageBox.StandardButton.Yes:
        return ""
    return path


class LayerBox(QComboBox):
    """A choice among the viewer's layers that follows them when they are renamed, moved or removed."""

    chosen = Signal()

    def __init__(self, viewer: Any, offered: Callable[[Layer], bool], tip: str, nothing: str | None = None) -> None:
        super().__init__()
        narrow(self, tip)
        self._layers, self._offered, self._nothing = viewer.layers, offered, nothing
        self._listed: list[Layer | None] = []
        events = viewer.layers.events
        listen(self._list, events.inserted, events.removed, events.reordered, events.renamed)
        self.currentIndexChanged.connect(self.chosen)
        self._list()

    @property
    def layer(self) -> Any:
        return self._listed[self.currentIndex()] if self.currentIndex() >= 0 else None

    def select(self, layer: Layer | None) -> None:
        if layer in self._listed:
            self.setCurrentIndex(self._listed.index(layer))

    def _list(self, _event: Any = None) -> None:
        before = self.layer
        self.blockSignals(True)
        self.clear()
        self._listed = [None] * bool(self._nothing) + [layer for layer in self._layers if self._offered(layer)]
        self.addItems([self._nothing if layer is None else layer.name for layer in self._listed])
        self.select(before if before in self._listed or self._nothing or not self._listed else self._listed[-1])
        self.blockSignals(False)
        if self.layer is not before:
            self.chosen.emit()
