"""Scores of label images against annotation."""

import numpy as np
import pytest
from skimage.measure import label
from skimage.segmentation import find_boundaries

import structured_edges as se
from structured_edges import synthetic

NUCLEI = synthetic.nuclei((120, 140))[1]
OTHER = synthetic.nuclei((120, 140), seed=1)[1]
MOSAIC = synthetic.tissue((120, 140))[1]
LINED = MOSAIC * ~find_boundaries(MOSAIC)
FEW = NUCLEI * (NUCLEI % 3 == 0)
Y, X = np.indices(NUCLEI.shape)


def count(labels):
    return len(np.unique(labels[labels > 0]))


def score(found, truth, unpainted="background", **options):
    return se.evaluate(found, truth, unpainted=unpainted, objects=True, **{"tolerance": 1, **options})


def with_strokes(labels):
    """Return the objects from 3, with a background stroke of 1 and a boundary stroke of 2."""
    painted = np.where(labels, labels + 2, 0)
    painted[(abs(Y - 60) < 3) & (NUCLEI == 0)] = 1
    painted[(abs(X - 30) < 2) & (Y < 40) & (labels == 0)] = 2
    return painted


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (NUCLEI, {}),
        (NUCLEI > 0, {}),
        (NUCLEI + 1, {}),
        (MOSAIC, {}),
        (LINED, {}),
        (np.uint8(255) * (NUCLEI == 0), {"background_label": 255}),
        (LINED, {"unpainted": "boundary"}),
        (LINED > 0, {"unpainted": "boundary"}),
        (MOSAIC, {"unpainted": "boundary"}),
        (FEW, {"unpainted": "unlabelled"}),
        (LINED, {"unpainted": "unlabelled"}),
        (with_strokes(FEW), {"unpainted": "unlabelled", "background_label": 1}),
        (with_strokes(FEW), {"unpainted": "unlabelled", "background_label": 1, "boundary_label": 2}),
        (with_strokes(NUCLEI), {"background_label": 1, "boundary_label": 2}),
    ],
)
@pytest.mark.parametrize("layout", ["slice", "masked", "stack", "volume"])
def test_labels_score_1_against_themselves(labels, options, layout):
    if layout == "masked":
        options = {**options, "mask": np.hypot(Y - 60, X - 70) < 55}
    elif layout != "slice":
        labels = np.stack([labels, labels, labels[::-1]])
    scores = score(labels, labels, volume=layout == "volume", **options)
    assert (scores.ods, scores.ois, scores.objects.f1) == (1, 1, 1)
    assert scores.objects.splits == scores.objects.merges == 0


@pytest.mark.parametrize("volume", [False, True])
def test_what_is_found_in_an_empty_slice_is_false(volume):
    truth = np.stack([NUCLEI, 0 * NUCLEI])
    found = np.stack([NUCLEI, (OTHER + 100) * (OTHER > 0)])
    scores = score(found, truth, volume=volume)
    assert (scores.objects.matched, scores.objects.false) == (count(NUCLEI), count(OTHER))
    assert [point.precision for point in scores.images] == [1, 0]
    assert scores.ods < 0.75


def test_what_is_found_in_an_empty_image_of_a_set_is_false():
    assert score([NUCLEI, OTHER], [NUCLEI, 0 * NUCLEI]).objects.false == count(OTHER)


def test_a_slice_that_is_rightly_empty_scores_1():
    labels = np.stack([NUCLEI, 0 * NUCLEI])
    assert [point.f for point in score(labels, labels).images] == [1, 1]


@pytest.mark.parametrize("options", [{"unpainted": "unlabelled"}, {"mask": np.stack([Y >= 0, Y < 0])}])
def test_a_slice_that_is_not_annotated_is_left_out(options):
    scores = score(np.stack([NUCLEI, OTHER]), np.stack([NUCLEI, 0 * NUCLEI]), **options)
    assert (scores.objects.f1, scores.names) == (1, ["0[0]"])


def test_objects_that_were_not_painted_are_not_false():
    scores = score(NUCLEI, FEW, "unlabelled").objects
    assert (scores.matched, scores.false) == (count(FEW), 0)


def test_finding_nothing_misses_everything():
    scores = score(0 * NUCLEI, NUCLEI)
    assert (scores.ods, scores.objects.f1, scores.objects.missed) == (0, 0, count(NUCLEI))


def test_a_poor_result_is_scored_and_not_refused():
    flooded = np.where(NUCLEI, NUCLEI, 999) * (X > 10)
    scores = score(flooded, NUCLEI * (X > 10)).objects
    assert scores.missed == 0
    assert scores.false > 0
    assert score(LINED * (X < 70), LINED, "boundary").objects.missed > 5


@pytest.mark.parametrize(("width", "matched"), [(10, 0), (11, 1)])
def test_a_match_needs_more_than_half_of_the_union(width, matched):
    truth = (abs(Y - 50) < 5) & (X >= 20) & (X < 40)
    assert score(truth & (20 + width > X), truth).objects.matched == matched


@pytest.mark.parametrize("seed", range(3))
def test_matches_are_those_of_a_plain_count(seed):
    found = np.roll(MOSAIC, np.random.default_rng(seed).integers(3, 8, 2), (0, 1))
    found, truth = label(found), label(MOSAIC)
    matched = sum(
        2 * np.sum((found == a) & (truth == b)) > np.sum((found == a) | (truth == b))
        for a, b in np.unique([found.ravel(), truth.ravel()], axis=1).T
    )
    scores = score(found, truth).objects
    assert (scores.matched, scores.found, scores.true) == (matched, found.max(), truth.max())
    assert 0 < matched < truth.max()


def test_each_threshold_counts_as_if_it_were_the_only_one(rng):
    edges = find_boundaries(OTHER | NUCLEI, mode="inner") * rng.choice([0.15, 0.5, 0.52, 0.9], NUCLEI.shape)
    for point in se.evaluate(edges, NUCLEI, unpainted="background", tolerance=2, thresholds=9).curve:
        (alone,) = se.evaluate(
            1.0 * (edges >= point.threshold), NUCLEI, unpainted="background", tolerance=2, thresholds=1
        ).curve
        assert (point.recall, point.precision) == (alone.recall, alone.precision)
