"""A warning for an image that is unlike those that the forest has learnt from."""

from contextlib import suppress

from psygnal import Signal

import structured_edges as se

from ...errors import InputError
from ...runtime.workers import Progress
from .state import State

COMPARING = "comparing with the training images"


class Familiarity:
    changed = Signal()

    def __init__(self, state: State) -> None:
        self.state = state
        self.is_unfamiliar = False
        """Whether the current image's novelty is so high that its results are not to be trusted."""
        for signal in (state.current_changed, state.input_changed, state.forest_changed):
            signal.connect(self._compare)

    def _compare(self) -> None:
        state = self.state
        state.runner.cancel(COMPARING)
        self._show(False)
        image, forest = state.current, state.forest
        if image is None or forest is None:
            return
        if image.annotation.is_painted and state.forest_is_own and not state.outdated:
            return  # it is one of the training images
        pixels, channels = image.image, image.channels

        def work(_: Progress) -> bool:
            from ...api.novelty import SUSPECT  # detection is slow to import

            with suppress(InputError):  # an image that does not fit the forest is reported with its result
                return (se.novelty(pixels, forest, channels=channels) or 0) > SUSPECT
            return False

        state.runner.start(COMPARING, "Checking the image", work, self._show)

    def _show(self, is_unfamiliar: bool) -> None:
        if is_unfamiliar != self.is_unfamiliar:
            self.is_unfamiliar = is_unfamiliar
            self.changed.emit()
