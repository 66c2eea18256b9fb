"""What all steps share: the image with its channels, pixel size and slices, and the project."""

from functools import partial
from html import escape
from pathlib import Path

from qtpy.QtWidgets import QCheckBox, QGridLayout, QSizePolicy, QWidget

from ...files.names import READABLE_SUFFIXES
from ..layers.sources import AS_IT_IS
from ..session.state import Scope
from . import dialogs
from .controls import form, listen, number, row, set_entries, show_value, text
from .step import Part
from .workspace import Workspace

OPENABLE = {"Images, projects and forests": [*READABLE_SUFFIXES, ".project", ".forest"]}
TICKS_IN_A_ROW = 3
LONGEST_TICK = 11


class Header(Part):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        state = self.state
        self.open = self.button("Open…", "Open images, a project or a forest.", self._open)
        self.open_folder = self.button(
            "Folder…", "Open a folder of frames as a film, or an OME-Zarr.", self._open_folder
        )
        self.save = self.button(
            "Save", "Save the images, the painting, the settings and the forest as one project.", workspace.save_project
        )
        self.save_as = self.button(
            "Save as…", "Save the project under another name.", lambda: workspace.save_project(ask_where=True)
        )
        self.image = self.choice({}, "The image to work on. All that are painted are learnt from.", self._choose_image)
        self.close_image = self.button("✕", "Close this image, and take it out of the training set.", self._close_image)
        self.close_image.setFixedWidth(26)
        self.channel_layout = self.choice(
            {},
            "Where the image's channels (stains or colours) are. Other axes are slices or time.",
            self._find_channels,
        )
        self.ticks: list[QCheckBox] = []
        self._tick_titles: tuple[str, ...] = ()
        self._tick_grid = QWidget()
        QGridLayout(self._tick_grid).setContentsMargins(0, 0, 0, 0)
        self.pixel_size = number("The width of a pixel. Measurements are then in micrometres.", "Unknown", 1e6, 4)
        self.depth = number("The distance between two slices of a volume.", "z unknown", 1e6, 4)
        self.depth.setPrefix("z ")
        for box in (self.pixel_size, self.depth):
            box.setSuffix(" µm")
        self.on_change(self.pixel_size.valueChanged, self.pixel_size.value, state.set_pixel_size)
        self.on_change(self.depth.valueChanged, self.depth.value, state.set_slice_spacing)
        self.scope = self.choice(
            {}, "In a stack: the slice on screen, every slice by itself, or all together in 3D.", state.set_scope
        )
        form(
            row(self.open, self.open_folder, self.save, self.save_as),
            ("Image", row(self.image, self.close_image)),
            ("Channels", self.channel_layout),
            ("Use", self._tick_grid),
            ("Pixel size", row(self.pixel_size, self.depth)),
            ("Slices", self.scope),
            on=self,
        )
        listen(self._show, state.images_changed, state.input_changed, state.forest_changed, workspace.bridge.caught_up)
        listen(self._show_images, state.training_set_changed, state.saved)
        self._show()

    def _open(self) -> None:
        self.workspace.open_paths(dialogs.ask_to_open_several(self, "Open images, a project or a forest", OPENABLE))

    def _open_folder(self) -> None:
        if folder := dialogs.ask_for_folder(self, "Open a folder of frames, or an OME-Zarr"):
            self.workspace.open_paths([folder])

    def _choose_image(self, position: int | None) -> None:
        if position is not None:
            self.state.choose_image(self.state.images[position])

    def _close_image(self) -> None:
        image = self.state.require_image()
        if not image.annotation.is_painted or dialogs.confirm(self, f"Close “{image.name}”, and lose its painting?"):
            self.state.remove_image(image)

    def _find_channels(self, choice: int | str) -> None:
        try:
            self.workspace.bridge.sources.find_channels(choice)
        finally:
            self._show()

    def _tick(self, channel: int, is_ticked: bool) -> None:
        image = self.state.require_image()
        before = set(image.channels or range(image.channel_count))
        try:
            self.state.choose_channels(tuple(sorted(before | {channel} if is_ticked else before - {channel})))
        finally:
            self._show()

    def _show_images(self) -> None:
        state = self.state
        titles: dict[int | None, str] = {None: "None"} if state.current is None else {}
        for position, image in enumerate(state.images):
            titles[position] = image.name + " (painted)" * image.annotation.is_painted
        set_entries(self.image, titles)
        show_value(self.image, state.images.index(state.current) if state.current in state.images else None)
        self.save.setText("Save •" if state.painting_is_unsaved or state.forest_is_unsaved else "Save")
        path = self.session.files.project_path
        self.save.setStatusTip(Path(path).name if path else "")

    def _show(self) -> None:
        self._show_images()
        image = self.state.current
        layouts = self.workspace.bridge.sources.channel_choices()
        set_entries(self.channel_layout, layouts)
        show_value(self.channel_layout, AS_IT_IS)
        self._show_ticks(image.channel_titles if image and image.channel_count > 1 else ())
        for channel, tick in enumerate(self.ticks):
            show_value(tick, image is not None and (image.channels is None or channel in image.channels))
        steps = image.image.steps if image else {}
        show_value(self.pixel_size, steps.get("X"))
        show_value(self.depth, steps.get("Z"))
        can_be_volume = image is not None and image.can_be_volume
        self.depth.setVisible(can_be_volume)
        set_entries(self.scope, {each: each.value for each in Scope if can_be_volume or each is not Scope.VOLUME})
        scope = self.state.scope
        show_value(self.scope, Scope.ALL if scope is Scope.VOLUME and not can_be_volume else scope)
        self.layout().setRowVisible(self.channel_layout, len(layouts) > 1)
        self.layout().setRowVisible(self._tick_grid, bool(self.ticks))
        self.layout().setRowVisible(self.scope, image is not None and image.is_stack)

    def _show_ticks(self, titles: tuple[str, ...]) -> None:
        if titles == self._tick_titles:
            return
        self._tick_titles = titles
        for tick in self.ticks:
            tick.hide()
            tick.deleteLater()
        self.ticks = []
        for channel, title in enumerate(titles):
            short = title if len(title) <= LONGEST_TICK else title[: LONGEST_TICK - 1] + "…"
            tip = f"Whether the forest sees “{escape(title)}”. Every channel is measured."
            tick = self.check(short, tip, partial(self._tick, channel))
            tick.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._tick_grid.layout().addWidget(tick, *divmod(channel, TICKS_IN_A_ROW))
            self.ticks.append(tick)


class RecoveryOffer(Part):
    """Offers the painting that an earlier session left unsaved."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        files = self.session.files
        self.about = text()
        self.about.setStyleSheet("color: #e69f00; font-weight: bold")
        self.restore = self.button("Restore it", "Open those images with their painting.", files.restore_abandoned)
        self.discard = self.button("Discard it", "Delete that painting for good.", self._discard)
        form(self.about, row(self.restore, self.discard), on=self)
        listen(self.show_offer, files.changed)

    def _discard(self) -> None:
        if dialogs.confirm(self, "Delete the unsaved painting for good?"):
            self.session.files.discard_abandoned()

    def show_offer(self) -> None:
        abandoned = self.session.files.abandoned
        self.setVisible(abandoned is not None)
        if abandoned is not None:
            self.about.setText(f"Painting from {abandoned.time:%d %B, %H:%M} was never saved.")
