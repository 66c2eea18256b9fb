"""Forests to files and back. Kernels index with a forest's arrays unchecked, so loading checks every index."""

import hashlib
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..features.channels import count_planes
from ..image.normalisation import InputSpec
from ..runtime import archive
from ..runtime.simd import SIDE
from ..settings import BUNDLED, Settings
from .model import ARRAYS, MAX_SEGMENTS, Calibration, Forest

VERSION = 1
MOST_MAPS = 4_000_000


def contents(forest: Forest) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the JSON header and the arrays that hold a forest."""
    header = {"settings": asdict(forest.settings), "intake": asdict(forest.input_spec), "learnt": asdict(forest.learnt)}
    return header, {name: getattr(forest, name) for name in ARRAYS}


def digest(forest: Forest) -> str:
    """Return a hash that differs between forests that may give different results."""
    header, arrays = contents(forest)
    hasher = hashlib.sha256(repr(header).encode())
    for array in arrays.values():
        hasher.update(np.ascontiguousarray(array).data if array.size else b"")
    return hasher.hexdigest()


def save(forest: Forest, path: str | os.PathLike[str]) -> None:
    header, arrays = contents(forest)
    rebuilt(header, arrays)
    archive.write(path, "forest", VERSION, header, arrays)


def load(source: str | os.PathLike[str]) -> Forest:
    """Read a forest file, or the bundled forest of this name: ``"natural"`` or ``"nuclei"``."""
    if isinstance(source, str) and source in BUNDLED:
        source = Path(__file__).parents[1] / "forests" / f"{source}.forest"
    elif isinstance(source, str) and source.isalpha() and not os.path.exists(source):
        raise InputError(f"There is no forest file {source}; the bundled forests are {' and '.join(BUNDLED)}.")
    with archive.opened(source, "forest", VERSION) as (header, arrays):
        return rebuilt(header, arrays)


def _require(holds: Any, part: str) -> None:
    if not holds:
        raise InputError(f"The forest's {part} are damaged or beyond the limits.")


def rebuilt(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Forest:
    """Return the forest of `contents`, after checking it in full."""
    _require(all(arrays[name].dtype == dtype for name, dtype in ARRAYS.items()), "array types")
    settings, input_spec = Settings(**header["settings"]), InputSpec(**header["intake"])
    forest = Forest(settings, input_spec, Calibration(**header["learnt"]), **{name: arrays[name] for name in ARRAYS})
    _require(
        all(contents(forest)[0][n].keys() == header[n].keys() for n in ("settings", "intake", "learnt")), "settings"
    )
    features = forest.features
    _require((input_spec.depth_channel or 0) < input_spec.channels > forest.learnt.snap_channel, "channels")
    _require(not input_spec.rgb or len(input_spec.colours) == 3, "channels")
    _require(features.shape[1:] == (2, 3) and len(features), "features")
    _require(_between(features[..., 0], 0, count_planes(input_spec, settings) - 1), "features")
    _require(_between(features[..., 1:], -settings.patch_size, settings.patch_size), "features")
    _require(forest.curve.shape[1:] == (3,) and _between(forest.curve, 0, 1), "scores")
    _check_trees(forest, _leaf_count(forest))
    return forest


def _between(values: np.ndarray, low: int, high: int) -> bool:
    return not values.size or bool(low <= values.min() and values.max() <= high)


def _leaf_count(forest: Forest) -> int:
    segments, maps = forest.leaf_segments, forest.maps
    _require(maps.shape[1:] in ((1, SIDE, SIDE), (2, SIDE, SIDE)) and len(maps) <= MOST_MAPS, "leaves")
    _require(segments.ndim == 1, "leaves")
    _require(_between(segments, 2, MAX_SEGMENTS), "leaves")
    _require(forest.boards.shape == (int(segments.sum()) - len(segments), SIDE), "leaves")
    _require(forest.settings.leaves == "mean" or not forest.has_foreground, "leaves")
    return len(maps if forest.settings.leaves == "mean" else segments)


def _check_trees(forest: Forest, leaves: int) -> None:
    """Check that every path from a root ends at a leaf within the depth, and that no node is reached twice."""
    feature, following = forest.node_feature, forest.node_next
    _require(feature.ndim == 1 and feature.shape == following.shape == forest.node_threshold.shape, "nodes")
    _require(_between(feature, -1, len(forest.features) - 1), "nodes")
    is_leaf = feature < 0
    lowest = 0 if forest.settings.leaves == "mean" else -1
    _require(
        _between(following[is_leaf], lowest, leaves - 1) and _between(following[~is_leaf], 0, len(feature) - 2), "nodes"
    )
    _require(forest.roots.shape == (forest.settings.trees,) and _between(forest.roots, 0, len(feature) - 1), "trees")
    level, reached = forest.roots, 0
    for _ in range(forest.settings.max_depth + 1):
        reached += len(level)
        _require(reached <= len(feature), "trees")
        children = following[level[~is_leaf[level]]]
        level = np.stack([children, children + 1], axis=1).ravel()
    _require(not len(level) and reached == len(feature), "trees")
