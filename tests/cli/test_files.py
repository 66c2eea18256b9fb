"""Files and folders, through the command."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import zarr
from forms import APART, IMAGES, LABEL_FORMS, NUCLEI, USELESS_LABELS
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from ome_zarr.writer import write_image
from PIL import Image
from scenes import SMALL, same

import structured_edges as se
from structured_edges import synthetic
from structured_edges.cli import main
from structured_edges.files import series, tiff

IMAGE, LABELS = synthetic.nuclei((100, 130), 22, seed=4)
FILM = np.stack([np.roll(IMAGE, 9 * i, axis=1) for i in range(6)]).reshape(2, 3, 100, 130)
QUICK = ["--preset", "quick", *(f"--set={name}={value}" for name, value in SMALL.items() if name != "preset")]


@pytest.fixture(autouse=True)
def _prepare(here, forest):
    forest.save("f.forest")
    os.mkdir("in")


def detect(*words, forest="f.forest"):
    return main(["detect", *words, "--forest", forest])


WRITERS = {
    "Zelle ä 1.TIF": lambda path: tifffile.imwrite(path, IMAGE, compression="lzw"),
    "big.btf": lambda path: tifffile.imwrite(path, IMAGE, bigtiff=True, tile=(32, 32), byteorder=">"),
    "a.PNG": lambda path: iio.imwrite(path, IMAGE, extension=".png"),
    "alpha.png": lambda path: imagecodecs.imwrite(path, np.dstack([IMAGE, IMAGE * 0 + 65535])),
    "a.zarr": lambda path: zarr.save_array(path, IMAGE),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_give_the_librarys_result(name, forest):
    WRITERS[name](f"in/{name}")
    for junk in (".DS_Store", "Thumbs.db", "._a.png", "notes.txt"):
        open(f"in/{junk}", "w").close()
    assert detect("in", "-o", "out", "--multiscale", "--sharpen", "1", "--nms") == 0
    (written,) = os.listdir("out")
    np.testing.assert_allclose(
        tifffile.imread(f"out/{written}"), se.detect(IMAGE, forest, multiscale=True, sharpen=1, nms=True), atol=1e-5
    )


def as_tiff(path, array):
    colour = array.ndim == 3 and array.shape[-1] in (3, 4)
    tifffile.imwrite(path, np.asarray(array), photometric="rgb" if colour else "minisblack")


@pytest.mark.parametrize("case", IMAGES)
def test_images_as_people_have_them(case):
    image, axis, forest = IMAGES[case]
    as_tiff("a.tif", image)
    assert detect("a.tif", "-o", "b.tif", *[f"--channel-axis={axis}"] * (axis is not None), forest=forest) == 0
    wanted = se.detect(image, forest, channel_axis=axis)
    np.testing.assert_array_equal(tifffile.imread("b.tif").reshape(wanted.shape), wanted)


def train(labels):
    as_tiff("a.tif", NUCLEI)
    path = "labels.png" if labels.dtype == np.uint8 else "labels.tif"
    iio.imwrite(path, labels) if labels.dtype == np.uint8 else as_tiff(path, labels)
    return main(["train", "a.tif", path, "--unpainted", "background", "-o", "new.forest", *QUICK])


@pytest.mark.parametrize("form", LABEL_FORMS)
def test_labels_as_people_have_them(form):
    assert train(LABEL_FORMS[form](APART)) == 0
    assert same(se.load("new.forest"), se.train(NUCLEI, APART, unpainted="background", **SMALL))


@pytest.mark.parametrize(("labels", "message"), USELESS_LABELS)
def test_useless_labels_say_what_to_fix(labels, message, capsys):
    assert train(labels) == 2
    assert message in capsys.readouterr().err


def test_masks_saved_as_jpeg_are_refused(capsys):
    as_tiff("a.tif", NUCLEI)
    iio.imwrite("mask.jpg", np.uint8(255) * (APART > 0))
    assert main(["train", "a.tif", "mask.jpg", "--unpainted", "background", "-o", "new.forest"]) == 2
    assert "JPEG" in capsys.readouterr().err


def test_choosing_channels(forest, capsys):
    stains = np.stack([IMAGE[::-1], IMAGE, IMAGE[:, ::-1]])
    tifffile.imwrite("a.tif", stains, imagej=True, metadata={"axes": "CYX"})
    tifffile.imwrite("labels.tif", LABELS)
    assert detect("a.tif", "-o", "b.tif") == detect("a.tif", "-o", "b.tif", "--channels", "3") == 1
    said = capsys.readouterr().err
    assert all(part in said for part in ("has 3 channels: choose among them", "no channel 3"))
    assert detect("a.tif", "-o", "b.tif", "--channels", "1") == 0
    np.testing.assert_array_equal(tifffile.imread("b.tif"), se.detect(IMAGE, forest))
    assert main(["train", "a.tif", "labels.tif", "--unpainted=background", "--channels=2,1", "-o", "g", *QUICK]) == 0
    library = se.train(stains, LABELS, unpainted="background", channel_axis=0, channels=[2, 1], **SMALL)
    assert same(se.load("g"), library)


def test_what_is_passed_over_is_named(capsys):
    tifffile.imwrite("in/a.tif", IMAGE)
    for name in ("b.vsi", "notes.txt"):
        open(f"in/{name}", "w").close()
    assert detect("in", "-o", "in/out") == 0
    assert "Passed over 1 of other formats, or subfolders, such as b.vsi" in capsys.readouterr().out


def test_colour_files():
    rgb = synthetic.grains((64, 80))[0]
    imagecodecs.imwrite("in/deep.png", rgb.astype(np.uint16) + 1000)
    iio.imwrite("in/alpha.png", np.dstack([rgb, rgb[..., 0] * 0 + 255]))
    tifffile.imwrite("in/planar.tif", np.moveaxis(rgb, -1, 0), photometric="rgb", planarconfig="separate")
    tifffile.imwrite("in/alpha.tif", np.dstack([rgb, rgb[..., 0] * 0 + 255]), photometric="rgb")
    tifffile.imwrite("lossy.tif", rgb, compression="jpeg")
    iio.imwrite("lossy.jpg", rgb)
    assert (
        detect("in", "-o", "out", forest="natural")
        == detect("lossy.tif", "lossy.jpg", "-o", "lossy", forest="natural")
        == 0
    )
    assert sorted(os.listdir("out")) == [
        "alpha_png_edges.tif",
        "alpha_tif_edges.tif",
        "deep_edges.tif",
        "planar_edges.tif",
    ]
    for name in os.listdir("out"):
        np.testing.assert_allclose(tifffile.imread(f"out/{name}"), se.detect(rgb, "natural"), atol=1e-5)


@pytest.mark.parametrize("lazy_bytes", [1 << 28, 0])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_axes_and_pixel_size_are_kept(kind, lazy_bytes, monkeypatch):
    monkeypatch.setattr(series, "LAZY_BYTES", lazy_bytes)
    monkeypatch.setattr(tiff.writing, "BAND_PIXELS", 30_000)
    film = np.stack([FILM, 5000 - FILM], axis=2)
    forest = se.train(film[0, 0], LABELS, unpainted="background", channel_axis=0, **SMALL)
    forest.save("two.forest")
    if kind == "imagej":
        metadata = {"axes": "TZCYX", "unit": "micron", "spacing": 2.0, "finterval": 30}
        tifffile.imwrite("a.tif", film, imagej=True, resolution=(4, 4), metadata=metadata)
    else:
        sizes = {
            "PhysicalSizeX": 250,
            "PhysicalSizeXUnit": "nm",
            "PhysicalSizeY": 0.25,
            "PhysicalSizeZ": 2,
            "TimeIncrement": 30,
        }
        tifffile.imwrite("a.tif", film, ome=True, compression="zlib", metadata={"axes": "TZCYX", **sizes})
    wanted = se.detect(film, forest, channel_axis=2)
    for out in ("b.ome.tif", "b.zarr"):
        assert detect("a.tif", "-o", out, forest="two.forest") == 0
        result = se.read_image(out)
        assert (result.axes, result.steps) == ("TZYX", {"T": 30, "Z": 2, "Y": 0.25, "X": 0.25})
        np.testing.assert_allclose(result.data, wanted, atol=1e-5)
    with Image.open("b.ome.tif") as other_reader:
        np.testing.assert_allclose(other_reader, wanted[0, 0], atol=1e-5)
        assert other_reader.n_frames == 6


def test_ome_zarr_in_and_out_with_another_library(forest):
    image = np.tile(IMAGE, (11, 17))[None, :1077, :2101]
    axes = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space", "unit": "micrometer"} for name in "yx")]
    write_image(
        image, zarr.open_group("a.ome.zarr", mode="w"), axes=axes, scale={"c": 1, "y": 0.5, "x": 0.5}, scale_factors=[2]
    )
    assert detect("a.ome.zarr", "-o", "out", "--format", "zarr") == 0
    node = next(Reader(parse_url("out/a_edges.ome.zarr"))())
    edges = se.detect(image[0], forest)
    np.testing.assert_allclose(node.data[0], edges, atol=1e-5)
    assert [level.shape for level in node.data] == [(1077, 2101), (538, 1050), (269, 525), (134, 262)]
    np.testing.assert_allclose(node.data[2], edges[:1076, :2100].reshape(269, 4, 525, 4).mean(axis=(1, 3)), atol=1e-5)
    assert [level[0]["scale"] for level in node.metadata["coordinateTransformations"]][:2] == [[0.5, 0.5], [1, 1]]


def test_png_output(forest):
    tifffile.imwrite("a.tif", IMAGE)
    tifffile.imwrite("film.tif", FILM, photometric="minisblack")
    assert detect("a.tif", "film.tif", "-o", "out", "--format", "png") == 1
    np.testing.assert_allclose(iio.imread("out/a_edges.png") / 65535, se.detect(IMAGE, forest), atol=1e-4)
    assert os.listdir("out") == ["a_edges.png"]


def test_one_bad_file_does_not_stop_the_rest(capsys):
    for name in "abcde":
        tifffile.imwrite(f"in/{name}.tif", IMAGE)
    os.truncate("in/b.tif", 3000)
    iio.imwrite("in/colour.png", synthetic.grains((40, 40))[0])
    assert detect("in", "missing.tif", "-o", "out") == 1
    said = capsys.readouterr().err
    assert all(
        part in said
        for part in ("4 written", "3 failed", "b.tif cannot be read", "needs 1 channel", "no file missing.tif")
    )
    assert len(os.listdir("out")) == 4


def test_nothing_of_the_users_is_overwritten(capsys):
    os.mkdir("other")
    for path in ("in/a.tif", "other/a.tif", "mine.tif"):
        tifffile.imwrite(path, IMAGE)
    os.symlink("in/a.tif", "link.tif")
    assert detect("in/a.tif", "-o", "link.tif", "--overwrite") == 2
    assert detect("in/a.tif", "-o", "mine.tif") == 1
    assert (detect("in", "-o", "out"), detect("other", "-o", "out")) == (0, 1)
    assert "made from another file" in capsys.readouterr().err
    assert detect("in", "other", "-o", "both") == 0
    assert sorted(os.listdir("both")) == ["in_a_edges.tif", "other_a_edges.tif"]
    assert main(["train", "in/a.tif", "mine.tif", "--unpainted", "background", "-o", "mine.tif"]) == 2
    assert all((tifffile.imread(path) == IMAGE).all() for path in ("in/a.tif", "mine.tif"))


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (9, -9)])
def test_an_interrupted_run_leaves_nothing_that_looks_complete(sent, code, tmp_path):
    zarr.create_array("in/a.zarr", shape=(16_000, 16_000), dtype="u1", chunks=(1024, 1024))[:100, :130] = IMAGE // 8
    words = [
        sys.executable,
        "-m",
        "structured_edges",
        "detect",
        "in",
        "--forest",
        "f.forest",
        "-o",
        "out",
        "--format",
        "zarr",
    ]
    with subprocess.Popen(
        words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        while not list(tmp_path.glob("out/.*/*/0")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(sent)
    assert process.returncode == code
    assert not [name for name in os.listdir("out") if not name.startswith(".")]
    zarr.create_array("in/a.zarr", data=IMAGE, overwrite=True)
    assert detect("in", "-o", "out", "--format", "zarr") == 0
    assert os.listdir("out") == ["a_edges.ome.zarr"]


def test_segment_with_a_table(forest):
    tifffile.imwrite("in/=a.tif", IMAGE, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    assert main(["segment", "in", "--forest", "f.forest", "-o", "out", "--table"]) == 0
    for words in (["--merge", "0.2"], ["--min-size", "250"]):  # a table that is there stays up to date
        main(["segment", "in", "--forest", "f.forest", "-o", "out", *words])
    objects = tifffile.imread("out/=a_objects.tif")
    np.testing.assert_array_equal(objects, se.segment(IMAGE, forest, min_size=250))
    with open("out/=a_objects.csv") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["area_um2"]) for row in rows] == (np.bincount(objects.ravel())[1:] / 4).tolist()
    assert rows[0]["image"] == "'=a.tif"


def test_train_pairs_by_name_and_equals_the_library(capsys):
    tifffile.imwrite("in/A.tif", IMAGE)
    tifffile.imwrite("in/b.tif", IMAGE[::-1])
    tifffile.imwrite("in/lonely.tif", IMAGE)
    tifffile.imwrite("in/b_cp_masks.tif", LABELS[::-1])
    palette = Image.fromarray(LABELS.astype(np.uint8))
    palette.putpalette(np.random.default_rng(0).integers(256, size=768).tolist())
    palette.save("in/a_masks.png")
    assert main(["train", "in", "in", "-o", "new.forest", *QUICK]) == 2
    assert "--unpainted" in capsys.readouterr().err
    assert main(["train", "in", "in", "--unpainted", "background", "-o", "new.forest", *QUICK]) == 0
    assert "lonely.tif" in capsys.readouterr().err
    assert same(
        se.load("new.forest"), se.train([IMAGE, IMAGE[::-1]], [LABELS, LABELS[::-1]], unpainted="background", **SMALL)
    )
    tifffile.imwrite("in/b_masks.tif", LABELS)
    assert main(["train", "in", "in", "--unpainted", "background", "-o", "new.forest"]) == 2
    assert "could be the labels of b.tif" in capsys.readouterr().err


def test_evaluate(capsys, forest):
    os.mkdir("labels")
    tifffile.imwrite("in/a.tif", IMAGE)
    tifffile.imwrite("labels/a_masks.tif", LABELS)
    detect("in", "-o", "out")
    wanted = se.evaluate(IMAGE, LABELS, forest=forest, unpainted="background", tolerance=2)
    common = ["labels", "--unpainted", "background", "--tolerance", "2", "--format", "json"]
    for words in (["out", *common, "--nms"], ["in", *common, "--forest", "f.forest", "--plot", "curve.png"]):
        capsys.readouterr()
        assert main(["evaluate", *words]) == 0
        assert (said := json.loads(capsys.readouterr().out))["ODS"] == pytest.approx(wanted.ods)
    assert said["object F1"] == wanted.objects.f1
    assert iio.imread("curve.png").std() > 0
    main(["segment", "in", "--forest", "f.forest", "-o", "objects"])
    assert main(["evaluate", "objects", *common]) == 2
    assert "--objects" in capsys.readouterr().err
    assert main(["evaluate", "objects", *common, "--objects"]) == 0
    assert (said := json.loads(capsys.readouterr().out))["object F1"] == wanted.objects.f1
    assert said["ODS"] > 0.9


def test_info(capsys):
    tifffile.imwrite("a.tif", FILM, imagej=True, metadata={"axes": "TZYX"})
    assert [main(["info", "a.tif"]), main(["info", "natural", "--settings"])] == [0, 0]
    said = capsys.readouterr().out
    assert all(part in said for part in ("TZYX", "Needs 3 channels, RGB", "stride = 4"))
    os.truncate("f.forest", 1000)
    assert main(["info", "f.forest"]) == 2
    assert (
        capsys.readouterr().err
        == "structured-edges: f.forest cannot be opened as a forest: it is damaged or of another kind.\n"
    )


def test_imports_stay_light():
    script = """
import sys, structured_edges as se, structured_edges.cli
assert "numpy" not in sys.modules
se.detect([[0, 1]], "natural")
assert not {"dask", "cv2", "skimage"} & set(sys.modules)
[getattr(se, name) for name in se.__all__]
assert not {"napari", "qtpy", "magicgui"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_nms_where_no_cache_can_be_written():
    """With no locator that works, numba is as it is when neither the package's folder nor the home is writable."""
    script = "import structured_edges as se; assert se.nms([[0, 1, 0.5]]).tolist() == [[0, 1, 0]]"
    subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        env={**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"},
    )
