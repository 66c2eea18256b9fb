"""The Batch step: processing a folder, and reviewing the results."""

import numpy as np
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QLineEdit, QWidget

from ...errors import InputError
from ..session.batch import EDGE_MAPS, LINE_MASKS, OBJECT_LABELS, Order, parse_channels
from ..session.state import NO_FOREST
from . import dialogs
from .controls import check, choice, form, listen, row, section, select, with_tip
from .step import Step
from .table import TableView
from .workspace import Workspace

KINDS = {OBJECT_LABELS: "Objects", LINE_MASKS: "Lines", EDGE_MAPS: "Edges"}
FORMATS = {"tiff": "TIFF", "ome-tiff": "OME-TIFF", "png": "PNG", "zarr": "OME-Zarr"}
OUTPUTS = {
    "table": ("Table", "Write each image's measurements as CSV."),
    "counts": ("Counts", "Write the number of objects, or the summary of lines, in each frame as CSV."),
    "rois": ("ROIs", "Write the outlines or lines for ImageJ's ROI Manager."),
    "geojson": ("GeoJSON", "Write the outlines or lines for QuPath."),
}
OUTDATED = "You have painted since the forest was trained, so it has not learnt from that. Process with it anyway?"


class BatchStep(Step):
    title = "Batch"
    tip = "Process a folder of images, and review the results."
    needs_image = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.batch = batch = self.session.batch
        self.source = with_tip(QLineEdit(), "A folder of images, or one image.")
        self.target = with_tip(QLineEdit(), "The folder for the results.")
        self.kind = choice(KINDS, "What to find in each image.")
        self.format = choice(FORMATS, "The format of the results. OME-Zarr suits very large images.")
        self.outputs = {name: check(*words) for name, words in OUTPUTS.items()}
        self.outputs["table"].setChecked(True)
        self._outputs = row(*self.outputs.values())
        self.channels = with_tip(
            QLineEdit(), "The channels to use, by name or counted from 0, in the order of training."
        )
        self.channels.setPlaceholderText("As in training")
        self.film = check("The folder is one film", "Take the images for the numbered frames of one film.")
        self.run = self.button(
            "Process",
            "Process every image with the settings, filters and corrections of the other steps. What is done is kept.",
            self._run,
        )
        self.open_page = self.button("Show overlays", "Open the page of overlays in a browser.", self._open_page)
        self.review = TableView("The most doubtful images come first. Click one to open it, and correct it.")
        self.review.row_chosen.connect(self._open_entry)
        self.fill(
            form(
                ("Images", self._with_dialog(self.source, "Choose the folder of images")),
                ("Results", self._with_dialog(self.target, "Choose the folder for the results")),
                ("Write", row(self.kind, self.format)),
            ),
            self._outputs,
            section("More", "Other channels, or a film.", form(("Channels", self.channels), self.film)),
            row(self.run, self.open_page),
            self.review,
            stretching=self.review,
        )
        self.kind.currentIndexChanged.connect(self._show_outputs)
        listen(self._show, batch.changed)
        self._suggested = OBJECT_LABELS
        self.enter()
        self._show()

    def advice(self) -> str:
        if self.state.forest is None:
            return NO_FOREST
        if self.state.outdated:
            return "The forest is out of date: press T to train it, and then Process."
        if self.batch.reviewed:
            return "Click a doubtful image to open it. Correct it, train, and process again."
        return "Choose the two folders, and press Process."

    def enter(self) -> None:
        """Suggest lines to a user who comes from tracing them. The user's own choice stays until that changes."""
        kind = LINE_MASKS if self.session.main_result is self.session.tracing else OBJECT_LABELS
        if kind != self._suggested:
            self._suggested = kind
            select(self.kind, kind)

    def _with_dialog(self, field: QLineEdit, title: str) -> QWidget:
        browse = self.button(
            "…", f"{title}.", lambda: field.setText(dialogs.ask_for_folder(self, title) or field.text())
        )
        browse.setFixedWidth(26)
        return row(field, browse)

    def _run(self) -> None:
        order = Order(
            self.source.text().strip(),
            self.target.text().strip(),
            self.kind.currentData(),
            self.format.currentData(),
            tuple(name for name, box in self.outputs.items() if box.isChecked()),
            parse_channels(self.channels.text()),
            self.film.isChecked(),
        )
        if not self.state.outdated or dialogs.confirm(self, OUTDATED):
            self.batch.run(order)

    def _open_entry(self, position: int) -> None:
        self.workspace.act(lambda: self.batch.open_entry(position))
        self.workspace.canvas.setFocus()  # so that the keys of the tools work at once

    def _open_page(self) -> None:
        if self.batch.page is None:
            raise InputError("Press Process first.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.batch.page.absolute())))

    def _show_outputs(self) -> None:
        self._outputs.setEnabled(self.kind.currentData() != EDGE_MAPS)

    def _show(self) -> None:
        entries = self.batch.reviewed
        table = {"doubt": np.round([entry.doubt for entry in entries], 2)}
        if self.batch.kind != EDGE_MAPS:
            table[self.batch.kind] = np.array([entry.count for entry in entries])
        self.review.show_table(table | {"image": np.array([entry.name for entry in entries], str)})
        self.review.horizontalHeader().setStretchLastSection(True)
