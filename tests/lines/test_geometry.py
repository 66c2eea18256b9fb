"""Lines traced in made-up edge maps, whose geometry is known."""

import numpy as np
import pytest
from scipy import ndimage

import structured_edges as se

Y, X = np.mgrid[:160, :160] - 79.7


def ridge(distance, sigma=1.6):
    return np.exp(-(distance**2) / (2 * sigma**2))


def distance_to_line(degrees):
    """The line runs through the middle, anticlockwise from the x axis as shown."""
    return Y * np.cos(np.radians(degrees)) + X * np.sin(np.radians(degrees))


def noisy(edges, rng):
    return (0.9 * edges + ndimage.gaussian_filter(rng.normal(0, 0.1, edges.shape), 1)).clip(0, 1)


@pytest.mark.parametrize("degrees", [0, 10, 22.5, 45, 67, 90, 120, 170])
def test_a_straight_line_has_its_length_direction_and_place(degrees, rng):
    lines = se.trace(noisy(ridge(distance_to_line(degrees)), rng))
    table = lines.table()
    angle = np.radians(degrees)
    assert table["length_px"] == pytest.approx([159 / max(abs(np.cos(angle)), abs(np.sin(angle)))], rel=0.012)
    assert (table["direction_deg"] - degrees + 90) % 180 == pytest.approx([90], abs=0.6)
    assert table["straightness"] > 0.99
    assert table["touches_border"].all()
    y, x = (lines.paths[0][4:-4] - 79.7).T
    assert np.abs(y * np.cos(angle) + x * np.sin(angle)).max() < 0.3


@pytest.mark.parametrize(("radius", "sigma"), [(10, 1.2), (60, 0.8), (60, 1.6), (55, 5), (45, 9)])
def test_a_ring_is_closed_and_has_its_length(radius, sigma, rng):
    lines = se.trace(noisy(ridge(np.hypot(Y, X) - radius, sigma), rng))
    (path,) = lines.paths
    assert np.array_equal(path[0], path[-1])
    assert lines.table()["length_px"] == pytest.approx([2 * np.pi * radius], rel=0.025 if radius < 50 else 0.01)
    assert lines.summary()["ends"] == 0
    assert lines.summary()["alignment"] < 0.03


@pytest.mark.parametrize("form", ["thinned", "bool", "wide mask", "uint8", "uint16", "large floats", "with NaN"])
def test_maps_from_other_tools(form):
    distance = np.abs(np.hypot(Y, X) - 60)
    soft = ridge(distance)
    edges = {
        "thinned": se.nms(0.6 * soft),
        "bool": distance < 0.5,
        "wide mask": distance < 6,
        "uint8": (255 * soft).astype(np.uint8),
        "uint16": (4000 * soft).astype(np.uint16),
        "large floats": 37 * soft - 1,
        "with NaN": np.where(distance > 10, np.nan, soft),
    }[form]
    assert se.trace(edges).table()["length_px"] == pytest.approx([120 * np.pi], rel=0.01)


@pytest.mark.parametrize(("gap", "strength", "pieces"), [(6, 0, 1), (14, 0.2, 1), (30, 0, 2), (40, 0.1, 2)])
def test_only_short_or_faint_gaps_are_crossed(gap, strength, pieces):
    assert len(se.trace(ridge(Y) * np.where(np.abs(X) < gap / 2, strength, 1))) == pieces


def test_a_branch_that_stops_short_of_a_line_joins_it():
    lines = se.trace(np.maximum(ridge(Y), 0.7 * ridge(X) * (Y > 7)))
    assert sorted(lines.graph.degrees) == [1, 1, 1, 3]


def test_spurs_and_specks_are_left_out():
    spur = ridge(X) * (Y > 0) * (Y < 5)
    speck = ridge(np.hypot(Y - 30, X), 2.5)
    assert len(se.trace(np.max([ridge(Y), spur, speck], axis=0))) == 1


