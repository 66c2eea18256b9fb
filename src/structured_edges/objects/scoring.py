"""Found objects against true ones."""

import numpy as np
from scipy import sparse

from ..evaluation.scores import ObjectScores


def score_objects(found: np.ndarray, truth: np.ndarray, known: np.ndarray) -> ObjectScores:
    """Compare two images of small label numbers. Found objects that lie mostly where nothing is `known` do not count."""
    table = sparse.coo_array((np.ones(found.size, np.int64), (found.ravel(), np.where(known, truth + 1, 0).ravel())))
    table.sum_duplicates()
    return score_overlaps(table.row, table.col - 1, table.data)


def score_overlaps(found: np.ndarray, true: np.ndarray, pixels: np.ndarray) -> ObjectScores:
    """Score a list of distinct overlaps. 0 is background on both sides, and a `true` of -1 is unknown."""
    found_sizes, true_sizes = np.bincount(found, pixels), np.bincount(true + 1, pixels)
    counted = (np.bincount(found, pixels * (true >= 0)) > found_sizes / 2) & (np.arange(len(found_sizes)) > 0)
    both = counted[found] & (true > 0)
    found, true, pixels = found[both], true[both] + 1, pixels[both]
    matched = 3 * pixels > found_sizes[found] + true_sizes[true]
    splits = np.bincount(true[2 * pixels > found_sizes[found]]) > 1
    merges = np.bincount(found[2 * pixels > true_sizes[true]]) > 1
    return ObjectScores(*(int(np.count_nonzero(each)) for each in (matched, counted, true_sizes[2:], splits, merges)))
