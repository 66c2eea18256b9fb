"""Layers and files as people have them."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from forms import IMAGES, RGB
from napari.layers._layer_actions import _split_stack
from scenes import central, ods
from steps import DOZEN, IMAGE, LABELS, NUCLEI, annotate, lies_on, write_stains

import structured_edges as se
from structured_edges import synthetic
from structured_edges.gui.layers.sources import SEVERAL_LAYERS
from structured_edges.gui.session import state
from structured_edges.gui.session.state import Scope


@pytest.mark.parametrize("forest", ["nuclei", "natural"])
def test_images_as_people_have_them(bench, forest):
    bench.ready_made(forest)
    for case, (image, axis, suited) in IMAGES.items():
        if suited == forest:
            bench.add(image, rgb=image.ndim == 3 and axis is None)
            if axis is not None:
                bench.pick(bench.header.channel_layout, axis)
            np.testing.assert_array_equal(bench.layer("Edges").data, se.detect(image, forest, channel_axis=axis), case)
            bench.press(bench.header.close_image)


def test_channels_that_do_not_fit_are_named(bench):
    bench.add(RGB)
    bench.ready_made("nuclei")
    assert "needs 1 channel, but the image has 3" in bench.message
    for tick in bench.header.ticks[1:]:
        bench.press(tick)
    assert not bench.message
    np.testing.assert_array_equal(bench.layer("Edges").data, se.detect(RGB[..., 0], "nuclei"))


@pytest.mark.parametrize("opener", ["workbench", "napari"])
def test_a_file_opens_as_a_composite_with_its_names_and_pixel_size(bench, tmp_path, opener):
    def open_file(path):
        bench.open(path) if opener == "workbench" else bench.viewer.open(path, plugin="napari")
        bench.settle()

    stains = np.stack([IMAGE[::-1], IMAGE])
    open_file(write_stains(tmp_path / "Zelle ä.ome.tif", stains))
    assert [name.split(":")[0] for name in bench.names] == [tick.text() for tick in bench.header.ticks]
    assert [tick.text() for tick in bench.header.ticks] == ["DAPI", "actin"]
    assert (bench.viewer.dims.ndim, bench.header.pixel_size.value()) == (2, 0.5)
    bench.paint(DOZEN, range(3, 12))
    bench.learn()
    forest = bench.state.forest
    assert (forest.input_spec.channel_names, forest.learnt.pixel_size) == (("DAPI", "actin"), 0.5)

    larger = stains.repeat(2, axis=1).repeat(2, axis=2)
    open_file(write_stains(tmp_path / "larger.ome.tif", larger[::-1], ("actin", "DAPI"), 0.25))
    wanted = se.detect(larger, forest, channel_axis=0, pixel_size=0.25)
    np.testing.assert_array_equal(bench.layer("Edges").data, wanted)
    assert "resized" in bench.edges.about.text()
    assert len(bench.names) == 3
    bench.set(bench.header.pixel_size, 0.5)
    np.testing.assert_array_equal(bench.layer("Edges").data, se.detect(larger, forest, channel_axis=0))
    assert lies_on(bench.layer("Edges"), bench.viewer.layers[0])


def test_each_series_of_a_file_is_an_image(bench, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "wells.ome.tif") as file:
        file.write(IMAGE, metadata={"Name": "A1"})
        file.write(NUCLEI, metadata={"Name": "A2"})
    bench.open(path)
    bench.pick(bench.header.image, 1)
    assert bench.names == ["A2: wells"]
    np.testing.assert_array_equal(bench.viewer.layers[0].data, NUCLEI)


@pytest.mark.parametrize("way", ["Split Stack", "axis"])
def test_painting_survives_when_slices_become_channels(bench, way):
    layer = bench.add(stains := np.stack([IMAGE[::-1], IMAGE]))
    bench.paint(DOZEN, range(3, 12), (1,))
    before = bench.painting[1].copy()
    if way == "axis":
        bench.pick(bench.header.channel_layout, 0)
    else:
        bench.viewer.layers.selection.active = layer
        _split_stack(bench.viewer.layers)
        bench.settle()
    assert len(bench.state.images) == 1
    np.testing.assert_array_equal(bench.layer("Annotation").data, before)
    bench.learn()
    assert ods(bench.state.forest, stains, LABELS, channel_axis=0) > 0.8


def test_separate_layers_can_be_joined_as_channels(bench):
    annotate(bench, values=[3])
    bench.add(IMAGE[::-1], name="second")
    bench.pick(bench.header.channel_layout, SEVERAL_LAYERS)
    (image,) = bench.state.images
    np.testing.assert_array_equal(image.image.data, np.dstack([IMAGE, IMAGE[::-1]]))
    assert [tick.text() for tick in bench.header.ticks] == ["image", "second"]
    bench.pick(bench.header.channel_layout, SEVERAL_LAYERS)
    assert [each.annotation.is_painted for each in bench.state.images] == [False, True]


@pytest.mark.parametrize("layout", ["layers", 0, 1])
def test_channels_and_slices(bench, layout):
    film = np.stack([np.stack([np.roll(IMAGE, 5 * (t - 1), 0), IMAGE[::-1]]) for t in range(3)])
    if layout == "layers":
        bench.add(film, channel_axis=1)
    else:
        bench.add(np.moveaxis(film, 1, layout))
        bench.pick(bench.header.channel_layout, layout)
    bench.viewer.dims.set_point(0, 1)
    bench.paint(DOZEN, range(3, 12), (1,))
    bench.learn()
    wanted = se.detect(film, bench.state.forest, channel_axis=1)
    edges = bench.layer("Edges")
    np.testing.assert_array_equal(edges.data, wanted[1:2])
    bench.viewer.dims.set_point(0, 2)
    bench.settle()
    np.testing.assert_array_equal(edges.data, wanted[2:])
    assert edges.translate[0] == 2
    bench.pick(bench.header.scope, Scope.ALL)
    np.testing.assert_array_equal(edges.data, wanted)


def test_units_and_affines_give_the_slice_and_the_pixel_size(bench):
    stack = np.stack([np.roll(NUCLEI, 9 * z, 1) for z in range(5)])
    bench.viewer.add_points([[0, 0, 0]], units=["nm"] * 3)
    bench.add(stack, scale=(2, 0.5, 0.5), units=["um"] * 3, affine=np.diag([1, 3, 3, 1]))
    assert bench.state.current.image.pixel_size == (2, 1.5, 1.5)
    bench.viewer.dims.set_point(0, 6000)
    bench.ready_made("nuclei")
    np.testing.assert_array_equal(bench.layer("Edges").data, se.detect(stack, "nuclei", pixel_size=1.5)[3:4])


def test_a_side_view_gets_the_whole_stack(bench):
    bench.add(stack := np.stack([NUCLEI] * 4))
    bench.ready_made("nuclei")
    assert bench.layer("Edges").data.shape[0] == 1
    bench.viewer.dims.roll()
    bench.settle()
    assert bench.layer("Edges").data.shape == stack.shape


def test_a_large_lazy_image_is_computed_and_painted_where_it_is_looked_at(bench, monkeypatch):
    monkeypatch.setattr(state, "VIEW_SIDE", 500)
    tile, labels = synthetic.nuclei((256, 256))
    large = da.map_blocks(lambda: tile, chunks=((256,) * 60,) * 2, meta=tile[:0, :0])
    source = bench.add([large, da.zeros((960, 960), dtype=tile.dtype)], contrast_limits=(0, 900), scale=(2, 2))
    bench.ready_made("nuclei")
    camera = bench.viewer.scene.camera
    camera.center, camera.zoom = (9000, 25_000), 1
    bench.settle()
    for role, find in (("edges", se.detect), ("objects", se.segment)):
        getattr(bench, role)
        layer = bench.layer(role.title())
        (top, left), (height, width) = np.rint(layer.translate / 2).astype(int), layer.data.shape
        assert top < 4500 < top + height <= top + 500
        assert left < 12_500 < left + width
        assert lies_on(layer, source, (top, left))
        np.testing.assert_array_equal(
            layer.data, find(large, "nuclei", region=np.s_[top : top + height, left : left + width])
        )

    for corner, values in (((4352, 12_288), range(3, 9)), ((12_288, 512), range(9, 15))):
        camera.center = tuple(2 * np.add(corner, 128))
        bench.press(bench.train.new_object)
        layer = bench.layer("Annotation")
        start = corner - np.rint(layer.translate / 2).astype(int)
        dozen = central(labels, 12)
        for value in values:
            layer.data_setitem(tuple((np.argwhere(dozen == value) + start).T), value)
        bench.settle()
    assert set(np.unique(bench.painting[4352:4608, 12_288:12_544])) == {0, *range(3, 9)}
    bench.learn()
    assert ods(bench.state.forest, tile, labels) > 0.85


def test_a_newly_opened_image_is_the_one_that_is_worked_on(bench, tmp_path):
    annotate(bench, values=[3])
    bench.add(IMAGE + 1, name="filtered")
    assert bench.state.current.name == "image"
    tifffile.imwrite(tmp_path / "a.tif", IMAGE[::-1])
    bench.viewer.open(tmp_path / "a.tif", plugin="napari")
    bench.settle()
    assert (bench.state.current.name, bench.state.current.path) == ("a", str(tmp_path / "a.tif"))
    assert "Annotation" not in bench.names
