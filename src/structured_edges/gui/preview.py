"""The edge layer: which part of which image it shows, and keeping it up to date."""

from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

from psygnal import Signal

from ..errors import InputError
from ..forest.model import Forest
from ..image.windows import Box
from . import results
from .controls import delay
from .layers import ImageSelection

if TYPE_CHECKING:
    from .state import Session

SLICE, ALL, VOLUME = "This slice", "All slices", "All slices, as a volume"
VIEW_SIDE = 3072
"""Of a lazy or very large image, at most this side is computed at once."""
MOST_PIXELS = 1 << 30


@dataclass(frozen=True)
class Options:
    multiscale: bool = False
    sharpen: int = 0
    nms: bool = False
    scope: str = SLICE

    def keywords(self, subject: ImageSelection, forest: Forest) -> dict[str, Any]:
        """Return the arguments that `detect` and `segment` share."""
        volume = self.scope == VOLUME and len(subject.shape) > 2
        size = subject.voxel_size(forest.learnt.pixel_size) if volume else subject.pixel_size
        return {"multiscale": self.multiscale, "sharpen": self.sharpen, "pixel_size": size, "volume": volume}


def covered(subject: ImageSelection, viewer: Any, scope: str, quick: bool = False) -> Box:
    """Return the box that a scope stands for. Of a large slice that is lazy, or must be `quick`, it is the view."""
    if scope != SLICE and len(subject.shape) > 2:
        if prod(subject.shape) > MOST_PIXELS:
            raise InputError("The whole result would not fit in memory: use “Process files” to write it to disk.")
        return subject.box
    if prod(subject.shape[-2:]) > (1 << 21 if quick or subject.lazy else 1 << 28):
        return subject.in_view(viewer, VIEW_SIDE)
    return subject.current_slice(viewer)


class Preview:
    """Once asked to show an image's edges, it follows the forest, the options, the slice and the view."""

    options_changed = Signal()

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.options, self.threshold = Options(), 0.3
        self.subject: ImageSelection | None = None
        self._box: Box | None = None
        self._quick = False
        self._touched: set[str] = set()
        self._timer = delay(120, self._follow)
        viewer = session.viewer
        for event in (viewer.dims.events.point, viewer.scene.camera.events.center, viewer.scene.camera.events.zoom):
            event.connect(self._moved)

    def adopt(self, forest: Forest) -> None:
        """Take a new forest's own settings, except those that the user has chosen."""
        own = {name: getattr(forest.settings, name) for name in {"multiscale", "sharpen"} - self._touched}
        self.options = replace(self.options, **own)
        if "threshold" not in self._touched:
            self.threshold = forest.learnt.threshold
        self._box = None
        self.session.runner.cancel("edges")
        self.options_changed.emit()

    def choices(self) -> dict[str, Any]:
        """Return what the user has chosen in place of the forest's own."""
        now = {"multiscale": self.options.multiscale, "sharpen": self.options.sharpen, "threshold": self.threshold}
        return {name: value for name, value in now.items() if name in self._touched}

    def reset(self) -> None:
        """Forget the user's choices, for a forest that has nothing to do with the last."""
        self._touched.clear()

    def change(self, **changes: Any) -> None:
        self._touched |= changes.keys()
        self.options = replace(self.options, **changes)
        self.options_changed.emit()
        if self.subject is not None and "scope" not in changes:
            self.show(self.subject, self._quick)

    def set_threshold(self, threshold: float) -> None:
        self._touched.add("threshold")
        self.threshold = threshold
        self._apply_threshold()

    def _apply_threshold(self) -> None:
        if self.subject and (layer := results.find(self.session.viewer, self.subject, results.EDGES)) is not None:
            layer.contrast_limits = min(self.threshold, 0.99), min(self.threshold + 0.5, 1)

    def show(self, subject: ImageSelection, quick: bool = False) -> None:
        from .state import tasks

        session, forest = self.session, self.session.ready()[1]
        box = covered(subject, session.viewer, SLICE if quick else self.options.scope, quick)
        options = replace(self.options, scope=SLICE) if quick else self.options
        keywords = {**options.keywords(subject, forest), "nms": options.nms}
        self.subject, self._box, self._quick = subject, box, quick

        def done(edges: Any) -> None:
            session.show(subject, results.EDGES, edges, box)
            self._apply_threshold()
            if box[-2:] != subject.box[-2:]:
                session.runner.say(f"Edges follow the view, at full resolution, up to {VIEW_SIDE} pixels across.")

        session.runner.start(
            "edges", "Detecting edges", lambda progress: tasks().edges(subject, forest, box, keywords, progress), done
        )

    def stop(self) -> None:
        self.subject = self._box = None
        self._timer.stop()
        self.session.runner.cancel("edges")

    def forget(self, layer: Any) -> None:
        """Stop if the image or its edge layer has been removed."""
        if self.subject and (
            layer in self.subject.layers or results.source_of(layer, results.EDGES) is self.subject.layer
        ):
            self.stop()

    def _moved(self, _event: Any) -> None:
        if self.subject is not None:
            self._timer.start()

    def _follow(self) -> None:
        if self.subject is None or self._box is None or self._box == self.subject.box:
            return
        wanted = covered(self.subject, self.session.viewer, SLICE, self._quick)
        if not all(old.start <= new.start and new.stop <= old.stop for old, new in zip(self._box, wanted, strict=True)):
            self.session.runner.attempt(self.show, self.subject, self._quick or self.options.scope != SLICE)
