"""Tables of objects, their filters and counts."""

import csv

import dask.array
import numpy as np
import pytest
import shapely
from skimage.measure import regionprops, regionprops_table

import structured_edges as se
from structured_edges import synthetic
from structured_edges.files.exchange.tables import join_tables

IMAGE, LABELS = synthetic.nuclei((120, 150), 20)
OTHER = synthetic.nuclei((120, 150), 20, seed=1)[1]
COUNT = len(np.unique(LABELS)) - 1


def ellipsoid(radii, spacing):
    """Return a mask with these radii in micrometres."""
    axes = [
        np.arange(-radius - 3 * step, radius + 3 * step, step) / radius
        for radius, step in zip(radii, spacing, strict=True)
    ]
    return (sum(axis**2 for axis in np.ix_(*axes)) <= 1).astype(int)


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.5, 0.25)])
def test_columns_equal_those_of_scikit_image(spacing):
    names = {
        "label": "label",
        "y_um": "centroid-0",
        "x_um": "centroid-1",
        "area_um2": "area",
        "diameter_um": "equivalent_diameter_area",
        "major_axis_um": "axis_major_length",
        "minor_axis_um": "axis_minor_length",
        "eccentricity": "eccentricity",
        **{f"{name}_intensity": f"intensity_{name}" for name in ("mean", "std", "min", "max")},
    }
    if spacing[0] == spacing[1]:
        names["perimeter_um"] = "perimeter_crofton"
    properties = {name.split("-")[0] for name in names.values()}
    wanted = regionprops_table(LABELS, IMAGE.astype(float), properties, spacing=spacing)
    table = se.object_table(LABELS, spacing, image=IMAGE)
    for ours, theirs in names.items():
        np.testing.assert_allclose(table[ours], wanted[theirs], atol=1e-6, err_msg=ours)
    assert list(table)[:5] == ["label", "y_um", "x_um", "area_um2", "diameter_um"]
    assert table["total_intensity"].sum() == IMAGE[LABELS > 0].sum()


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.2, 0.6)])
def test_a_disc_is_round_on_any_grid(spacing):
    table = se.object_table(ellipsoid((20, 20), spacing), spacing)
    assert table["perimeter_um"] == pytest.approx(2 * np.pi * 20, rel=0.01)
    assert table["circularity"] == pytest.approx(1, abs=0.02)


def test_a_volume_is_measured_in_3d():
    spacing = (1.0, 0.5, 0.5)
    ball = se.object_table(ellipsoid((12, 12, 12), spacing), spacing, volume=True)
    assert ball["volume_um3"] == pytest.approx(4 / 3 * np.pi * 12**3, rel=0.01)
    assert ball["surface_um2"] == pytest.approx(4 * np.pi * 12**2, rel=0.02)
    assert ball["sphericity"] == pytest.approx(1, abs=0.02)
    egg = se.object_table(ellipsoid((10, 15, 6), spacing), spacing, volume=True)
    axes = [egg[f"{name}_axis_um"][0] for name in ("major", "middle", "minor")]
    assert axes == pytest.approx([30, 20, 12], rel=0.02)


def test_a_volume_without_a_step_along_z_is_measured_in_pixels():
    assert "volume_px3" in se.object_table(np.ones((2, 5, 5), int), 0.5, volume=True)


def test_angle_and_solidity():
    shapes = np.zeros((30, 30), int)
    shapes[1:3, 1:12] = 1
    shapes[5:15, 1:3] = 2
    shapes[28 - np.arange(8), 2 + np.arange(8)] = 3  # rising to the right
    shapes[10:20, 15:25] = 4
    shapes[10:15, 20:25] = 0  # an L, whose hull takes in half of the missing quarter
    shapes[25, 25] = 5
    table = se.object_table(shapes)
    assert table["angle_deg"][:3] == pytest.approx([0, 90, 45])
    assert table["solidity"][[0, 3, 4]] == pytest.approx([1, 75 / 87.5, 1])
    assert all(np.isfinite(column).all() for column in table.values())


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(4))
def test_scattered_objects_are_measured_as_one_by_one(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 2, 3, 9, 50], (13, 17), p=[0.5, 0.4, 0.07, 0.02, 0.01])
    image = 1e9 + rng.normal(size=labels.shape)
    table = se.object_table(labels, image=image)
    for row, region in enumerate(regionprops(labels)):
        y, x = region.coords.T
        hull = shapely.union_all(shapely.box(x, y, x + 1, y + 1)).convex_hull
        assert table["solidity"][row] == pytest.approx(region.area / hull.area)
        assert table["perimeter_px"][row] == pytest.approx(region.perimeter_crofton)
        assert table["major_axis_px"][row] == pytest.approx(region.axis_major_length)
        assert table["std_intensity"][row] == pytest.approx(image[y, x].std(), abs=1e-6)


