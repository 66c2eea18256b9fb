"""Keeping the memory of tiles for reuse."""

import ctypes
import os
import platform
from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """Stop glibc from handing memory back after every tile, whose page faults take up to half of our time.

    Once it has freed a large block, it keeps that much by itself. It does not if MALLOC_TRIM_THRESHOLD_ is set, as
    `distributed` does for its workers, so there we give it the thresholds that it reaches in any other process.
    """
    np.empty(31 << 20, np.uint8)  # never touched
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        for parameter, size in ((-3, 32 << 20), (-1, 64 << 20)):  # M_MMAP_THRESHOLD and M_TRIM_THRESHOLD
            ctypes.CDLL(None).mallopt(parameter, size)
