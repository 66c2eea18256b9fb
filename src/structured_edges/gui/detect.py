"""The "Detect" widget."""

from typing import Any

import napari
from qtpy.QtCore import QSignalBlocker

from .controls import check, choice, form, listen, row, select, slider, text
from .panel import Panel
from .picker import Picker
from .preview import ALL, SLICE, VOLUME, covered
from .state import NO_FOREST

SCOPE_TIP = "In a stack: the slice on screen, every slice by itself, or all of them together in 3D."


class DetectWidget(Panel):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer)
        self.preview = preview = self.session.preview
        self.picker, self.about = Picker(self.session), text()
        self.multiscale = check("Multiscale", "Also look at the image at other sizes. Slower, and often more accurate.")
        self.sharpen = check("Sharpen", "Pull the edges onto the image's own fine detail.")
        self.nms = check("Thin", "Thin the edges to lines one pixel wide (non-maximum suppression).")
        self.threshold = slider("Hide edges weaker than this. The layer's values do not change.")
        self.scope = choice({scope: scope for scope in (SLICE, ALL, VOLUME)}, SCOPE_TIP)
        self.detect = self.button(
            "Detect", "Find the edges of the image.", lambda: preview.show(self.session.ready()[0])
        )
        self._options = form(
            row(self.multiscale, self.sharpen, self.nms), ("Threshold", self.threshold), ("Slices", self.scope)
        )
        self.fill(self.picker, self._options, self.detect, self.copy_buttons("detect", self._request), self.about)
        self._show()
        self.multiscale.toggled.connect(self.acting(lambda: preview.change(multiscale=self.multiscale.isChecked())))
        self.sharpen.toggled.connect(self.acting(lambda: preview.change(sharpen=2 * self.sharpen.isChecked())))
        self.nms.toggled.connect(self.acting(lambda: preview.change(nms=self.nms.isChecked())))
        self.scope.currentIndexChanged.connect(self.acting(lambda: preview.change(scope=self.scope.currentData())))
        self.threshold.valueChanged.connect(preview.set_threshold)
        listen(self._show, preview.options_changed, self.session.subject_changed)

    def shut(self) -> None:
        self.preview.stop()

    def _show(self) -> None:
        options, forest, subject = self.preview.options, self.session.forest, self.session.subject
        for name in ("multiscale", "sharpen", "nms"):
            with QSignalBlocker(box := getattr(self, name)):
                box.setChecked(bool(getattr(options, name)))
        with QSignalBlocker(self.threshold), QSignalBlocker(self.scope):
            self.threshold.setValue(self.preview.threshold)
            select(self.scope, options.scope)
        self._options.layout().setRowVisible(self.scope, subject is not None and len(subject.shape) > 2)
        self.about.setText(forest.describe() if forest else NO_FOREST)

    def _request(self) -> tuple[Any, dict[str, Any], Any]:
        (subject, forest), options = self.session.ready(), self.preview.options
        return (
            subject,
            {**options.keywords(subject, forest), "nms": options.nms},
            covered(subject, self.viewer, options.scope),
        )
