"""The ground truth of the Berkeley Segmentation Data Set."""

import os
from pathlib import Path

import numpy as np

from ..annotations import Truth
from ..errors import InputError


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
