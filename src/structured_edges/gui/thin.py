"""The "Thin edges (NMS)" widget."""

from typing import Any

import napari
from napari.layers import Image

from ..errors import InputError
from . import results
from .controls import LayerBox, form, listen
from .layers import ImageSelection, full_resolution, notes
from .panel import Panel
from .preview import ALL, SLICE, covered
from .state import tasks


class ThinWidget(Panel):
    lanes = ("thin",)

    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer)
        self.edges = LayerBox(
            self.viewer, lambda layer: isinstance(layer, Image), "A soft edge map, from this plugin or any other."
        )
        self.thin = self.button("Thin edges", "Keep only the crest of each edge, one pixel wide.", self._thin)
        self.fill(form(("Edge map", self.edges)), self.thin)
        listen(self._prefer_edges, self.viewer.layers.events.inserted, position="last")
        self._prefer_edges()

    def _prefer_edges(self, event: Any = None) -> None:
        for layer in self.viewer.layers if event is None else [event.value]:
            if notes(layer).get("role") == results.EDGES:
                self.edges.select(layer)

    def _thin(self) -> None:
        if (layer := self.edges.layer) is None:
            raise InputError("Open or detect an edge map first.")
        if layer.rgb:
            raise InputError(f"“{layer.name}” is a colour image, not an edge map.")
        subject, data = ImageSelection((layer,)), full_resolution(layer)
        box = covered(subject, self.viewer, SLICE if subject.lazy else ALL)

        def done(thin: Any) -> None:
            if (shown := results.show(self.viewer, subject, results.THIN, thin, box)) is not None:
                shown.contrast_limits_range, shown.contrast_limits = layer.contrast_limits_range, layer.contrast_limits

        self.runner.start("thin", "Thinning edges", lambda progress: tasks().thinned(data, box, progress), done)
