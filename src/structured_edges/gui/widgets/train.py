"""The Train step: painting, training, and forests from elsewhere."""

from napari.layers import Labels

from ...files.names import READABLE_SUFFIXES
from ...settings import BUNDLED, UNPAINTED
from ..layers.editing import set_visible
from ..layers.other_labels import read_on_grid
from ..session.annotation import NEW_MEANING
from ..session.tools import BACKGROUND_BRUSH, BOUNDARY_BRUSH, NEW_OBJECT
from ..session.wording import describe_score
from . import dialogs
from .advanced import Advanced
from .checking import Checking
from .controls import LayerBox, form, listen, row, section, show_value, text
from .step import Part, Step
from .workspace import Workspace

UNPAINTED_TIP = (
    "What the pixels that you left unpainted are. If you painted only some objects, they are not labelled. "
    "If every object is painted, they are background. In a tracing of membranes, they are the lines."
)
ANNOTATIONS = {"Labels, ImageJ ROIs or GeoJSON": [*READABLE_SUFFIXES, ".zip", ".roi", ".geojson", ".json"]}


class TrainButtons(Part):
    """Train, Live, Undo and Redo, which every step that paints has."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        session = self.session
        self.train = self.button("Train", "Learn from everything that is painted. Key: T.", session.training.train)
        self.live = self.check("Live", "Train again, more quickly, after every stroke.", session.training.set_live)
        self.undo = self.button("Undo", "Take back the last stroke or correction. Key: Ctrl+Z.", session.undo)
        self.redo = self.button("Redo", "Make it again. Key: Ctrl+Shift+Z.", session.redo)
        buttons = row(self.train, self.live, self.undo, self.redo)
        buttons.layout().setStretch(0, 1)
        form(buttons, on=self)
        listen(self._show, session.training.changed)
        self._show()

    def _show(self) -> None:
        show_value(self.live, self.session.training.live)


class OwnLabels(Part):
    """Annotation from and to other programs, and fully painted areas."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        bridge = workspace.bridge
        self.import_file = self.button("Import…", "Read labels, a mask, ImageJ ROIs or GeoJSON.", self._import_file)
        self.export = self.button("Export…", "Write the painting with what its labels mean.", self._export)
        self.clear = self.button("Clear", "Erase all painting on this image. This can be undone.", self._clear)
        self.layer = LayerBox(bridge, bridge.is_other_labels, "Copy a Labels layer into the annotation.", "Choose…")
        self.on_change(self.layer.currentIndexChanged, lambda: self.layer.layer, self._import_layer)
        self.mark = self.button(
            "Mark fully painted areas",
            "Draw round areas in which you have painted every object.",
            bridge.areas.start_drawing,
        )
        form(row(self.import_file, self.export, self.clear), ("From a layer", self.layer), self.mark, on=self)

    def _ask(self) -> str | None:
        return dialogs.ask_what_unpainted_is(self.workspace.window)

    def _import_file(self) -> None:
        self.state.require_image()
        if path := dialogs.ask_to_open(self, "Import an annotation", ANNOTATIONS):
            self.session.exchange.import_annotation(path, self._ask)

    def _import_layer(self, layer: Labels | None) -> None:
        if layer is None:
            return
        self.layer.select(None)
        self.state.require_image()
        labels = read_on_grid(self.workspace.viewer, layer, self.workspace.bridge.sources.layer)
        self.session.exchange.import_labels(layer.name, labels, self._ask)
        set_visible(layer, False)

    def _export(self) -> None:
        name = f"{self.state.require_image().name}_annotation"
        if path := dialogs.ask_to_save(self, "Export the annotation", name, dialogs.PIXELS | dialogs.OUTLINES):
            self.session.exchange.export_annotation(path)

    def _clear(self) -> None:
        self.state.require_image().annotation.clear()
        self.runner.say("Cleared. Undo brings the painting back.")


class TrainStep(Step):
    title = "Train"
    tip = "Paint some objects or boundaries and learn from them, or load a forest."

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        state = self.state
        guidance = self.session.guidance
        self.new_object = self.tool_button(NEW_OBJECT)
        self.background = self.tool_button(BACKGROUND_BRUSH)
        self.boundary = self.tool_button(BOUNDARY_BRUSH)
        self.unpainted = self.choice(UNPAINTED, UNPAINTED_TIP, self._set_unpainted)
        self.overlay = self.check(
            "Show what will be learnt", "Pink is learnt as boundary. Dimmed areas are ignored.", guidance.show_lesson
        )
        self.buttons = TrainButtons(workspace)
        self.score = text(lines=4)
        ready_made = {None: "Ready-made…"} | {name: f"For {use}" for name, use in BUNDLED.items()}
        self.bundled = self.choice(ready_made, "Forests that come with the plugin, and need no painting.", self._use)
        self.load_forest = self.button("Load…", "Use a forest that was saved earlier.", self._load)
        self.save_forest = self.button(
            "Save…", "Save what was learnt and tuned, for other images.", workspace.save_forest
        )
        self.own_labels = OwnLabels(workspace)
        self.checking = Checking(workspace)
        self.advanced = Advanced(workspace)
        self.fill(
            row(self.new_object, self.background, self.boundary),
            form(("Unpainted", self.unpainted)),
            self.overlay,
            self.buttons,
            self.score,
            form(("Forest", row(self.bundled, self.load_forest, self.save_forest))),
            section(
                "Labels that you have", "Import or export annotation, and mark fully painted areas.", self.own_labels
            ),
            section("Check and improve", "See how good the forest is, and where to paint next.", self.checking),
            section("Advanced", "Settings that few people need.", self.advanced),
        )
        listen(self._show, state.current_changed, state.training_set_changed, state.forest_changed, guidance.changed)
        self._show()

    def advice(self) -> str:
        state = self.state
        annotation = state.require_image().annotation
        if state.outdated and not self.session.training.live:
            return "Press Train, or tick Live."
        if state.forest_is_own and state.require_forest().learnt.lines_only:
            return "Draw along lines that were missed, or go on to Lines."
        if state.forest_is_own:
            return "Paint where the edges are wrong, or go on to Objects and correct by clicking."
        if annotation.is_painted and annotation.meaning != NEW_MEANING:
            return "Press Train."
        if annotation.is_painted:
            return "Paint a few objects (N) and any background (G). Then Train."
        if self.session.tools.current is not None:
            return self.session.tools.current.tip
        if state.forest is not None:
            return "Go on to Objects, or paint to train a forest of your own."
        return "Press New object and fill in one whole object, or choose a ready-made forest."

    def _set_unpainted(self, unpainted: str) -> None:
        try:
            self.state.require_image().annotation.set_meaning(unpainted=unpainted)
        finally:
            self._show()

    def _use(self, name: str | None) -> None:
        self._show()
        if name is not None:
            self.workspace.load_forest(name)

    def _load(self) -> None:
        if path := dialogs.ask_to_open(self, "Load a forest", dialogs.FORESTS):
            self.workspace.load_forest(path)

    def _show(self) -> None:
        state = self.state
        meaning = NEW_MEANING if state.current is None else state.current.annotation.meaning
        show_value(self.unpainted, meaning.unpainted)
        show_value(self.overlay, self.session.guidance.shows_lesson)
        show_value(self.bundled, state.forest_source)
        self.score.setText(describe_score(state))
