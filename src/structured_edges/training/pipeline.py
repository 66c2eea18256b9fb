"""Examples and settings to a forest: channels once, then one tree a thread."""

import numpy as np

from ..features.channels import count_channels
from ..features.table import draw_feature_table
from ..forest.model import FOLDS, MAX_SEGMENTS, Calibration, Forest
from ..image.normalisation import InputSpec
from ..runtime.compiling import kernel
from ..runtime.simd import SIDE
from ..runtime.workers import Workers
from ..settings import Settings
from .codes import encode, read_bitmasks
from .examples import Example
from .folds import Folds
from .growing import CHILD, FEATURE, THRESHOLD, grow_tree
from .leaves import mean_maps, medoid_masks
from .patch_store import PatchStore
from .refining import LeafRefiner


def fit_forest(
    examples: list[Example], input_spec: InputSpec, settings: Settings, rng: np.random.Generator, workers: Workers
) -> Forest:
    """Train a forest with exactly these settings, on all of the annotation."""
    forest = grow_forest(examples, input_spec, settings, None, rng, workers)
    return (
        LeafRefiner(forest, examples, None, rng, workers).refined(forest, by_folds=False) if settings.refine else forest
    )


def grow_forest(
    examples: list[Example],
    input_spec: InputSpec,
    settings: Settings,
    folds: Folds | None,
    rng: np.random.Generator,
    workers: Workers,
) -> Forest:
    """Grow the trees, each without its fold if there are `folds`."""
    table = draw_feature_table(count_channels(input_spec, settings), settings, rng)
    patch_store = PatchStore(examples, input_spec, settings, table, folds, rng, workers)
    jobs = [(number % FOLDS if folds else None, seed) for number, seed in enumerate(rng.spawn(settings.trees))]
    trees = workers.map("Growing trees", lambda job: _tree(patch_store, *job, workers.stop), jobs)

    roots = np.cumsum([0] + [len(tree["node_next"]) for tree in trees], dtype=np.int32)[:-1]
    leaves = 0
    for root, tree in zip(roots, trees, strict=True):
        following, is_leaf = tree["node_next"], tree["node_feature"] < 0
        following += np.where(is_leaf, leaves * (following >= 0), root)
        leaves += len(tree["maps"]) + len(tree["leaf_segments"])
    arrays = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    return Forest(settings, input_spec, Calibration(), table, roots, **arrays)


def _tree(
    patch_store: PatchStore, fold: int | None, rng: np.random.Generator, stop: np.ndarray
) -> dict[str, np.ndarray]:
    settings, size = patch_store.settings, patch_store.settings.label_size
    centres, frames = patch_store.draw(fold, rng)
    marks = [read_bitmasks(layer, frames, above) for layer in patch_store.marks for above in (1, 0)]
    codes = encode(patch_store, frames, marks, rng)
    tree = grow_tree(patch_store.planes, centres, patch_store.offsets, codes, settings, rng, stop)

    nodes, kept = tree.nodes, np.ones(len(tree.nodes), bool)
    maps, segments, masks = np.zeros((0, 1, SIDE, SIDE), np.int8), np.zeros(0, np.uint8), np.zeros((0, SIDE), np.uint16)
    if settings.leaves == "mean":
        maps = np.stack([mean_maps(tree, marks[i], marks[i + 1], size) for i in range(0, len(marks), 2)], axis=1)
        votes = nodes[:, FEATURE] < 0
    else:
        segments, masks = medoid_masks(tree, codes, patch_store.segments, frames, size)
        votes = segments > 1
        _prune(nodes, ~votes, kept)
        segments = segments[votes]
        masks = masks[votes][np.arange(1, MAX_SEGMENTS + 1) < segments[:, None]]
    is_leaf = nodes[:, FEATURE] < 0
    following = np.where(is_leaf, np.where(votes, np.cumsum(votes) - 1, -1), (np.cumsum(kept) - 1)[nodes[:, CHILD]])
    return {
        "node_feature": nodes[kept, FEATURE],
        "node_threshold": np.where(is_leaf, 0, nodes[:, THRESHOLD])[kept].astype(np.int16),
        "node_next": following[kept].astype(np.int32),
        "leaf_segments": segments,
        "boards": masks,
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
