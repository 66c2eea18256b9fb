"""What segmentation returns."""

from typing import NamedTuple

import numpy as np

from ..image.arrays import Array
from ..image.windows import Box


class Objects(NamedTuple):
    """A label image with the confidence of each object. Get one from `find_objects`.

    Attributes
    ----------
    labels : array of int32
        As `segment` returns them.
    confidence : ndarray of float32
        ``confidence[label]`` estimates the probability that an object matches a true one, with an intersection over
        union above 0.5. It is NaN for label 0, and for every object if the forest has no model of its objects.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> labels, confidence = se.find_objects(synthetic.nuclei((96, 96))[0], "nuclei")
    >>> bool(len(confidence) == labels.max() + 1)
    True
    """

    labels: Array
    confidence: np.ndarray


class Candidate(NamedTuple):
    """One of the regions that might be the object at a place."""

    box: Box
    """Where it lies in the label image."""
    mask: np.ndarray
    confidence: float
