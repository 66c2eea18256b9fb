"""The part of the Train step that shows where the forest is wrong or unsure."""

import numpy as np

from ...annotation.meaning import Meaning
from ..layers.other_labels import read_on_grid
from ..session.annotation import Content
from . import dialogs
from .controls import LayerBox, form, listen, row
from .plots import Curve
from .step import Part
from .workspace import Workspace


class Checking(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        bridge = workspace.bridge
        guidance = self.session.guidance
        self.curve = Curve()
        self.uncertainty = self.button(
            "Show uncertainty", "Colour the places where the trees disagree.", guidance.show_uncertainty
        )
        self.next_place = self.button(
            "Where next?",
            "Mark the place where painting would help most. Press again for the next.",
            guidance.go_to_next_place,
        )
        self.truth = LayerBox(bridge, bridge.is_other_labels, "The labels to check the edges against.", "Your painting")
        self.errors = self.button(
            "Show errors", "Colour the edges green where right, red where false, and blue where missed.", self._compare
        )
        form(row(self.uncertainty, self.next_place), ("Against", row(self.truth, self.errors)), self.curve, on=self)
        listen(self._show, self.state.forest_changed)
        self._show()

    def _compare(self) -> None:
        self.state.require_image()
        self.state.require_forest()
        layer = self.truth.layer
        if layer is None:
            return self.session.guidance.show_errors()
        labels = read_on_grid(self.workspace.viewer, layer, self.workspace.bridge.sources.layer)
        if unpainted := dialogs.ask_what_unpainted_is(self):
            self.session.guidance.show_errors(Content(labels, Meaning(unpainted)))

    def _show(self) -> None:
        forest = self.state.forest
        if forest is not None and self.state.forest_is_own:
            self.curve.show_curve(forest.curve, forest.learnt.threshold)
        else:
            self.curve.show_curve(np.zeros((0, 3)), 0)
