"""Found objects against true ones.

Found and true labels are read by the same rules, so labels match themselves whatever their 0 means.
"""

import numpy as np
from scipy import sparse

from ..annotation.ground_truth import GroundTruth
from ..forest.objects import ObjectScores
from ..image.arrays import Index
from ..image.components import label_components, label_graph


def count_overlaps(found: np.ndarray, regions: np.ndarray, known: np.ndarray) -> sparse.csr_array:
    """Count the pixels that found labels share with true ones.

    Row i is found label i. Column 0 is what is not known, column 1 the background, and column j + 1 true region j.
    """
    rows = found.ravel()
    columns = ((regions + 1) * known).ravel()
    run_starts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])))
    run_lengths = np.diff(run_starts, append=len(rows))
    return sparse.csr_array((run_lengths, (rows[run_starts], columns[run_starts])))


def score_overlaps(
    overlaps: sparse.csr_array, optional: np.ndarray | None = None, joined: np.ndarray | None = None
) -> ObjectScores:
    """Score the result of `count_overlaps`.

    Found objects that lie mostly where nothing is known do not count. Those whose labels are in `optional` count
    only if they match. If the rows are pieces of objects, `joined` gives the object of each.
    """
    if joined is not None:
        overlaps = sparse.csr_array((np.ones(len(joined), np.int64), (joined, np.arange(len(joined))))) @ overlaps
    cells = overlaps.tocoo()
    found, true, pixels = cells.row, cells.col, cells.data
    found_sizes = np.bincount(found, pixels)
    true_sizes = np.bincount(true, pixels)
    is_counted = np.bincount(found, pixels * (true > 0)) > found_sizes / 2
    is_counted[0] = False

    is_pair = is_counted[found] & (true > 1)
    found, true, pixels = found[is_pair], true[is_pair], pixels[is_pair]
    # The intersection is over half of the union exactly if three times it is more than the sum of the two sizes.
    is_match = 3 * pixels > found_sizes[found] + true_sizes[true]
    if optional is not None:
        is_counted[np.setdiff1d(optional, found[is_match])] = False
    return ObjectScores(
        matched=int(np.count_nonzero(is_match)),
        found=int(np.count_nonzero(is_counted)),
        true=int(np.count_nonzero(true_sizes[2:])),
        splits=int(np.count_nonzero(np.bincount(true[2 * pixels > found_sizes[found]]) > 1)),
        merges=int(np.count_nonzero(np.bincount(found[2 * pixels > true_sizes[true]]) > 1)),
    )


def score_slice(
    found: np.ndarray, found_regions: np.ndarray, labels: np.ndarray, truth: GroundTruth, inside: np.ndarray | None
) -> ObjectScores:
    """Score 2D objects. `found_regions` and `truth` are what `find_regions` makes of `found` and of `labels`."""
    found_objects = _join_at_corners(found_regions, found, inside)
    true_objects = _join_at_corners(truth.regions, labels, inside)
    optional = None
    if inside is not None:
        found_objects = found_objects * inside
        optional = _list_mostly_outside(found_objects, _number_objects(found), inside)
    return score_overlaps(count_overlaps(found_objects, true_objects, truth.known), optional)


def score_volume(
    found: np.ndarray, labels: np.ndarray, truths: dict[Index, GroundTruth], inside: np.ndarray | None
) -> ObjectScores:
    """Score 3D objects. Both they and the true ones are cut down to the slices that have a truth, and to the mask."""
    annotated = np.zeros(found.shape, bool)
    is_object = np.zeros(found.shape, bool)
    known = np.zeros(found.shape, bool)
    for z, truth in truths.items():
        annotated[z] = True
        is_object[z] = truth.regions > 0
        known[z] = truth.known
    scored = annotated if inside is None else annotated & inside
    found_objects = _number_objects(found * scored)
    true_objects = _number_objects(labels * (is_object & scored))
    # Unpainted pixels that a slice gives to a region have no label that joins them to the next slice. Leave them out.
    found_objects[is_object & (labels == 0)] = 0
    optional = None
    if inside is not None:
        optional = _list_mostly_outside(found_objects, _number_objects(found * annotated), inside)
    return score_overlaps(count_overlaps(found_objects, true_objects, known), optional)


def _is_mask(labels: np.ndarray) -> bool:
    """Say whether all objects have one value. Those that touch at a corner are then apart, and otherwise not."""
    painted = labels != 0
    return not np.any(painted & (labels != labels.flat[painted.argmax()]))


def _number_objects(labels: np.ndarray) -> np.ndarray:
    return label_components(labels, corners=not _is_mask(labels))


def _join_at_corners(regions: np.ndarray, labels: np.ndarray, inside: np.ndarray | None) -> np.ndarray:
    """Give one number to the regions of a slice that have one label and touch at a corner."""
    if _is_mask(labels):
        return regions
    painted = (labels != 0) & (regions != 0)
    if inside is not None:
        painted &= inside
    pairs = []
    for upper, lower in ((np.s_[:-1, :-1], np.s_[1:, 1:]), (np.s_[:-1, 1:], np.s_[1:, :-1])):
        touch = (regions[upper] != regions[lower]) & (labels[upper] == labels[lower]) & painted[upper] & painted[lower]
        pairs.append(np.column_stack([regions[upper][touch], regions[lower][touch]]))
    if not any(map(len, pairs)):
        return regions
    return label_graph(int(regions.max()) + 1, np.concatenate(pairs)).astype(regions.dtype)[regions]


def _list_mostly_outside(cut: np.ndarray, whole: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return the objects of `cut` that are what the mask has left of a `whole` object, most of which lies outside."""
    is_outside = 2 * np.bincount(whole.ravel(), inside.ravel()) <= np.bincount(whole.ravel())
    is_outside[0] = False
    return np.unique(cut[is_outside[whole]])
