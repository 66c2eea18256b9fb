"""What the user painted or corrected is in the result exactly."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label as components

import structured_edges as se
from structured_edges.segmentation.gestures import merge_objects, pick_object, split_objects

PARTLY = se.Meaning("unlabelled", background_label=1, boundary_label=2)


def disc(shape, centre, radius):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1) <= radius


def same_objects(first, second):
    pairs = np.unique(np.stack([first.ravel(), second.ravel()]), axis=1)
    return pairs.shape[1] == len(np.unique(first)) == len(np.unique(second)) and ((first > 0) == (second > 0)).all()


def test_a_painted_object_replaces_the_found_one_and_leaves_no_rim():
    found = disc((40, 40), (20, 21), 12).astype(int)
    painted = disc((40, 40), (20, 20), 10)
    assert same_objects(se.impose_annotation(found, painted * 7, PARTLY), painted)


def test_painting_one_of_two_joined_objects_leaves_the_other():
    left, right = disc((30, 50), (15, 14), 10), disc((30, 50), (15, 34), 10)
    result = se.impose_annotation((left | right).astype(int), left * 3, PARTLY)
    assert same_objects(result, np.where(left, 1, right * 2))


def test_a_deleted_object_stays_away_when_it_is_found_a_little_larger():
    found = disc((40, 40), (20, 22), 11).astype(int)
    assert not se.impose_annotation(found, disc((40, 40), (20, 20), 10) * 1, PARTLY).any()


def test_a_boundary_stroke_divides_an_object_and_loses_no_pixel():
    found, annotation = np.ones((20, 30), int), np.zeros((20, 30), int)
    annotation[:, 14:16] = 2
    assert same_objects(se.impose_annotation(found, annotation, PARTLY), 1 + (np.indices((20, 30))[1] > 14))


def test_one_label_for_two_objects_gives_two_and_slices_stay_apart():
    annotation = np.zeros((2, 9, 9), int)
    annotation[:, :3, :3] = annotation[:, 6:, 6:] = 5
    assert len(np.unique(se.impose_annotation(annotation * 0, annotation, PARTLY))) == 1 + 4
    assert len(np.unique(se.impose_annotation(annotation * 0, annotation, PARTLY, volume=True))) == 1 + 2


def test_where_every_object_is_painted_nothing_else_is_found():
    found, annotation = np.zeros((2, 20, 40), int), np.zeros((2, 20, 40), int)
    found[0, 2:9, 2:9], found[0, 2:9, 30:38], found[1, 2:9, 2:9] = 1, 2, 3
    annotation[0, 12:18, 2:9] = 4
    assert np.unique(se.impose_annotation(found, annotation, se.Meaning("background"))).tolist() == [0, 3, 4]
    left = np.zeros(found.shape, bool)
    left[0, :, :20] = True
    assert np.unique(se.impose_annotation(found, annotation, PARTLY, complete=left)).tolist() == [0, 2, 3, 4]


def test_a_painted_section_corrects_one_plane_of_a_3d_object():
    ball = disc((21, 30, 30), (10, 15, 15), 8)
    annotation = np.zeros(ball.shape, int)
    annotation[10] = disc((30, 30), (15, 16), 7) * 3
    wanted = ball.copy()
    wanted[10] = annotation[10] > 0
    np.testing.assert_array_equal(se.impose_annotation(ball * 1, annotation, PARTLY, volume=True), wanted)


def test_shapes_must_agree():
    with pytest.raises(se.InputError, match="has shape"):
        se.impose_annotation(np.zeros((4, 4), int), np.zeros((4, 5), int), PARTLY)


@pytest.mark.parametrize(("shape", "volume"), [((60, 70), False), ((3, 40, 40), False), ((12, 30, 30), True)])
def test_updates_equal_imposing_anew_and_keep_the_painting_exactly(shape, volume, rng):
    smooth = ndimage.gaussian_filter(rng.random(shape), 2.5)
    blobs = smooth > np.median(smooth)
    found = components(blobs if volume or len(shape) == 2 else blobs * np.arange(1, 4)[:, None, None], connectivity=1)
    annotation = np.zeros(shape, int)
    objects = se.CorrectedObjects(found, annotation, PARTLY, volume=volume, confidence=np.full(found.max() + 1, 0.5))
    for _ in range(40):
        # Even corners and sides keep the painting from being one plane thick, where only imposing anew fits sections.
        starts = [2 * rng.integers(length // 2) for length in shape]
        box = tuple(slice(i, min(i + 2 * rng.integers(1, 8), n)) for i, n in zip(starts, shape, strict=True))
        annotation[box] = rng.integers(6)
        before = objects.labels.copy()
        changed = objects.update(box, annotation[box])
        before[changed] = objects.labels[changed]
        np.testing.assert_array_equal(before, objects.labels)
        assert same_objects(objects.labels, se.impose_annotation(found, annotation, PARTLY, volume=volume))
    assert not objects.labels[annotation == 1].any()
    painted = objects.confidence[objects.labels] == 1
    np.testing.assert_array_equal(painted, annotation > 2)


def corrected(found, **options):
    return se.CorrectedObjects(found, np.zeros_like(found), PARTLY, **options)


def test_merging_bridges_a_gap_and_spares_other_objects():
    found = np.zeros((20, 40), int)
    found[2:12, 2:12], found[2:12, 18:28], found[13:18, 2:28] = 1, 2, 3
    box, merged = merge_objects(corrected(found), [(6, 0), (6, 33)])
    assert components(merged, connectivity=1).max() == 1
    assert merged[np.isin(found[box], [1, 2])].all()
    assert merged.sum() == 200 + 6 * 3
    with pytest.raises(se.InputError, match="drag from one into the other"):
        merge_objects(corrected(found), [(6, 3), (6, 14)])


@pytest.mark.parametrize("volume", [False, True])
def test_splitting_keeps_every_pixel_and_forgives_a_short_line(volume):
    shape = (25, 30, 30)[1 - volume :]
    found = disc(shape, (12, 15, 15)[1 - volume :], 10) * 1
    plane = (12,) * volume
    box, parts = split_objects(corrected(found, volume=volume), [(*plane, 7, 14), (*plane, 23, 16)])
    np.testing.assert_array_equal(parts > 0, found[box] > 0)
    assert np.bincount(parts.ravel())[1:] / found.sum() == pytest.approx([0.5, 0.5], abs=0.06)
    with pytest.raises(se.InputError, match="right across"):
        split_objects(corrected(found, volume=volume), [(*plane, 14, 15), (*plane, 16, 15)])


def test_picking():
    found = np.array([[0, 4, 4, 0]])
    assert pick_object(corrected(found), (0, 0)) is None
    assert pick_object(corrected(found), (0, 2)).box == np.s_[0:1, 1:3]
