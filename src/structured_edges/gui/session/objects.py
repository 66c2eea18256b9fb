"""The objects of the current image, with the user's painting imposed on them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from psygnal import Signal

import structured_edges as se

from ...errors import InputError
from ...image.windows import Box, overlap_box, relative_box
from ...runtime.workers import Progress
from .edges import Edges
from .follower import Follower
from .images import TrainingImage
from .state import OBJECTS, Result, State

if TYPE_CHECKING:
    from ...segmentation.corrections import CorrectedObjects
    from ...segmentation.hierarchy import Hierarchy

SELECTING = "select objects"


@dataclass(frozen=True)
class Candidates:
    """The hierarchy of a box of the image, from which objects are selected at once."""

    box: Box
    hierarchy: "Hierarchy"
    volume: bool


class Objects(Follower):
    """Finds the objects, and keeps them true to the annotation stroke by stroke."""

    role = OBJECTS
    edited = Signal()
    """The labels of `corrected` have changed."""

    def __init__(self, state: State, edges: Edges) -> None:
        super().__init__(state)
        self._edges = edges
        self.limits: dict[str, Any] = {}
        """Any of merge and min_size that the user has set."""
        self.link: bool | None = None
        """Whether a volume's objects are found slice by slice and then linked. None leaves it to the forest."""
        self.candidates: Candidates | None = None
        self.corrected: CorrectedObjects | None = None
        """All the objects in the box of `candidates`."""
        self._hidden = np.zeros(0, int)
        self._sizes = np.zeros(1, int)
        """The pixels on screen of each label."""
        self._pending: list[Box] = []
        self._selecting_from: Candidates | None = None
        state.painted.connect(self._painted)

    @property
    def merge(self) -> float:
        forest = self.state.forest
        return self.limits.get("merge", forest.learnt.merge if forest else 0.5)

    def options(self) -> dict[str, Any]:
        """Return the arguments of `build_hierarchy` for the current image."""
        options = self.state.input_options(self.state.volume) | self._edges.detection_options()
        return options | ({"link": self.link} if self.state.volume else {})

    def require(self) -> tuple[Candidates, "CorrectedObjects"]:
        if self.candidates is None or self.corrected is None:
            busy = self.runner.is_running(self.role) or self.runner.is_running(SELECTING)
            raise InputError("The objects are still being found." if busy else "Press Find objects first.")
        return self.candidates, self.corrected

    def set_merge(self, merge: float) -> None:
        self.limits["merge"] = round(merge, 3)
        self._select(self.candidates)

    def set_min_size(self, pixels: int | None) -> None:
        """None leaves the smallest size to the forest."""
        self.limits["min_size"] = pixels
        self._select(self.candidates)

    def set_link(self, link: bool | None) -> None:
        self.link = link
        self.changed.emit()
        self.refresh()

    def reset(self) -> None:
        """Forget the user's choices, for a forest that has nothing to do with the last."""
        self.limits.clear()

    def hide(self, labels: np.ndarray) -> None:
        """Leave these objects, and no others, off the screen."""
        if not np.array_equal(labels, self._hidden):
            self._hidden = labels
            self._show()

    def _compute(self, box: Box, delay: float) -> None:
        image = self.state.require_image().image
        forest = self.state.require_forest()
        options = self.options()
        self.runner.start(
            self.role,
            "Finding objects",
            lambda progress: se.build_hierarchy(image, forest, region=box, progress=progress, **options),
            lambda hierarchy: self._select(Candidates(box, hierarchy, options["volume"])),
            delay=delay,
        )

    def _select(self, candidates: Candidates | None) -> None:
        """Select objects among the candidates, and impose the annotation. Until that is done the old ones stay."""
        self.changed.emit()
        if self.runner.is_running(SELECTING) and candidates is self.candidates:
            candidates = self._selecting_from
        if candidates is None:
            return
        self._selecting_from = candidates
        annotation = self.state.require_image().annotation
        content = annotation.content
        painting = annotation.read(candidates.box)
        limits = dict(self.limits)
        self._pending = []

        def work(progress: Progress) -> "CorrectedObjects":
            found = candidates.hierarchy.select(**limits, progress=progress)
            return se.CorrectedObjects(
                np.asarray(found.labels),
                painting,
                content.meaning,
                complete=content.complete_mask(candidates.box),
                volume=candidates.volume,
                confidence=found.confidence,
            )

        def done(corrected: "CorrectedObjects") -> None:
            self.candidates = candidates
            self.corrected = corrected
            self._hidden = np.zeros(0, int)
            for box in self._pending:  # these were painted while the job ran
                self._update(box)
            self._show()
            self.edited.emit()

        self.runner.start(SELECTING, "Finding objects", work, done, compiled=False)

    def _show(self) -> None:
        if self.candidates is not None and self.corrected is not None:
            shown = self._visible(self.corrected.labels)
            self._sizes = np.bincount(shown.ravel())
            self.state.show_result(self.role, Result(self.candidates.box, shown, count=self._count()))
        self.changed.emit()

    @property
    def shown_labels(self) -> np.ndarray:
        """The labels of the objects on screen."""
        return np.flatnonzero(self._sizes[1:]) + 1

    def _count(self) -> int:
        return len(self.shown_labels)

    def _visible(self, labels: np.ndarray) -> np.ndarray:
        return np.where(np.isin(labels, self._hidden), 0, labels) if len(self._hidden) else labels.copy()

    def _painted(self, image: TrainingImage, box: Box | None) -> None:
        if image is not self.state.current:
            return
        # An outline on one plane of a volume belongs to a 3D object, which only imposing anew finds.
        if box is None or (self.state.volume and any(axis.stop - axis.start == 1 for axis in box[-3:])):
            return self._select(self.candidates)
        self._pending.append(box)
        changed = self._update(box)
        if changed is not None and self.corrected is not None:
            result = self.state.results[self.role]
            after = self._visible(self.corrected.labels[changed])
            length = max(len(self._sizes), int(after.max()) + 1)
            self._sizes = np.pad(self._sizes, (0, length - len(self._sizes)))
            self._sizes += np.bincount(after.ravel(), minlength=length)
            self._sizes -= np.bincount(result.data[changed].ravel(), minlength=length)
            result.data[changed] = after
            result.count = self._count()
            self.state.result_patched.emit(self.role, changed)
            self.edited.emit()

    def _update(self, box: Box) -> Box | None:
        """Impose the annotation of a box of the image. Return where the labels may have changed."""
        if self.candidates is None or self.corrected is None:
            return None
        shared = overlap_box(box, self.candidates.box)
        if shared is None:
            return None
        painting = self.state.require_image().annotation.read(shared)
        return self.corrected.update(relative_box(shared, self.candidates.box), painting)

    def _forget(self) -> None:
        self.candidates = self.corrected = None
        self.runner.cancel(SELECTING)
        super()._forget()
        self.edited.emit()
