"""What is scored: each person's thin boundaries, and the area in which edges can be called right or wrong."""

import os
from pathlib import Path

import numpy as np

from ..annotations import Truth, distance_to
from ..errors import InputError
from .matching import Check, boundary_counts, thin, verdicts


class Judge:
    """Compares edge maps of one slice with its annotation."""

    def __init__(self, truths: list[Truth], radius: float, mask: np.ndarray | None = None) -> None:
        self.radius = radius
        self.scored = np.any([truth.known for truth in truths], axis=0)
        if mask is not None and not mask.all():
            # The boundary that an edge beside the mask's rim belongs to may lie outside it.
            self.scored &= distance_to(~mask) > radius + 1
        self.lines = [(thin(t.boundaries()) if t.regions.any() else t.boundaries()) & self.scored for t in truths]

    def counts(self, edges: np.ndarray, levels: np.ndarray, check: Check = lambda: None) -> np.ndarray:
        return boundary_counts(edges * self.scored, self.lines, self.radius, levels, check)

    def verdicts(self, edges: np.ndarray, threshold: float) -> np.ndarray:
        return verdicts(edges * self.scored, self.lines[0], self.radius, threshold)


def berkeley_people(path: str | os.PathLike[str], field: str) -> list[np.ndarray]:
    """Read each person's "Segmentation" or "Boundaries" from a BSDS ``.mat`` file."""
    from scipy.io import loadmat

    try:
        return [person[field][0, 0] for person in loadmat(path, appendmat=False)["groundTruth"].ravel()]
    except Exception as error:
        raise InputError(f"{Path(path).name} cannot be read as BSDS ground truth.") from error


def berkeley_truths(path: str | os.PathLike[str], shape: tuple[int, ...]) -> list[Truth]:
    people = berkeley_people(path, "Boundaries")
    if any(lines.shape != shape for lines in people):
        raise InputError(f"{Path(path).name} is for an image of shape {people[0].shape}, not {shape}.")
    return [
        Truth(np.zeros(shape, np.int32), lines > 0, np.ones(shape, bool), np.zeros(shape, bool)) for lines in people
    ]
