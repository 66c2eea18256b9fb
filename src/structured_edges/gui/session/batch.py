"""A folder of images through the forest, with the settings on screen, and the review of the results."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from psygnal import Signal

import structured_edges as se

from ...errors import InputError
from ...runtime.workers import Progress
from .edges import Edges
from .entries import Snapshot
from .load_save import LoadSave
from .measuring import Measuring
from .objects import Objects
from .state import Scope, State
from .tracing import Tracing

if TYPE_CHECKING:
    from pathlib import Path

    from ...api.batch.report import Report, ReviewEntry

BATCH = "batch"
EDGE_MAPS, OBJECT_LABELS, LINE_MASKS = "edges", "objects", "lines"


@dataclass(frozen=True)
class Order:
    """What the user has chosen in the Batch step."""

    source: str
    target: str
    kind: str = OBJECT_LABELS
    format: str = "tiff"
    outputs: tuple[str, ...] = ("table",)
    """Which of `table`, `counts`, `rois` and `geojson` are written beside the objects or lines."""
    channels: tuple[int | str, ...] | None = None
    film: bool = False


def parse_channels(text: str) -> tuple[int | str, ...] | None:
    """Read channels that are separated by commas, each as its name or its number from 0."""
    words = [word.strip() for word in text.split(",") if word.strip()]
    if all(part.isdecimal() for word in words for part in word.split()):
        return tuple(int(part) for word in words for part in word.split()) or None
    return tuple(int(word) if word.isdecimal() else word for word in words)


class Batch:
    changed = Signal()

    def __init__(
        self, state: State, edges: Edges, objects: Objects, measuring: Measuring, tracing: Tracing, files: LoadSave
    ) -> None:
        self.state = state
        self._edges = edges
        self._objects = objects
        self._measuring = measuring
        self._tracing = tracing
        self._files = files
        self.reviewed: list[ReviewEntry] = []
        """The images of the last batch, the most doubtful first."""
        self.kind = OBJECT_LABELS
        """What that batch made."""
        self.page: Path | None = None
        self._channels: tuple[int | str, ...] | None = None

    def _options(self, order: Order) -> dict[str, Any]:
        options = self._edges.detection_options()
        outputs = dict.fromkeys(order.outputs, True)
        if order.kind == LINE_MASKS:
            return options | self._tracing.limits | outputs | {"lines": True}
        options["volume"] = self.state.scope is Scope.VOLUME
        if order.kind == EDGE_MAPS:
            return options | ({"nms": True, "threshold": self._edges.threshold} if self._edges.thin else {})
        filters = {name: value for name, value in asdict(self._measuring.filters).items() if value}
        if options["volume"] and self._objects.link is not None:
            options["link"] = self._objects.link
        return options | self._objects.limits | outputs | {"objects": True, "filters": filters or None}

    def run(self, order: Order) -> None:
        forest = self.state.require_forest()
        if not order.source or not order.target:
            raise InputError("Choose the folder of images and the folder for the results.")
        options = self._options(order)
        current = self.state.current
        if current is not None and current.has_typed_pixel_size:
            options["pixel_size"] = current.image.pixel_size or "none"
        channels = order.channels
        if channels is None and current is not None and current.channels and not self.state.forest_is_own:
            # A forest from elsewhere does not know which channels the user has ticked for it.
            names = current.image.channel_names
            channels = tuple(names[number] if names else number for number in current.channels)
        painted = [Snapshot.of(image) for image in self.state.training_set] if order.kind != EDGE_MAPS else []

        def work(progress: Progress) -> "Report":
            return se.process(
                order.source,
                forest,
                order.target,
                review=True,
                corrections=[snapshot.entry() for snapshot in painted] or None,
                format=order.format,
                film=order.film,
                channels=channels,
                progress=progress,
                **options,
            )

        def done(report: "Report") -> None:
            self._channels = channels
            self._show(order.kind, report.reviewed, report.page)
            lines = [line for line in str(report).splitlines() if not line.startswith("Review: ")]
            if "pixel_size" in options:
                lines.insert(1, "All have the pixel size that you typed.")
            self.state.runner.say("\n".join(lines), failed=bool(report.failed))

        self.state.runner.start(BATCH, "Processing files", work, done)

    def _show(self, kind: str, reviewed: "list[ReviewEntry]", page: "Path | None") -> None:
        self.kind = kind
        self.reviewed = reviewed
        self.page = page
        self.changed.emit()

    def open_entry(self, position: int) -> None:
        """Open an image of the review with its result, to be painted on or corrected."""
        entry = self.reviewed[position]
        {EDGE_MAPS: self._edges, OBJECT_LABELS: self._objects, LINE_MASKS: self._tracing}[self.kind].follow()
        self._files.open_images([str(entry.source)], entry.series, self._channels)