def test_a_missing_pixel_spoils_only_the_intensities_of_its_own_object():
    table = se.object_table(np.array([[1, 1, 2, 2, 3, 3]]), image=np.array([[1, np.nan, 2, 4, np.inf, 1]]))
    np.testing.assert_array_equal(table["mean_intensity"], [np.nan, 3, np.inf])
    np.testing.assert_array_equal(table["min_intensity"], [np.nan, 2, 1])


def test_objects_of_slices_stay_apart():
    table = se.object_table(np.stack([LABELS, 0 * LABELS, OTHER]))
    for number, labels in ((0, LABELS), (2, OTHER)):
        for name, column in se.object_table(labels).items():
            np.testing.assert_array_equal(table[name][table["slice"] == number], column)
    assert 1 not in table["slice"]


@pytest.mark.parametrize(
    ("axes", "volume", "columns"),
    [
        ("TYX", False, ["frame", "time_s"]),
        ("ZYX", False, ["slice"]),
        ("QQYX", False, ["frame", "slice", "time_s"]),
        ("TZYX", True, ["frame", "time_s"]),
        ("TQZYX", False, ["frame", "position", "slice", "time_s"]),
    ],
)
def test_the_axes_of_a_stack_name_its_columns(axes, volume, columns):
    objects = se.Image(np.ones((2,) * (len(axes) - 2) + (5, 6), int), axes, {"T": 30})
    table = se.object_table(objects, volume=volume)
    assert list(table)[1 : 1 + len(columns)] == columns
    assert table.get("time_s", [30])[-1] == 30


def test_a_film_is_no_volume():
    with pytest.raises(se.InputError, match="time is not z"):
        se.object_table(se.Image(np.stack([LABELS] * 2), "TYX"), volume=True)


def test_an_image_gives_names_order_and_pixel_size():
    pixels = np.stack([np.dstack([IMAGE, IMAGE + 1]), np.dstack([2 * IMAGE, 3 * IMAGE])])
    image = se.Image(dask.array.from_array(pixels), "CYXT", {"Y": 0.5, "X": 0.5}, channel_names=("DAPI", "actin"))
    table = se.object_table(np.dstack([LABELS, LABELS]), image=image)
    plain = se.object_table(LABELS, 0.5, image=IMAGE)
    np.testing.assert_allclose(table["mean_actin"], np.outer([2, 3], plain["mean_intensity"]).ravel())
    np.testing.assert_allclose(table["area_um2"][table["frame"] == 1], plain["area_um2"])
    assert "mean_DAPI" not in se.object_table(np.dstack([LABELS, LABELS]), image=image, channels="actin")


def test_channels_without_names_keep_their_numbers():
    table = se.object_table(LABELS, image=np.dstack([IMAGE, 0 * IMAGE]), channels=[1])
    assert not table["max_channel_1"].any()


def test_a_region_is_measured_in_place():
    region = np.s_[20:100, 30:140]
    part = se.object_table(LABELS[region], 0.5, image=IMAGE, region=region)
    whole = se.object_table(LABELS, 0.5, image=IMAGE)
    uncut = ~part["touches_border"]
    assert uncut.sum() > 3
    for name in part:
        np.testing.assert_allclose(part[name][uncut], whole[name][np.isin(whole["label"], part["label"][uncut])])


