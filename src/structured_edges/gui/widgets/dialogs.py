"""Questions to the user."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from napari.utils.history import get_open_history, update_open_history
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from ...settings import UNPAINTED

Button: TypeAlias = QMessageBox.StandardButton
Formats = Mapping[str, Sequence[str]]
"""For each kind of file, its title and the endings of its names."""
PROJECTS = {"Project": [".project"]}
FORESTS = {"Forest": [".forest"]}
TABLES = {"Table": [".csv"]}
PIXELS = {"TIFF": [".tif", ".tiff"], "PNG": [".png"], "OME-Zarr": [".zarr"]}
ROIS = {"ImageJ ROIs": [".zip"]}
GEOJSON = {"GeoJSON for QuPath": [".geojson"]}
DRAWINGS = {"SVG drawing": [".svg"]}
OUTLINES = ROIS | GEOJSON


def _filters(formats: Formats) -> list[str]:
    return [f"{title} ({' '.join(f'*{ending}' for ending in endings)})" for title, endings in formats.items()]


def _last_folder() -> str:
    return next(iter(get_open_history()), "")


def _remember(path: str) -> str:
    if path:
        update_open_history(path)
    return path


def ask_to_open(parent: QWidget, title: str, formats: Formats) -> str:
    filters = ";;".join([*_filters(formats), "All files (*)"])
    return _remember(QFileDialog.getOpenFileName(parent, title, _last_folder(), filters)[0])


def ask_to_open_several(parent: QWidget, title: str, formats: Formats) -> list[str]:
    filters = ";;".join([*_filters(formats), "All files (*)"])
    return [_remember(path) for path in QFileDialog.getOpenFileNames(parent, title, _last_folder(), filters)[0]]


def ask_for_folder(parent: QWidget, title: str) -> str:
    return _remember(QFileDialog.getExistingDirectory(parent, title, _last_folder()))


def ask_to_save(parent: QWidget, title: str, name: str, formats: Formats) -> str:
    """Return a path with one of the formats' endings, or an empty one. `name` is suggested, and has no ending."""
    filters = _filters(formats)
    endings = list(formats.values())
    name = "".join(letter if letter.isalnum() or letter in " -_" else "_" for letter in name)
    path, chosen = QFileDialog.getSaveFileName(parent, title, str(Path(_last_folder(), name)), ";;".join(filters))
    if not path or any(path.lower().endswith(tuple(each)) for each in endings):
        return _remember(path)
    path += endings[filters.index(chosen) if chosen in filters else 0][0]
    # The dialog has not asked about the name with its ending.
    if os.path.exists(path) and not confirm(parent, f"{Path(path).name} is there already. Replace it?"):
        return ""
    return _remember(path)


def ask(parent: QWidget, question: str, buttons: Button, default: Button) -> Button:
    box = QMessageBox(QMessageBox.Icon.Question, "Structured Edges", question, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(default)
    answer = Button(box.exec())
    box.deleteLater()
    return answer


def confirm(parent: QWidget, question: str) -> bool:
    return ask(parent, question, Button.Yes | Button.Cancel, Button.Cancel) == Button.Yes


def ask_whether_to_save(parent: QWidget, question: str) -> Button:
    """Return Save, Discard or Cancel."""
    return ask(parent, question, Button.Save | Button.Discard | Button.Cancel, Button.Save)


def ask_what_unpainted_is(parent: QWidget) -> str | None:
    """Return one of UNPAINTED. Nothing is chosen beforehand, because a wrong guess would go unnoticed."""
    titles = ["Choose…", *UNPAINTED.values()]
    question = "What are the pixels that have no label?"
    title, is_accepted = QInputDialog.getItem(parent, "Structured Edges", question, titles, 0, False)
    return next((name for name in UNPAINTED if is_accepted and UNPAINTED[name] == title), None)
