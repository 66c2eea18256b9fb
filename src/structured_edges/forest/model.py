"""A trained forest."""

import hashlib
import os
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..features.looks import LOOKS
from ..features.planes import count_planes
from ..image.input_spec import InputSpec
from ..image.slabs import THICK_SECTIONS
from ..image.spacing import PixelSize, as_voxel_size, compute_zoom
from ..image.stack import describe_channels
from ..runtime import archive
from ..settings import Settings
from .calibration import Calibration
from .checks import all_between, require
from .file import VERSION, read_records, write_records
from .mean_leaves import MeanLeaves
from .medoid_leaves import MedoidLeaves
from .objects import ObjectModel
from .traversal import KernelLayout
from .trees import Trees

MOSAIC_LINK_FROM = 5.0
FEWEST_SLICES = 2.5
WIDEST_SPACING = 10.0
"""These three give `Forest.link_from`."""
FOLDS = 4
"""The annotation is held out in this many parts."""
Leaves = MeanLeaves | MedoidLeaves
LEAF_KINDS: dict[str, type[Leaves]] = {"mean": MeanLeaves, "medoid": MedoidLeaves}


@dataclass(frozen=True, eq=False)
class Forest:
    """A structured forest. Get one from `train` or `load`. It never changes, so threads can share it.

    Attributes
    ----------
    settings : Settings
        How it was trained, and how it detects.
    input_spec : InputSpec
        The channels that it needs: their number in `channels`, and any names in `channel_names`.
    learnt : Calibration
        What training chose and measured, such as `threshold`, `merge`, `min_size`, `score` and `pixel_size`.
    curve : ndarray of shape (points, 3)
        Rows of threshold, recall and precision on held-out annotation.

    Examples
    --------
    >>> import structured_edges as se
    >>> forest = se.load("nuclei")
    >>> forest.input_spec.channels
    1
    >>> forest.with_values(min_size=50).learnt.min_size
    50
    """

    settings: Settings
    input_spec: InputSpec
    learnt: Calibration
    trees: Trees = field(repr=False)
    leaves: Leaves = field(repr=False)
    curve: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)), repr=False)
    objects: ObjectModel | None = field(default=None, repr=False)
    """Without this, objects are cut from the merge tree at one level."""
    textures: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32), repr=False)
    """What the training images look like, for `novelty`: the spread of each measure, and then some samples of them."""

    @property
    def has_foreground(self) -> bool:
        """Whether the forest has learnt to tell objects from background, besides finding boundaries."""
        return "foreground" in self.leaves.outputs

    @cached_property
    def layout(self) -> KernelLayout:
        """The trees as the kernels read them."""
        return KernelLayout(self.trees, self.input_spec, self.settings)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the layout when the forest is sent to a cluster's workers, which can make their own."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def link_from(self) -> float:
        """The spacing of slices, in pixels, from which their objects are linked and not found in 3D.

        Side views lose the thin walls of a mosaic early. Objects on a background need only span a few slices.
        """
        if self.learnt.link_from is not None:
            return self.learnt.link_from
        if not self.has_foreground:
            return MOSAIC_LINK_FROM
        return float(np.clip(self.learnt.diameter / FEWEST_SLICES, THICK_SECTIONS, WIDEST_SPACING))

    def with_values(self, **values: Any) -> "Forest":
        """Return the same trees with other settings.

        Parameters
        ----------
        **values
            Fields of `learnt`, or fields of `settings` that concern detection, such as `multiscale`.

        Returns
        -------
        Forest

        Raises
        ------
        InputError
            If a field does not exist, or a value is beyond its limits.
        """
        learnt = {name: values.pop(name) for name in values.keys() & vars(self.learnt).keys()}
        return replace(self, settings=self.settings.changed(**values), learnt=self.learnt.changed(**learnt))

    def fold_forests(self) -> list["Forest"]:
        """Share the trees out among up to four smaller forests.

        Returns
        -------
        list of Forest
            If this forest was scored on held-out annotation, number k never saw fold k of the annotation.
        """
        forests = []
        for fold in range(min(FOLDS, self.settings.trees)):
            roots = self.trees.roots[fold::FOLDS].copy()
            forest = replace(self, trees=self.trees._replace(roots=roots))
            forests.append(forest.with_values(trees=len(roots), voters=len(roots)))
        return forests

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return what a file of this forest holds.

        Returns
        -------
        header : dict
            The settings, as JSON.
        arrays : dict of str to ndarray
        """
        header = write_records(self.settings, self.input_spec, self.learnt)
        leaves = {each.name: getattr(self.leaves, each.name) for each in fields(self.leaves)}
        objects = {} if self.objects is None else self.objects.to_arrays()
        textures = {"textures": self.textures} if self.textures.size else {}
        return header, self.trees._asdict() | leaves | {"curve": self.curve} | objects | textures

    @classmethod
    def from_contents(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Forest":
        """Rebuild a forest, and check it in full.

        Parameters
        ----------
        header, arrays : dict
            What `contents` returns, in this or an earlier version.

        Returns
        -------
        Forest

        Raises
        ------
        InputError
            If a setting or an index is beyond its limits.
        """
        settings, input_spec, learnt = read_records(header)
        kind = LEAF_KINDS[settings.leaves]
        leaves = kind(**{each.name: arrays[each.name] for each in fields(kind)})
        leaves.check()
        trees = Trees(*(arrays[name] for name in Trees._fields))
        trees.check(settings, count_planes(input_spec, settings), leaves.numbers)
        curve = arrays["curve"]
        require(curve.dtype == np.float64 and curve.shape[1:] == (3,) and all_between(curve, 0, 1), "scores")
        forest = cls(settings, input_spec, learnt, trees, leaves, curve, ObjectModel.from_arrays(arrays))
        if (textures := arrays.get("textures")) is None:
            return forest
        fits = textures.dtype == np.float32 and textures.shape[1:] == (2 * LOOKS * input_spec.channels,)
        require(fits and len(textures) > 1 and np.isfinite(textures).all() and (textures[0] > 0).all(), "textures")
        return replace(forest, textures=textures)

    def digest(self) -> str:
        """Identify the forest.

        Returns
        -------
        str
            A hash that differs between forests that may give different results.
        """
        header, arrays = self.contents()
        hasher = hashlib.sha256(repr(header).encode())
        for array in arrays.values():
            hasher.update(np.ascontiguousarray(array).data if array.size else b"")
        return hasher.hexdigest()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the forest. If that fails, a file already there stays as it was.

        Parameters
        ----------
        path : str or path
            By convention it ends in ``.forest``.

        Raises
        ------
        InputError
            If the folder does not exist, or `load` would not open the file.
        """
        header, arrays = self.contents()
        self.from_contents(header, arrays)
        archive.write(path, "forest", VERSION, header, arrays)

    def describe(self) -> str:
        """Describe the forest for people.

        Returns
        -------
        str
            A few lines on its size, channels, settings and held-out score.
        """
        settings = self.settings
        input_spec = self.input_spec
        channels = describe_channels(input_spec.channels, input_spec.channel_names)
        channels += ", RGB" if input_spec.rgb else ""
        channels += "" if input_spec.depth_channel is None else ", with depth"
        if input_spec.chosen_channels:
            numbers = ", ".join(map(str, input_spec.chosen_channels))
            channels += f", chosen as {numbers} of {input_spec.available_channels}"
        lines = [
            f"{settings.trees} trees, {len(self.trees.node_feature):,} nodes, {settings.leaves} leaves",
            f"Needs {channels}",
            f"Working scale {settings.scale:.3g}, sharpen {settings.sharpen}, multiscale {settings.multiscale}",
            f"Suggested threshold: {self.learnt.threshold:.2f}",
            self.verdict(),
        ]
        if self.learnt.pixel_size:
            lines.append(f"Trained at {self.learnt.pixel_size:g} µm a pixel")
        return "\n".join(lines)

    def verdict(self) -> str:
        """Say how good the forest was on annotation that it had not seen.

        Returns
        -------
        str
        """
        if self.learnt.score is None:
            return "No held-out score: there was too little annotation, or the preset does not hold any out."
        lines = [f"Held-out score: {self.learnt.score:.2f} (F-measure within {self.learnt.tolerance:.2g} pixels)"]
        if (scores := self.learnt.object_scores) is not None:
            lines.append(f"Held-out objects: {scores.describe()}")
        return "\n".join(lines)

    def describe_resizing(self, pixel_size: PixelSize) -> str | None:
        """Say how an image is resized to match the pixel size of the training images.

        Parameters
        ----------
        pixel_size : float or tuple of float or None
            The image's, in micrometres.

        Returns
        -------
        str or None
            One sentence, or None if the image is used at its own size.
        """
        sizes = as_voxel_size(pixel_size)
        _, zoom_y, zoom_x = compute_zoom(pixel_size, self.learnt.pixel_size)
        if sizes is None or zoom_y == zoom_x == 1:
            return None
        own = f"{sizes[2]:.4g}" if zoom_y == zoom_x else f"{sizes[1]:.4g} × {sizes[2]:.4g}"
        if self.learnt.pixel_size is None:
            return f"Pixels of {own} µm were resized to be square."
        return f"Pixels of {own} µm were resized to the {self.learnt.pixel_size:.4g} µm that the forest was trained on."
