"""The choice of an image and its channels. The pickers of all widgets show the same one."""

from typing import Any

from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ..settings import MAX_CHANNELS
from .controls import LayerBox, choice, form, listen, select, tipped
from .layers import ImageSelection, full_resolution, is_source
from .state import Session

ONE, LAYERS = "one", "layers"


class Picker(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self._updating = session, False
        self._others: list[Image] = []
        self.image = LayerBox(session.viewer, is_source, "The image to work on.")
        self.channels = choice({}, "Where the image's channels (stains or colours) are. Other axes are slices or time.")
        self.others = tipped(
            QListWidget(), "Tick the layers that are channels of this image. They count in this order."
        )
        self.others.setMaximumHeight(84)
        form(("Image", self.image), ("Channels", self.channels), self.others, on=self)
        self.image.chosen.connect(self._image_chosen)
        self.image.activated.connect(lambda _: session.reveal())
        self.channels.currentIndexChanged.connect(self._channels_chosen)
        self.others.itemChanged.connect(self._channels_chosen)
        listen(self._show, session.subject_changed)
        events = session.viewer.layers.events
        listen(self._layers_changed, events.inserted, events.removed, events.renamed, position="last")
        self._layers_changed()

    def _layers_changed(self, _event: Any = None) -> None:
        self._show() if self.session.subject else self._image_chosen()

    def _image_chosen(self) -> None:
        layer = self.image.layer
        if not self._updating:
            listed = (item.subject for item in self.session.items if layer in item.subject.layers)
            self.session.choose(None if layer is None else next(listed, ImageSelection.of(layer)))
            self._show()

    def _channels_chosen(self, *_: Any) -> None:
        if self._updating or (layer := self.image.layer) is None:
            return
        how = self.channels.currentData()
        if how == LAYERS:
            ticked = [
                each
                for i, each in enumerate(self._others)
                if self.others.item(i).checkState() == Qt.CheckState.CheckedRecord
            ]
            self.session.choose(
                ImageSelection(
                    tuple(ticked if len(ticked) > 1 or self.others.isVisibleTo(self) else self._others) or (layer,)
                )
            )
        else:
            self.session.choose(ImageSelection((layer,), None if how == ONE else how))

    def _show(self) -> None:
        subject, self._updating = self.session.subject, True
        entries: dict[Any, str] = {}
        self._others = []
        if subject is not None:
            layer, shape = subject.layer, full_resolution(subject.layer).shape
            self.image.select(layer)
            entries[ONE] = "RGB" if layer.rgb else "This layer alone"
            if not layer.rgb:
                axes = [axis for axis in range(layer.ndim) if layer.ndim > 2 and 1 < shape[axis] <= MAX_CHANNELS]
                entries |= {axis: f"{shape[axis]} along axis {axis}" for axis in axes}
                sources = [each for each in self.session.viewer.layers if is_source(each) and not each.rgb]
                self._others = [each for each in sources if full_resolution(each).shape == shape]
                entries |= {LAYERS: "Several layers"} if len(self._others) > 1 else {}
        if [self.channels.itemText(i) for i in range(self.channels.count())] != list(entries.values()):
            self.channels.clear()
            for value, title in entries.items():
                self.channels.addItem(title, value)
        several = subject is not None and len(subject.layers) > 1
        select(
            self.channels,
            LAYERS if several else ONE if subject is None or subject.channel_axis is None else subject.channel_axis,
        )
        while self.others.count() > len(self._others):
            self.others.takeItem(0)
        for i, each in enumerate(self._others):
            entry = self.others.item(i) or QListWidgetItem(self.others)
            entry.setText(each.name)
            entry.setCheckState(
                Qt.CheckState.CheckedRecord if subject and each in subject.layers else Qt.CheckState.Unchecked
            )
        self.layout().setRowVisible(self.others, several)
        self.layout().setRowVisible(self.channels, len(entries) > 1)
        self._updating = False
