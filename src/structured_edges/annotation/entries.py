"""What a project holds besides its forest."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..image.arrays import Array, as_array
from ..image.spacing import PixelSize
from ..image.stack import as_stack
from .annotated_image import AnnotatedImage
from .meaning import Meaning


@dataclass
class Entry:
    """One image of a project."""

    name: str
    image: Array | None
    """(..., y, x, channel), or None if it was not stored and its file cannot be found."""
    labels: Array
    meaning: Meaning
    complete: Array | None = None
    """True in the areas that are fully labelled. Outside them, unpainted pixels are not labelled."""
    pixel_size: tuple[float, ...] | None = None
    path: str | None = None
    """The image's file. It is read when the image is too large to store."""
    view: dict[str, Any] = field(default_factory=dict)
    """How a viewer showed it, as JSON."""

    def annotated_images(self, pixel_size: PixelSize = None) -> list[AnnotatedImage]:
        """Return the entry as training takes it. A `pixel_size` overrules the entry's own."""
        annotated = []
        for meaning, mask in self.parts():
            stack = as_stack(self.image, -1, pixel_size=pixel_size or self.pixel_size, expected_channels=4)
            annotated.append(AnnotatedImage(stack, [stack.arrange(self.labels)], meaning, mask))
        return annotated

    def parts(self) -> list[tuple[Meaning, Array | None]]:
        """Return what the labels mean, with the mask inside which they mean that."""
        if self.complete is None:
            return [(self.meaning, None)]
        inside = as_array(self.complete, "mask") != 0
        whole = "boundary" if self.meaning.unpainted == "boundary" else "background"
        return [
            (replace(self.meaning, unpainted=whole), inside),
            (replace(self.meaning, unpainted="unlabelled"), ~inside),
        ]


@dataclass
class UnusedLabels:
    """Painting that is kept with a project, and not learnt from."""

    name: str
    labels: Array
    view: dict[str, Any] = field(default_factory=dict)
