"""What the values of a label image stand for."""

from dataclasses import dataclass
from numbers import Integral

from ..errors import InputError
from ..settings import UNPAINTED, respell


@dataclass(frozen=True)
class Meaning:
    """What label 0 is, and which labels are strokes. Every other label is an object.

    Parameters
    ----------
    unpainted : {"unlabelled", "background", "boundary"}
        Label 0 is unknown, is the background round the objects, or is the lines between regions.
    background_label : int, optional
        The label of pixels that are known to be background. With ``unpainted="background"`` it may be 0, which says
        that no other value is background, even one that surrounds the rest.
    boundary_label : int, optional
        The label of strokes that were drawn along boundaries.

    Raises
    ------
    InputError
        If `unpainted` is none of those words, or the labels are not two different whole numbers other than 0.

    Examples
    --------
    >>> import structured_edges as se
    >>> se.Meaning("unlabeled", background_label=1)
    Meaning(unpainted='unlabelled', background_label=1, boundary_label=None)
    """

    unpainted: str
    background_label: int | None = None
    boundary_label: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "unpainted", respell(self.unpainted))
        if not isinstance(self.unpainted, str) or self.unpainted not in UNPAINTED:
            raise InputError(f"unpainted must be one of {', '.join(map(repr, UNPAINTED))}, not {self.unpainted!r}.")
        for name in ("background_label", "boundary_label"):
            value = getattr(self, name)
            if value is None:
                continue
            may_be_zero = name == "background_label" and self.unpainted == "background"
            if not isinstance(value, Integral) or (value == 0 and not may_be_zero):
                raise InputError(f"{name} must be a whole number other than 0, not {value!r}.")
            object.__setattr__(self, name, int(value))  # a NumPy integer cannot be saved as JSON
        if self.boundary_label is not None and self.boundary_label == self.background_label:
            raise InputError("background_label and boundary_label must differ.")

    @property
    def is_plain(self) -> bool:
        return self == Meaning("background")
