"""Labels from a file, with as much of their meaning as the file states."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from ..errors import InputError
from ..image.arrays import Array
from .meaning import Meaning


@dataclass(frozen=True)
class Annotation:
    """Labels with what their file says about them. `read_annotation` returns one.

    Attributes
    ----------
    labels : array of int
        On the image's grid. Very large ones are a chunked array.
    unpainted : str or None
        What label 0 means, if the file is one that `export_annotation` wrote.
    background_label, boundary_label : int or None
        The labels of background and of boundary strokes, if there are any.
    complete : array of bool or None
        The areas in which every object is labelled, if any are marked.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> se.Annotation(np.eye(3, dtype=int), boundary_label=1).meaning("unlabelled")
    Meaning(unpainted='unlabelled', background_label=None, boundary_label=1)
    """

    labels: Array
    unpainted: str | None = None
    background_label: int | None = None
    boundary_label: int | None = None
    complete: Array | None = None

    def meaning(self, unpainted: str | None = None) -> Meaning:
        """Return what the labels mean.

        Parameters
        ----------
        unpainted : {"unlabelled", "background", "boundary"}, optional
            What label 0 means. It overrules the file.

        Returns
        -------
        Meaning

        Raises
        ------
        InputError
            If neither the file nor `unpainted` says what label 0 means.
        """
        unpainted = unpainted or self.unpainted
        if unpainted is None:
            raise InputError("Say what label 0 means: unpainted='background', 'boundary' or 'unlabelled'.")
        return Meaning(unpainted, self.background_label, self.boundary_label)

    @classmethod
    def from_notes(cls, labels: Array, notes: Mapping[str, str]) -> "Annotation":
        """Return labels with the meaning that `meaning_to_notes` recorded, if it did."""
        background, boundary = (
            int(notes[key]) if key in notes else None for key in ("background_label", "boundary_label")
        )
        return cls(labels, notes.get("unpainted"), background, boundary)


def meaning_to_notes(meaning: Meaning) -> dict[str, str]:
    """Return a meaning as text that a file can hold."""
    return {key: str(value) for key, value in asdict(meaning).items() if value is not None}
