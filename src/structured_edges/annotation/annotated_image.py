"""One item of a training set."""

from dataclasses import dataclass

from ..image.arrays import Array
from ..image.stack import Stack
from .meaning import Meaning


@dataclass(frozen=True)
class AnnotatedImage:
    """An image with its annotation. The labels and the mask have their axes in the order of the stack."""

    stack: Stack
    annotators: list[Array]
    """One label image for each annotator."""
    meaning: Meaning
    mask: Array | None = None
    """Only pixels where this is true count."""
