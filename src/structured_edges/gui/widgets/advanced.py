"""The preset, the few settings worth overruling, and the labels of strokes."""

from functools import partial

from ...settings import PRESETS, Settings
from ..session.annotation import BACKGROUND, BOUNDARY
from .controls import form, listen, number, show_value
from .step import Part
from .workspace import Workspace

SETTINGS = {"scale": "Working scale", "trees": "Trees", "patches": "Examples a tree"}
STROKES = {BACKGROUND: "Background label", BOUNDARY: "Boundary label"}
PRESET_TITLES = {
    "auto": "Automatic",
    "quick": "Quick",
    "thorough": "Thorough (half a minute)",
    "photos": "Photographs",
    "paper": "As in the paper",
}


class Advanced(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        training = self.session.training
        self.preset = self.choice(
            {name: title for name, title in PRESET_TITLES.items() if name in PRESETS},
            "How the forest is trained. Automatic suits microscopy, and Thorough gives its best result.",
            lambda preset: training.configure(preset, training.settings),
        )
        self.inputs = {}
        for name in SETTINGS:
            field = Settings.__dataclass_fields__[name]
            decimals = 2 if isinstance(field.default, float) else 0
            self.inputs[name] = box = number(
                f"{field.metadata['help']}.", "Automatic", field.metadata["limits"][1], decimals
            )
            self.on_change(box.valueChanged, box.value, partial(self._set, name, type(field.default)))
        for name, title in STROKES.items():
            self.inputs[name] = box = number(f"The {title.lower()} of this image's annotation.", "None", 2**16 - 1)
            self.on_change(box.valueChanged, box.value, partial(self._set_stroke, name))
        rows = [(title, self.inputs[name]) for name, title in (SETTINGS | STROKES).items()]
        form(("Training", self.preset), *rows, on=self)
        listen(self._show, training.changed, self.state.current_changed, self.state.training_set_changed)
        self._show()

    def _set(self, name: str, kind: type, value: float) -> None:
        training = self.session.training
        others = {other: given for other, given in training.settings.items() if other != name}
        training.configure(training.preset, others | {name: kind(value)} if value else others)

    def _set_stroke(self, name: str, label: float) -> None:
        try:
            self.state.require_image().annotation.set_meaning(**{name: int(label) or None})
        finally:
            self._show()

    def _show(self) -> None:
        training = self.session.training
        show_value(self.preset, training.preset)
        for name in SETTINGS:
            show_value(self.inputs[name], training.settings.get(name))
        for name in STROKES:
            show_value(self.inputs[name], self.state.current and getattr(self.state.current.annotation.meaning, name))
