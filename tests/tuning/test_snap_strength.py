"""How strongly training lets edges be pulled onto the image's detail."""

from dataclasses import replace

import pytest
from scenes import SMALL

import structured_edges as se
from structured_edges import synthetic
from structured_edges.tuning.holdout import Holdout


@pytest.mark.parametrize(("unpainted", "strength"), [("background", 0.8), ("unlabelled", 0.12)])
def test_only_complete_annotation_can_vouch_for_a_strong_pull(monkeypatch, unpainted, strength):
    """Round scattered objects, a pull that draws edges in noise finds more of the outlines and pays nothing."""
    measure = Holdout.scores

    def reward_the_pull(holdout, forest, votes):
        pull = forest.learnt.snap_strength * bool(forest.settings.sharpen)
        return replace(measure(holdout, forest, votes), ods=0.5 + pull / 4)

    monkeypatch.setattr(Holdout, "scores", reward_the_pull)
    image, labels = synthetic.nuclei((160, 160))
    forest = se.train(image, labels, unpainted=unpainted, **SMALL)
    assert (forest.settings.sharpen, forest.learnt.snap_strength) == (2, strength)
