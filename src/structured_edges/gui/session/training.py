"""Training the forest from the painted images, when asked or after every stroke."""

from typing import Any

from psygnal import Signal

import structured_edges as se

from ...errors import InputError
from .entries import Snapshot
from .state import State

FOREST = "forest"
"""The lane of every job that ends in a new forest."""
LIVE_DELAY = 0.06


class Training:
    changed = Signal()
    trained = Signal(object, int)
    """Gives the new forest, and the revision of the painting that it learnt from."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.preset = "auto"
        self.settings: dict[str, Any] = {}
        """The fields of `Settings` that overrule the preset."""
        self.live = False
        state.training_set_changed.connect(self._retrain)

    def configure(self, preset: str, settings: dict[str, Any]) -> None:
        self.preset = preset
        self.settings = settings
        self.changed.emit()

    def project_settings(self) -> dict[str, Any]:
        """Return the settings of a project that trains as this session does."""
        return self.settings | ({"volume": True} if self.state.trains_on_volumes else {})

    def set_live(self, live: bool) -> None:
        self.live = live
        self.changed.emit()
        self._retrain()

    def train(self) -> None:
        if not self.state.training_set:
            raise InputError("There is nothing to learn from yet: press New object and paint, or import labels.")
        self._start(self.preset, 0)

    def _retrain(self) -> None:
        if self.live and self.state.training_set:
            self._start("quick" if self.preset == "auto" else self.preset, LIVE_DELAY)

    def _start(self, preset: str, delay: float) -> None:
        snapshots = [Snapshot.of(image) for image in self.state.training_set]
        settings = self.project_settings()
        revision = self.state.revision
        self.state.runner.start(
            FOREST,
            "Training",
            lambda progress: se.Project([each.entry() for each in snapshots], preset, settings).train(
                progress=progress
            ),
            lambda forest: self.trained.emit(forest, revision),
            delay=delay,
        )
