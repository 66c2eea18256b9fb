"""What a batch asks of each kind of result: edges, objects or lines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...files.exchange.tables import Table
from ...forest.model import Forest
from ...image.arrays import Array
from ...image.image import Image
from ...image.stack import Channels
from ...runtime.workers import Workers
from .corrections import Correction

TABLE = "table"
COUNTS = "counts"
ROIS = "rois"
GEOJSON = "geojson"
SVG = "svg"
REVIEW = "review"
"""The companions of a result: the files that can be written beside its image."""


@dataclass(frozen=True)
class Request:
    """One image, and what is to be made of it."""

    image: Image
    """Its axes and pixel size are settled."""
    forest: Forest
    channels: Channels
    options: dict[str, Any]
    """Those of the task's options that the user has given."""
    wanted: frozenset[str]
    """The companions that will be written."""
    correction: Correction | None
    """What the user has painted on this image."""
    workers: Workers

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that every function which runs a forest takes."""
        return {"channels": self.channels, "threads": self.workers.threads, "progress": self.workers.report}


@dataclass
class Outcome:
    """What was made of one image. A task fills in only what the wanted companions need."""

    pixels: Array
    """With the image's axes, less the channels. A lazy array is computed and written part by part.

    Floats are strengths, uint8 is a mask of 0 and 255, and wider integers are labels.
    """
    table: Iterable[Table] | None = None
    """In one or more parts, which may be computed only as they are written."""
    counts: Table | None = None
    """One row for each frame or slice."""
    export: Callable[[Path], None] | None = None
    """Writes the shapes, for ImageJ, for QuPath or as a drawing, as the path's ending says."""
    summary: dict[str, float] = field(default_factory=dict)
    """The image's row in the review. Its first number is the count of what was found."""
    confidence: np.ndarray | None = None
    """For each label of `pixels`. The review marks those that are in doubt."""
    doubt: float | None = None
    """From 0 to 1: how much of the result is expected to be wrong."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user. The report gives each once, with the number of images that it concerns."""


class Task(NamedTuple):
    """A kind of result."""

    name: str
    """It ends the names of the outputs."""
    options: frozenset[str]
    companions: frozenset[str]
    check: Callable[[dict[str, Any]], None]
    """Refuses bad options before any file is read."""
    run: Callable[[Request], Outcome]
    takes_corrections: bool = True
