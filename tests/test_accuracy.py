"""Floors on the accuracy of the bundled forests, of the recipe for photographs, and of what tuning chooses."""

import numpy as np
import pytest
from scenes import SMALL, object_f1, ods

import structured_edges as se
from structured_edges import synthetic


def make_picture(seed):
    """Return regions that differ in colour, under texture and noise, with their labels."""
    labels = synthetic.tissue((200, 200), 60, seed)[1]
    rng = np.random.default_rng(seed)
    colours = rng.uniform(50, 200, (labels.max() + 1, 3))[labels]
    stripes = 8 * np.sin(np.arange(200) * rng.uniform(1, 2, labels.max() + 1)[labels])
    return np.uint8(colours + stripes[..., None] + rng.normal(0, 6, colours.shape)), labels


def test_natural_on_a_made_up_picture():
    assert ods("natural", *make_picture(0)) > 0.9


def test_natural_on_photographs(data):
    paths = sorted((data / "bsds500/images/val").glob("*.jpg"))[:8]
    truths = [data / "bsds500/groundTruth/val" / f"{path.stem}.mat" for path in paths]
    assert se.evaluate([se.read_image(path) for path in paths], truths, forest="natural", thresholds=19).ods > 0.7


def test_nuclei():
    image, labels = synthetic.nuclei(seed=4)
    assert ods("nuclei", image, labels) > 0.93
    assert object_f1(se.segment(image, "nuclei"), labels) > 0.93


def test_the_recipe_for_photographs():
    images, labels = map(list, zip(*map(make_picture, (1, 2, 3)), strict=True))
    forest = se.train(images, labels, unpainted="background", preset="photos", patches=20_000, refine_views=4)
    assert ods(forest, *make_picture(0)) > 0.9


@pytest.mark.parametrize("make", [synthetic.tissue, synthetic.nuclei])
def test_the_learnt_threshold_is_nearly_the_best(make):
    forest = se.train(*make((220, 220)), unpainted="background", **SMALL)
    image, labels = make(seed=1)
    scores = se.evaluate(image, labels, unpainted="background", forest=forest, tolerance=2.3, thresholds=49)
    at_learnt = min(scores.curve, key=lambda point: abs(point.threshold - forest.learnt.threshold))
    assert at_learnt.f > max(scores.ods - 0.04, 0.87)
    assert forest.learnt.score == pytest.approx(scores.ods, abs=0.08)
