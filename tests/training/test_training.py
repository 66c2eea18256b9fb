"""What forests learn from each kind of annotation."""

import numpy as np
import pytest
from scenes import SMALL, SMALL_PAPER, central, ods, same
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic
from structured_edges.annotation.ground_truth import Meaning, interpret_labels, mark_outlines

OTHER_NUCLEI = synthetic.nuclei((160, 190), 22, seed=5)
OTHER_TISSUE = synthetic.tissue((160, 190), 26, seed=5)


def test_both_kinds_of_leaf_find_edges(any_forest):
    assert ods(any_forest, *OTHER_NUCLEI) > 0.92


@pytest.mark.parametrize("options", [SMALL, SMALL_PAPER])
def test_the_seed_alone_decides_the_forest(nuclei, options):
    first, second, other = (
        se.train(*nuclei, unpainted="background", threads=t, rng=r, **options) for t, r in ((1, 4), (3, 4), (3, 5))
    )
    assert same(first, second)
    assert not same(first, other)


@pytest.mark.parametrize(
    "settings",
    [
        {"discretise": "kmeans", "classes": 4},
        {"criterion": "entropy"},
        {"code_bits": 64},
        {"label_size": 8},
        {"shrink": 1, "stride": 1, "max_depth": 9},
    ],
)
def test_the_papers_parameters(nuclei, settings):
    assert ods(se.train(*nuclei, unpainted="background", **SMALL_PAPER, **settings), *OTHER_NUCLEI) > 0.88


def test_refining_helps(tissue):
    plain, refined = (
        se.train(*tissue, unpainted="background", **{**SMALL, "patches": 1000}, refine=r) for r in (0, 40)
    )
    assert ods(refined, *OTHER_TISSUE) > ods(plain, *OTHER_TISSUE) + 0.005


def test_a_dozen_objects_are_enough(tissue):
    forest = se.train(tissue[0], central(tissue[1], 12), unpainted="unlabelled")
    scores = se.evaluate(*OTHER_TISSUE, forest=forest, unpainted="background", tolerance=2.3)
    assert scores.ods > 0.93
    assert scores.objects.f1 > 0.85
    assert forest.learnt.score == pytest.approx(scores.ods, abs=0.06)
    assert forest.learnt.snap_to == "bright line"
    assert ods(forest, *OTHER_TISSUE, sharpen=2) > ods(forest, *OTHER_TISSUE, sharpen=0) - 0.01


def test_the_held_out_score_is_low_when_labels_have_nothing_to_do_with_the_image(tissue, rng):
    forest = se.train(rng.random(tissue[1].shape), tissue[1], unpainted="background", preset="quick")
    assert forest.learnt.score < 0.55


def test_one_object_trains_but_has_no_score(nuclei):
    forest = se.train(nuclei[0], central(nuclei[1], 1), unpainted="unlabelled", **SMALL)
    assert forest.learnt.score is None
    assert "too little" in forest.describe()


def test_a_drawn_line_is_one_edge(tissue):
    image, labels = tissue
    lined = labels * ~ndimage.binary_dilation(mark_outlines(labels))
    assert ods(se.train(image, lined, unpainted="boundary", **SMALL), *OTHER_TISSUE) > 0.92


def test_boundary_strokes(tissue):
    image, labels = tissue
    strokes = np.zeros_like(labels)
    strokes[ndimage.binary_dilation(mark_outlines(labels))] = 2
    strokes[ndimage.distance_transform_edt(~mark_outlines(labels)) > 5] = 1
    strokes[np.arange(len(labels)) % 50 > 25] = 0
    forest = se.train(image, strokes, unpainted="unlabelled", background_label=1, boundary_label=2, **SMALL)
    assert not forest.has_foreground
    assert ods(forest, *OTHER_TISSUE) > 0.9


def test_rims_of_masks_and_background_strokes_are_no_boundaries():
    labels, mask = np.zeros((60, 60), int), np.zeros((60, 60), bool)
    labels[10:30, 10:50], labels[45:50], mask[:, :30] = 5, 1, True
    masked = interpret_labels(labels * mask, Meaning("background", 1), mask)
    assert masked.boundaries()[:, 20].sum() == 2
    assert not masked.boundaries()[12:28, 20:].any()
    sparse = interpret_labels(labels, Meaning("unlabelled", 1))
    assert sparse.known[45:50].all()
    assert not sparse.known[34:44].any()
    assert not sparse.boundaries()[34:].any()


