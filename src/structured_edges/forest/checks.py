"""Tools for checking a forest's arrays. Kernels index with them unchecked, so loading checks every index."""

from typing import Any

import numpy as np

from ..errors import InputError


def require(holds: Any, part: str) -> None:
    """Raise an error that names this part of the forest, unless a condition holds."""
    if not holds:
        raise InputError(f"The forest's {part} are damaged or beyond the limits.")


def all_between(values: np.ndarray, low: float, high: float) -> bool:
    """Say whether all values lie from `low` to `high`, both included."""
    return not values.size or bool(low <= values.min() and values.max() <= high)
