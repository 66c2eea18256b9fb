"""Scratch memory is reused, but never while an array still uses it."""

import numpy as np

from structured_edges.runtime import memory

SHAPE = (300, 301)


def test_memory_is_reused_only_after_the_last_view_is_gone():
    array = memory.allocate_scratch(SHAPE)
    address = array.ctypes.data
    view = array[10:].T.view(np.int32)[::2]
    del array
    other = memory.allocate_scratch(SHAPE)
    assert not np.may_share_memory(other, view)
    del view
    assert memory.allocate_scratch(SHAPE).ctypes.data == address


def test_a_scratch_array_is_like_any_other():
    array = memory.allocate_scratch(SHAPE, np.int16)
    assert (array.shape, array.dtype) == (SHAPE, np.int16)
    assert array.flags.writeable
    assert array.flags.c_contiguous


def test_idle_memory_is_bounded():
    limit = memory.MOST_IDLE_BYTES
    arrays = [
        memory.allocate_scratch((memory.LARGEST_BYTES,), np.uint8) for _ in range(2 * limit // memory.LARGEST_BYTES)
    ]
    del arrays
    assert limit // 2 <= memory.count_idle_bytes() <= limit