def test_a_sloppy_brush_leaves_one_boundary():
    labels = np.zeros((40, 60), int)
    labels[5:35, 5:28], labels[5:35, 31:55], labels[15:17, 15:17] = 3, 4, 0
    lines = interpret_labels(labels, Meaning("unlabelled")).boundaries()
    assert lines[10:30, 8:52].sum(axis=1).tolist() == [1] * 20


def test_unpainted_slices_are_left_out(nuclei, forest):
    image, labels = nuclei
    stack = se.train(np.stack([image] * 2), np.stack([0 * labels, labels]), unpainted="background", **SMALL)
    assert ods(stack, *OTHER_NUCLEI) == pytest.approx(ods(forest, *OTHER_NUCLEI), abs=0.02)
    assert se.detect(image, stack)[mark_outlines(labels)].mean() > 0.6


def test_several_people_share_the_vote(nuclei):
    image, labels = nuclei
    merged = (labels > 0).astype(int)
    seams = mark_outlines(labels) & ~ndimage.binary_dilation(mark_outlines(merged), iterations=3)
    strengths = [
        se.detect(image, se.train([image], [annotators], unpainted="background", **SMALL))[seams].mean()
        for annotators in ([merged], [merged, labels], [labels])
    ]
    assert strengths[0] < strengths[1] < strengths[2]


@pytest.mark.parametrize(("size", "side"), [(8, 110), (300, 1300)])
def test_objects_of_any_size(size, side):
    (image, labels), other = (synthetic.tissue((side, side), size, seed) for seed in (0, 1))
    forest = se.train(image, central(labels, 12), unpainted="unlabelled", patches=10_000)
    assert (forest.settings.scale > 1) == (size == 8)
    assert ods(forest, *other, tolerance=max(2, size / 50)) > 0.85


def test_channels_of_very_different_ranges(nuclei, rng):
    def stained(image):
        return np.stack(
            [
                rng.normal(5e6, 1e5, image.shape),
                image * 1e-6,
                np.zeros(image.shape),
                rng.random(image.shape),
                rng.random(image.shape),
            ]
        )

    forest = se.train(stained(nuclei[0]), nuclei[1], unpainted="background", channel_axis=0, **SMALL)
    assert ods(forest, stained(OTHER_NUCLEI[0]), OTHER_NUCLEI[1], channel_axis=0) > 0.9


def test_a_forest_follows_magnification(tissue):
    forest = se.train(*tissue, unpainted="background", pixel_size=0.6, **SMALL)
    image, labels = (
        ndimage.zoom(each, (4, 3), order=order, grid_mode=True, mode="reflect")
        for each, order in zip(OTHER_TISSUE, (1, 0), strict=True)
    )
    followed = ods(forest, image, labels, tolerance=6, pixel_size=(0.15, 0.2))
    assert followed > max(0.85, ods(forest, image, labels, tolerance=6) + 0.05)
    with pytest.raises(se.InputError, match="times apart"):
        se.detect(image, forest, pixel_size=600)


@pytest.mark.parametrize("options", [SMALL, SMALL_PAPER])
@pytest.mark.parametrize("hole", [0, np.nan])
def test_depth_shows_edges_and_its_holes_do_not(nuclei, rng, options, hole):
    def scene(labels):
        return np.dstack(
            [
                np.full((*labels.shape, 3), 100),
                np.linspace(900, 1100, labels.shape[1]) - 80.0 * (labels > 0) + rng.normal(0, 1, labels.shape),
            ]
        )

    forest = se.train(scene(nuclei[1]), nuclei[1] > 0, unpainted="background", depth_channel=3, **options)
    assert ods(forest, scene(OTHER_NUCLEI[1]), OTHER_NUCLEI[1] > 0, sharpen=2) > 0.93
    flat = scene(np.zeros((120, 120)))
    cliff = flat.copy()
    cliff[30:90, 20:60, 3] = 1
    flat[30:90, 20:60, 3] = hole
    assert se.detect(flat, forest, sharpen=2).max() < se.detect(cliff, forest, sharpen=2).max() / 2


def test_progress_and_cancelling(nuclei):
    seen = []
    se.train(*nuclei, unpainted="background", progress=lambda *report: seen.append(report), **SMALL)
    assert all(0 <= done <= total for _, done, total in seen)
    for stage in dict.fromkeys(stage for stage, _, _ in seen):

        def cancel(now, *_, stage=stage):
            if now == stage:
                raise se.Cancelled

        with pytest.raises(se.Cancelled):
            se.train(*nuclei, unpainted="background", progress=cancel, **SMALL)
