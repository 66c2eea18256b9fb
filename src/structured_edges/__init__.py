"""Structured Edge detection: learn boundaries and objects from a little annotation.

Names load on first use, so importing the package is instant and never imports Qt.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.detection import detect, nms, orientation
    from .api.evaluation import evaluate
    from .api.segmentation import segment
    from .api.training import train
    from .entries import Entry
    from .errors import Cancelled, InputError
    from .evaluation.scores import Scores
    from .files.batch import process
    from .files.formats import read_image
    from .forest import Forest
    from .forest_file import load
    from .meaning import Meaning
    from .objects.table import object_table
    from .project import Project
    from .settings import Settings

__version__ = "0.2.0"
_HOMES = {
    "entries": ["Entry"],
    "meaning": ["Meaning"],
    "api.detection": ["detect", "nms", "orientation"],
    "api.evaluation": ["evaluate"],
    "api.segmentation": ["segment"],
    "api.training": ["train"],
    "errors": ["Cancelled", "InputError"],
    "evaluation.scores": ["Scores"],
    "files.batch": ["process"],
    "files.formats": ["read_image"],
    "forest": ["Forest"],
    "forest_file": ["load"],
    "objects.table": ["object_table"],
    "project": ["Project"],
    "settings": ["Settings"],
}
__all__ = [
    "Cancelled",
    "Entry",
    "Forest",
    "InputError",
    "Meaning",
    "Project",
    "Scores",
    "Settings",
    "detect",
    "evaluate",
    "load",
    "nms",
    "object_table",
    "orientation",
    "process",
    "read_image",
    "segment",
    "train",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
