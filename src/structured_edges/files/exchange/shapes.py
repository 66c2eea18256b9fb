"""What an ImageJ ROI and a QuPath object have in common."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

Polygon = list[np.ndarray]
"""Rings of (x, y) corners, whose first corner is not repeated. A point is inside if an odd number of rings hold it."""
NOTE_PREFIX = "structured_edges_"
"""Keeps our notes apart from the other properties of a shape."""


class Role(Enum):
    """What a shape says about its pixels. The values are its name in ImageJ, and its class in QuPath."""

    OBJECT = "Object"
    BACKGROUND = "Background"
    BOUNDARY = "Boundary"
    COMPLETE = "Fully labelled"

    @classmethod
    def from_name(cls, name: str) -> "Role | None":
        """Return the role whose word a name starts with, in any case."""
        name = name.lower()
        return next((role for word, role in ROLE_WORDS.items() if name.startswith(word)), None)


ROLE_WORDS = {role.value.lower(): role for role in Role}


@dataclass(frozen=True, kw_only=True)
class Shape:
    """An area, or some open lines, in one plane.

    Coordinates are (x, y) in pixels, and (0, 0) is the outer corner of the first pixel. So its centre is (0.5, 0.5).
    """

    name: str
    role: Role
    polygons: list[Polygon] = field(default_factory=list)
    lines: list[np.ndarray] = field(default_factory=list)
    line_width: float = 1
    z: int | None = None
    """The slice, counted from 0, or None if the file does not say."""
    t: int | None = None
    """The frame, likewise."""
    notes: dict[str, str] = field(default_factory=dict)
    """What we need to read our own export back exactly. Both programs keep it when they save the shape again."""
    measurements: dict[str, float] = field(default_factory=dict)


def add_note_prefix(notes: dict[str, str]) -> dict[str, str]:
    return {NOTE_PREFIX + key: value for key, value in notes.items()}


def pick_notes(properties: dict[str, object]) -> dict[str, str]:
    """Return our notes from among a shape's properties."""
    return {
        key.removeprefix(NOTE_PREFIX): str(value) for key, value in properties.items() if key.startswith(NOTE_PREFIX)
    }
