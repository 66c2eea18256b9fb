"""A table with a row for each object or line, or for each frame, under a plot of one of its columns."""

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ..session.measuring import Table
from ..session.wording import column_title
from .controls import SPACING, choice, row, set_entries
from .plots import Histogram
from .table import TableView

EACH, TOTALS = "each", "totals"
POSITIONS = ("z_", "y_", "x_")
TIMES = ("time_s", "frame", "slice")
DIRECTIONS = "length_at_"
"""How the names of the columns start that hold the histogram of a summary of lines."""


class Measurements(QWidget):
    chosen = Signal(int)
    """Gives the number of the object or line whose row the user has gone to."""

    def __init__(self, thing: str, key: str, totals: str) -> None:
        """`key` is the column of the things' numbers, and `totals` the title of the rows that sum up a frame."""
        super().__init__()
        self._key = key
        self._tables: dict[str, Table] = {}
        self._number = 0
        """The object or line whose row is selected."""
        self.rows = choice({EACH: f"Each {thing}", TOTALS: totals}, "What the table's rows are.")
        self.column = choice({}, "The column that is plotted.")
        self.histogram = Histogram("The distribution of the chosen column, or its course through the frames.")
        self.table = TableView(f"Click a row to see its {thing}, or a heading to sort.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(SPACING)
        for widget in (row(self.rows, self.column), self.histogram, self.table):
            layout.addWidget(widget, widget is self.table)
        self.rows.currentIndexChanged.connect(self._show)
        self.column.currentIndexChanged.connect(self._plot)
        self.table.row_chosen.connect(self._row_chosen)

    def show_tables(self, each: Table, totals: Table | None) -> None:
        """Without `totals`, the user has no choice of rows."""
        self._tables = {EACH: each} if totals is None else {EACH: each, TOTALS: totals}
        self.rows.setVisible(totals is not None)
        self._show()

    def select(self, number: int) -> None:
        self._number = number
        rows = np.flatnonzero(self.table.rows.table.get(self._key, np.zeros(0)) == number)
        self.table.show_row(int(rows[0]) if len(rows) else None)

    def _row_chosen(self, position: int) -> None:
        if self._key in self.table.rows.table:
            self._number = int(self.table.rows.table[self._key][position])
            self.chosen.emit(self._number)

    @property
    def _shows_totals(self) -> bool:
        return self.rows.currentData() == TOTALS and TOTALS in self._tables

    def _show(self) -> None:
        table = self._tables[TOTALS if self._shows_totals else EACH]
        # The measurements come before the position, so that they are in view in a narrow panel.
        names = sorted(table, key=lambda name: name.startswith(POSITIONS))
        self.table.show_table({name: table[name] for name in names})
        self.select(self._number)
        if table:
            names.sort(key=lambda name: name == self._key or name.startswith(POSITIONS + TIMES))
            titles = {name: column_title(name) for name in names if not name.startswith(DIRECTIONS)}
            if len(titles) < len(names):
                directions = {DIRECTIONS: "Length by direction"}
                titles = directions | titles if len(table[names[0]]) > 1 else directions
            set_entries(self.column, titles)
        self._plot()

    def _plot(self) -> None:
        table = self.table.rows.table
        column = self.column.currentData()
        values = table.get(column, np.zeros(0))
        along = next((name for name in TIMES if name in table), None)
        if column == DIRECTIONS and table:
            lengths = np.array([table[name].sum() for name in table if name.startswith(DIRECTIONS)])
            self.histogram.show_bars(lengths, (0, 180 - 180 / len(lengths)), "Direction (°)")
        elif self._shows_totals and along and len(values):
            self.histogram.show_bars(values, (float(table[along][0]), float(table[along][-1])), column_title(along))
        else:
            self.histogram.show_distribution(values, self.column.currentText())
