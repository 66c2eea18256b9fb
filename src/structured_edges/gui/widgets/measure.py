"""The Measure step: the table of the objects on screen, its filters, and exports."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..session.state import NO_FOREST, OBJECTS, Scope
from ..session.wording import column_title, describe_objects
from . import dialogs
from .controls import form, listen, number, row, show_value, text
from .measurements import Measurements
from .step import Step
from .workspace import Workspace

SIZES = ("area_", "volume_")


class MeasureStep(Step):
    title = "Measure"
    tip = "A table of the objects, with filters, a histogram and exports."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.measuring = measuring = self.session.measuring
        self._is_watching = False
        self.count = text(lines=1)
        self.min_size = number("Leave out smaller objects.", "Any size", decimals=1)
        self.max_size = number("Leave out larger objects.", "No limit", decimals=1)
        self.min_confidence = number("Leave out the objects that the forest is less sure of.", "Any", 1, 2)
        self.min_size.setPrefix("from ")
        self.max_size.setPrefix("to ")
        self.min_confidence.setPrefix("from ")
        for name in ("min_size", "max_size", "min_confidence"):
            box = getattr(self, name)
            self.on_change(box.valueChanged, box.value, partial(self._filter, name))
        self.exclude_border = self.check(
            "Not at the border",
            "Leave out the objects that the edge of the image cuts off.",
            lambda on: measuring.set_filters(exclude_border=on),
        )
        self.measurements = Measurements("object", "label", "Each frame")
        self.select = self.tool_button(measuring.select_tool)
        exchange = self.session.exchange
        self.export = self.menu_button(
            "Export",
            "Write what is on screen, with your corrections and the filters.",
            {
                "Table…": partial(self._export, "objects", dialogs.TABLES, exchange.export_table),
                "Counts in each frame…": partial(self._export, "counts", dialogs.TABLES, exchange.export_counts),
                "Label image…": partial(self._export, "objects", dialogs.PIXELS, exchange.export_labels),
                "ImageJ ROIs…": partial(self._export, "rois", dialogs.ROIS, exchange.export_outlines),
                "GeoJSON for QuPath…": partial(self._export, "objects", dialogs.GEOJSON, exchange.export_outlines),
            },
        )
        confidence = row(self.min_confidence, self.exclude_border)
        confidence.layout().setStretch(0, 1)
        top = row(self.count, self.select, self.export)
        top.layout().setStretch(0, 1)
        self.fill(
            top,
            form(("Size", row(self.min_size, self.max_size)), ("Confidence", confidence)),
            self.measurements,
            stretching=self.measurements,
        )
        self.measurements.chosen.connect(lambda label: workspace.bridge.act(lambda: measuring.go_to(label)))
        listen(self._show, measuring.changed)
        listen(self.measurements.select, measuring.selected)
        self._show()

    def advice(self) -> str:
        if self.state.forest is None:
            return NO_FOREST
        if OBJECTS not in self.state.results and not self.runner.busy:
            return "Find the objects first, in the step before."
        if self.state.require_image().is_stack and self.state.scope is Scope.SLICE:
            return "This is one slice. For all of them, choose that under Slices."
        return "Click a row to see its object, or Select and click an object. Then Export."

    def enter(self) -> None:
        if self.state.forest is not None and self.state.current is not None:
            self.session.objects.find_unless_found()

    def showEvent(self, _event: Any) -> None:
        self._watch(True)

    def hideEvent(self, _event: Any) -> None:
        self._watch(False)

    def _watch(self, on: bool) -> None:
        if on != self._is_watching:
            self._is_watching = on
            self.measuring.watch(on)

    def _filter(self, name: str, value: float) -> None:
        self.measuring.set_filters(**{name: value or None})

    def _export(self, ending: str, formats: dialogs.Formats, write: Callable[[str], None]) -> None:
        self.session.objects.require()
        if path := dialogs.ask_to_save(self, "Export", f"{self.state.require_image().name}_{ending}", formats):
            write(path)

    def _show(self) -> None:
        measured = self.measuring.measured
        for name, value in vars(self.measuring.filters).items():
            show_value(getattr(self, name), value)
        self.count.setText(describe_objects(self.state))
        table = {} if measured is None else measured.table
        for name in filter(lambda name: name.startswith(SIZES), table):
            for box in (self.min_size, self.max_size):
                box.setSuffix(" " + column_title(name).partition("(")[2].rstrip(")"))
        is_stack = self.state.current is not None and self.state.current.is_stack
        counts = {} if measured is None else measured.counts
        self.measurements.show_tables(table, counts if is_stack else None)
