"""Objects from little annotation, with their confidence, their score and their candidates."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import SMALL, central, object_f1
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic
from structured_edges.annotation.ground_truth import distance_to, mark_outlines

STROKES = {"unpainted": "unlabelled", "background_label": 1, "boundary_label": 2}
CELLS, CELL_LABELS = synthetic.cells((400, 400), seed=1)


def scatter(labels, count):
    """Return some whole objects that do not touch each other, numbered from 3."""
    painted = np.zeros_like(labels)
    for label in np.random.default_rng(0).permutation(np.setdiff1d(labels[3:-3, 3:-3], [0, *labels[[0, -1]].ravel()])):
        if painted.max() < count + 2 and not painted[ndimage.binary_dilation(labels == label, iterations=4)].any():
            painted[labels == label] = max(painted.max(), 2) + 1
    return painted


@pytest.fixture(scope="module")
def cell_forest():
    image, labels = synthetic.cells((300, 300))
    painted = central(labels, 12)
    painted[(distance_to(labels > 0) > 3) & (np.arange(300) % 40 < 5)[:, None]] = 1
    return se.train(image, painted, channel_axis=-1, **STROKES, **SMALL)


def test_selection_beats_every_plain_cut(cell_forest):
    plain = se.build_hierarchy(CELLS, replace(cell_forest, objects=None))
    best_cut = max(object_f1(plain.cut(merge), CELL_LABELS) for merge in np.arange(0.05, 0.8, 0.05))
    assert object_f1(se.segment(CELLS, cell_forest), CELL_LABELS) > max(best_cut, 0.8)


def test_wrong_objects_have_less_confidence(cell_forest):
    labels, confidence = se.find_objects(CELLS, cell_forest, merge=0.03)
    is_right = np.array([object_f1(labels == k, CELL_LABELS) > 0 for k in range(1, labels.max() + 1)])
    assert np.isnan(confidence[0])
    assert confidence[1:][is_right].mean() > confidence[1:][~is_right].mean() + 0.15


@pytest.mark.parametrize("count", [1, 3, 12])
def test_nuclei_without_strokes_leave_the_background_alone(count):
    image, labels = synthetic.nuclei((300, 300))
    forest = se.train(image, scatter(labels, count), **STROKES, **SMALL)
    other, truth = synthetic.nuclei((300, 300), seed=1)
    objects = se.segment(other, forest)
    assert np.mean(objects[truth == 0] > 0) < 0.15
    assert object_f1(objects, truth) > (0.85 if count > 1 else 0.5)


@pytest.mark.parametrize("paint", [central, scatter])
def test_a_mosaic_has_no_holes(paint):
    image, labels = synthetic.tissue((300, 300))
    other, truth = synthetic.tissue((300, 300), seed=1)
    objects = se.segment(other, se.train(image, paint(labels, 12), **STROKES, **SMALL))
    assert objects.all()
    assert object_f1(objects, truth) > 0.85


def test_a_few_unpainted_pixels_in_a_mosaic_are_no_background(tissue):
    image, labels = tissue
    labels = labels.copy()
    labels[40:44, 50:54] = labels[100:103, 20:26] = 0
    assert not se.train(image, labels, unpainted="background", background_label=0, **SMALL).has_foreground


@pytest.mark.parametrize("count", [1, 6])
def test_cells_that_are_scribbled_in_stay_cells(count):
    image, labels = synthetic.tissue((300, 300))
    distance = distance_to(mark_outlines(labels))
    rows = np.arange(300)[:, None]
    painted = np.where((distance > 4) & (rows % 30 < 4), 1, np.where((distance < 1) & (rows < 120), 2, 0))
    objects = central(labels, count)
    found = se.segment(image, se.train(image, np.where(objects, objects, painted), **STROKES, **SMALL))
    assert found.all()
    assert object_f1(found, labels) > 0.8


def test_the_object_score_counts_held_out_objects():
    scenes = [synthetic.nuclei((160, 160), seed=seed) for seed in range(3)]
    learnt = se.train(*map(list, zip(*scenes, strict=True)), unpainted="background", **SMALL).learnt
    assert learnt.whole_images
    assert learnt.object_scores.true == sum(len(np.unique(labels)) - 1 for _, labels in scenes)
    assert learnt.object_scores.f1 > 0.85


def test_the_object_score_is_low_when_nothing_can_be_learnt(nuclei, rng):
    forest = se.train(rng.random(nuclei[0].shape), nuclei[1], unpainted="background", **SMALL)
    assert forest.learnt.object_scores.f1 < 0.3
    assert "only" in forest.verdict()


def test_the_candidates_at_a_point_are_nested_and_hold_the_object(cell_forest):
    hierarchy = se.build_hierarchy(se.Image(CELLS.transpose(1, 2, 0), "XCY"), cell_forest)
    labels, confidence = hierarchy.select()
    surest = labels == np.nanargmax(confidence)
    point = np.unravel_index(distance_to(~np.ascontiguousarray(surest)).argmax(), labels.shape)
    candidates, best = hierarchy.candidates_at(point)
    masks = np.zeros((len(candidates), *labels.shape), bool)
    for mask, candidate in zip(masks, candidates, strict=True):
        mask[candidate.box] = candidate.mask
    assert (masks[1:] >= masks[:-1]).all()
    assert object_f1(masks[best], surest) == 1
    with pytest.raises(se.InputError, match="outside"):
        hierarchy.candidates_at((400, 0))


@pytest.mark.parametrize("diameter", [8, 14, 60, 120])
def test_the_bundled_forest_finds_the_size_of_nuclei(diameter):
    image, labels = synthetic.nuclei((300, 300) if diameter < 30 else (180, 180), 26)
    zoom = diameter / 26
    image = cv2.resize(image, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    labels = cv2.resize(labels, image.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    assert object_f1(se.segment(image, "nuclei"), labels) > 0.9


def test_novelty_rises_with_blur_and_with_another_specimen(forest):
    image = synthetic.nuclei((300, 300), 22, seed=5)[0]
    assert se.novelty(image, forest) < 1.5
    assert se.novelty(ndimage.gaussian_filter(image, 3), forest) > 2
    assert se.novelty(synthetic.tissue()[0], forest) > 2
    assert se.novelty(image, "natural") is None


@pytest.mark.parametrize("name", ["typical", "first_layer", "last_layer", "textures"])
def test_a_damaged_object_model_is_refused(forest, name):
    header, arrays = forest.contents()
    with pytest.raises(se.InputError, match="damaged"):
        se.Forest.from_contents(header, arrays | {name: arrays[name][:, 1:]})
