"""Objects, lines and annotations through ImageJ's and QuPath's formats."""

import json
import zipfile

import numpy as np
import pytest
import shapely
import tifffile
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite
from scipy import ndimage

import structured_edges as se
from structured_edges import synthetic
from structured_edges.files.exchange import painting, tracing
from structured_edges.files.exchange.outlines import fill_polygon, trace_outlines

IMAGE, LABELS = synthetic.nuclei((60, 75), 16)
FORMATS = ["a.zip", "a.geojson"]


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tangle(shape, seed=0):
    """Return labels full of holes, islands and pieces that touch at corners."""
    return np.random.default_rng(seed).choice([0, 1, 2, 7], shape, p=[0.2, 0.55, 0.15, 0.1])


def box(left, top, right, bottom, **fields):
    return ImagejRoi(roitype=ROI_TYPE.RECT, left=left, top=top, right=right, bottom=bottom, **fields)


def read_rois(rois, shape=(20, 30)):
    roiwrite("rois.zip", rois, name=[str(number) for number in range(len(rois))], mode="w")
    return se.read_annotation("rois.zip", shape)


def read_features(features, shape=(20, 30)):
    with open("a.geojson", "w") as file:
        json.dump(features, file)
    return se.read_annotation("a.geojson", shape)


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": shapely.geometry.mapping(geometry), "properties": properties}


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(4))
def test_outlines_are_valid_polygons_of_exactly_the_pixels(seed):
    labels = tangle((14, 17), seed)
    outlines = trace_outlines(labels)
    assert list(outlines) == [1, 2, 7]
    for label, polygons in outlines.items():
        ours = shapely.MultiPolygon([(rings[0], rings[1:]) for rings in polygons])
        y, x = np.nonzero(labels == label)
        assert ours.is_valid
        assert ours.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))


