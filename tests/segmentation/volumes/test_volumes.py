"""Objects in 3D, from a few planes."""

import numpy as np
import pytest
from scenes import SMALL, object_f1, smooth_noise

import structured_edges as se
from structured_edges import synthetic
from structured_edges.forest.maps import Maps
from structured_edges.runtime.workers import Workers
from structured_edges.segmentation.volumes import graph
from structured_edges.segmentation.volumes.linking import link_slices

VOXEL = {"pixel_size": (1, 1, 1), "volume": True}


def without_scraps(labels):
    return labels * (np.bincount(labels.ravel()) > 300)[labels]


@pytest.mark.parametrize(("make", "axis"), [(synthetic.nuclei, 0), (synthetic.nuclei, 2), (synthetic.tissue, 1)])
def test_three_planes_in_any_direction_give_3d_objects(make, axis):
    image, labels = make((72, 72, 72), 22)
    mask = np.zeros(labels.shape, bool)
    np.moveaxis(mask, axis, 0)[[18, 36, 54]] = True
    forest = se.train(image, labels * mask, mask=mask, unpainted="background", **VOXEL, **SMALL)
    other, truth = make((64, 64, 64), 22, seed=1)
    objects, confidence = se.find_objects(other, forest, **VOXEL)
    assert object_f1(without_scraps(objects), without_scraps(truth)) > 0.85
    assert np.bincount(objects.ravel())[1:].min() > 20
    assert np.median(confidence[1:]) > 0.5


@pytest.mark.parametrize(("step", "is_linked"), [(4, False), (12, True)])
def test_nuclei_are_linked_only_if_they_span_few_slices(forest, step, is_linked):
    image = synthetic.nuclei((72, 80, 80), 24)[0][::step]
    options = {"pixel_size": (step, 1, 1), "volume": True}
    automatic = se.segment(image, forest, **options)
    np.testing.assert_array_equal(automatic, se.segment(image, forest, link=is_linked, **options))
    assert not np.array_equal(automatic, se.segment(image, forest, link=not is_linked, **options))


def test_held_out_annotation_overrules_the_voxel_size():
    (image, labels), (other, truth) = ([each[::5] for each in synthetic.tissue((72, 112, 176), 24, s)] for s in (1, 2))
    options = {"pixel_size": (1.5, 0.3, 0.3), "volume": True}
    forest = se.train(image, labels, unpainted="background", patches=10_000, refine_megapixels=1, **options)
    by_rule = forest.with_values(link_from=None)
    assert by_rule.link_from <= 5 < forest.link_from
    tried, ruled = (object_f1(se.segment(other, each, **options), truth) for each in (forest, by_rule))
    assert tried > ruled + 0.05


def test_scattered_slices_leave_the_choice_to_the_voxel_size():
    image, labels = (each[::5] for each in synthetic.tissue((72, 80, 80), 24))
    labels = labels * (np.arange(len(labels)) % 4 == 1)[:, None, None]
    forest = se.train(image, labels, unpainted="background", pixel_size=(5, 1, 1), volume=True, patches=2000)
    assert forest.learnt.link_from is None


def test_thick_sections_are_linked_also_across_an_empty_slice(forest):
    image, labels = (each[::4] for each in synthetic.nuclei((64, 100, 100), 26))
    image[7] = np.random.default_rng(0).poisson(4, image.shape[1:]) * 8 + 100
    labels[7] = 0
    options = {"pixel_size": (4, 1, 1), "volume": True}
    forest = forest.with_values(link_from=4)
    objects = se.segment(image, forest, **options)
    np.testing.assert_array_equal(objects, se.segment(image, forest, link=True, **options))
    assert object_f1(without_scraps(objects), without_scraps(labels)) > 0.85
    assert len(np.intersect1d(objects[6], objects[8])) > 3
    scores = se.evaluate(image, objects, unpainted="background", forest=forest, thresholds=1, **options)
    assert scores.objects.f1 == 1
    with pytest.raises(se.InputError, match="volume"):
        se.segment(image, forest, link=True)


def test_a_section_goes_on_in_one_section_only():
    sections = np.array([[[1, 1, 1, 1, 1]], [[2, 2, 2, 3, 3]], [[0, 0, 0, 0, 0]], [[0, 0, 0, 4, 4]]], np.int32)
    labels, confidence = link_slices(se.Objects(sections, np.float32([np.nan, 1, 0.2, 0.5, 0.5])), 0, Workers(1))
    assert labels[:, 0].tolist() == [[1, 1, 1, 1, 1], [1, 1, 1, 2, 2], [0] * 5, [0, 0, 0, 2, 2]]
    assert confidence[1:] == pytest.approx([0.7, 0.5])


@pytest.mark.kernel
def test_the_sums_of_regions(rng):
    basins = rng.integers(0, 4, (5, 6, 7), np.int32)
    maps = Maps(smooth_noise(rng, 5, 6, 7), smooth_noise(rng, 5, 6, 7))
    regions = graph.RegionGraph.of(basins, maps, (2, 1, 0.5), Workers(1)).regions
    for number, region in enumerate(regions):
        mask = basins == number
        z, y, x = np.argwhere(mask).T * np.array([[2], [1], [0.5]])
        own = [len(z), maps.boundary[mask].sum(), maps.foreground[mask].sum()]
        moments = [z.sum(), y.sum(), x.sum(), z @ z + len(z) / 3, y @ y + len(z) / 12, x @ x + len(z) / 48]
        np.testing.assert_allclose(np.delete(region, graph.CUT_OFF), [*own, *moments, z @ y, z @ x, y @ x], rtol=1e-5)