@pytest.mark.parametrize("label", [2000, 2**40, np.uint64(2**63 + 1), np.uint8(255), 7.0])
def test_labels_of_any_size_are_kept(label):
    table = se.object_table(np.pad(np.full((5, 5), label), 10))
    assert (table["label"].tolist(), table["area_px2"].tolist()) == ([label], [25])


def test_no_objects_give_the_same_columns():
    table = se.object_table(0 * LABELS, image=IMAGE, confidence=[0])
    assert list(table) == list(se.object_table(LABELS, image=IMAGE, confidence=np.ones(LABELS.max() + 1)))
    assert not any(map(len, table.values()))


@pytest.mark.parametrize(
    ("objects", "options"),
    [
        (LABELS > 0, {}),
        (LABELS - 1, {}),
        (LABELS / 2, {}),
        (np.dstack([LABELS] * 3), {}),
        (LABELS, {"volume": True}),
        (LABELS, {"image": IMAGE[1:]}),
        (LABELS, {"confidence": [1.0, 0.5]}),
    ],
)
def test_what_is_no_label_image_is_refused(objects, options):
    with pytest.raises(se.InputError):
        se.object_table(objects, **options)


def test_filters_remove_an_object_only_from_its_own_slice():
    objects = np.zeros((2, 12, 12), int)
    objects[0, 1:3, 1:3] = objects[1, 1:6, 1:6] = 1
    objects[0, 8:, 8:] = objects[1, 7:11, 7:11] = 2
    table = se.object_table(objects, 0.1, confidence=[0, 0.9, 0.4])

    def survivors(**limits):
        kept, rows = se.filter_objects(objects, table, **limits)
        assert (kept[kept > 0] == objects[kept > 0]).all()
        np.testing.assert_array_equal(se.object_table(kept, 0.1)["area_um2"], rows["area_um2"])
        return list(zip(rows["slice"].tolist(), rows["label"].tolist(), strict=True))

    assert survivors(min_size=0.16) == [(0, 2), (1, 1), (1, 2)]
    assert survivors(max_size=0.16) == [(0, 1), (0, 2), (1, 2)]
    assert survivors(exclude_border=True) == [(0, 1), (1, 1), (1, 2)]
    assert survivors(min_confidence=0.5, min_size=0.1) == [(1, 1)]


def test_one_frame_of_a_film_is_filtered_and_counted_in_place():
    place = {"image": se.Image(np.stack([IMAGE] * 9), "TYX"), "region": np.s_[7:8, :, :]}
    table = se.object_table(LABELS[None], **place)
    kept, _ = se.filter_objects(LABELS[None], table, exclude_border=True, **place)
    counts = se.count_objects(kept, **place)
    assert (counts["frame"].tolist(), counts["count"].tolist()) == ([7], [np.sum(~table["touches_border"])])


def test_filters_refuse_what_they_cannot_apply():
    table = se.object_table(LABELS)
    with pytest.raises(se.InputError, match="no confidence"):
        se.filter_objects(LABELS, table, min_confidence=0.5)
    with pytest.raises(se.InputError, match="not that of these objects"):
        se.filter_objects(LABELS * 2, table)
    with pytest.raises(se.InputError, match="more than max_size"):
        se.filter_objects(LABELS, table, min_size=5, max_size=4)


def test_counts_include_empty_frames():
    film = se.Image(np.stack([LABELS, 0 * LABELS]), "TYX", {"T": 5, "Y": 2, "X": 2})
    counts = se.count_objects(film)
    assert (counts["count"].tolist(), counts["time_s"].tolist()) == ([COUNT, 0], [0, 5])
    assert counts["total_area_um2"].tolist() == [4 * np.count_nonzero(LABELS), 0]
    assert se.count_objects(LABELS)["count"].tolist() == [COUNT]


def test_a_joined_table_keeps_units_apart_and_names_as_text(tmp_path):
    dot = np.pad([[1]], 1)
    se.write_table(tmp_path / "a.csv", join_tables({'=a,"é"': se.object_table(dot, 2), "b": se.object_table(dot)}))
    first, second = csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert (first["image"], first["area_um2"], first["area_px2"]) == ('\'=a,"é"', "4", "")
    assert (second["area_um2"], second["area_px2"], second["touches_border"]) == ("", "1", "0")
