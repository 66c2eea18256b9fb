"""Arrays whose memory is used again from tile to tile.

Each tile needs some megabytes of temporary arrays. Memory that is freed goes back to the operating system, at once on
Windows and in the workers of `distributed`, and the page faults of taking it again cost up to half of detection's time.
"""

import weakref
from math import prod
from operator import mul

import numpy as np
from numpy.typing import DTypeLike

from .simd import LINE_BYTES
from .workers import count_threads

SMALLEST_BYTES = 1 << 16
"""The system's allocator is good at arrays smaller than this."""
LARGEST_BYTES = 1 << 25
"""Arrays larger than this are no tile's, and are not worth keeping."""
MOST_IDLE_BYTES = (1 << 26) * count_threads(None)
"""The most memory that is kept while it is not in use."""

_CAPACITIES = [1 << power for power in range(SMALLEST_BYTES.bit_length() - 1, LARGEST_BYTES.bit_length())]
_idle_buffers: dict[int, list[np.ndarray]] = {capacity: [] for capacity in _CAPACITIES}
"""Buffers by their size. `append` and `pop` are atomic, so threads and finalisers share these lists without a lock."""


def allocate_scratch(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Return an uninitialised array like `numpy.empty`, whose memory is reused once it and all its views are gone."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if not SMALLEST_BYTES <= size <= LARGEST_BYTES:
        return np.empty(shape, dtype)
    capacity = 1 << (size - 1).bit_length()
    try:
        buffer = _idle_buffers[capacity].pop()
    except IndexError:
        buffer = allocate_aligned((capacity,), np.uint8)
    # NumPy makes every view refer to the array that owns the memory. The memoryview hides `buffer` from it, so that
    # views refer to `flat`, which therefore lives exactly as long as the memory is in use.
    flat = np.frombuffer(buffer.data[:size], dtype)
    weakref.finalize(flat, _release, buffer).atexit = False
    return flat.reshape(shape)


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an uninitialised array that starts on a cache line, so that fewer vector loads straddle two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    padded = np.empty(size + LINE_BYTES, np.uint8)
    start = -padded.ctypes.data % LINE_BYTES
    return padded[start : start + size].view(dtype).reshape(shape)


def count_idle_bytes() -> int:
    """Return how much memory is being kept for reuse."""
    return sum(map(mul, _CAPACITIES, map(len, _idle_buffers.values())))


def _release(buffer: np.ndarray) -> None:
    if count_idle_bytes() + len(buffer) <= MOST_IDLE_BYTES:
        _idle_buffers[len(buffer)].append(buffer)
