"""Layers and files as people have them."""

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from forms import APART, IMAGES, LABEL_FORMS, NUCLEI, RGB, USELESS_LABELS
from scenes import central, ods, same
from steps import DOZEN, IMAGE, LABELS, lies_on, ready_made

import structured_edges as se
from structured_edges import synthetic
from structured_edges.gui import preview
from structured_edges.gui.controls import select

QUICK = {"patches": 500, "views": 2, "refine_views": 2}


def test_images_as_people_have_them(bench):
    for case, (image, axis, forest) in IMAGES.items():
        bench.viewer.add_image(image, rgb=image.ndim == 3 and axis is None)
        select(bench.train.picker.channels, axis)
        ready_made(bench, forest)
        np.testing.assert_array_equal(
            bench.results("edges")[-1].data, se.detect(image, forest, channel_axis=axis), case
        )
        for layer in bench.viewer.layers:
            layer.visible = False


def test_channels_that_do_not_fit_are_named(bench):
    bench.viewer.add_image(RGB)
    ready_made(bench, "nuclei")
    assert "needs 1 channel, but the image has 3: choose others under Channels" in bench.message


def train_from_file(bench, labels, folder):
    path = folder / ("labels.png" if labels.dtype == np.uint8 else "labels.tif")
    (iio if labels.dtype == np.uint8 else tifffile).imwrite(path, labels)
    bench.answer(path)
    bench.press(bench.train.painting.open_labels)
    if not bench.session.runner.failed:
        select(bench.train.painting.unpainted, "background")
        bench.train.advanced.show_chosen("quick", QUICK)
        bench.press(bench.train.train)


def test_labels_as_people_have_them(bench, tmp_path):
    bench.viewer.add_image(NUCLEI)
    wanted = se.train(NUCLEI, APART, unpainted="background", preset="quick", **QUICK)
    for name, form in LABEL_FORMS.items():
        before = bench.session.forest
        train_from_file(bench, form(APART), tmp_path)
        assert bench.session.forest is not before, name
        assert same(bench.session.forest, wanted), name
    for labels, message in USELESS_LABELS:
        train_from_file(bench, labels, tmp_path)
        assert message in bench.message


def test_a_layer_has_its_files_channels_and_pixel_size(bench, tmp_path):
    stains, metadata = np.stack([IMAGE[::-1], IMAGE]), {"axes": "CYX", "unit": "um"}
    tifffile.imwrite(path := tmp_path / "Zelle ä.TIF", stains, imagej=True, resolution=(2, 2), metadata=metadata)
    bench.viewer.open(path, plugin="napari")
    bench.train.advanced.inputs["patches"].value = 4000
    bench.paint(DOZEN, range(3, 12))
    bench.press(bench.train.train)
    assert (bench.session.forest.input_spec.channels, bench.session.forest.learnt.pixel_size) == (2, 0.5)

    larger = stains.repeat(2, axis=1).repeat(2, axis=2)
    tifffile.imwrite(path := tmp_path / "larger.tif", larger, imagej=True, resolution=(4, 4), metadata=metadata)
    bench.viewer.open(path, plugin="napari")
    bench.press(bench.detect.detect)
    wanted = se.detect(larger, bench.session.forest, channel_axis=0, pixel_size=0.25)
    np.testing.assert_array_equal(bench.results("edges")[-1].data, wanted)


def test_painting_counts_on_whichever_channel_it_was_done(bench):
    bench.viewer.add_image(stains := np.stack([IMAGE[::-1], IMAGE]))
    bench.train.advanced.inputs["patches"].value = 4000
    bench.paint(DOZEN, range(3, 12), (1,))
    select(bench.train.picker.channels, 0)
    bench.press(bench.train.train)
    assert ods(bench.session.forest, stains, LABELS, channel_axis=0) > 0.8


@pytest.mark.parametrize("layout", ["layers", 0, 1])
def test_channels_and_slices(bench, layout):
    film = np.stack([np.stack([np.roll(IMAGE, 5 * (t - 1), 0), IMAGE[::-1]]) for t in range(3)])
    if layout == "layers":
        bench.viewer.add_image(film, channel_axis=1)
    else:
        bench.viewer.add_image(np.moveaxis(film, 1, layout))
    select(bench.train.picker.channels, layout)
    bench.train.advanced.inputs["patches"].value = 4000
    bench.viewer.dims.set_point(1 if layout == 0 else 0, 1)
    bench.press(bench.train.painting.start)
    bench.paint(DOZEN, range(3, 12), (1, 1) if layout == 1 else (1,))
    bench.press(bench.train.train)
    wanted = se.detect(film, bench.session.forest, channel_axis=1)
    (edges,) = bench.results("edges")

    def shown():
        return edges.data[:, 0] if layout == 1 else edges.data

    np.testing.assert_array_equal(shown(), wanted[1:2])
    assert ods(bench.session.forest, film[1], LABELS, channel_axis=0) > 0.8
    bench.viewer.dims.set_point(1 if layout == 0 else 0, 2)
    bench.settle()
    np.testing.assert_array_equal(shown(), wanted[2:])
    assert edges.translate[0] == 2
    select(bench.detect.scope, preview.ALL)
    bench.press(bench.detect.detect)
    np.testing.assert_array_equal(shown(), wanted)


def test_a_multiscale_layer_is_computed_where_it_is_looked_at(bench, monkeypatch):
    monkeypatch.setattr(preview, "VIEW_SIDE", 500)
    tile = synthetic.nuclei((256, 256))[0]
    large = da.map_blocks(lambda: tile, chunks=((256,) * 100,) * 2, meta=tile[:0, :0])
    source = bench.viewer.add_image(
        [large, da.zeros((1600, 1600), dtype=tile.dtype)], contrast_limits=(0, 900), scale=(2, 2)
    )
    ready_made(bench, "nuclei")
    (edges,) = bench.results("edges")
    camera = bench.viewer.scene.camera
    camera.center, camera.zoom = (9000, 31_000), 3
    bench.viewer.screenshot(flash=False)
    bench.settle()
    (top, left), (height, width) = np.rint(edges.translate / 2).astype(int), edges.data.shape
    assert top < 4500 < top + height <= top + 500
    assert left < 15_500 < left + width
    assert lies_on(edges, source, (top, left))
    np.testing.assert_allclose(
        edges.data, se.detect(large, "nuclei")[top : top + height, left : left + width], atol=1e-5
    )

    bench.press(bench.train.painting.start)
    painted = bench.session.item.labels
    corner = np.rint(painted.translate / 2).astype(int)
    assert painted.data.shape == (4096, 4096)
    top, left = (4352, 15_360) - corner
    painted.data[top : top + 256, left : left + 256] = central(synthetic.nuclei((256, 256))[1], 12)
    bench.train.advanced.inputs["patches"].value = 4000
    bench.press(bench.train.train)
    assert ods(bench.session.forest, *synthetic.nuclei((256, 256))) > 0.85
