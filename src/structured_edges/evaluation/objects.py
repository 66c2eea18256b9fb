"""Found objects against true ones."""

import numpy as np
from scipy import sparse

from ..annotation.ground_truth import GroundTruth
from ..image.arrays import Index
from ..image.components import label_components
from .scores import ObjectScores


def count_overlaps(found: np.ndarray, regions: np.ndarray, known: np.ndarray) -> sparse.csr_array:
    """Count the pixels that each found label shares with the unknown, with the background and with each true object."""
    found, true = found.ravel(), ((regions + 1) * known).ravel()
    starts = np.flatnonzero(np.append(True, (found[1:] != found[:-1]) | (true[1:] != true[:-1])))
    return sparse.csr_array((np.diff(starts, append=len(found)), (found[starts], true[starts])))


def score_objects(found: np.ndarray, truth: GroundTruth) -> ObjectScores:
    """Score a label image. Found objects that lie mostly where nothing is known do not count."""
    return score_overlaps(count_overlaps(label_components(found, corners=True), truth.regions, truth.known))


def score_volume(found: np.ndarray, labels: np.ndarray, truths: dict[Index, GroundTruth]) -> ObjectScores:
    """Score 3D objects. Both they and the true ones are cut down to the slices that have a truth."""
    ours, true, known = np.zeros_like(found), np.zeros_like(labels), np.zeros(found.shape, bool)
    for z, truth in truths.items():
        # Unpainted pixels that a slice gives to a region have no label by which to join them to the next slice.
        ours[z], true[z] = found[z], labels[z] * (truth.regions > 0)
        known[z] = truth.known & ((truth.regions == 0) | (labels[z] != 0))
    return score_overlaps(count_overlaps(label_components(ours, corners=True), label_components(true), known))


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
