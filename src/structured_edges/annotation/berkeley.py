"""The ground truth of the Berkeley Segmentation Data Set."""

import os
from pathlib import Path

import numpy as np

from ..errors import InputError
from .ground_truth import GroundTruth


def read_berkeley_field(path: str | os.PathLike[str], field: str) -> list[np.ndarray]:
    """Read each annotator's "Segmentation" or "Boundaries" from a BSDS ``.mat`` file."""
    from scipy.io import loadmat

    try:
        return [annotator[field][0, 0] for annotator in loadmat(path, appendmat=False)["groundTruth"].ravel()]
    except Exception as error:
        raise InputError(f"{Path(path).name} cannot be read as BSDS ground truth.") from error


def read_berkeley_truths(path: str | os.PathLike[str], shape: tuple[int, ...]) -> list[GroundTruth]:
    """Return each annotator's boundaries from a BSDS ``.mat`` file, for an image of this shape."""
    annotators = read_berkeley_field(path, "Boundaries")
    if any(lines.shape != shape for lines in annotators):
        raise InputError(f"{Path(path).name} is for an image of shape {annotators[0].shape}, not {shape}.")
    return [
        GroundTruth(np.zeros(shape, np.int32), lines > 0, np.ones(shape, bool), np.zeros(shape, bool))
        for lines in annotators
    ]
