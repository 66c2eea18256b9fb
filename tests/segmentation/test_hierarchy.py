import numpy as np
import pytest
from scenes import SMALL, central
from scipy import ndimage
from skimage.measure import label

import structured_edges as se
from structured_edges import synthetic
from structured_edges.image import windows

IMAGE, LABELS = synthetic.nuclei((300, 320), 22, seed=3)


def f1(objects):
    return se.evaluate(np.zeros(LABELS.shape), LABELS, unpainted="background", objects=objects, thresholds=1).objects.f1


def test_objects_and_background(forest):
    objects = se.segment(IMAGE, forest)
    assert objects.dtype == np.int32
    assert f1(objects) > 0.88
    assert ((objects > 0) == (LABELS > 0)).mean() > 0.97
    assert np.unique(objects).tolist() == list(range(label(objects, connectivity=1).max() + 1))


def test_a_few_objects_with_background_strokes(nuclei):
    image, labels = nuclei
    painted = central(labels, 12)
    painted[(ndimage.distance_transform_edt(labels == 0) > 4) & (np.arange(len(labels)) % 40 < 5)[:, None]] = 1
    assert f1(se.segment(IMAGE, se.train(image, painted, unpainted="unlabelled", background_label=1, **SMALL))) > 0.85


def test_coarser_only_merges(forest):
    finer, coarser = (se.segment(IMAGE, forest, merge=merge, min_size=0) for merge in (0.05, 0.8))
    assert finer.max() > coarser.max()
    assert coarser[finer > 0].all()
    assert len(np.unique((finer.astype(np.int64) << 32 | coarser)[finer > 0])) == finer.max()


def test_min_size(forest):
    assert np.bincount(se.segment(IMAGE, forest, min_size=300).ravel()).min() >= 300
    with pytest.raises(se.InputError, match="merge"):
        se.segment(IMAGE, forest, merge=2)


def test_strips_leave_no_seams(forest, monkeypatch):
    whole = se.segment(IMAGE, forest)
    monkeypatch.setattr(windows, "STRIP_PIXELS", 7000)
    np.testing.assert_array_equal(se.segment(IMAGE, forest), whole)


def test_numbers_are_not_reused_in_a_stack(forest):
    objects = se.segment(np.stack([IMAGE] * 5), forest)
    assert objects.max() == 5 * objects[0].max()
    np.testing.assert_array_equal(objects[4], (objects[0] + 4 * objects[0].max()) * (objects[0] > 0))
