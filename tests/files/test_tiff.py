"""TIFF in its many forms: every pixel comes from the right place, or the file is refused."""

import os
import uuid

import dask.array
import numpy as np
import PIL.Image
import pytest
import tifffile
from skimage.data import coffee

import structured_edges as se
from structured_edges.files.formats import read_pyramid
from structured_edges.files.tiff import writing

pytestmark = pytest.mark.usefixtures("here")
STACK = np.random.default_rng(0).integers(1, 4000, (6, 40, 52), np.uint16)
PLANE = STACK[0]
GREY = (PLANE // 16).astype(np.uint8)
PHOTO = coffee()[100:164, 200:280]
OME = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'
either_way = pytest.mark.parametrize("lazy", [False, True])


def pixels(path, **options):
    return np.asarray(se.read_image(path, **options))


def write_pages(path, pages, **options):
    with tifffile.TiffWriter(path) as file:
        for page in pages:
            file.write(page, metadata=None, contiguous=False, **options)


STACK_WRITERS = {
    "plain": lambda path: tifffile.imwrite(path, STACK),
    "compressed": lambda path: tifffile.imwrite(path, STACK, compression="zlib"),
    "tiled": lambda path: tifffile.imwrite(path, STACK, tile=(16, 16), bigtiff=True, byteorder=">"),
    "imagej": lambda path: tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "ZYX"}),
    "imagej with one page": lambda path: tifffile.imwrite(
        path, STACK, imagej=True, truncate=True, metadata={"axes": "ZYX"}
    ),
    "ome": lambda path: tifffile.imwrite(path, STACK, ome=True, metadata={"axes": "ZYX"}),
    "compressed ome": lambda path: tifffile.imwrite(path, STACK, ome=True, compression="lzw", metadata={"axes": "TYX"}),
    "bare pages": lambda path: write_pages(path, STACK),
    "appended frames": lambda path: [tifffile.imwrite(path, frame, append=True) for frame in STACK],
    "pillow": lambda path: PIL.Image.fromarray(PLANE).save(
        path, save_all=True, append_images=[PIL.Image.fromarray(frame) for frame in STACK[1:]], compression="tiff_lzw"
    ),
}


@either_way
@pytest.mark.parametrize("kind", STACK_WRITERS)
def test_a_stack_is_read_whole_or_refused_wherever_it_is_cut(kind, lazy):
    STACK_WRITERS[kind]("a.tif")
    np.testing.assert_array_equal(pixels("a.tif", lazy=lazy), STACK)
    size = os.path.getsize("a.tif")
    refused = 0
    for length in [size - 1, size - 30, size - 300, *np.linspace(size - 1000, 0, 25).astype(int)]:
        os.truncate("a.tif", length)
        try:
            np.testing.assert_array_equal(pixels("a.tif", lazy=lazy), STACK)
        except se.InputError:
            refused += 1
    assert refused >= 24


@pytest.mark.parametrize("kind", ["ome", "imagej", "plain"])
def test_an_aborted_acquisition_is_refused(kind):
    STACK_WRITERS[kind]("whole.tif")
    tifffile.imwrite("a.tif", STACK[:2], metadata=None, description=tifffile.tiffcomment("whole.tif"))
    with pytest.raises(se.InputError, match="only 2 of its 6 planes"):
        se.read_image("a.tif")


@either_way
@pytest.mark.parametrize("ome", [False, True])
def test_each_series_is_read_by_number_or_name(ome, lazy):
    with tifffile.TiffWriter("a.tif", ome=ome) as file:
        for name, depth in (("A1", 5), ("B2", 2)):
            file.write(STACK[:depth], metadata={"axes": "ZYX", "Name" if ome else "name": name})
    assert se.list_series("a.tif") == ["A1", "B2"]
    np.testing.assert_array_equal(pixels("a.tif", series="B2", lazy=lazy), STACK[:2])
    np.testing.assert_array_equal(pixels("a.tif", series=0, lazy=lazy), STACK[:5])
    for series in (None, 2, "C3"):
        with pytest.raises(se.InputError, match=r"holds 2 images \(A1, B2\)"):
            se.read_image("a.tif", series=series)


@pytest.mark.parametrize("first", [False, True])
def test_a_thumbnail_is_not_the_image(first):
    with tifffile.TiffWriter("a.tif") as file:
        for is_thumbnail in (first, not first):
            file.write(PLANE[::4, ::4] if is_thumbnail else PLANE, subfiletype=int(is_thumbnail), metadata=None)
    np.testing.assert_array_equal(pixels("a.tif"), PLANE)


def test_an_image_of_half_the_size_is_no_pyramid_level():
    write_pages("a.tif", [PLANE, STACK[1, ::2, ::2]])
    np.testing.assert_array_equal(pixels("a.tif", series=1), STACK[1, ::2, ::2])
    assert len(read_pyramid("a.tif", 0)) == 1


