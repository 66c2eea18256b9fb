"""The Lines step: tracing lines, correcting them, and their table."""

from collections.abc import Callable
from functools import partial

from ..session.code_export import Request, make_request
from ..session.state import LINES, NO_FOREST
from ..session.wording import describe_lines
from . import dialogs
from .controls import form, listen, number, row, show_value, slider, text
from .measurements import Measurements
from .step import Step
from .train import TrainButtons
from .workspace import Workspace

LOWEST_THRESHOLD = 0.05
"""As in `trace`, whose module is too slow to import while the window waits."""


class LinesStep(Step):
    title = "Lines"
    tip = "Trace cracks, vessels or fibres as lines, correct them, and measure them."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.tracing = tracing = self.session.tracing
        tools = self.session.line_tools
        exchange = self.session.exchange
        self.trace = self.button("Trace lines", "Turn the edges into lines that can be measured.", tracing.find)
        self.export = self.menu_button(
            "Export",
            "Write the lines on screen, with your corrections.",
            {
                "Table…": partial(self._export, "lines", dialogs.TABLES, exchange.export_lines),
                "Summary…": partial(self._export, "summary", dialogs.TABLES, exchange.export_line_summary),
                "Mask…": partial(self._export, "lines", dialogs.PIXELS, exchange.export_lines),
                "ImageJ ROIs…": partial(self._export, "rois", dialogs.ROIS, exchange.export_lines),
                "GeoJSON for QuPath…": partial(self._export, "lines", dialogs.GEOJSON, exchange.export_lines),
                "SVG drawing…": partial(self._export, "lines", dialogs.DRAWINGS, exchange.export_lines),
                **self.copy_actions(self._request),
            },
        )
        self.summary = text(lines=2)
        self.threshold = slider("To the left, fainter lines are traced too. To the right, only the clearest.")
        self.threshold.setMinimum(LOWEST_THRESHOLD)
        self.threshold.valueChanged.connect(lambda value: tracing.set_limits(threshold=round(value, 3)))
        self.min_length = number("Leave out each connected piece that is shorter than this.", "Any", decimals=1)
        self.on_change(
            self.min_length.valueChanged, self.min_length.value, lambda length: tracing.set_limits(min_length=length)
        )
        self.follow_crossings = self.check(
            "Cross straight",
            "Go straight on through junctions, so that each fibre is one line.",
            lambda on: tracing.set_limits(follow_crossings=on),
        )
        self.add = self.tool_button(tools.add_tool)
        self.delete = self.tool_button(tools.delete_tool)
        self.select = self.tool_button(tools.select_tool)
        self.buttons = TrainButtons(workspace)
        self.measurements = Measurements("line", "line", "Summary")
        shortest = row(self.min_length, self.follow_crossings)
        shortest.layout().setStretch(0, 1)
        top = row(self.trace, self.export)
        top.layout().setStretch(0, 1)
        self.fill(
            top,
            self.summary,
            form(("More – fewer", self.threshold), ("Shortest", shortest)),
            row(self.add, self.delete, self.select),
            self.buttons,
            self.measurements,
            stretching=self.measurements,
        )
        self.measurements.chosen.connect(lambda line: workspace.bridge.act(lambda: tools.go_to(line)))
        listen(self.measurements.select, tools.selected)
        listen(self._show, tracing.changed, self.state.forest_changed)
        self._shown: object = self
        self._show()

    def advice(self) -> str:
        tool = self.session.tools.current
        if self.state.forest is None:
            return NO_FOREST
        if LINES not in self.state.results:
            return "Press Trace lines."
        if tool is not None:
            return tool.tip
        if self.state.outdated:
            return "Your corrections are kept. Press Train, and the forest learns from them too."
        return "Move the slider, add or delete lines by clicking, and then Export."

    def enter(self) -> None:
        self.tracing.follow()

    def _request(self) -> Request:
        return make_request("trace", self.session, self.tracing.options() | self.tracing.limits)

    def _export(self, ending: str, formats: dialogs.Formats, write: Callable[[str], None]) -> None:
        self.tracing.require()
        if path := dialogs.ask_to_save(self, "Export", f"{self.state.require_image().name}_{ending}", formats):
            write(path)

    def _show(self) -> None:
        tracing = self.tracing
        traced = tracing.traced
        show_value(self.threshold, tracing.threshold)
        show_value(self.min_length, tracing.limits.get("min_length"))
        show_value(self.follow_crossings, tracing.limits.get("follow_crossings"))
        if traced is not self._shown:
            self._shown = traced
            self.summary.setText(describe_lines(self.state, traced))
            self.measurements.show_tables(traced.table if traced else {}, traced.summary if traced else {})
            self.min_length.setSuffix(" µm" if traced and traced.lines.pixel_size else " px")
