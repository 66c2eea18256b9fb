"""What the surroundings of the annotation say of a forest without background: is it a mosaic?"""

import numpy as np

from ..forest.maps import Maps
from ..forest.model import Forest
from ..runtime.workers import Workers
from ..segmentation.merge_tree import MergeTree
from ..segmentation.selection.candidates import FLOODING, Candidates
from ..segmentation.selection.scorer import compute_chances, compute_hidden
from ..training.examples import Example
from .holdout import make_detector

SURROUNDINGS = 2.5
"""How many typical diameters round the painted objects are looked at."""
LARGEST_SURVEY = 512
"""In working pixels."""
MOSAIC_COVER = 0.5
"""Objects are a mosaic if those that the scorer accepts cover this share of the surroundings."""


def is_mosaic(forest: Forest, examples: list[Example], workers: Workers) -> bool:
    """Say whether every pixel belongs to an object. If the annotation does not tell, look at what lies round it."""
    if forest.has_foreground:
        return False
    if any(example.unpainted != "unlabelled" for example in examples):
        return True
    return _measure_cover(forest, examples[0], workers) >= MOSAIC_COVER


def _measure_cover(forest: Forest, example: Example, workers: Workers) -> float:
    """Return the share of an example and its surroundings that lies in objects which the scorer accepts."""
    assert forest.objects is not None
    typical, scorer = forest.objects
    spacing = example.scale(forest.settings)
    margin = SURROUNDINGS * forest.learnt.diameter / max(example.zoom)
    window = example.window.grown(int(margin)).clipped(example.source.shape)
    side = int(LARGEST_SURVEY / max(spacing))
    window = max(window.tiles(side, side), key=lambda tile: min(tile.meeting(example.window).shape))

    maps = Maps(*make_detector(forest, example).detect(example.source, window))
    tree = MergeTree.of(maps, spacing, FLOODING, workers)
    candidates = Candidates.of(tree, maps, spacing, typical, False, workers)
    tree = candidates.select(compute_chances(scorer, compute_hidden(scorer, candidates.features)), forest.learnt)
    return float(np.average(np.asarray(tree.wanted), weights=tree.sizes))
