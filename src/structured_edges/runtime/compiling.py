"""The two decorators that compile our code with numba: `kernel` and `helper`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.core.compiler import Compiler

from .fingerprints import fingerprint_module

f32: Any = np.float32
"""Wrap constants in this. A Python float would turn a kernel's arithmetic into double precision."""
u64: Any = np.uint64
"""Wrap indices in this. numba tests a signed index for being negative, which keeps a loop from being vectorised."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, to run without the GIL. The result is cached on disk if a folder is writable.

    Fast-math stays off. The vectorised body of a loop and its scalar tail then round alike, so a pixel's value does
    not depend on the tile that it falls in.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled.enable_caching()
        compiled._cache._cache_file._source_stamp = fingerprint_module(function.__module__)
    return compiled


def is_cached(compiled: Any) -> bool:
    """Say whether an up-to-date version of a kernel is on the disk."""
    return hasattr(compiled._cache, "_cache_file") and bool(compiled._cache._cache_file._load_index())


def helper(function: Callable[..., Any]) -> Any:
    """Compile `function` as a part of each kernel that calls it. It cannot be called from Python.

    A helper is compiled without numba's runtime, so it cannot allocate or return an array. In exchange it counts no
    references to arrays, which in an inner loop can cost more than the work itself.
    """
    return numba.njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
        pipeline_class=_HelperCompiler,
    )(function)


class _HelperCompiler(Compiler):
    """Leaves a helper unoptimised. Its kernel optimises it anyway, and doing that twice slows the first start."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        library = self.state.targetctx.codegen().create_library("helper")
        library.enable_object_caching()
        library._optimize_final_module = lambda: None
        self.state.library = library
