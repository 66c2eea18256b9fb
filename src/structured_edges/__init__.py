"""Structured Edge detection: learn boundaries and objects from a little annotation.

The public names are listed in ``__init__.pyi`` and load on first use, so importing the package is instant and never
imports Qt.
"""

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
