"""What the values of a label image stand for."""

from dataclasses import dataclass
from numbers import Integral

from ..errors import InputError
from ..settings import UNPAINTED, respell


@dataclass(frozen=True)
class Meaning:
    """What label 0 is, and the labels of background and boundary strokes if there are any."""

    unpainted: str
    background_label: int | None = None
    boundary_label: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "unpainted", respell(self.unpainted))
        if not isinstance(self.unpainted, str) or self.unpainted not in UNPAINTED:
            raise InputError(f"unpainted must be one of {', '.join(map(repr, UNPAINTED))}, not {self.unpainted!r}.")
        for name, value in (("background_label", self.background_label), ("boundary_label", self.boundary_label)):
            if value is not None and (not isinstance(value, Integral) or value == 0):
                raise InputError(f"{name} must be a whole number other than 0, not {value!r}.")
        if self.boundary_label is not None and self.boundary_label == self.background_label:
            raise InputError("background_label and boundary_label must differ.")

    @property
    def is_plain(self) -> bool:
        """Whether there are only objects and the background round them."""
        return self == Meaning("background")
