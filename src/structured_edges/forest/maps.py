"""A forest's outputs, by name."""

from typing import NamedTuple

import numpy as np


class Maps(NamedTuple):
    """What a forest predicts for each pixel, as float32 from 0 to 1.

    Kernels and dask hold these as the layers of one array, in this order.
    """

    boundary: np.ndarray
    """Edge strength."""
    foreground: np.ndarray | None = None
    """The probability of lying inside an object, if the forest has learnt that."""


OUTPUTS = Maps._fields
