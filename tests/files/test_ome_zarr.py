"""OME-Zarr as converters and microscopes lay it out, and our results as other libraries read them."""

import json
import shutil
from pathlib import Path

import numpy as np
import ome_zarr_models.v05
import pytest
import zarr
from ome_zarr.io import parse_url
from ome_zarr.reader import Label, Reader

import structured_edges as se
from structured_edges.files.formats import read_pyramid

pytestmark = pytest.mark.usefixtures("here")
STACK = np.random.default_rng(0).integers(1, 4000, (3, 40, 52), np.uint16)


def space(*names, unit="micrometer"):
    return [{"name": name, "type": "space", "unit": unit} for name in names]


def write(path, data, axes=None, scale=None, **more):
    group = zarr.open_group(path, mode="a", zarr_format=2)
    group.create_array("0", data=data)
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale or [1] * data.ndim}]}
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes or space("y", "x"), "datasets": [level], **more}]
    return group


def test_the_transformations_of_a_whole_multiscale_count():
    shared = [{"type": "scale", "scale": [125, 250]}, {"type": "translation", "translation": [1000, 0]}]
    write("a.zarr", STACK[0], space("y", "x", unit="nanometer"), [2, 2], coordinateTransformations=shared)
    for path in ("a.zarr", "a.zarr/0"):
        image = se.read_image(path)
        assert (image.pixel_size, image.origin) == ((0.25, 0.5), {"Y": 1, "X": 0})


@pytest.mark.parametrize(
    ("first", "wanted"),
    [({"name": "stain", "type": "channel"}, "C"), ({"name": "z", "type": "time"}, "T"), (space("depth")[0], "Z")],
)
def test_an_axis_is_known_by_its_type(first, wanted):
    write("a.zarr", STACK, [first, *space("row", "column")])
    assert se.read_image("a.zarr").axes == wanted + "YX"


def test_each_series_of_the_standard_converter():
    zarr.open_group("a.zarr", mode="w", zarr_format=2).attrs["bioformats2raw.layout"] = 3
    zarr.open_group("a.zarr/OME", mode="w", zarr_format=2)
    for number, plane in enumerate(STACK):
        write(f"a.zarr/{number}", plane)
    assert se.list_series("a.zarr") == ["0", "1", "2"]
    np.testing.assert_array_equal(se.read_image("a.zarr", series=2), STACK[2])


def test_every_field_of_a_plate_gets_a_result(forest):
    plate = zarr.open_group("plate.ome.zarr", mode="w", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for well, fields in (("A/1", [0, 1]), ("B/2", [2])):
        plate.require_group(well).attrs["well"] = {"images": [{"path": str(field)} for field in fields]}
        for field in fields:
            write(f"plate.ome.zarr/{well}/{field}", STACK[field])
    written = se.process("plate.ome.zarr", forest, "out").written
    assert [path.name for path in written] == [f"plate_{name}_edges.tif" for name in ("A_1_0", "A_1_1", "B_2_2")]
    np.testing.assert_allclose(se.read_image(written[2]), se.detect(STACK[2], forest), atol=1e-5)
    shutil.rmtree("plate.ome.zarr/B/2")
    with pytest.raises(se.InputError, match="B/2 is missing"):
        se.list_series("plate.ome.zarr")


def test_labels_inside_an_image_are_read_only_when_asked_for():
    write("a.zarr", STACK[0]).create_group("labels").attrs["labels"] = ["cells"]
    write("a.zarr/labels/cells", STACK[1])
    np.testing.assert_array_equal(se.read_image("a.zarr"), STACK[0])
    for path in ("a.zarr/labels", "a.zarr/labels/cells", "a.zarr/labels/cells/0"):
        np.testing.assert_array_equal(se.read_image(path, labels=True), STACK[1])


def test_a_damaged_chunk_is_named_when_it_is_read():
    zarr.create_array("a.zarr", data=STACK, chunks=(1, 40, 52))
    Path("a.zarr/c/1/0/0").write_bytes(b"xx")
    image = se.read_image("a.zarr")
    np.testing.assert_array_equal(image.data[0], STACK[0])
    with pytest.raises(se.InputError, match=r"a\.zarr cannot be read"):
        np.asarray(image)


def test_objects_open_as_labels_elsewhere(nuclei, forest):
    se.write_image("a.tif", nuclei[0])
    se.process("a.tif", forest, "objects.ome.zarr", objects=True)
    node = next(Reader(parse_url("objects.ome.zarr"))())
    assert node.load(Label) is not None
    np.testing.assert_array_equal(node.data[0], se.segment(nuclei[0], forest))


def test_what_is_written_follows_the_specification():
    image = se.Image(np.ones((2, 2, 3, 600, 40), np.float32), "TCZYX", {"Y": 2, "X": 2}, channel_names=("a", "b"))
    se.write_image("a.zarr", image)
    validated = ome_zarr_models.v05.Image.from_zarr(zarr.open_group("a.zarr", mode="r"))
    (pyramid,) = validated.ome_attributes.multiscales
    assert [axis.type for axis in pyramid.axes] == ["time", "channel", "space", "space", "space"]
    assert [level.path for level in pyramid.datasets] == ["0", "1"]


def test_an_image_is_not_marked_as_labels(nuclei):
    se.write_image("a.zarr", nuclei[0])
    assert "image-label" not in json.loads(Path("a.zarr/zarr.json").read_text())["attributes"]["ome"]


def test_the_levels_of_a_pyramid_are_read():
    data = np.tile(STACK[0], (30, 20))
    se.write_image("a.zarr", se.Image(data, "YX").with_pixel_size(0.5))
    levels = read_pyramid("a.zarr")
    assert [level.pixel_size for level in levels] == [(0.5, 0.5), (1, 1), (2, 2)]
    np.testing.assert_array_equal(levels[2], data[::4, ::4])


def test_a_result_lies_on_its_image():
    steps = {"Z": 2, "Y": 0.5, "X": 0.25}
    se.write_image("a.zarr", se.Image(STACK.transpose(1, 2, 0), "YXZ", steps, origin={"Z": 0, "Y": 10, "X": -3}))
    image = se.read_image("a.zarr")
    assert (image.axes, image.steps, image.origin) == ("ZYX", steps, {"Z": 0, "Y": 10, "X": -3})
    np.testing.assert_array_equal(image, STACK)
