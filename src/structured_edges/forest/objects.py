"""What a forest knows of whole objects."""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from .checks import require

DESCRIPTORS = 15
FEATURES = 75
OUTPUTS = 2
MOST_UNITS = 256
MANY_OBJECTS = 50
"""A score on fewer objects than this is uncertain by 0.1 or more."""


class Scorer(NamedTuple):
    """The layers of a small neural network. Each is float32 (input + 1, output), with the biases in its last row."""

    first_layer: np.ndarray
    second_layer: np.ndarray
    last_layer: np.ndarray


class ObjectModel(NamedTuple):
    """What is needed to select objects among the candidates of an image."""

    typical: np.ndarray
    """float32 (2, descriptor): the median of the painted objects, and their spread."""
    scorer: Scorer

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"typical": self.typical, **self.scorer._asdict()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "ObjectModel | None":
        """Return the model among a forest's arrays, if there is one, after checking it."""
        if "typical" not in arrays:
            return None
        model = cls(arrays["typical"], Scorer(*(arrays[name] for name in Scorer._fields)))
        for array in model.to_arrays().values():
            require(array.dtype == np.float32 and array.ndim == 2 and np.isfinite(array).all(), "object statistics")
        require(model.typical.shape == (2, DESCRIPTORS) and (model.typical[1] > 0).all(), "object statistics")
        inputs = FEATURES
        for layer in model.scorer:
            require(len(layer) == inputs + 1 and layer.shape[1] <= MOST_UNITS, "object statistics")
            inputs = layer.shape[1]
        require(inputs == OUTPUTS, "object statistics")
        return model


@dataclass(frozen=True)
class ObjectScores:
    """Found objects against true ones. A pair matches when its intersection is over half of its union.

    Scores of several images add up with ``+``.

    Attributes
    ----------
    matched, found, true : int
        The numbers of matching pairs, of found objects and of true objects.
    splits : int
        True objects that hold most of two or more found ones.
    merges : int
        Found objects that hold most of two or more true ones.

    Examples
    --------
    >>> from structured_edges.forest.objects import ObjectScores
    >>> scores = ObjectScores(matched=8, found=9, true=11)
    >>> scores.missed, scores.false, scores.f1
    (3, 1, 0.8)
    """

    matched: int = 0
    found: int = 0
    true: int = 0
    splits: int = 0
    merges: int = 0

    @property
    def missed(self) -> int:
        """True objects that no found one matches."""
        return self.true - self.matched

    @property
    def false(self) -> int:
        """Found objects that match no true one."""
        return self.found - self.matched

    @property
    def f1(self) -> float:
        """The harmonic mean of the shares of found and of true objects that match."""
        return 2 * self.matched / max(self.found + self.true, 1)

    def describe(self) -> str:
        """Return the score in words, with the number of objects that it rests on."""
        errors = f"{self.missed} missed, {self.false} false, {self.splits} split, {self.merges} merged"
        basis = f"{'only ' * (self.true < MANY_OBJECTS)}{self.true:,} object{'s' * (self.true != 1)}"
        return f"F1 {self.f1:.2f} on {basis} ({errors})"

    def __add__(self, other: "ObjectScores") -> "ObjectScores":
        return ObjectScores(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))
