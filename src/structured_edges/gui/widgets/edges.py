"""The Edges step, and thinning of any edge map."""

from napari.layers import Image as ImageLayer

from ..layers.results import ROLE, THIN
from ..session.code_export import Request, make_request
from ..session.state import EDGES, NO_FOREST
from ..session.wording import describe_forest
from . import dialogs
from .controls import LayerBox, form, listen, row, section, show_value, slider, text
from .step import Step
from .workspace import Workspace


class Thinning(Step):
    title = "Thin"
    tip = "Thin a soft edge map, from this plugin or any other."
    needs_image = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        bridge = workspace.bridge
        self.edges = LayerBox(
            bridge, lambda layer: isinstance(layer, ImageLayer) and layer.metadata.get(ROLE) != THIN, self.tip
        )
        self.thin = self.button(
            "Thin edges",
            "Keep only the crest of each edge, one pixel wide.",
            lambda: bridge.thinning.thin(self.edges.layer),
        )
        self.fill(form(("Edge map", self.edges)), self.thin)
        listen(self._prefer_edges, bridge.caught_up)
        self._preferred = None
        self._prefer_edges()

    def advice(self) -> str:
        return "Choose an edge map, and press Thin edges."

    def _prefer_edges(self) -> None:
        layer = self.workspace.bridge.results.layers.get(EDGES)
        if layer is not None and layer is not self._preferred:
            self.edges.select(layer)
        self._preferred = layer


class EdgesStep(Step):
    title = "Edges"
    tip = "The forest's map of the boundaries."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.edges = edges = self.session.edges
        self.multiscale = self.check(
            "Multiscale",
            "Also look at the image at other sizes. Slower, and often more accurate.",
            edges.set_multiscale,
        )
        self.sharpen = self.check(
            "Sharpen",
            "Pull the edges onto the image's own fine detail. The forest for photographs gains nothing by it.",
            edges.set_sharpen,
        )
        self.thin = self.check(
            "Thin", "Thin the edges to lines one pixel wide (non-maximum suppression).", edges.set_thin
        )
        self.threshold = slider("Hide edges weaker than this. Thin edges are also saved without them.")
        self.threshold.valueChanged.connect(edges.set_threshold)
        self.detect = self.button("Detect", "Find the edges of the image.", edges.find)
        self.export = self.button("Export…", "Write the edges with the image's pixel size.", self._export)
        self.about = text(lines=5)
        self.thinning = Thinning(workspace)
        self.fill(
            row(self.multiscale, self.sharpen, self.thin),
            form(("Threshold", self.threshold)),
            row(self.detect, self.export),
            self.copy_buttons(self._request),
            self.about,
            section("Thin another edge map", Thinning.tip, self.thinning),
        )
        listen(self._show, edges.changed, self.state.forest_changed, self.state.input_changed)
        self._show()

    def advice(self) -> str:
        if self.state.forest is None:
            return NO_FOREST
        if EDGES not in self.state.results:
            return "Press Detect."
        return "Set the threshold, or go on to Objects or Lines."

    def enter(self) -> None:
        self.edges.follow()

    def _request(self) -> Request:
        return make_request("detect", self.session, self.edges.options())

    def _export(self) -> None:
        name = f"{self.state.require_image().name}_edges"
        self.edges.require()
        if path := dialogs.ask_to_save(self, "Export the edges", name, dialogs.PIXELS):
            self.session.exchange.export_edges(path)

    def _show(self) -> None:
        options = self.edges.detection_options()
        show_value(self.multiscale, options["multiscale"])
        show_value(self.sharpen, options["sharpen"])
        show_value(self.thin, self.edges.thin)
        show_value(self.threshold, self.edges.threshold)
        self.about.setText(describe_forest(self.state))
