"""A sortable view of a table that is a dict of columns. It stays quick with a million rows."""

from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QTableView

from ..session.wording import column_title
from .controls import with_tip

Role = Qt.ItemDataRole


def format_value(value: Any) -> str:
    if isinstance(value, np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, np.floating):
        return str(value)
    return "" if np.isnan(value) else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table: dict[str, np.ndarray] = {}
        self.names: list[str] = []
        self.order = np.zeros(0, int)
        """For each row on screen, its row in the table."""
        self._sorting: tuple[str | None, bool] = None, False

    def set_table(self, table: dict[str, np.ndarray]) -> None:
        self.beginResetModel()
        self.table = table
        self.names = list(table)
        self.order = np.arange(len(table[self.names[0]]) if table else 0)
        name, descending = self._sorting
        if name in table:
            self.order = np.argsort(table[name], kind="stable")[:: -1 if descending else 1]
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.names):
            self._sorting = self.names[column], order == Qt.SortOrder.DescendingOrder
            self.set_table(self.table)

    def rowCount(self, _parent: QModelIndex | None = None) -> int:
        return len(self.order)

    def columnCount(self, _parent: QModelIndex | None = None) -> int:
        return len(self.names)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return format_value(self.table[self.names[index.column()]][self.order[index.row()]])
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None

    def headerData(self, position: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal and position < len(self.names):
            return column_title(self.names[position])
        return None


class TableView(QTableView):
    row_chosen = Signal(int)
    """Gives the row that the user has gone to, counted as in the table that was shown, however it is sorted."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.rows = _Model()
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.horizontalHeader().setResizeContentsPrecision(10)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.setMinimumHeight(100)
        with_tip(self, tip)
        self.selectionModel().selectionChanged.connect(self._selected)

    def show_table(self, table: dict[str, np.ndarray]) -> None:
        has_other_columns = list(table) != self.rows.names
        self.rows.set_table(table)
        if has_other_columns:
            self.resizeColumnsToContents()

    def show_row(self, row: int | None) -> None:
        """Select a row of the table and scroll to it, with no signal."""
        with QSignalBlocker(self):
            self.clearSelection()
            for position in np.flatnonzero(self.rows.order == row).tolist():
                self.selectRow(position)
                self.scrollTo(self.rows.index(position, max(self.columnAt(0), 0)))

    def _selected(self) -> None:
        for index in self.selectionModel().selectedRows():
            self.row_chosen.emit(int(self.rows.order[index.row()]))
