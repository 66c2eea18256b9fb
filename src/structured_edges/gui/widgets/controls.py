"""Small controls. Each has a tooltip, shows users' text as plain text, and takes the wheel only with the focus."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, QSignalBlocker, Qt
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import (
    QAbstractButton,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QWidget,
)
from superqt import QCollapsible, QLabeledDoubleSlider

from ..layers.bridge import Bridge

SPACING = 4


class _WheelGuard(QObject):
    """Lets the wheel scroll the panel instead of changing a control that happens to be under the mouse."""

    def eventFilter(self, control: Any, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and not control.hasFocus():
            event.ignore()
            return True
        return False


def guard_wheel(control: QWidget) -> None:
    guard = _WheelGuard(control)
    for part in (control, *control.findChildren(QWidget)):
        if part.focusPolicy() == Qt.FocusPolicy.WheelFocus:
            part.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if not part.inherits("QAbstractItemView") and part.window() is control.window():
            part.installEventFilter(guard)


def with_tip(widget: Any, tip: str) -> Any:
    widget.setToolTip(f"<p>{tip}</p>")  # as rich text it wraps
    return widget


class _Lines(QLabel):
    """A label that is a number of lines high in the theme's font, whatever it says."""

    def __init__(self, lines: int) -> None:
        super().__init__()
        self._lines = lines
        self.setAlignment(Qt.AlignmentFlag.AlignTop if lines > 1 else Qt.AlignmentFlag.AlignVCenter)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.Polish, QEvent.Type.Show):
            self.setFixedHeight(self._lines * self.fontMetrics().lineSpacing() + 6)
        return super().event(event)


def text(lines: int | None = None) -> QLabel:
    """Return a label. One with a number of `lines` keeps its height, so that what is below it never moves."""
    label = QLabel() if lines is None else _Lines(lines)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(lines != 1)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # a long word must not widen it
    policy.setHeightForWidth(lines is None)
    label.setSizePolicy(policy)
    return label


def check(title: str, tip: str) -> QCheckBox:
    box = QCheckBox(title.replace("&", "&&"))
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return with_tip(box, tip)


def _set_up_choice(box: QComboBox, tip: str) -> None:
    # A long entry must not widen the panel.
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(6)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    guard_wheel(with_tip(box, tip))


def choice(entries: Mapping[Any, str], tip: str) -> QComboBox:
    box = QComboBox()
    _set_up_choice(box, tip)
    set_entries(box, entries)
    return box


def set_entries(box: QComboBox, entries: Mapping[Any, str]) -> None:
    """Change a choice's entries, with no signal. What was chosen stays so, if it is among them."""
    if [(box.itemData(row), box.itemText(row)) for row in range(box.count())] != list(entries.items()):
        chosen = box.currentData()
        with QSignalBlocker(box):
            box.clear()
            for value, title in entries.items():
                box.addItem(title, value)
            select(box, chosen)


def select(box: QComboBox, value: Any) -> None:
    box.setCurrentIndex(next((row for row in range(box.count()) if box.itemData(row) == value), 0))


def slider(tip: str) -> QLabeledDoubleSlider:
    bar = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
    bar.setRange(0, 1)
    bar.setSingleStep(0.01)
    guard_wheel(bar)
    return with_tip(bar, tip)


def number(tip: str, nothing: str, highest: float = 1e12, decimals: int = 0) -> QDoubleSpinBox:
    """Return a box for a positive number. In place of 0 it shows the word for `nothing`."""
    box = QDoubleSpinBox()
    box.setDecimals(decimals)
    box.setRange(0, highest)
    box.setSpecialValueText(nothing)
    box.setKeyboardTracking(False)
    box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    guard_wheel(box)
    box.installEventFilter(_SelectOnClick(box))
    return with_tip(box, tip)


class _SelectOnClick(QObject):
    """Lets typing replace the word that a number box shows for 0, in which no digit would be accepted."""

    def eventFilter(self, box: Any, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and event.text().isdigit() and box.text() == box.specialValueText():
            box.selectAll()
        return False


def show_value(control: QWidget, value: Any) -> None:
    """Set a control without its signal."""
    with QSignalBlocker(control):
        if isinstance(control, QAbstractButton):
            control.setChecked(bool(value))
        elif isinstance(control, QComboBox):
            select(control, value)
        elif control.value() != (value or 0):
            control.setValue(value or 0)


def row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(SPACING)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def form(*rows: QWidget | tuple[str, QWidget], on: QWidget | None = None) -> QWidget:
    """Lay out rows, each with a title or without, `on` a widget or on a new one."""
    holder = QWidget() if on is None else on
    layout = QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(SPACING)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for each in rows:
        layout.addRow(*(each if isinstance(each, tuple) else (each,)))
    return holder


def section(title: str, tip: str, content: QWidget) -> QCollapsible:
    """Return a section that opens when its header is clicked."""
    collapsible = QCollapsible(title)
    # The arrows are drawn once, before the theme is known, so they get a grey that shows in any.
    palette = QPalette()
    palette.setColor(QPalette.ColorRole.WindowText, QColor("#999999"))
    collapsible.toggleButton().setPalette(palette)
    collapsible.setExpandedIcon("▼")
    collapsible.setCollapsedIcon("▶")
    collapsible.setDuration(0)
    collapsible.layout().setContentsMargins(0, 0, 0, 0)
    collapsible.layout().setSpacing(0)
    collapsible.content().layout().setContentsMargins(0, SPACING, 0, 0)
    collapsible.addWidget(content)
    with_tip(collapsible.toggleButton(), tip).setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return collapsible


def listen(slot: Any, *signals: Any, **options: Any) -> None:
    """Connect a widget's method to napari events or psygnal signals, until Qt deletes that widget."""
    method = weakref.WeakMethod(slot)

    def stop() -> None:
        for signal in signals if method() else ():
            signal.disconnect(method())

    for signal in signals:
        signal.connect(slot, **options)
    slot.__self__.destroyed.connect(stop)


class LayerBox(QComboBox):
    """A choice among the viewer's layers that follows them when they are renamed, moved or removed."""

    def __init__(self, bridge: Bridge, offered: Callable[[Layer], bool], tip: str, nothing: str | None = None) -> None:
        super().__init__()
        _set_up_choice(self, tip)
        self._layers = bridge.viewer.layers
        self._offered = offered
        self._nothing = nothing
        self._listed: list[Layer | None] = []
        listen(self._list_layers, bridge.caught_up)
        self._list_layers()

    @property
    def layer(self) -> Any:
        return self._listed[self.currentIndex()] if self.currentIndex() >= 0 else None

    def select(self, layer: Layer | None) -> None:
        if layer in self._listed:
            self.setCurrentIndex(self._listed.index(layer))

    def _list_layers(self) -> None:
        before = self.layer
        self._listed = [None] * bool(self._nothing) + [layer for layer in self._layers if self._offered(layer)]
        set_entries(self, dict(enumerate(self._nothing or "" if each is None else each.name for each in self._listed)))
        with QSignalBlocker(self):
            self.select(
                before if before in self._listed or not self._listed else self._listed[0 if self._nothing else -1]
            )