@pytest.mark.parametrize("degrees", [90, 60, 40, 30])
def test_a_crossing_is_one_junction_and_can_be_followed(degrees, rng):
    edges = noisy(np.maximum(ridge(distance_to_line(10)), ridge(distance_to_line(10 + degrees))), rng)
    branches = se.trace(edges)
    assert sorted(branches.graph.degrees) == [1, 1, 1, 1, 4]
    fibres = se.trace(edges, follow_crossings=True)
    table = fibres.table()
    assert sorted(table["direction_deg"]) == pytest.approx([10, 10 + degrees], abs=1)
    assert table["free_ends"].tolist() == [2, 2]
    assert table["length_px"].sum() == pytest.approx(branches.table()["length_px"].sum())
    assert fibres.summary()["junctions"] == 1


def test_two_forks_are_not_taken_for_a_crossing():
    arms = ridge((np.abs(X) - 6) * np.sin(np.pi / 3) - np.abs(Y) / 2) * (np.abs(X) >= 6)
    lines = se.trace(np.maximum(arms, ridge(Y) * (np.abs(X) < 6)))
    assert sorted(lines.graph.degrees) == [1, 1, 1, 1, 3, 3]


def test_the_threshold_and_min_length_choose_among_lines():
    edges = ridge(Y - 40) + 0.4 * ridge(Y) + ridge(Y + 40) * (np.abs(X) < 20)
    assert [len(se.trace(edges, threshold=each)) for each in (0.2, 0.5, 1)] == [3, 2, 0]
    assert len(se.trace(edges, min_length=50)) == 2
    assert len(se.trace(edges, min_length=50, pixel_size=2)) == 3


def test_pixels_that_are_not_square():
    lines = se.trace(ridge(np.hypot(2 * Y, X) - 60, 2.5), pixel_size=(1.0, 0.5))
    summary = lines.summary()
    assert summary["length_um"] == pytest.approx([60 * np.pi], rel=0.01)
    assert summary["length_per_area_per_um"] == pytest.approx(summary["length_um"] / (160 * 80))
    assert summary["alignment"] < 0.03
    histogram = [summary[f"length_at_{degrees}_deg_um"] for degrees in range(0, 180, 15)]
    assert np.sum(histogram) == pytest.approx(summary["length_um"][0])


@pytest.mark.parametrize("sigma", [1.5, 8])
def test_the_mask_is_one_pixel_wide_and_whole(sigma):
    mask = se.trace(ridge(np.hypot(Y, X) - 50, sigma)).mask()
    neighbours = ndimage.convolve(mask.astype(int), np.ones((3, 3), int))[mask] - 1
    assert set(neighbours) == {2}
    assert ndimage.label(mask, np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (40, 40), (2, 20, 20)])
def test_an_empty_map_has_no_lines(shape):
    lines = se.trace(np.zeros(shape), follow_crossings=True, min_length=3)
    assert lines.paths == []
    assert {len(column) for column in lines.table().values()} == {0}
    assert not lines.summary()["length_px"].any()
    assert lines.mask().shape == shape
    assert not lines.mask().any()


@pytest.mark.parametrize("seed", range(6))
def test_any_map_gives_a_sound_graph(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=rng.integers(2, 150, 2)), rng.uniform(0, 3))
    lines = se.trace((field / field.std() / 2).clip(0, 1), full_strength=1)
    graph = lines.graph
    assert np.array_equal(graph.nodes[graph.branches].reshape(-1, 2), lines.curves.find_tip_points())
    assert all(((path >= 0) & (path <= np.subtract(field.shape, 1))).all() for path in lines.paths)
    # Two branches that meet alone would be one, so a node of degree 2 lies on a ring.
    starts, ends = graph.branches.T
    assert np.array_equal(graph.degrees[starts] == 2, (starts == ends) & (graph.degrees[ends] == 2))
    assert lines.follow_crossings().table()["length_px"].sum() == pytest.approx(lines.summary()["length_px"][0])
