"""The "Process files" widget."""

from typing import Any

import napari
from magicgui.widgets import FileEdit
from qtpy.QtWidgets import QLineEdit

from ..errors import InputError
from .controls import check, choice, form, tipped
from .panel import Panel
from .state import tasks

MOST_LINES = 12


class FolderWidget(Panel):
    lanes = ("files",)

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer)
        self.source, self.target = FileEdit(mode="d"), FileEdit(mode="d")
        for picker, tip in (
            (self.source, "A folder of images, or one image."),
            (self.target, "The folder for the results."),
        ):
            picker.choose_btn.text = "…"
            for part in (picker, picker.line_edit, picker.choose_btn):
                tipped(part.native, tip)
        self.channels = tipped(
            QLineEdit(), "Which of each file's channels to use, counted from 0, in the order of training."
        )
        self.channels.setPlaceholderText("All, in the file's order")
        self.kind = choice(
            {"edges": "Edges", "objects": "Objects", "table": "Objects and a table"}, "What to write for each image."
        )
        self.format = choice({"tiff": "TIFF", "png": "PNG", "zarr": "OME-Zarr"}, "OME-Zarr suits very large images.")
        self.volume = check("Stacks are volumes", "Work in 3D instead of slice by slice.")
        tip = "Process every image with the settings of “Detect” and “Objects”. What is done already is kept."
        self.run = self.button("Process", tip, self._run)
        rows = (
            ("Images", self.source.native),
            ("Channels", self.channels),
            ("Results", self.target.native),
            ("Write", self.kind),
            ("Format", self.format),
        )
        self.fill(form(*rows, self.volume), self.run)

    def _run(self) -> None:
        source, target = (picker.line_edit.value.strip() for picker in (self.source, self.target))
        forest, shown, kind = self.session.chosen_forest(), self.session.preview.options, self.kind.currentData()
        if not source or not target:
            raise InputError("Choose the folder of images and the folder for the results.")
        options = {"multiscale": shown.multiscale, "sharpen": shown.sharpen, "volume": self.volume.isChecked()}
        options |= (
            {"nms": shown.nms}
            if kind == "edges"
            else {"objects": True, "table": kind == "table", **self.session.limits}
        )
        chosen = self.channels.text().replace(",", " ").split()
        if not all(number.isdecimal() for number in chosen):
            raise InputError("Channels must be numbers, such as 0 or 2, 1.")
        options |= {"format": self.format.currentData(), "channels": tuple(map(int, chosen)) or None}

        def done(report: Any) -> None:
            lines = str(report).splitlines()
            rest = [f"and {len(lines) - MOST_LINES} more"] * (len(lines) > MOST_LINES)
            self.runner.say("\n".join(lines[:MOST_LINES] + rest), bool(report.failed))

        self.runner.start(
            "files",
            "Processing files",
            lambda progress: tasks().process(source, forest, target, progress=progress, **options),
            done,
        )
