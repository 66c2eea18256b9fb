"""All the parts that keep a viewer and a session in step."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from napari.layers import Labels, Layer
from psygnal import Signal

from ..session.session import Session
from .annotation import AnnotationLayer
from .areas import AreasLayer
from .mouse import Mouse
from .other_labels import add_spares
from .results import ResultLayers, is_result
from .sources import Sources
from .thinning import ThinLayer
from .view import View


class Bridge:
    behind = Signal()
    """Something has happened in the viewer, and `catch_up` is to be called once napari has finished with it."""
    caught_up = Signal()

    def __init__(self, viewer: Any, session: Session) -> None:
        self.viewer = viewer
        self.session = session
        self.sources = sources = Sources(viewer, session.state, is_result)
        self.view = View(viewer, session.state, sources)
        self.annotation = AnnotationLayer(viewer, session, sources)
        self.areas = AreasLayer(viewer, session.state, sources)
        self.results = ResultLayers(viewer, session, sources)
        self.thinning = ThinLayer(viewer, session.runner)
        self.mouse = Mouse(viewer, session, sources, self.results)
        self._with_keys: WeakSet[Layer] = WeakSet()
        self.annotation.stroked.connect(self.behind)
        self.results.stroked.connect(self.behind)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered, events.renamed):
            event.connect(self._layers_changed)
        session.files.spares_loaded.connect(lambda spares: add_spares(viewer, spares))

    def is_other_labels(self, layer: Layer) -> bool:
        """Say whether a layer holds labels of the user's own. A copy of one of our results does."""
        ours = [self.annotation.layer, *self.results.layers.values()]
        return isinstance(layer, Labels) and layer not in ours

    def catch_up(self) -> None:
        """Tell the session of the strokes that have been painted, and of the layers that have come and gone."""
        self.annotation.pass_on_strokes()
        self.results.pass_on_strokes()
        # The images go first: what is deleted together with its image is no loss of painting.
        for part in (self.sources, self.annotation, self.areas, self.results):
            part.follow_layers()
        self._bind_keys()
        self.caught_up.emit()

    def act(self, action: Callable[[], object]) -> None:
        """Do what the user asks for by a key or a button, and show any bad input that it meets."""
        self.catch_up()
        self.session.runner.clear_message()
        self.session.runner.attempt(action)

    def _layers_changed(self, _event: Any) -> None:
        self.behind.emit()

    def _bind_keys(self) -> None:
        ours = [*self.sources.layers, self.annotation.layer, self.areas.layer, self.view.mark]
        for layer in self.viewer.layers:
            if (layer in ours or is_result(layer)) and layer not in self._with_keys:
                for key, action in self.session.tools.keys.items():
                    layer.bind_key(key, lambda _, action=action: self.act(action), overwrite=True)
                self._with_keys.add(layer)