@either_way
def test_a_pyramid_is_one_image(lazy):
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(PHOTO, subifds=1, tile=(16, 16), compression="zlib")
        file.write(PHOTO[::2, ::2], subfiletype=1, tile=(16, 16))
    np.testing.assert_array_equal(pixels("a.ome.tif", lazy=lazy), PHOTO)
    np.testing.assert_array_equal(read_pyramid("a.ome.tif")[1], PHOTO[::2, ::2])


@either_way
def test_a_slide_is_its_scan(lazy):
    header = "Aperio Image Library v12\n80x64 |AppMag = 20|MPP = 0.25"
    with tifffile.TiffWriter("a.svs") as file:
        file.write(PHOTO, tile=(16, 16), description=header, metadata=None)
        file.write(PHOTO[::8, ::8], description=header, metadata=None)
        file.write(PHOTO[::2, ::2], tile=(16, 16), description=header, metadata=None)
        file.write(PHOTO[:9, :9], subfiletype=1, description="Aperio Image Library\nlabel 9x9", metadata=None)
    image = se.read_image("a.svs", lazy=lazy)
    np.testing.assert_array_equal(image, PHOTO)
    assert (image.axes, image.pixel_size) == ("YXC", (0.25, 0.25))
    _, coarser = read_pyramid("a.svs")
    np.testing.assert_array_equal(coarser, PHOTO[::2, ::2])
    assert coarser.pixel_size == (0.5, 0.5)


def describe_image(number, depth, channels, planes):
    names = "".join(f'<Channel ID="Channel:{number}:{c}" Name="dye {c}" SamplesPerPixel="1"/>' for c in range(channels))
    return (
        f'<Image ID="Image:{number}"><Pixels ID="Pixels:{number}" DimensionOrder="XYZCT" Type="uint16" SizeX="52" '
        f'SizeY="40" SizeZ="{depth}" SizeC="{channels}" SizeT="1" PhysicalSizeX="0.5" PhysicalSizeY="0.5">'
        f"{names}{planes}</Pixels></Image>"
    )


