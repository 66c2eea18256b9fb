"""A training image as an entry of a project, and back."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, cast

import structured_edges as se

from ...annotation.entries import Entry
from ...errors import InputError
from ...image.image import UNKNOWN, Image
from .annotation import Annotation, Area, Content, make_paintable
from .images import TrainingImage, arrange_image


@dataclass(frozen=True)
class Snapshot:
    """A training image as it was at one moment, for a job to work on."""

    name: str
    image: Image
    path: str | None
    series: int | None
    channels: tuple[int, ...] | None
    content: Content
    view: dict[str, Any]

    @classmethod
    def of(cls, image: TrainingImage) -> "Snapshot":
        content = image.annotation.snapshot()
        areas = [[[*area.slice_index, *corner] for corner in area.corners] for area in content.areas]
        view = deepcopy(image.view) | {"areas": areas}
        return cls(image.name, image.image, image.path, image.series, image.channels, content, view)

    def entry(self) -> Entry:
        content = self.content
        return se.Entry(
            self.name,
            self.image,
            content.labels,
            content.meaning,
            content.complete_mask(),
            self.image.pixel_size,
            self.path,
            self.view,
            channels=self.channels,
            series=self.series,
        )


def restore_entry(entry: Entry, stand_in: Image | None = None) -> TrainingImage:
    """Return the training image of a project's entry. `stand_in` is used if the project has lost its pixels."""
    pixels = stand_in if entry.image is None else entry.image
    if pixels is None:
        where = f"its file {entry.path} cannot be read" if entry.path else "it was too large to keep in the project"
        raise InputError(f"The image “{entry.name}” is missing: {where}. Open it under that name, then the project.")
    if not isinstance(pixels, Image):
        pixels = Image(pixels, UNKNOWN * (pixels.ndim - 3) + "YXC")
    if entry.pixel_size is not None:
        pixels = pixels.with_pixel_size(entry.pixel_size)
    view = dict(entry.view)
    areas = tuple(
        Area(tuple(map(int, points[0][:-2])), tuple((float(point[-2]), float(point[-1])) for point in points))
        for points in view.pop("areas", [])
    )
    # A project that has been saved holds its series and channels as numbers.
    series = cast("int | None", entry.series)
    channels = cast("tuple[int, ...] | None", entry.channels)
    image = TrainingImage(entry.name, arrange_image(pixels), entry.path, series, channels, view)
    if tuple(entry.labels.shape) != image.shape:
        raise InputError(f"The labels of “{entry.name}” have shape {entry.labels.shape}, the image {image.shape}.")
    content = Content(make_paintable(entry.labels), entry.meaning, areas, None if areas else entry.complete)
    image.annotation = Annotation(content)
    return image