@pytest.mark.parametrize("seed", range(4))
def test_a_polygon_has_the_pixels_whose_centres_it_holds(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = 12 + rng.uniform(3, 16, (12, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    y, x = np.mgrid[2:22, 5:30] + 0.5
    np.testing.assert_array_equal(fill_polygon([ring], 2, 5, y.shape), shapely.contains_xy(shapely.Polygon(ring), x, y))


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize(
    "labels",
    [LABELS, 0 * LABELS, tangle((9, 11)) * 2**40, tangle((3, 9, 11)), tangle((2, 3, 9, 11)), tangle((1, 2, 1, 9, 11))],
)
def test_objects_come_back_exactly(path, labels):
    se.export_objects(path, labels)
    annotation = se.read_annotation(path, labels.shape)
    np.testing.assert_array_equal(annotation.labels, labels)
    assert (annotation.unpainted, annotation.background_label, annotation.boundary_label) == (None, None, None)


@pytest.mark.parametrize("path", FORMATS)
def test_objects_come_back_across_blocks(path, monkeypatch):
    monkeypatch.setattr(tracing, "BLOCK", 4)
    monkeypatch.setattr(painting, "BLOCK", 16)
    labels = np.pad(LABELS % 3, 9)
    labels[1, 1:] = labels[1:, 1] = 1
    se.export_objects(path, labels)
    np.testing.assert_array_equal(se.read_annotation(path, labels.shape).labels, labels)


@pytest.mark.parametrize("path", FORMATS)
def test_coordinates_beyond_16_bits(path):
    labels = np.zeros((4, 70_000), np.uint8)
    labels[1:3, 40_000:40_003] = 1
    labels[1:3, 69_000:69_003] = 2
    se.export_objects(path, labels)
    np.testing.assert_array_equal(se.read_annotation(path, labels.shape).labels, labels)


@pytest.mark.parametrize("path", FORMATS)
def test_declared_axes_count_in_any_order(path):
    labels = tangle((9, 11, 5))
    image = se.Image(np.zeros((2, 9, 11, 5)), "CYXT")
    se.export_objects(path, labels, image=image)
    np.testing.assert_array_equal(se.read_annotation(path, image).labels, labels)
    np.testing.assert_array_equal(se.read_annotation(path, (5, 9, 11)).labels, np.moveaxis(labels, -1, 0))


def test_what_imagej_sees():
    film = np.zeros((2, 8, 8), int)
    film[1, 2:4, 3:7] = 5
    se.export_objects("a.zip", se.Image(film, "TYX"))
    (roi,) = roiread("a.zip")
    assert (roi.name, roi.roitype, roi.z_position, roi.t_position) == ("5-t2", ROI_TYPE.TRACED, 1, 2)
    assert roi.coordinates().tolist() == [[3, 2], [7, 2], [7, 4], [3, 4]]


def test_what_qupath_sees():
    volume = np.zeros((2, 8, 8), int)
    volume[:, 2:4, 3:7] = 5
    table = se.object_table(volume, volume=True, confidence=np.full(6, np.nan))
    se.export_objects("a.geojson", volume, table=table)
    with open("a.geojson") as file:
        first, second = json.load(file, parse_constant=pytest.fail)["features"]
    assert first["geometry"] == {"type": "Polygon", "coordinates": [[[3, 2], [7, 2], [7, 4], [3, 4], [3, 2]]]}
    assert second["geometry"]["plane"] == {"c": -1, "z": 1, "t": 0}
    assert second["properties"]["objectType"] == "detection"
    assert second["properties"]["measurements"]["volume_px3"] == 16


@pytest.mark.parametrize("path", [*FORMATS, "a.tif", "a.png", "a.ome.zarr"])
@pytest.mark.parametrize(
    "meaning", [se.Meaning("unlabelled", 1, 2), se.Meaning("boundary", None, 7), se.Meaning("background")]
)
def test_an_annotation_comes_back_with_its_meaning(path, meaning):
    labels = tangle((6, 7)).repeat(4, axis=0).repeat(4, axis=1)
    se.export_annotation(path, labels, meaning)
    annotation = se.read_annotation(path, labels.shape)
    np.testing.assert_array_equal(annotation.labels, labels)
    assert (annotation.meaning(), annotation.complete) == (meaning, None)


@pytest.mark.parametrize("path", FORMATS)
def test_fully_labelled_areas_come_back(path):
    labels = tangle((2, 9, 11))
    complete = tangle((2, 9, 11), 1) == 1
    se.export_annotation(path, labels, se.Meaning("unlabelled", 1, 2), complete=complete)
    annotation = se.read_annotation(path, labels.shape)
    np.testing.assert_array_equal(annotation.labels, labels)
    np.testing.assert_array_equal(annotation.complete, complete)
    with pytest.raises(se.InputError, match="cannot hold"):
        se.export_annotation("a.tif", labels, se.Meaning("unlabelled"), complete=complete)


def test_a_label_image_of_another_tool_does_not_say_what_0_means():
    tifffile.imwrite("a.tif", LABELS.astype(np.float32))
    annotation = se.read_annotation("a.tif", IMAGE)
    assert annotation.labels.dtype.kind == "i"
    with pytest.raises(se.InputError, match="what label 0 means"):
        annotation.meaning()


def test_rois_that_are_added_or_copied_in_imagej_are_new_objects():
    labels = np.zeros((20, 30), int)
    labels[1:4, 1:4] = 3
    se.export_annotation("a.zip", labels, se.Meaning("unlabelled", 1, 2))
    (original,) = roiread("a.zip")
    (copy,) = roiread("a.zip")
    copy.left += 3
    annotation = read_rois([original, copy, box(10, 1, 14, 4), box(20, 1, 24, 4, name="background 2")])
    assert annotation.labels[2, [2, 5, 12, 22]].tolist() == [3, 4, 5, 1]
    assert annotation.meaning() == se.Meaning("unlabelled", 1, 2)


def test_imagejs_own_shapes():
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=2, top=2, right=12, bottom=8)
    line = ImagejRoi(roitype=ROI_TYPE.LINE, x1=3, y1=15, x2=9, y2=15)
    annotation = read_rois([oval, box(20, 2, 35, 5), line])
    y, x = np.mgrid[:20, :30] + 0.5
    wanted = 3 * (np.hypot((x - 7) / 5, (y - 5) / 3) < 1)
    wanted[2:5, 20:] = 4
    wanted[15, 3:10] = 2
    np.testing.assert_array_equal(annotation.labels, wanted)
    assert annotation.meaning("unlabelled") == se.Meaning("unlabelled", None, 2)


def test_the_smaller_of_two_overlapping_objects_has_the_pixels():
    labels = read_rois([box(5, 5, 9, 9), box(0, 0, 20, 20)]).labels
    assert np.bincount(labels.ravel()).tolist() == [200, 16, 384]


def test_a_frame_round_objects_is_no_object():
    cells = [feature(shapely.box(2, 2, 6, 6)), feature(shapely.box(8, 2, 12, 6))]
    with pytest.raises(se.InputError, match="'tumour' encloses 2 other objects"):
        read_features([feature(shapely.box(0, 0, 15, 10), name="tumour"), *cells])
    region = feature(shapely.box(0, 0, 15, 10), classification={"name": "Region*"}, childObjects=cells)
    annotation = read_features(region)
    assert (annotation.complete.sum(), np.bincount(annotation.labels.ravel())[1:].tolist()) == (150, [16, 16])


def test_qupaths_classes():
    annotation = read_features(
        [
            feature(shapely.box(0, 0, 5, 5), classification={"name": "Ignore*"}),
            feature(shapely.box(5, 0, 10, 5), classification={"names": ["Tumor", "Positive"]}),
            feature(shapely.LineString([(0.5, 10.5), (9.5, 10.5)]), classification="Background"),
        ]
    )
    assert annotation.labels[[2, 2, 10], [2, 7, 5]].tolist() == [1, 2, 1]
    assert (annotation.background_label, annotation.boundary_label) == (1, None)


def test_a_plain_stack_takes_a_position_of_any_kind():
    for position in ({"position": 3}, {"z_position": 3}, {"z_position": 1, "t_position": 3}):
        labels = read_rois([box(1, 1, 3, 3, **position)], (4, 20, 30)).labels
        assert labels.sum(axis=(1, 2)).tolist() == [0, 0, 4, 0]


@pytest.mark.parametrize(
    ("rois", "shape", "message"),
    [
        ([box(1, 1, 3, 3)], (4, 20, 30), "belongs to no slice"),
        ([box(1, 1, 3, 3, position=5)], (4, 20, 30), "up to 5 slices"),
        ([box(1, 1, 3, 3, position=1), box(1, 1, 3, 3, position=2)], (20, 30), "several slices"),
        ([box(40, 1, 43, 3)], (20, 30), "outside the image"),
        ([box(1, 1, 3, 3, props="structured_edges_size: 60x40\n")], (20, 30), "image of 60x40"),
        ([ImagejRoi(roitype=ROI_TYPE.POINT, integer_coordinates=np.ones((1, 2)), n_coordinates=1)], (20, 30), "point"),
    ],
)
def test_rois_that_do_not_fit_are_refused(rois, shape, message):
    with pytest.raises(se.InputError, match=message):
        read_rois(rois, shape)


@pytest.mark.parametrize("path", FORMATS)
def test_a_file_that_is_cut_short_is_refused(path, tmp_path):
    se.export_objects(path, LABELS)
    (tmp_path / path).write_bytes((tmp_path / path).read_bytes()[:-200])
    with pytest.raises(se.InputError, match="cannot be read"):
        se.read_annotation(path, IMAGE)


def test_files_of_other_kinds_are_refused():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    with pytest.raises(se.InputError, match="no ImageJ ROIs"):
        se.read_annotation("a.zip", IMAGE)
    with pytest.raises(se.InputError, match="not GeoJSON"):
        read_features({"images": []})
    with pytest.raises(se.InputError, match=r"must end in \.zip"):
        se.export_objects("a.csv", LABELS)


@pytest.mark.parametrize("path", FORMATS)
def test_a_failed_export_leaves_the_old_file(path):
    se.export_objects(path, LABELS)
    with pytest.raises(se.InputError, match="whole numbers"):
        se.export_objects(path, np.stack([LABELS, LABELS / 2]))
    np.testing.assert_array_equal(se.read_annotation(path, IMAGE).labels, LABELS)


@pytest.mark.parametrize("path", FORMATS)
def test_lines_come_back_as_boundary_strokes(path):
    y, x = np.mgrid[:20, :30]
    arc = np.exp(-((np.hypot(y - 0.3, x - 15) - 12) ** 2) / 3)
    se.export_lines(path, se.trace(np.stack([0 * arc, arc])))
    annotation = se.read_annotation(path, (2, 20, 30))
    first, second = annotation.labels == annotation.boundary_label
    assert not first.any()
    assert second.sum() > 25
    assert np.abs(np.hypot(*(np.argwhere(second) - (0.3, 15)).T) - 12).max() < 0.8
    assert ndimage.label(second, np.ones((3, 3)))[1] == 1
