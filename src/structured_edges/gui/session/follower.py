"""The base of the results that, once asked for, follow the image, the forest, the slice and the view."""

from abc import ABC, abstractmethod

from psygnal import Signal

from ...image.windows import Box
from .state import State

VIEW_DELAY = 0.1
"""Seconds for which the view must rest before a result is computed for it."""


def holds(outer: Box, inner: Box) -> bool:
    """Say whether one box lies wholly within another."""
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


class Follower(ABC):
    """A result of the forest on the current image. Subclasses say how it is computed."""

    changed = Signal()
    """An option or the result has changed."""
    role: str
    """The key of the result in `State.results`, and the lane of its job."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.runner = state.runner
        self.following = False
        self._asked = False
        self._paused = False
        self._box: Box | None = None
        state.current_changed.connect(self._image_changed)
        state.input_changed.connect(self.refresh)
        state.forest_changed.connect(self.refresh)
        state.view_changed.connect(self._view_changed)

    @abstractmethod
    def _compute(self, box: Box, delay: float) -> None:
        """Start the job, in the lane `role`, that shows the result for a box."""

    def _forget(self) -> None:
        """Drop what has been computed, and stop computing."""
        self._box = None
        self.runner.cancel(self.role)
        self.state.drop_result(self.role)
        self.changed.emit()

    def find(self) -> None:
        """Compute the result because the user has asked for it, and bring it into view."""
        self.state.require_forest()
        self._start(self.state.region(asked=True))
        self.following = self._asked = True
        self.state.feature(self.role)

    def find_unless_found(self) -> None:
        """Do as `find`, unless the result covers all that it would."""
        if self._box is None or not holds(self._box, self.state.region(asked=True)):
            self.find()
        self._asked = True
        self.follow()

    def follow(self) -> None:
        """Bring the result into view, now or as soon as there are an image and a forest."""
        self.following = True
        self.state.feature(self.role)
        if self._box is None:
            self.refresh()
        else:
            self._view_changed()

    def set_paused(self, paused: bool) -> None:
        """While it is paused, a result that no longer holds is dropped instead of being computed again."""
        self._paused = paused

    def stop(self) -> None:
        self.following = self._asked = False
        self._forget()

    def refresh(self) -> None:
        if self._paused or self.state.current is None or self.state.forest is None:
            self._forget()
        elif self.following:
            self.runner.attempt(lambda: self._start(self.state.region(self._asked)))

    def _start(self, box: Box, delay: float = 0) -> None:
        self._box = box
        self._compute(box, delay)

    def _image_changed(self) -> None:
        self._asked = False
        self._forget()
        self.refresh()

    def _view_changed(self) -> None:
        if self.following and not self._paused and self._box is not None:
            self.runner.attempt(self._cover_view, self._box)

    def _cover_view(self, box: Box) -> None:
        wanted = self.state.region(self._asked)
        if not holds(box, wanted):
            self._start(wanted, VIEW_DELAY)
