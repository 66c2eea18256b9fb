"""The edge map of the current image, and the options of detection."""

from typing import Any

import numpy as np

import structured_edges as se

from ...errors import InputError
from ...image.windows import Box
from .follower import Follower
from .state import EDGES, Result, State

SHARPENING_STEPS = 2


class Edges(Follower):
    """What the user has chosen stays through retraining. The rest follows the forest's own settings."""

    role = EDGES

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.chosen: dict[str, Any] = {}
        """Any of multiscale, sharpen and threshold that the user has set."""
        self.thin = False
        self._edges: tuple[Box, np.ndarray, bool] | None = None

    @property
    def threshold(self) -> float:
        forest = self.state.forest
        return self.chosen.get("threshold", forest.learnt.threshold if forest else 0.3)

    def detection_options(self) -> dict[str, Any]:
        """Return the arguments that `detect` and `segment` share, whatever the image."""
        forest = self.state.forest
        own = {"multiscale": forest.settings.multiscale, "sharpen": forest.settings.sharpen} if forest else {}
        return {name: self.chosen.get(name, own.get(name, 0)) for name in ("multiscale", "sharpen")}

    def options(self) -> dict[str, Any]:
        """Return the arguments of `detect` for the current image."""
        return self.state.input_options(self.state.volume) | self.detection_options() | {"nms": self.thin}

    def require(self) -> Result:
        if self.role not in self.state.results:
            raise InputError("Press Detect first.")
        return self.state.results[self.role]

    def set_multiscale(self, on: bool) -> None:
        self.chosen["multiscale"] = on
        self.state.input_changed.emit()

    def set_sharpen(self, on: bool) -> None:
        self.chosen["sharpen"] = SHARPENING_STEPS * on
        self.state.input_changed.emit()

    def set_thin(self, on: bool) -> None:
        self.thin = on
        self.changed.emit()
        self.refresh()

    def set_threshold(self, threshold: float) -> None:
        self.chosen["threshold"] = round(threshold, 3)
        self._show()

    def reset(self) -> None:
        """Forget the user's choices, for a forest that has nothing to do with the last."""
        self.chosen.clear()

    def _compute(self, box: Box, delay: float) -> None:
        image = self.state.require_image().image
        forest = self.state.require_forest()
        options = self.options()

        def done(edges: np.ndarray) -> None:
            self._edges = box, edges, options["nms"]
            self._show()

        self.runner.start(
            self.role,
            "Detecting edges",
            lambda progress: np.asarray(se.detect(image, forest, region=box, progress=progress, **options)),
            done,
            delay=delay,
        )

    def _show(self) -> None:
        if self._edges is not None:
            box, edges, is_thin = self._edges
            # A thin line is either there or not, so the layer holds, and saves, only those that are shown.
            shown = edges * (edges >= self.threshold) if is_thin else edges
            self.state.show_result(self.role, Result(box, shown, self.threshold))
        self.changed.emit()

    def _forget(self) -> None:
        self._edges = None
        super()._forget()
