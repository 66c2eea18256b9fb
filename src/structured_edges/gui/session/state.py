"""What all steps share: the images, the forest, the slices to work on, and the results on screen."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from psygnal import Signal

from ...errors import InputError
from ...image.image import Image
from ...image.input_spec import match_channels
from ...image.stack import as_stack
from ...image.windows import Box, box_shape
from .images import TrainingImage
from .jobs import Runner

if TYPE_CHECKING:
    from ...forest.model import Forest

NO_FOREST = "There is no forest yet: paint some objects and press Train, or load a forest."
EDGES, OBJECTS, LINES = "Edges", "Objects", "Lines"
LESSON, ERRORS, UNCERTAINTY = "To be learnt", "Errors", "Uncertainty"
"""The roles of results, which are also the names of their layers."""
VIEW_SIDE = 3072
"""Of a very large slice, only the part on screen is computed, up to this many pixels across."""
QUICK_PIXELS, LAZY_PIXELS, SLICE_PIXELS, STACK_PIXELS = 1 << 23, 1 << 26, 1 << 28, 1 << 30
"""The most that is computed at once: unasked, of a lazy slice, of a slice in memory, and of a whole stack."""


class Scope(Enum):
    """Which slices of a stack are worked on."""

    SLICE = "The slice on screen"
    ALL = "All, one by one"
    VOLUME = "All, as a 3D volume"


@dataclass
class Result:
    """Something computed for a box of the current image."""

    box: Box
    data: np.ndarray
    threshold: float = 0.0
    """Values below this are not shown."""
    count: int = 0
    """How many objects or lines it has."""
    owners: np.ndarray | None = None
    """Of lines, whose `data` are straight segments: the line of each."""


def limit_view(view: Box) -> Box:
    """Return the middle of a view, at most VIEW_SIDE across."""
    plane = []
    for axis in view[-2:]:
        start = max(axis.start, (axis.start + axis.stop - VIEW_SIDE) // 2)
        plane.append(slice(start, min(axis.stop, start + VIEW_SIDE)))
    return (*view[:-2], *plane)


class State:
    """The shared state. It is read freely, and changed only through its methods, which emit the signals."""

    images_changed = Signal()
    """An image has been added, removed or renamed, or another has become the current one."""
    current_changed = Signal()
    input_changed = Signal()
    """The current image's pixels, ticked channels or pixel size have changed, or the scope has."""
    painted = Signal(object, object)
    """Gives the image whose annotation has changed, and the box or None."""
    training_set_changed = Signal()
    forest_changed = Signal()
    view_changed = Signal()
    result_changed = Signal(str)
    result_patched = Signal(str, object)
    """Gives the role, and the box of the result's data that has changed in place."""
    featured_changed = Signal()
    pointed = Signal(object, bool)
    """Gives a box of the current image to mark, or None for no mark, and whether to move the view there."""
    saved = Signal()

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.images: list[TrainingImage] = []
        self.current: TrainingImage | None = None
        self.view: Box = ()
        """The part of the current image that is on screen. It is one slice thick."""
        self.sideways = False
        """Whether the viewer shows a side view or 3D, for which one slice is not enough."""
        self.scope = Scope.SLICE
        self.forest: Forest | None = None
        self.forest_source: str | None = None
        """The file or bundled name that holds this forest, if any does."""
        self.revision = 0
        """Counts the changes to what would be learnt."""
        self.forest_revision: int | None = None
        """The revision that the forest was trained on, or None if it was not trained on these images."""
        self.saved_revision = 0
        self.results: dict[str, Result] = {}
        self.featured = EDGES
        """The role that is in view. The other results that would cover the image are hidden."""

    # Images

    @property
    def training_set(self) -> list[TrainingImage]:
        return [image for image in self.images if image.annotation.is_painted]

    def require_image(self) -> TrainingImage:
        if self.current is None:
            raise InputError("Open an image first.")
        return self.current

    def add_image(self, image: TrainingImage, as_saved: bool = False) -> None:
        """Add an image. Unless it comes `as_saved`, the channels of the current image or of the forest are ticked."""
        if not as_saved:
            image.channels = None if self.current is None else image.same_channels(self.current)
            self._tick_forest_channels(image)
        self.images.append(image)
        image.annotation.changed.connect(lambda box: self._annotation_changed(image, box))
        self.images_changed.emit()
        if image.annotation.is_painted:
            self._training_set_changed()

    def remove_image(self, image: TrainingImage) -> None:
        self.images.remove(image)
        image.annotation.changed.disconnect()
        if image is self.current:
            self.choose_image(self.images[-1] if self.images else None)
        self.images_changed.emit()
        if image.annotation.is_painted:
            self._training_set_changed()

    def replace_images(self, old: list[TrainingImage], new: list[TrainingImage]) -> None:
        """Put saved images in the place of some that are open, and show the one that was current."""
        for image in new:
            self.add_image(image, as_saved=True)
        if new:
            self.choose_image(next((image for image in new if image.view.pop("current", False)), new[0]))
        for image in old:
            self.remove_image(image)

    def choose_image(self, image: TrainingImage | None) -> None:
        if image is self.current:
            return
        for role in list(self.results):
            self.drop_result(role)
        self.point_at(None)
        self.current = image
        self.view = () if image is None else (*(slice(0, 1) for _ in image.shape[:-2]), *image.box[-2:])
        self.current_changed.emit()
        self.images_changed.emit()

    def rename_image(self, image: TrainingImage, name: str) -> None:
        image.name = name
        self.images_changed.emit()

    def update_image(self, image: TrainingImage, pixels: Image) -> None:
        """Give an image other pixels of the same shape, or other steps."""
        image.image = pixels
        self._inputs_changed([image])

    def set_pixel_size(self, width: float | None) -> None:
        """Set the width of the current image's pixels, in micrometres. They keep their shape. None or 0 is unknown."""
        image = self.require_image()
        pixels = image.image
        steps = pixels.steps if pixels.pixel_size else pixels.bare_steps
        aspect = steps.get("Y", 1.0) / steps.get("X", 1.0)
        image.view["typed_pixel_size"] = True
        self.update_image(image, pixels.with_pixel_size((width * aspect, width) if width else None))

    def set_slice_spacing(self, step: float | None) -> None:
        """Set the current image's step along z, in micrometres. None or 0 is unknown."""
        image = self.require_image()
        steps = {axis: size for axis, size in image.image.steps.items() if axis != "Z"}
        axes = image.image.axes
        if step and image.can_be_volume:
            steps["Z"] = step
            axes = f"{axes[:-4]}Z{axes[-3:]}"
        image.view["typed_pixel_size"] = True
        self.update_image(image, replace(image.image, axes=axes, steps=steps))

    def choose_channels(self, channels: tuple[int, ...]) -> None:
        """Tick these channels of the current image, and the same ones in the other images."""
        image = self.require_image()
        if not channels:
            raise InputError("At least one channel must be ticked.")
        ticked = None if len(channels) == image.channel_count else channels
        if ticked == image.channels:
            return
        image.channels = ticked
        alike = [
            other
            for other in self.images
            if other.channel_count == image.channel_count or other.same_channels(image) is not None
        ]
        for other in alike:
            other.channels = other.same_channels(image)
        self._inputs_changed(alike)

    def _tick_forest_channels(self, image: TrainingImage) -> None:
        if self.forest is not None and image.channels is None and not image.annotation.is_painted:
            with suppress(InputError):  # it is reported when the forest is used
                chosen = match_channels(as_stack(image.image), self.forest.input_spec).chosen_channels
                image.channels = chosen if 0 < len(chosen) < image.channel_count else None

    def _inputs_changed(self, images: list[TrainingImage]) -> None:
        if any(image.annotation.is_painted for image in images):
            self._training_set_changed()
        if self.current in images:
            self.input_changed.emit()

    def _annotation_changed(self, image: TrainingImage, box: Box | None) -> None:
        self._training_set_changed()
        self.painted.emit(image, box)

    def _training_set_changed(self) -> None:
        self.revision += 1
        self.training_set_changed.emit()

    # The part that is worked on

    @property
    def volume(self) -> bool:
        """Whether the current image is worked on in 3D."""
        return self.scope is Scope.VOLUME and (self.current is None or self.current.can_be_volume)

    @property
    def trains_on_volumes(self) -> bool:
        """Whether a new forest is to learn in 3D, for which every painted image must be a volume."""
        painted = self.training_set
        return self.scope is Scope.VOLUME and bool(painted) and all(image.can_be_volume for image in painted)

    def set_scope(self, scope: Scope) -> None:
        if scope is not self.scope:
            self.scope = scope
            self.input_changed.emit()

    def look_at(self, view: Box, sideways: bool = False) -> None:
        if (view, sideways) != (self.view, self.sideways):
            self.view = view
            self.sideways = sideways
            self.view_changed.emit()

    def region(self, asked: bool) -> Box:
        """Return the box to compute a result for. More is done where the user has `asked` than in passing."""
        image = self.require_image()
        if not image.is_stack or (self.scope is Scope.SLICE and not self.sideways):
            return self.slice_region(asked)
        box = (*self.view[:-3], *image.box[-3:]) if self.scope is Scope.SLICE else image.box
        if prod(box_shape(box)) > STACK_PIXELS:
            raise InputError("All slices would not fit in memory: work on the slice on screen, or use Process files.")
        return box

    def slice_region(self, asked: bool = False) -> Box:
        """Return the slice on screen or, if that is very large, the part of it that is in view."""
        image = self.require_image()
        most = QUICK_PIXELS if not asked else LAZY_PIXELS if image.is_lazy else SLICE_PIXELS
        if prod(image.shape[-2:]) <= most:
            return (*self.view[:-2], *image.box[-2:])
        return limit_view(self.view)

    def input_options(self, volume: bool) -> dict[str, Any]:
        """Return the arguments that say how the forest is to read the current image."""
        image = self.require_image()
        pixel_size = image.pixel_size(volume, self.require_forest().learnt.pixel_size)
        return {"channels": image.channels, "pixel_size": pixel_size, "volume": volume}

    # The forest

    @property
    def forest_is_own(self) -> bool:
        return self.forest is not None and self.forest_revision is not None

    @property
    def outdated(self) -> bool:
        """Whether the painting has changed since the forest was trained on it."""
        return self.forest_is_own and self.forest_revision != self.revision

    def require_forest(self) -> "Forest":
        if self.forest is None:
            raise InputError(NO_FOREST)
        return self.forest

    def use_forest(self, forest: "Forest | None", source: str | None = None, revision: int | None = None) -> None:
        """Change the forest. `source` is where it was read from, and `revision` the painting that it learnt from."""
        self.forest = forest
        self.forest_source = source
        self.forest_revision = revision
        for image in self.images:
            self._tick_forest_channels(image)
        self.forest_changed.emit()

    # Unsaved work

    @property
    def painting_is_unsaved(self) -> bool:
        return self.revision != self.saved_revision and bool(self.training_set)

    @property
    def forest_is_unsaved(self) -> bool:
        return self.forest is not None and self.forest_source is None

    def mark_saved(self, path: str, forest: "Forest | None", revision: int | None = None) -> None:
        """Note that a file now holds this forest and, if a `revision` is given, that painting."""
        if forest is self.forest:
            self.forest_source = path
        elif self.forest_source == path:
            self.forest_source = None
        if revision is not None:
            self.saved_revision = revision
        self.saved.emit()

    # Results

    def show_result(self, role: str, result: Result) -> None:
        self.results[role] = result
        self.result_changed.emit(role)

    def drop_result(self, role: str) -> None:
        if self.results.pop(role, None) is not None:
            self.result_changed.emit(role)

    def feature(self, role: str) -> None:
        """Bring a result into view, on its image."""
        self.featured = role
        self.featured_changed.emit()

    def point_at(self, box: Box | None, go: bool = False) -> None:
        self.pointed.emit(box, go)
