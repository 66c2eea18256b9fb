"""Examples and settings to a forest: channels once, then one tree a thread."""

from dataclasses import fields
from typing import NamedTuple

import numpy as np

from ..features.channels import count_channels
from ..features.table import draw_feature_table
from ..forest.calibration import Calibration
from ..forest.mean_leaves import MeanLeaves
from ..forest.medoid_leaves import MAX_SEGMENTS, MedoidLeaves
from ..forest.model import FOLDS, Forest, Leaves
from ..forest.trees import Trees
from ..image.input_spec import InputSpec
from ..runtime.compiling import kernel
from ..runtime.workers import Workers
from ..settings import Settings
from .codes import Codes, encode, read_bitmasks
from .examples import Example
from .folds import Folds
from .growing import CHILD, FEATURE, THRESHOLD, GrownTree, grow_tree
from .leaves import mean_maps, medoid_masks
from .patch_store import PatchStore
from .refining import LeafRefiner


class _Tree(NamedTuple):
    """One grown tree. Its nodes and leaves are numbered from 0, as in `Trees`."""

    node_feature: np.ndarray
    node_threshold: np.ndarray
    node_next: np.ndarray
    leaves: Leaves


class _Patches(NamedTuple):
    """The labels of the patches that a tree was grown on."""

    frames: np.ndarray
    marks: list[np.ndarray]
    codes: Codes


def fit_forest(
    examples: list[Example], input_spec: InputSpec, settings: Settings, rng: np.random.Generator, workers: Workers
) -> Forest:
    """Train a forest with exactly these settings, on all of the annotation."""
    forest = grow_forest(examples, input_spec, settings, None, rng, workers)
    if not settings.refine:
        return forest
    return LeafRefiner(forest, examples, None, rng, workers).refine(forest, by_folds=False)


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
    grown = workers.map("Growing trees", lambda job: _grow_one(patch_store, *job, workers.stop), jobs)
    return Forest(settings, input_spec, Calibration(), *_join_trees(grown, table))


def _join_trees(grown: list[_Tree], table: np.ndarray) -> tuple[Trees, Leaves]:
    """Put trees one after another, and number their nodes and leaves through."""
    roots = np.cumsum([0] + [len(tree.node_next) for tree in grown], dtype=np.int32)[:-1]
    first_leaf = 0
    for root, tree in zip(roots, grown, strict=True):
        tree.node_next[:] += np.where(tree.node_feature < 0, first_leaf * (tree.node_next >= 0), root)
        first_leaf += tree.leaves.numbers.stop
    *node_arrays, leaves = zip(*grown, strict=True)
    kind = type(leaves[0])
    leaf_arrays = (np.concatenate([getattr(each, array.name) for each in leaves]) for array in fields(kind))
    return Trees(table, roots, *map(np.concatenate, node_arrays)), kind(*leaf_arrays)


def _grow_one(patch_store: PatchStore, fold: int | None, rng: np.random.Generator, stop: np.ndarray) -> _Tree:
    settings = patch_store.settings
    centres, frames = patch_store.draw(fold, rng)
    marks = [read_bitmasks(layer, frames, above) for layer in patch_store.marks for above in (1, 0)]
    codes = encode(patch_store, frames, marks, rng)
    tree = grow_tree(patch_store.planes, centres, patch_store.offsets, codes, settings, rng, stop)
    leaves, votes = _LEAF_MAKERS[settings.leaves](tree, _Patches(frames, marks, codes), patch_store)

    nodes = tree.nodes
    kept = np.ones(len(nodes), bool)
    _prune(nodes, ~votes, kept)
    is_leaf = nodes[:, FEATURE] < 0
    leaf_numbers = np.where(votes, np.cumsum(votes) - 1, -1)
    children = (np.cumsum(kept) - 1)[nodes[:, CHILD]]
    return _Tree(
        nodes[kept, FEATURE],
        np.where(is_leaf, 0, nodes[:, THRESHOLD])[kept].astype(np.int16),
        np.where(is_leaf, leaf_numbers, children)[kept].astype(np.int32),
        leaves,
    )


def _make_mean_leaves(tree: GrownTree, patches: _Patches, patch_store: PatchStore) -> tuple[Leaves, np.ndarray]:
    """Return a tree's leaves, and for each node whether it is a leaf that votes."""
    size = patch_store.settings.label_size
    outputs = zip(patches.marks[::2], patches.marks[1::2], strict=True)
    maps = np.stack([mean_maps(tree, marked, known, size) for marked, known in outputs], axis=1)
    return MeanLeaves(maps), tree.nodes[:, FEATURE] < 0


def _make_medoid_leaves(tree: GrownTree, patches: _Patches, patch_store: PatchStore) -> tuple[Leaves, np.ndarray]:
    """Return a tree's leaves, and for each node whether it is a leaf that votes, which takes two segments."""
    size = patch_store.settings.label_size
    counts, bitmasks = medoid_masks(tree, patches.codes, patch_store.segments, patches.frames, size)
    votes = counts > 1
    all_but_last = np.arange(1, MAX_SEGMENTS + 1) < counts[votes, None]
    return MedoidLeaves(counts[votes], bitmasks[votes][all_but_last]), votes


_LEAF_MAKERS = {"mean": _make_mean_leaves, "medoid": _make_medoid_leaves}


@kernel
def _prune(nodes: np.ndarray, blank: np.ndarray, kept: np.ndarray) -> None:
    """Turn each subtree that has only blank leaves into one such leaf."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] >= 0:
            child = nodes[node, CHILD]
            blank[node] = blank[child] and blank[child + 1]
            if blank[node]:
                nodes[node, FEATURE], kept[child], kept[child + 1] = -1, False, False