def write_set(as_channels, companion=False):
    """Write two files, each with three slices: two positions, or the two channels of one image."""
    ids = [f"urn:uuid:{uuid.uuid4()}" for _ in range(3)]
    places = [
        f'<TiffData FirstC="{n * as_channels}" PlaneCount="3"><UUID FileName="p{n}.ome.tif">{ids[n]}</UUID></TiffData>'
        for n in range(2)
    ]
    positions = "".join(describe_image(n, 3, 1, places[n]) for n in range(2))
    images = describe_image(0, 3, 2, "".join(places)) if as_channels else positions
    if companion:
        with open("set.companion.ome", "w") as file:
            file.write(OME.format(ids[2], images))
        images = f'<BinaryOnly MetadataFile="set.companion.ome" UUID="{ids[2]}"/>'
    for n in range(2):
        options = {"description": OME.format(ids[n], images), "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(f"p{n}.ome.tif", STACK[3 * n : 3 * n + 3], **options)


@either_way
@pytest.mark.parametrize("companion", [False, True])
def test_each_position_of_a_set_gives_its_own_pixels(companion, lazy):
    write_set(as_channels=False, companion=companion)
    os.rename("p1.ome.tif", "renamed.ome.tif")
    for path, wanted in (("p0.ome.tif", STACK[:3]), ("renamed.ome.tif", STACK[3:])):
        image = se.read_image(path, lazy=lazy)
        np.testing.assert_array_equal(image, wanted)
        assert (image.axes, image.pixel_size) == ("ZYX", (0.5, 0.5))


@either_way
@pytest.mark.parametrize("companion", [False, True])
def test_an_image_in_several_files_needs_them_all(companion, lazy):
    write_set(as_channels=True, companion=companion)
    for path in ("p0.ome.tif", "p1.ome.tif"):
        image = se.read_image(path, lazy=lazy)
        np.testing.assert_array_equal(image, STACK.reshape(2, 3, 40, 52))
        assert (image.axes, image.channel_names) == ("CZYX", ("dye 0", "dye 1"))
    os.truncate("p1.ome.tif", 6000)
    with pytest.raises(se.InputError, match="of its 6 planes"):
        se.read_image("p0.ome.tif", lazy=lazy)
    tifffile.imwrite("p1.ome.tif", STACK[:3], metadata={"axes": "ZYX"})
    with pytest.raises(se.InputError, match="another acquisition"):
        se.read_image("p0.ome.tif")
    os.remove("p1.ome.tif")
    with pytest.raises(se.InputError, match=r"p1\.ome\.tif, which is missing"):
        se.read_image("p0.ome.tif")


def test_an_image_in_several_files_is_processed_once(forest):
    write_set(as_channels=True)
    assert [path.name for path in se.process(".", forest, "out", channels="dye 1").written] == ["p0_edges.tif"]


def test_a_file_without_its_companion_gives_its_own_pages():
    write_set(as_channels=False, companion=True)
    os.remove("set.companion.ome")
    np.testing.assert_array_equal(pixels("p1.ome.tif"), STACK[3:])


def test_an_rgb_export_that_counts_samples_as_images():
    header = "ImageJ=\nhyperstack=true\nimages=3\nchannels=3\nslices=1\nframes=1"
    tifffile.imwrite("a.tif", PHOTO, description=header, metadata=None)
    np.testing.assert_array_equal(pixels("a.tif"), PHOTO)


@pytest.mark.parametrize(
    ("description", "resolution", "unit", "size"),
    [
        ("ImageJ=\nhyperstack=true\nimages=1", 20000, "CENTIMETER", 0.5),
        ("ImageJ=1.54f\nunit=inch\n", 50800, "INCH", 0.5),
        ("ImageJ=1.54f\nunit=micrometers\n", 2, "NONE", 0.5),
        ("ImageJ=1.54f\nunit=\\u00B5m\n", 2, "NONE", 0.5),
        ("ImageJ=1.54f\nunit=nm\n", 0.25, "NONE", 0.004),
        ("ImageJ=1.54f\nunit=pixel\n", 1, "NONE", None),
        ("ImageJ=1.54f\nunit=cm\n", 28.3465, "CENTIMETER", None),
        ("", 72, "INCH", None),
        ("", 40000, "CENTIMETER", 0.25),
    ],
)
def test_pixel_sizes(description, resolution, unit, size):
    tifffile.imwrite(
        "a.tif", GREY, description=description, resolution=[resolution] * 2, resolutionunit=unit, metadata=None
    )
    assert se.read_image("a.tif").pixel_size == (size and pytest.approx((size, size)))


@either_way
@pytest.mark.parametrize("space", ["YCbCr", "CMYK"])
def test_colour_spaces_become_rgb(space, lazy):
    PIL.Image.fromarray(PHOTO).convert(space).save("a.tif")
    assert np.abs(pixels("a.tif", lazy=lazy).astype(int) - PHOTO).max() < 5


def test_lab_is_refused():
    tifffile.imwrite("a.tif", PHOTO, photometric="cielab")
    with pytest.raises(se.InputError, match="CIELAB"):
        se.read_image("a.tif")


def test_a_lookup_table_only_displays_and_a_palette_gives_colours():
    ramp = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    tifffile.imwrite("green.tif", GREY, colormap=ramp)
    np.testing.assert_array_equal(pixels("green.tif"), GREY)
    picture = PIL.Image.fromarray(PHOTO).quantize(64)
    picture.save("photo.tif")
    np.testing.assert_array_equal(pixels("photo.tif"), picture.convert("RGB"))


def test_a_fourth_channel_is_opacity_only_if_the_file_says_so():
    four = np.moveaxis(STACK[:4], 0, -1)
    tifffile.imwrite("script.tif", four, photometric="rgb")
    tifffile.imwrite("named.ome.tif", STACK[:4], photometric="minisblack", metadata={"axes": "CYX"})
    PIL.Image.fromarray(np.dstack([PHOTO, PHOTO[..., 0]])).save("picture.tif")
    assert [se.read_image(name).alpha for name in ("script.tif", "named.ome.tif", "picture.tif")] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("compression", ["jpeg", "webp", "jpeg2000", "jpegxl", "jpegxr"])
def test_lossy_labels_are_refused_by_their_format(compression):
    tifffile.imwrite("a.tif", PHOTO, compression=compression)
    assert pixels("a.tif").shape == PHOTO.shape
    with pytest.raises(se.InputError, match="cannot hold labels"):
        se.read_image("a.tif", labels=True)


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("axes", ["TZYX", "YXZT", "ZTXY"])
@either_way
def test_what_is_written_comes_back_with_its_axes_and_spacing(name, axes, lazy, monkeypatch):
    monkeypatch.setattr(writing, "BAND_PIXELS", 3000)
    wanted = STACK.reshape(2, 3, 40, 52).astype(np.int32) * 1000
    data = wanted.transpose(["TZYX".index(axis) for axis in axes])
    steps = {"T": 30, "Z": 2, "Y": 0.25, "X": 0.5}
    se.write_image(name, se.Image(dask.array.from_array(data, 16) if lazy else data, axes, steps))
    image = se.read_image(name)
    assert (image.axes, image.steps) == ("TZYX", pytest.approx(steps))
    np.testing.assert_array_equal(image, wanted)
    with tifffile.TiffFile(name) as file:  # Fiji reads the OME header only if the name says so
        assert file.is_ome if ".ome." in name else file.imagej_metadata["spacing"] == 2


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.zarr"])
def test_channel_names_are_written(name):
    se.write_image(name, se.Image(STACK[:2], "CYX", channel_names=("DAPI", "β-tubulin")))
    assert se.read_image(name).channel_names == ("DAPI", "β-tubulin")
