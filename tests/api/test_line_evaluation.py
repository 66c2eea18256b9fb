import numpy as np
import pytest

import structured_edges as se

Y, X = np.mgrid[:100, :120]
TRUTH = (np.abs(X - 30) <= 1) | (np.abs(X - 80) <= 1)
# One of the two lines, with a gap of 30 pixels.
EDGES = np.exp(-((X - 31) ** 2) / 4) * (np.abs(Y - 49.5) > 15)
OPTIONS = {"unpainted": "background", "tolerance": 2}


@pytest.mark.parametrize("given", [False, True])
def test_counts(given):
    scores = se.evaluate(EDGES, TRUTH, lines=se.trace(EDGES) if given else True, **OPTIONS)
    assert scores.lines.precision > 0.95
    assert scores.lines.recall == pytest.approx(0.35, abs=0.02)
    assert scores.lines.length_ratio == pytest.approx(0.35, abs=0.02)
    assert "pieces 2.000  true pieces 2.000" in str(scores)


def test_a_second_annotator_does_not_double_the_true_length():
    one, two = (se.evaluate([EDGES], [labels], lines=True, **OPTIONS).lines for labels in ([TRUTH], [TRUTH, TRUTH]))
    assert two.length_ratio == one.length_ratio
    assert two.f == one.f


def test_a_faint_map_scores_zero():
    assert se.evaluate([EDGES / 10], [TRUTH], lines=True, **OPTIONS).lines.f == 0


def test_a_forest_of_lines_is_scored_by_its_lines_unasked(fibres, fibre_forest):
    image, mask = fibres
    scores = se.evaluate(image, mask, forest=fibre_forest, **OPTIONS)
    assert scores.objects is None
    assert scores.ods > 0.85
    assert scores.lines == se.evaluate(mask, mask, lines=se.trace(image, fibre_forest), **OPTIONS).lines
    assert se.evaluate(image, mask, forest=fibre_forest, lines=False, **OPTIONS).lines is None


def test_lines_of_another_image_are_refused():
    with pytest.raises(se.InputError, match="shape"):
        se.evaluate(EDGES, TRUTH, lines=se.trace(EDGES.T), **OPTIONS)
