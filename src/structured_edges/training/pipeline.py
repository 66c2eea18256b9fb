"""Examples and settings to a forest: channels once, then one tree a thread."""

import numpy as np

from ..channels import channel_count
from ..compiling import kernel
from ..features import feature_table
from ..forest import MAX_SEGMENTS, Forest, Learnt
from ..lanes import SIDE
from ..levels import Intake
from ..progress import Workers
from ..settings import Settings
from .atlas import OUTLINE, Atlas
from .codes import boards, encode
from .examples import Example
from .folds import FOLDS, Folds
from .growing import CHILD, FEATURE, THRESHOLD, grow
from .leaves import mean_maps, medoid_masks

BLANK = 2
"""A mean leaf whose maps stay under this, out of 255, casts no vote."""


def fit(
    examples: list[Example],
    intake: Intake,
    settings: Settings,
    folds: Folds | None,
    rng: np.random.Generator,
    workers: Workers,
) -> Forest:
    """Train a forest with exactly these settings."""
    table = feature_table(channel_count(intake, settings), settings, rng)
    atlas = Atlas(examples, intake, settings, table, folds, rng, workers)
    jobs = [(number % FOLDS if folds else None, seed) for number, seed in enumerate(rng.spawn(settings.trees))]
    trees = workers.map("Growing trees", lambda job: _tree(atlas, *job, workers.stop), jobs)

    roots = np.cumsum([0] + [len(tree["node_next"]) for tree in trees], dtype=np.int32)[:-1]
    leaves = 0
    for root, tree in zip(roots, trees, strict=True):
        following, is_leaf = tree["node_next"], tree["node_feature"] < 0
        following += np.where(is_leaf, leaves * (following >= 0), root)
        leaves += len(tree["maps"]) + len(tree["leaf_segments"])
    arrays = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return Forest(settings, intake, Learnt(), table, roots, **arrays)


def _tree(atlas: Atlas, fold: int | None, rng: np.random.Generator, stop: np.ndarray) -> dict[str, np.ndarray]:
    settings, size = atlas.settings, atlas.settings.label_size
    centres, frames = atlas.draw(fold, rng)
    marks = [boards(layer, frames) for layer in atlas.marks]
    codes = encode(atlas, frames, marks, rng)
    tree = grow(atlas.planes, centres, atlas.offsets, codes, settings, rng, stop)

    maps = np.zeros((0, 1, size, size), np.uint8)
    segments, weights, masks = np.zeros(0, np.uint8), np.zeros(0, np.uint8), np.zeros((0, MAX_SEGMENTS, SIDE), np.uint16)
    if settings.leaves == "mean":
        maps = np.stack([mean_maps(tree, *marks[i : i + 2], size) for i in range(0, len(marks), 2)], axis=1)
        blank = maps.reshape(len(maps), -1).max(axis=1) < BLANK
    else:
        weighted = settings.leaves == "weighted"
        segments, weights, masks = medoid_masks(tree, codes, marks[OUTLINE], atlas.segments, frames, size, weighted)
        blank = segments < 2

    nodes, kept = tree.nodes, np.ones(len(blank), bool)
    _prune(nodes, blank, kept)
    is_leaf = nodes[:, FEATURE] < 0
    votes = kept & is_leaf & ~blank
    following = np.where(is_leaf, np.where(votes, np.cumsum(votes) - 1, -1), (np.cumsum(kept) - 1)[nodes[:, CHILD]])
    if settings.leaves == "mean":
        maps = maps[votes]
    else:
        segments, weights, masks = segments[votes], weights[votes], masks[votes]
    return {
        "node_feature": nodes[kept, FEATURE],
        "node_threshold": np.where(is_leaf, 0, nodes[:, THRESHOLD])[kept].astype(np.int16),
        "node_next": following[kept].astype(np.int32),
        "leaf_segments": segments,
        "leaf_weights": weights,
        "boards": masks[np.arange(1, MAX_SEGMENTS + 1) < segments[:, None]],
        "maps": maps,
    }


@kernel
def _prune(nodes: np.ndarray, blank: np.ndarray, kept: np.ndarray) -> None:
    """Turn each subtree that has only blank leaves into one such leaf."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] >= 0:
            child = nodes[node, CHILD]
            blank[node] = blank[child] and blank[child + 1]
            if blank[node]:
                nodes[node, FEATURE], kept[child], kept[child + 1] = -1, False, False
