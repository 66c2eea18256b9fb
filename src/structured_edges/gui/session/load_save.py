"""Opening images, forests and projects, saving the last two, and restoring painting after a crash."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from psygnal import Signal

import structured_edges as se

from ...annotation.entries import UnusedLabels
from ...errors import InputError
from ...files.names import image_name
from ...image.image import Image
from ...image.stack import Channels, as_stack
from ...runtime.workers import Progress
from .edges import Edges
from .entries import Snapshot, restore_entry
from .images import TrainingImage, arrange_image
from .jobs import WRITING
from .objects import Objects
from .recovery import Abandoned, Recovery, find_abandoned
from .state import Scope, State
from .tracing import Tracing
from .training import FOREST, Training

if TYPE_CHECKING:
    from ...api.project import Project
    from ...forest.model import Forest

OPENING = "opening"
OWN, OUTDATED, FOREIGN = "own", "outdated", "foreign"
"""How a project's forest stands to its painting. Each entry's view records this."""


def as_training_image(name: str, image: Image, path: str, series: int | None = None) -> TrainingImage:
    """Return a file's image, ready to be shown. Three channels of 8 bits that the file keeps together are RGB."""
    arranged = arrange_image(image)
    is_rgb = image.axes.endswith("C") and arranged.data.shape[-1] == 3 and image.data.dtype == np.uint8
    return TrainingImage(name, arranged, str(Path(path).absolute()), series, view={"rgb": is_rgb})


def read_images(path: str) -> list[TrainingImage]:
    """Return every image of a file, or the frames of a folder as one film. Of several, no pixel is read yet."""
    name = image_name(Path(path))
    titles = se.list_series(path)
    if len(titles) == 1:
        return [as_training_image(name, se.read_image(path), path)]
    return [
        as_training_image(f"{title}: {name}", se.read_image(path, series=series, lazy=True), path, series)
        for series, title in enumerate(titles)
    ]


