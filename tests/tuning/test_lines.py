import numpy as np
from scenes import SMALL

import structured_edges as se
from structured_edges import synthetic


def test_a_thin_mask_trains_as_strokes_do(fibre_forest):
    image, mask = synthetic.fibres((320, 320))
    strokes = se.train(image, mask + 1, unpainted="unlabelled", background_label=1, boundary_label=2, **SMALL)
    assert np.array_equal(se.detect(image, strokes), se.detect(image, fibre_forest))
    assert fibre_forest.learnt.lines_only


def test_the_threshold_is_near_the_best_and_the_score_is_not_flattering(fibres, fibre_forest):
    image, mask = fibres
    ridges = se.find_ridges(image, fibre_forest)

    def score(threshold):
        return se.evaluate(mask, mask, unpainted="background", lines=ridges.trace(threshold), tolerance=2.3).lines.f

    assert ridges.threshold == fibre_forest.learnt.line_threshold
    assert score(None) > max(map(score, (0.05, 0.1, 0.2, 0.3, 0.5, 0.7))) - 0.015
    assert 0.85 < fibre_forest.learnt.line_score < score(None) + 0.03


def test_a_forest_of_objects_has_no_score_for_lines(forest):
    assert not forest.learnt.lines_only
    assert forest.learnt.line_score is None
