"""Keeps the session's images and napari's image layers in step.

A layer that the user adds becomes an image, and stays the user's. An image that the session opens gets layers only
while it is the current one, so that they do not pile up.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from napari.layers import Image as ImageLayer
from napari.layers import Layer
from psygnal import Signal

from ...errors import InputError
from ...image.image import UNKNOWN, Image
from ...settings import MAX_CHANNELS
from ..session.images import TrainingImage, arrange_image, carry_painting
from ..session.load_save import as_training_image
from ..session.state import State
from .composite import add_composite, choose_placement
from .editing import remove_layer, set_visible
from .placement import Placement, describe_axes, grid_shape, is_unplaced, move_layer, read_placement
from .reading import add_file_facts, are_channels, find_file, group_channels, name_layers, read_layers

PLACING_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")
AS_IT_IS, SEVERAL_LAYERS = "as it is", "several layers"
"""The ways to find an image's channels, besides the number of an axis."""


@dataclass
class Shown:
    """The layers of an image."""

    layers: list[ImageLayer]
    is_ours: bool


class Sources:
    moved = Signal()
    """The current image's layers have been made, or placed anew."""

    def __init__(self, viewer: Any, state: State, is_result: Callable[[Layer], bool]) -> None:
        self.viewer = viewer
        self.state = state
        self._is_result = is_result
        self._shown: dict[TrainingImage, Shown] = {}
        self._seen: set[ImageLayer] = set()
        self._is_moving = False
        state.current_changed.connect(self._show_current)
        state.images_changed.connect(self._drop_closed)
        state.input_changed.connect(self._follow_options)
        state.featured_changed.connect(self._reveal)

    @property
    def layers(self) -> list[ImageLayer]:
        """The layers of the current image."""
        shown = self._shown.get(self.state.current) if self.state.current else None
        return [layer for layer in shown.layers if layer in self.viewer.layers] if shown else []

    @property
    def layer(self) -> ImageLayer | None:
        """One layer that has the current image's grid."""
        return next(iter(self.layers), None)

    @property
    def placement(self) -> Placement:
        layer = self.layer
        return choose_placement(self.state.require_image()) if layer is None else read_placement(layer)

    def image_of(self, layer: Layer | None) -> TrainingImage | None:
        return next((image for image, shown in self._shown.items() if layer in shown.layers), None)

    def note_looks(self) -> None:
        """Record how the images are coloured, for a project or for when they are shown again."""
        for image, shown in self._shown.items():
            image.view["channels"] = [{"name": layer.name, "colormap": layer.colormap.name} for layer in shown.layers]

    # From napari to the session

    def follow_layers(self) -> None:
        """Catch up with the layers that have been added and removed. Those that came together are judged together."""
        present = [each for each in self.viewer.layers if isinstance(each, ImageLayer) and not self._is_result(each)]
        new = [layer for layer in present if layer not in self._seen]
        self._seen = set(present)
        lost = [image for image, shown in self._shown.items() if self._seen.isdisjoint(shown.layers)]
        for image in lost:
            del self._shown[image]
        for layers in group_channels(new):
            self.state.runner.attempt(self._adopt, layers, lost)
        for image in lost:
            self._lose(image)

    def _adopt(self, layers: list[ImageLayer], lost: list[TrainingImage]) -> None:
        first = layers[0]
        view = {"rgb": bool(first.rgb), "placement": read_placement(first)}
        name = name_layers(layers)
        if len(layers) > 1:
            view["titles"] = [layer.name for layer in layers]
        image = TrainingImage(name, read_layers(layers), view=view)
        shown: Shown | None = Shown(layers, is_ours=False)
        if file := find_file(layers):
            if pixels := add_file_facts(image.image, first, file.image):
                image = TrainingImage(name, pixels, file.path, view=view)
            elif len(layers) == 1 and is_unplaced(first):
                # napari shows the file's channels as slices, or its axes in another order.
                in_memory = first.data.shape == file.image.data.shape and not first.multiscale
                pixels = replace(file.image, data=first.data) if in_memory else file.image
                image = as_training_image(name, pixels, file.path)
                shown = None
        # Split Stack takes a layer away and brings one for each channel.
        former = next((each for each in lost if len(layers) > 1 and first.name.startswith(each.name)), None)
        if former is not None and not carry_painting(former, image):
            former = None
        current = self.state.current
        is_painting = current is not None and current.annotation.is_painted and current not in lost
        # A layer that was computed, say by a filter, does not interrupt the painting.
        is_wanted = bool(first.source.path or first.source.sample) or not is_painting
        self._add(image, shown, is_wanted)
        if former is not None:
            lost.remove(former)
            self.state.remove_image(former)
        if shown is None:
            remove_layer(self.viewer, first)

    def _add(self, image: TrainingImage, shown: Shown | None, choose: bool) -> None:
        if shown is not None:
            self._watch(image, shown)
        self.state.add_image(image)
        if choose:
            self.state.choose_image(image)

    def _lose(self, image: TrainingImage) -> None:
        """An image whose layers have been deleted is closed, unless that would lose painting."""
        if not image.annotation.is_painted:
            return self.state.remove_image(image)
        if image is self.state.current:
            self.state.choose_image(next(reversed(self._shown), None))
        self.state.runner.say(f"“{image.name}” is painted, so it stays in the training set. Find it under Image.")

    def _watch(self, image: TrainingImage, shown: Shown) -> None:
        self._shown[image] = shown
        self._seen.update(shown.layers)
        for layer in shown.layers:
            layer.events.data.connect(self._data_changed)
            layer.events.name.connect(self._renamed)
            for name in PLACING_EVENTS:
                getattr(layer.events, name).connect(self._placed)

    def _renamed(self, event: Any) -> None:
        image = self.image_of(event.source)
        if image is not None and len(self._shown[image].layers) == 1:
            self.state.rename_image(image, event.source.name)

    def _placed(self, event: Any) -> None:
        image = self.image_of(event.source)
        if image is None or self._is_moving or event.source is not self._shown[image].layers[0]:
            return
        image.view["placement"] = read_placement(event.source)
        axes, steps, bare_steps = describe_axes(event.source)
        pixels = replace(image.image, bare_steps=bare_steps)
        if "Y" in steps and "X" in steps:
            axes = "".join(new if old == UNKNOWN else old for old, new in zip(pixels.axes, axes + "C", strict=True))
            pixels = replace(pixels, axes=axes, steps=pixels.steps | steps)
        if (pixels.steps, pixels.bare_steps) != (image.image.steps, image.image.bare_steps):
            self.state.update_image(image, pixels)
        if image is self.state.current:
            self.moved.emit()

    def _data_changed(self, event: Any) -> None:
        image = self.image_of(event.source)
        if image is None:
            return
        layers = self._shown[image].layers
        if all(grid_shape(layer) == image.shape for layer in layers):
            image.path = None
            self.state.update_image(image, replace(image.image, data=read_layers(layers).data))
        else:
            self._shown[image] = Shown([], is_ours=False)
            self._seen.difference_update(layers)
            self.follow_layers()

    # Where the channels are

    def channel_choices(self) -> dict[int | str, str]:
        """Return the ways in which the current image could have channels, with their titles."""
        image = self.state.current
        if image is None or image.view.get("rgb"):
            return {}
        if image.channel_count > 1:
            can_part = "titles" in image.view and not image.image.channel_names and image.path is None
            is_chosen = "channel_axis" in image.view
            offered: dict[int | str, str] = {AS_IT_IS: f"{image.channel_count}, as below"}
            if can_part or is_chosen:
                offered[SEVERAL_LAYERS] = "None: take them apart"
            return offered
        choices: dict[int | str, str] = {AS_IT_IS: "One channel"}
        for axis, length in enumerate(image.shape if len(image.shape) > 2 else ()):
            if 1 < length <= MAX_CHANNELS:
                choices[axis] = f"{length} along axis {axis}"
        if len(self._fellow_channels()) > 1:
            choices[SEVERAL_LAYERS] = "Several layers"
        return choices

    def _fellow_channels(self) -> list[TrainingImage]:
        """Return the images of one layer each that lie exactly on the current one."""
        layer = self.layer
        singles = {image: shown.layers[0] for image, shown in self._shown.items() if len(shown.layers) == 1}
        return [image for image, other in singles.items() if layer is not None and are_channels(layer, other)]

    def find_channels(self, choice: int | str) -> None:
        """Take the current image apart or put it together, by one of `channel_choices`. Its painting goes along."""
        image = self.state.require_image()
        if isinstance(choice, int):
            self._split_axis(image, choice)
        elif choice == SEVERAL_LAYERS and image.channel_count == 1:
            self._join_layers(image)
        elif choice == SEVERAL_LAYERS:
            self._part_channels(image)

    def _split_axis(self, image: TrainingImage, axis: int) -> None:
        layer = self.layer
        axes = list(image.image.axes[:-1].replace("Y", UNKNOWN).replace("X", UNKNOWN))
        steps = {letter: step for letter, step in image.image.steps.items() if letter != axes[axis]}
        axes[axis] = "C"
        view: dict[str, Any] = {"channel_axis": axis}
        if layer is not None and not is_unplaced(layer):
            view["placement"] = read_placement(layer, without=axis)
        pixels = arrange_image(Image(image.image.data[..., 0], "".join(axes), steps))
        split = TrainingImage(image.name, pixels, view=view)
        carry_painting(image, split, axis)
        self._replace([image], split, None)

    def _join_layers(self, image: TrainingImage) -> None:
        parts = self._fellow_channels()
        painted = [part for part in parts if part.annotation.is_painted]
        if len(painted) > 1:
            raise InputError("More than one of these layers is painted as an image of its own: remove all but one.")
        layers = sorted((self._shown[part].layers[0] for part in parts), key=self.viewer.layers.index)
        joined = TrainingImage(image.name, replace(image.image, data=read_layers(layers).data, channel_names=()))
        joined.view = {"placement": read_placement(layers[0]), "titles": [layer.name for layer in layers]}
        carry_painting(painted[0] if painted else image, joined)
        for layer in layers[1:]:
            layer.blending = "additive"
        for part in parts:
            del self._shown[part]
        self._replace(parts, joined, Shown(layers, is_ours=False))

    def _part_channels(self, image: TrainingImage) -> None:
        if "channel_axis" in image.view:
            if image.annotation.is_painted:
                raise InputError("The painting would lie on no slice: clear it first, or untick channels instead.")
            whole = Image(image.channels_at(image.view["channel_axis"]), UNKNOWN * (len(image.shape) + 1))
            pixels = arrange_image(replace(whole, steps=image.image.steps), "none")
            return self._replace([image], TrainingImage(image.name, pixels), None)
        layers = [layer for layer in self._shown.pop(image).layers if layer in self.viewer.layers]
        parts = [
            TrainingImage(layer.name, replace(image.image, data=read_layers([layer]).data, channel_names=()))
            for layer in layers
        ]
        carry_painting(image, parts[0])
        for part, layer in zip(parts[1:], layers[1:], strict=True):
            self._add(part, Shown([layer], is_ours=False), choose=False)
        self._replace([image], parts[0], Shown(layers[:1], is_ours=False))

    def _replace(self, old: list[TrainingImage], new: TrainingImage, shown: Shown | None) -> None:
        self._add(new, shown, choose=True)
        for image in old:
            self.state.remove_image(image)

    # From the session to napari

    def _show_current(self) -> None:
        image = self.state.current
        self.note_looks()
        is_new = image is not None and image not in self._shown
        if image is not None and is_new:
            self._watch(image, Shown(add_composite(self.viewer, image), is_ours=True))
        for other in [other for other, shown in self._shown.items() if shown.is_ours and other is not image]:
            for layer in self._shown.pop(other).layers:
                remove_layer(self.viewer, layer)
        self._reveal()
        self.moved.emit()
        if is_new:
            self.viewer.reset_view()

    def _drop_closed(self) -> None:
        for image in [image for image in self._shown if image not in self.state.images]:
            for layer in self._shown.pop(image).layers:
                remove_layer(self.viewer, layer)

    def _follow_options(self) -> None:
        """Show a pixel size that the user has typed in the scale of our own layers."""
        image = self.state.current
        if image is None or self.layer is None or not self._shown[image].is_ours:
            return
        placement = choose_placement(image)
        if placement != read_placement(self.layer) and "placement" not in image.view:
            self._is_moving = True
            for layer in self.layers:
                move_layer(layer, placement)
            self._is_moving = False
            self.moved.emit()
            self.viewer.reset_view()

    def _reveal(self) -> None:
        """Make the current image visible, and hide the others that cover it."""
        layers = self.layers
        if not layers:
            return
        if not any(layer.visible for layer in layers):
            for layer in layers:
                set_visible(layer, True)
        for layer in self.viewer.layers[self.viewer.layers.index(layers[0]) :]:
            if layer not in layers and self.image_of(layer) is not None:
                set_visible(layer, False)
