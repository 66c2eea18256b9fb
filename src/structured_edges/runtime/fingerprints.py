"""What a module's machine code depends on, as a hash that keys numba's cache.

numba itself looks only at the file that defines a kernel. It would go on running old machine code after an upgrade, or
an edit, that changes only a helper or a constant in another file.
"""

import hashlib
import sys
from functools import cache
from numbers import Number
from types import ModuleType

import numpy as np

from .. import __version__

PACKAGE = __name__.partition(".")[0]
COMPILER_PACKAGES = ("numba", "llvmlite")


@cache
def fingerprint_module(name: str) -> str:
    """Hash the package's version, a module's source, the constants it has imported, and the compiled code it may call.

    A new version thus compiles everything afresh, while an edit in a checkout compiles only what it can affect.
    """
    module = sys.modules[name]
    hasher = hashlib.sha256(__version__.encode())
    hasher.update(module.__loader__.get_data(module.__file__))  # type: ignore[union-attr]
    for key, value in sorted(vars(module).items()):
        home = _find_home(value)
        if _is_constant(value):
            hasher.update(key.encode() + (value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()))
        elif home != name and home.startswith(PACKAGE + ".") and _has_compiled_code(home):
            hasher.update(fingerprint_module(home).encode())
    return hasher.hexdigest()


def _find_home(value: object) -> str:
    """Return the name of the module that defines a value, or that the value is."""
    return value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""


def _is_constant(value: object) -> bool:
    """Say whether numba would build a global with this value into a kernel."""
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, Number | np.generic | np.ndarray)


def _has_compiled_code(name: str) -> bool:
    """Say whether a module holds anything of the compiler's: a kernel, a helper, an intrinsic or a module."""
    values = vars(sys.modules[name]).values()
    return any(_find_home(each).startswith(COMPILER_PACKAGES) for value in values for each in (value, type(value)))
