"""`trace` with a forest, on stacks and regions, with corrections, and on bad input."""

import dask.array
import numpy as np
import pytest
from scenes import SMALL
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic

STROKES = se.Meaning("unlabelled", background_label=1, boundary_label=2)
Y, X = np.mgrid[:80, :100]
TWO_LINES = np.exp(-((X - 30) ** 2) / 4) + np.exp(-((X - 70) ** 2) / 4)


def same_paths(first, second):
    return len(first) == len(second) and np.array_equal(first.curves.points, second.curves.points)


def test_fibres_are_found_and_measured(fibres, fibre_forest):
    image, mask = fibres
    lines = se.trace(image, fibre_forest, pixel_size=0.5)
    scores = se.evaluate(lines.mask(), mask, unpainted="background", lines=lines, tolerance=2.3).lines
    assert scores.f > 0.92
    assert scores.length_ratio == pytest.approx(1, abs=0.08)
    assert scores.pieces <= scores.true_pieces + 3
    assert np.nanmedian(lines.table()["width_um"]) == pytest.approx(1.5, rel=0.2)


def test_wide_dark_lines_are_traced_at_a_smaller_scale():
    image, mask = synthetic.cracks((400, 400), width=7)
    forest = se.train(image, mask, unpainted="background", scale=0.5, **SMALL)
    lines = se.trace(image, forest)
    assert se.evaluate(lines.mask(), mask, unpainted="background", lines=lines, tolerance=3).lines.f > 0.85
    assert np.nanmedian(lines.table()["width_px"]) == pytest.approx(7, rel=0.3)
    assert ndimage.binary_erosion(lines.mask(), np.ones((2, 2))).sum() <= lines.summary()["junctions"]


def test_the_outlines_of_objects_are_closed_lines_without_width(forest):
    image, labels = synthetic.nuclei((160, 190), 22, seed=1)
    lines = se.trace(image, forest)
    filled = ndimage.binary_fill_holes(np.pad(lines.mask(), 1))[1:-1, 1:-1]
    inner = (labels > 0) & ~np.isin(labels, [*labels[0], *labels[-1], *labels[:, 0], *labels[:, -1]])
    assert filled[inner].mean() > 0.9
    assert np.isnan(lines.table()["width_px"]).mean() > 0.8


def test_threads_lazy_arrays_and_ridges_give_the_same_lines(fibres, fibre_forest):
    image = fibres[0]
    lines = se.trace(image, fibre_forest, threads=1)
    assert same_paths(lines, se.trace(dask.array.from_array(image, 70), fibre_forest, threads=2))
    assert same_paths(lines, se.find_ridges(image, fibre_forest).trace())


def test_missing_pixels_spoil_nothing_else(fibres, fibre_forest):
    image = fibres[0].astype(np.float32)
    length = se.trace(image, fibre_forest).summary()["length_px"]
    image[100:104, 100:104] = np.nan
    lines = se.trace(image, fibre_forest)
    assert np.isfinite(lines.curves.points).all()
    assert lines.summary()["length_px"] == pytest.approx(length, rel=0.03)


def test_a_film_with_time_last_is_traced_frame_by_frame():
    film = se.Image(np.stack([TWO_LINES, 0 * X, TWO_LINES * (X < 50)], axis=-1), "YXT", {"T": 2.5})
    lines = se.trace(film)
    assert lines.table()["time_s"].tolist() == [0, 0, 5]
    assert lines.summary()["lines"].tolist() == [2, 0, 1]
    assert lines.mask().sum(axis=(0, 1)).tolist() == [160, 0, 80]


def test_a_region_counts_from_the_corner_of_the_image():
    lines = se.trace(np.stack([0 * X, TWO_LINES]), region=np.s_[1:, 10:60, 50:])
    (path,) = lines.paths
    assert path[:, 1] == pytest.approx(70, abs=0.01)
    assert (path[:, 0].min(), path[:, 0].max()) == (10, 59)
    assert lines.table()["slice"].tolist() == [1]
    assert lines.mask().shape == (1, 50, 50)
    assert lines.mask()[0, :, 20].all()


def test_a_deleted_line_stays_away_and_an_added_one_stays_at_any_threshold():
    edges = np.maximum(TWO_LINES, 0.12 * np.exp(-((Y - 40 - 8 * np.sin((X - 30) / 12.7)) ** 2) / 4))
    ridges = se.find_ridges(edges)
    annotation = np.zeros(edges.shape, int)
    annotation[ridges.cover_line(ridges.trace(), 0)] = 1
    path = ridges.find_path((40, 70), (33, 95))
    assert np.abs(path[:, 0] - 40 - 8 * np.sin((path[:, 1] - 30) / 12.7))[4:].max() < 1.2
    annotation[ridges.cover_path(path)] = 2

    corrected = ridges.impose(annotation, STROKES, changed=np.s_[:, 25:])
    assert same_paths(corrected.trace(), se.trace(edges, annotation=annotation, meaning=STROKES))
    for threshold in (0.05, 0.3, 1):
        mask = corrected.trace(threshold).mask()
        assert mask[:, 30].sum() <= 2
        assert mask[:, 75:94].any(axis=0).all()


def test_deleting_one_arm_of_a_junction_spares_the_others():
    edges = np.maximum(np.exp(-((Y - 40) ** 2) / 4), np.exp(-((X - 50) ** 2) / 4) * (Y >= 40))
    ridges = se.find_ridges(edges)
    lines = ridges.trace()
    annotation = np.zeros(edges.shape, int)
    annotation[ridges.cover_line(lines, int(lines.table()["y_px"].argmax()))] = 1
    assert ridges.impose(annotation, STROKES).trace().table()["length_px"] == pytest.approx([99], rel=0.01)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (TWO_LINES, {"threshold": 0}, "from 0.05 to 1"),
        (TWO_LINES, {"threshold": "high"}, "from 0.05 to 1"),
        (TWO_LINES, {"min_length": np.nan}, "min_length"),
        (TWO_LINES, {"sharpen": 2}, "no forest was given"),
        (TWO_LINES, {"full_strength": 0}, "positive"),
        (TWO_LINES, {"annotation": X}, "needs its meaning"),
        (TWO_LINES, {"annotation": X.T, "meaning": STROKES}, "shape"),
        (1 - TWO_LINES, {}, "invert"),
        (TWO_LINES / 50, {}, "full_strength=0.02"),
        (np.dstack([TWO_LINES, 0 * X, 0 * X]), {}, "colour"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(se.InputError, match=message):
        se.trace(image, **options)


def test_numbers_are_not_taken_for_a_choice_of_lines():
    with pytest.raises(se.InputError, match="True or False"):
        se.trace(TWO_LINES).take([0, 1])
