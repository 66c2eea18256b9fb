"""The preset and the few settings worth overruling, as a form made from `Settings`."""

from dataclasses import fields
from typing import Any

from magicgui.widgets import create_widget
from qtpy.QtWidgets import QWidget

from ..settings import PRESETS, Settings
from .controls import choice, form, select, tipped

SHOWN = {"scale": "Working scale", "trees": "Trees", "patches": "Examples a tree"}
TITLES = {"auto": "Automatic", "quick": "Automatic, quick", "photos": "Photographs", "paper": "As in the paper"}


class Advanced(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.preset = choice(
            {name: TITLES[name] for name in PRESETS}, "How the forest is trained. Automatic suits microscopy."
        )
        self.inputs: dict[str, Any] = {}
        self._others: dict[str, Any] = {}
        for field in fields(Settings):
            if field.name in SHOWN:
                step = {"step": 0.05} if isinstance(field.default, float) else {}
                widget = create_widget(
                    0, type(field.default), options={"min": 0, "max": field.metadata["limits"][1], **step}
                )
                tipped(widget.native, f"{field.metadata['help']}.").setSpecialValueText("Automatic")
                self.inputs[field.name] = widget
        form(("Preset", self.preset), *((SHOWN[name], each.native) for name, each in self.inputs.items()), on=self)

    def chosen(self) -> tuple[str, dict[str, Any]]:
        given = {name: widget.value for name, widget in self.inputs.items() if widget.value}
        return self.preset.currentData(), self._others | given

    def show_chosen(self, preset: str, settings: dict[str, Any]) -> None:
        select(self.preset, preset)
        self._others = {name: value for name, value in settings.items() if name not in self.inputs}
        for name, widget in self.inputs.items():
            widget.value = settings.get(name, 0)