class LoadSave:
    changed = Signal()
    forest_ready = Signal()
    """A forest has been trained or loaded."""
    spares_loaded = Signal(list)
    """Gives the labels that a project kept without an image, to be shown as layers."""

    def __init__(
        self, state: State, training: Training, edges: Edges, objects: Objects, tracing: Tracing, recovery: Recovery
    ) -> None:
        self.state = state
        self.runner = state.runner
        self._training = training
        self._edges = edges
        self._objects = objects
        self._tracing = tracing
        self._recovery = recovery
        self.project_path: str | None = None
        """Where Save writes without asking."""
        self._saved_fingerprint: object = None
        self.abandoned: Abandoned | None = find_abandoned()
        """Painting that an earlier session left unsaved, while it is on offer."""
        training.trained.connect(lambda forest, revision: self._use_forest(forest, None, revision))

    # Images

    def open_images(self, paths: Sequence[str], series: int | None = None, channels: Channels = None) -> None:
        """Add the images of some files, and show the first, or this `series`. Those that are open stay as they are.

        With `channels`, those are ticked in the image that is shown.
        """

        def work(_: Progress) -> tuple[list[TrainingImage], list[str]]:
            images, failures = [], []
            for path in paths:
                try:
                    images += read_images(path)
                except InputError as error:
                    failures.append(str(error))
            return images, failures

        def done(result: tuple[list[TrainingImage], list[str]]) -> None:
            images, failures = result
            is_open = {(image.path, image.series): image for image in self.state.images if image.path}
            images = [is_open.get((image.path or "", image.series), image) for image in images]
            for image in images:
                if image not in self.state.images:
                    self.state.add_image(image)
            if images:
                self.state.choose_image(next((image for image in images if image.series == series), images[0]))
                if channels is not None:
                    chosen = as_stack(self.state.require_image().image, channels=channels).chosen_channels
                    self.state.choose_channels(chosen)
                self.state.feature(self.state.featured)
            if failures:
                raise InputError("\n".join(failures))
            if len(images) > 1:
                self.runner.say(f"Opened {len(images)} images. Choose among them at the top.")

        self.runner.start(f"{OPENING} {paths}", "Opening", work, done, compiled=False)

    # Forests

    def load_forest(self, source: str) -> None:
        """Use a forest from a file, or a bundled one by its name."""
        self._training.set_live(False)
        self.runner.start(FOREST, "Loading", lambda _: se.load(source), lambda each: self._use_forest(each, source))

    def _use_forest(self, forest: "Forest | None", source: str | None, revision: int | None = None) -> None:
        """Change the forest. What the user has tuned stays only through retraining."""
        if source is not None or not self.state.forest_is_own:
            self._edges.reset()
            self._objects.reset()
            self._tracing.reset()
        self.state.use_forest(forest, source, revision)
        if forest is not None:
            self.forest_ready.emit()

    def tuned_forest(self) -> "Forest":
        """Return the forest with the values that the user has tuned as its own."""
        forest = self.state.require_forest()
        values = self._edges.chosen | self._objects.limits
        if "threshold" in self._tracing.limits:
            values["line_threshold"] = self._tracing.threshold
        size = values.pop("min_size", None)
        if size:
            candidates = self._objects.candidates
            values["min_size"] = forest.learnt.unscale_min_size(
                size, candidates.hierarchy.zoom if candidates else (1, 1)
            )
        return forest.with_values(**values)

    def save_forest(self, path: str, then: Callable[[], object] | None = None) -> None:
        forest = self.state.forest
        tuned = self.tuned_forest()

        def done(_: None) -> None:
            self.state.mark_saved(path, forest)
            self.runner.say(f"Saved {path}")
            if then is not None:
                then()

        self.runner.start(WRITING + path, "Saving", lambda _: tuned.save(path), done, compiled=False)

    # Projects

    def _fingerprint(self) -> object:
        return self.state.revision, self.state.forest, list(self.state.images)

    @property
    def project_is_current(self) -> bool:
        """Whether the project's file holds the images, the painting and the forest as they are now."""
        return self._saved_fingerprint == self._fingerprint()

    def prepare_project(self, spares: Sequence[UnusedLabels] = ()) -> Callable[[], "Project"]:
        """Return a function that makes a project of the work as it is at this moment."""
        state = self.state
        standing = FOREIGN if not state.forest_is_own else OUTDATED if state.outdated else OWN
        snapshots = [Snapshot.of(image) for image in state.images]
        for snapshot, image in zip(snapshots, state.images, strict=True):
            snapshot.view.update(forest=standing, current=image is state.current)
        preset = self._training.preset
        settings = self._training.project_settings()
        forest = None if state.forest is None else self.tuned_forest()
        return lambda: se.Project([each.entry() for each in snapshots], preset, settings, forest, list(spares))

    def save_project(
        self,
        path: str,
        spares: Sequence[UnusedLabels] = (),
        remarks: Sequence[str] = (),
        then: Callable[[], object] | None = None,
    ) -> None:
        """Save all open images, painted or not, with the settings and the forest."""
        make_project = self.prepare_project(spares)
        forest = self.state.forest
        revision = self.state.revision
        fingerprint = self._fingerprint()

        def work(_: Progress) -> list[str]:
            project = make_project()
            project.save(path)
            return [entry.name for entry in project.left_out() if entry.path is None]

        def done(left_out: list[str]) -> None:
            self.project_path = path
            self._saved_fingerprint = fingerprint
            self.state.mark_saved(path, forest, revision)
            missing = [f"“{name}” is too large to go in: keep it, and open it before the project." for name in left_out]
            self.runner.say("\n".join([f"Saved {path}", *remarks, *missing]))
            if then is not None:
                then()

        self.runner.start(WRITING + path, "Saving", work, done, compiled=False)

    def open_project(self, path: str) -> None:
        """Put a project in the place of the painted images, the settings and the forest."""
        stand_ins = {image.name: image.image for image in self.state.images}

        def work(_: Progress) -> tuple["Project", list[TrainingImage]]:
            project = se.Project.load(path)
            try:
                return project, [restore_entry(entry, stand_ins.get(entry.name)) for entry in project.entries]
            except InputError:
                raise
            except (KeyError, TypeError, ValueError, IndexError):
                raise InputError(f"{Path(path).name} is damaged: its layers cannot be rebuilt.") from None

        self._training.set_live(False)
        self.runner.cancel(FOREST)
        self.runner.start(OPENING, "Opening", work, lambda read: self._adopt_project(path, *read), compiled=False)

    def _adopt_project(self, path: str, project: "Project", images: list[TrainingImage]) -> None:
        state = self.state
        names = {image.name for image in images}
        # An image that was only opened is no part of the work that this project replaces.
        replaced = [
            image for image in state.images if self.project_path or image.annotation.is_painted or image.name in names
        ]
        state.use_forest(None)
        state.replace_images(replaced, images)
        settings = dict(project.settings)
        if settings.pop("volume", False):
            state.set_scope(Scope.VOLUME)
        self._training.configure(project.preset, settings)
        self.project_path = path
        self.spares_loaded.emit(project.spares)
        standing = images[0].view.get("forest", OWN) if images else FOREIGN
        revision = {OWN: state.revision, OUTDATED: state.revision - 1}.get(standing)
        self._use_forest(project.forest, path, revision)
        self._saved_fingerprint = self._fingerprint() if state.images == images else None
        state.mark_saved(path, project.forest, state.revision)

    # After a crash

    def restore_abandoned(self) -> None:
        abandoned = self.abandoned
        if abandoned is None:
            return

        def done(images: list[TrainingImage]) -> None:
            paths = {(image.path, image.series) for image in images if image.path}
            same_files = [
                image
                for image in self.state.images
                if (image.path, image.series) in paths and not image.annotation.is_painted
            ]
            self.state.replace_images(same_files, images)
            self._recovery.take_over(abandoned)
            self._offer_next()
            self.runner.say("Your painting is back. Save it as a project, and press Train for its forest.")

        self.runner.start(OPENING, "Restoring", lambda _: abandoned.read(), done, compiled=False)

    def discard_abandoned(self) -> None:
        if self.abandoned is not None:
            self.runner.cancel(OPENING)
            self.abandoned.delete()
            self._offer_next()

    def _offer_next(self) -> None:
        self.abandoned = find_abandoned()
        self.changed.emit()
