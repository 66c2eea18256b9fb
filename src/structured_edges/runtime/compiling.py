"""How every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np

f32: Any = np.float32
"""Keeps a kernel's arithmetic in single precision, which a Python float would double."""
u64: Any = np.uint64
"""An unsigned index spares a kernel the test for a negative one."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, without the GIL, and keep the result on disk if any folder is writable.

    Fast-math stays off: a loop's vector body and scalar tail then round alike, so a pixel's value does not depend on
    the tile that it falls in.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile `function` as a part of the kernels that call it. It cannot make or return an array.

    Without numba's runtime it also counts no references, which in an inner loop can cost more than the work.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(error_model="numpy", forceinline=True, **options)(function)
