"""A trained forest: flat arrays of fixed width, and the settings that made them."""

import os
from dataclasses import asdict, dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from ..image.normalisation import InputSpec
from ..settings import CheckedRecord, Settings, setting

MAX_SEGMENTS = 8
FOLDS = 4
ARRAYS = {
    "features": np.int16,
    "roots": np.int32,
    "node_feature": np.int32,
    "node_threshold": np.int16,
    "node_next": np.int32,
    "leaf_segments": np.uint8,
    "boards": np.uint16,
    "maps": np.int8,
    "curve": np.float64,
}


@dataclass(frozen=True)
class Calibration(CheckedRecord):
    """What training found out besides the trees."""

    threshold: float = setting(0.3, (0.0, 1.0), "Suggested threshold for thinned edges")
    score: float | None = setting(None, (0.0, 1.0), "F-measure on held-out annotation; None if there was too little")
    tolerance: float | None = setting(None, (0.0, 1e4), "Distance in pixels within which that score matched edges")
    merge: float = setting(0.3, (0.0, 1.0), "Boundaries weaker than this do not separate objects")
    min_size: int = setting(10, (0, 2**40), "Objects of fewer pixels are dropped")
    object_size: float | None = setting(None, (0.0, 1e9), "Median diameter of the painted objects, in pixels")
    pixel_size: float | None = setting(None, (1e-12, 1e12), "Side of a training pixel in micrometres")
    snap_to: str = setting("step", ["step", "dark line", "bright line"], "What the boundaries look like")
    snap_strength: float = setting(0.2, (0.0, 10.0), "Log-odds that each step of sharpening adds on them")
    snap_channel: int = setting(0, (0, 63), "The channel in which they show best")

    def smallest(self, zoom: tuple[float, ...]) -> int:
        """Return `min_size` for a slice or volume that is enlarged by `zoom`. A disc becomes a ball as wide."""
        return round((self.min_size if len(zoom) == 2 else 0.75 * self.min_size**1.5) / prod(zoom))

    def limits(
        self, zoom: tuple[float, ...], merge: float | None = None, min_size: int | None = None
    ) -> tuple[float, int]:
        """Check the two settings of `segment`, and fill in our own for None."""
        chosen = self.overruled(merge=merge, min_size=self.smallest(zoom) if min_size is None else min_size)
        return chosen.merge, chosen.min_size

    @staticmethod
    def own_size(size: int, zoom: tuple[float, ...]) -> int:
        """Undo `smallest`."""
        own = size * prod(zoom)
        return round(own if len(zoom) == 2 else (own / 0.75) ** (1 / 1.5))


@dataclass(frozen=True, eq=False)
class Forest:
    """A structured forest. It never changes, so threads can share it. Get one from `train` or `load`."""

    settings: Settings
    input_spec: InputSpec
    learnt: Calibration
    features: np.ndarray = field(repr=False)
    """(feature, 2, 3); see `structured_edges.features`."""
    roots: np.ndarray = field(repr=False)
    """The first node of each tree."""
    node_feature: np.ndarray = field(repr=False)
    """Each node's feature, or -1 for a leaf."""
    node_threshold: np.ndarray = field(repr=False)
    node_next: np.ndarray = field(repr=False)
    """The child for values under the threshold; the other follows it. A leaf has its number, or -1 if it is blank."""
    leaf_segments: np.ndarray = field(repr=False)
    """Medoid leaves: how many segments each has. All but the last are in `boards`, in order."""
    boards: np.ndarray = field(repr=False)
    """(segment, 16) bit masks."""
    maps: np.ndarray = field(repr=False)
    """Mean leaves: (leaf, layer, 16, 16) log-odds. Layer 0 is boundary; layer 1, if any, is foreground."""
    curve: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)), repr=False)
    """Rows of threshold, recall and precision on held-out annotation."""

    @property
    def has_foreground(self) -> bool:
        return self.maps.shape[1] > 1

    def changed(self, **changes: Any) -> "Forest":
        return replace(self, **changes)

    def having(self, **values: Any) -> "Forest":
        """Return the same trees with other values for fields of `learnt`, or of `settings` that concern detection."""
        learnt = {name: values.pop(name) for name in values.keys() & asdict(self.learnt).keys()}
        return self.changed(settings=self.settings.changed(**values), learnt=self.learnt.changed(**learnt))

    def teams(self) -> list["Forest"]:
        """Return up to `FOLDS` forests that share out the trees. In an "auto" forest each was kept from one fold."""
        shares = [self.roots[fold::FOLDS].copy() for fold in range(min(FOLDS, len(self.roots)))]
        return [self.changed(roots=roots).having(trees=len(roots), voters=len(roots)) for roots in shares]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forest to `path`. If that fails, a file already there stays as it was."""
        from .file import save

        save(self, path)

    def describe(self) -> str:
        """Return a few lines for people."""
        settings, learnt = self.settings, self.learnt
        kind = ("RGB" if self.input_spec.rgb else "") + ("" if self.input_spec.depth_channel is None else " with depth")
        lines = [
            f"{len(self.roots)} trees, {len(self.node_feature):,} nodes, {settings.leaves} leaves",
            f"Channels: {self.input_spec.channels} {kind}".strip(),
            f"Working scale {settings.scale:.3g}, sharpen {settings.sharpen}, multiscale {settings.multiscale}",
            f"Suggested threshold: {learnt.threshold:.2f}",
            self.verdict(),
        ]
        if learnt.pixel_size:
            lines.append(f"Trained at {learnt.pixel_size:g} µm a pixel")
        return "\n".join(lines)

    def verdict(self) -> str:
        """Say how good the forest was on annotation that it had not seen."""
        if self.learnt.score is None:
            return "No held-out score: there was too little annotation, or the preset does not hold any out."
        return f"Held-out score: {self.learnt.score:.2f} (F-measure within {self.learnt.tolerance:.2g} pixels)"
