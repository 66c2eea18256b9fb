"""The levels of each slice or volume of a stack, measured only when they are needed."""

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock

import numpy as np

from .arrays import Array, Index, is_lazy
from .input_spec import InputSpec
from .normalisation import Levels, measure_levels, widen_flat_channels
from .sampling import take_overview
from .stack import Stack

MOST_REMEMBERED = 1024

_remembered: OrderedDict[Hashable, Levels] = OrderedDict()
"""The levels of lazy images, so that moving a view over one does not read its overview again each time."""
_remembering = Lock()


def read_overview(stack: Stack, index: Index) -> np.ndarray:
    """Return the overview of the slice, or the volume, at `index`."""
    data = stack.data[index]
    return np.asarray(take_overview(data, volume=data.ndim == 4))


def measure_levels_at(stack: Stack, index: Index, input_spec: InputSpec) -> Levels:
    """Return the levels of the slice, or the volume, at `index`."""
    if not is_lazy(stack.data):
        return _measure(stack, index, input_spec)
    key = stack.data.name, index, input_spec
    if (levels := _remembered.get(key)) is None:
        levels = _measure(stack, index, input_spec)
        with _remembering:
            _remembered[key] = levels
            if len(_remembered) > MOST_REMEMBERED:
                _remembered.popitem(last=False)
    return levels


def _measure(stack: Stack, index: Index, input_spec: InputSpec) -> Levels:
    levels = measure_levels(read_overview(stack, index), stack.shape[len(index) :], input_spec)
    return levels if levels.span.all() else widen_flat_channels(levels, _find_extremes(stack.data[index]))


def _find_extremes(data: Array) -> np.ndarray:
    """Return (2, channel), the least and the greatest value of each channel, without holding a lazy array whole."""
    spatial = tuple(range(data.ndim - 1))
    low = high = data
    if data.dtype.kind == "f":
        low = np.where(np.isfinite(data), data, np.inf)
        high = np.where(np.isfinite(data), data, -np.inf)
    return np.asarray(np.stack([low.min(axis=spatial), high.max(axis=spatial)]))
