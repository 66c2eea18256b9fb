"""PNG and JPEG."""

import os

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from skimage.data import coffee

import structured_edges as se
from structured_edges.files import photos

pytestmark = pytest.mark.usefixtures("here")
PHOTO = coffee()[100:164, 200:280]
GREY = PHOTO[..., 1]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_read_as_viewers_show_it(name, orientation):
    picture = PIL.Image.fromarray(PHOTO)
    exif = picture.getexif()
    exif[0x0112] = orientation
    picture.save(name, exif=exif)
    with PIL.Image.open(name) as file:
        np.testing.assert_array_equal(se.read_image(name), PIL.ImageOps.exif_transpose(file))


def test_a_lookup_table_does_not_change_the_values():
    picture = PIL.Image.fromarray(GREY).convert("P")
    picture.putpalette([value for level in range(256) for value in (0, level, 0)])
    picture.save("a.png")
    np.testing.assert_array_equal(se.read_image("a.png"), GREY)


def test_a_palette_gives_a_pictures_colours():
    picture = PIL.Image.fromarray(PHOTO).quantize(256)
    picture.save("a.png")
    np.testing.assert_array_equal(se.read_image("a.png"), picture.convert("RGB"))


@pytest.mark.parametrize("transparent", [False, True])
def test_a_palettes_background_becomes_0(transparent):
    indices = np.full((20, 20), 2, np.uint8)
    indices[2:6, 2:6] = 0
    indices[10:14, 10:14] = 1
    picture = PIL.Image.fromarray(indices).convert("P")
    picture.putpalette([255, 0, 0, 0, 255, 0, *[255 * transparent] * 3])
    picture.save("a.png", **{"transparency": 2} if transparent else {})
    labels = np.asarray(se.read_image("a.png", labels=True))
    np.testing.assert_array_equal(labels == 0, indices == 2)
    assert len(np.unique(labels)) == 3


@pytest.mark.parametrize("name", ["a.jpg", "renamed.png"])
def test_jpeg_holds_no_labels_whatever_its_name(name):
    PIL.Image.fromarray(GREY).save(name, "JPEG")
    assert se.read_image(name).data.shape == GREY.shape
    with pytest.raises(se.InputError, match="cannot hold labels"):
        se.read_image(name, labels=True)


def test_an_animated_png_is_a_film():
    frames = [PIL.Image.fromarray(PHOTO[..., channel]) for channel in range(3)]
    frames[0].save("a.png", save_all=True, append_images=frames[1:])
    image = se.read_image("a.png")
    assert image.axes == "TYX"
    np.testing.assert_array_equal(image, np.moveaxis(PHOTO, -1, 0))


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("data", [PHOTO, GREY], ids=["colour", "grey"])
def test_a_picture_cut_short_is_refused(name, data):
    PIL.Image.fromarray(data).save(name)
    os.truncate(name, os.path.getsize(name) * 2 // 3)
    with pytest.raises(se.InputError, match="cannot be read"):
        se.read_image(name)


def test_the_size_limit_comes_before_the_pixels(monkeypatch):
    PIL.Image.fromarray(GREY).save("a.png")
    os.truncate("a.png", 100)
    monkeypatch.setattr(photos, "MOST_PIXELS", 1000)
    with pytest.raises(se.InputError, match="megapixels"):
        se.read_image("a.png")


def test_png_keeps_labels_and_pixel_size():
    labels = GREY.astype(np.int32) * 200
    se.write_image("a.png", se.Image(labels, "YX").with_pixel_size(0.5))
    image = se.read_image("a.png", labels=True)
    np.testing.assert_array_equal(image, labels)
    assert image.pixel_size == pytest.approx((0.5, 0.5))
    with pytest.raises(se.InputError, match="65,535"):
        se.write_image("a.png", labels * 2)
    np.testing.assert_array_equal(se.read_image("a.png"), labels)
