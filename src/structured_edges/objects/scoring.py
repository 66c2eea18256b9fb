"""Found objects against true ones."""

import numpy as np
from scipy import sparse
from skimage.measure import label as connected

from ..annotations import Truth
from ..evaluation.scores import ObjectScores


def overlaps(found: np.ndarray, truth: Truth) -> sparse.csr_array:
    """Count the pixels that each found label shares with the unknown, with the background and with each true object."""
    true = np.where(truth.known, truth.regions + 1, 0)
    return sparse.csr_array((np.ones(found.size, np.int64), (found.ravel(), true.ravel())))


def score_objects(found: np.ndarray, truth: Truth) -> ObjectScores:
    """Score a label image. Found objects that lie mostly where nothing is known do not count."""
    return score_overlaps(overlaps(connected(found, connectivity=2), truth))


def score_overlaps(table: sparse.csr_array) -> ObjectScores:
    cells = table.tocoo()
    found, true, pixels = cells.row, cells.col - 1, cells.data
    found_sizes, true_sizes = np.bincount(found, pixels), np.bincount(true + 1, pixels)
    counted = (np.bincount(found, pixels * (true >= 0)) > found_sizes / 2) & (np.arange(len(found_sizes)) > 0)
    both = counted[found] & (true > 0)
    found, true, pixels = found[both], true[both] + 1, pixels[both]
    matched = 3 * pixels > found_sizes[found] + true_sizes[true]
    splits = np.bincount(true[2 * pixels > found_sizes[found]]) > 1
    merges = np.bincount(found[2 * pixels > true_sizes[true]]) > 1
    return ObjectScores(*(int(np.count_nonzero(each)) for each in (matched, counted, true_sizes[2:], splits, merges)))
