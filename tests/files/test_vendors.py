"""CZI and LIF through bioio, on files that are written here."""

import os
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import structured_edges as se

pytestmark = pytest.mark.usefixtures("here")
STACK = np.random.default_rng(0).integers(1, 4000, (3, 2, 40, 52), np.uint16)
"""(z, channel, y, x)"""
either_way = pytest.mark.parametrize("lazy", [False, True])


@pytest.mark.parametrize(("name", "extra"), [("a.czi", "czi"), ("a.ND2", "bioio"), ("a.lif", "bioio")])
def test_without_the_extra_the_message_names_it(name, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, "bioio", None)
    Path(name).touch()
    with pytest.raises(se.InputError, match=rf"napari-structured-edges\[{extra}\]"):
        se.read_image(name)


def write_lif(path, images, first_axis=3):
    """Write (z, channel, y, x) images by their names. Leica numbers z as 3, and wavelength as 5."""
    elements = ""
    blocks = b""
    for number, (name, data) in enumerate(images.items()):
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" NameOfMeasuredQuantity="" Unit="" IsLUTInverted="0" '
            f'Resolution="16" Min="0" Max="65535" LUTName="{colour}" '
            f'BytesInc="{channel * data.strides[1]}" BitInc="0"/>'
            for channel, colour in enumerate(["Blue", "Green"])
        )
        axes = "".join(
            f'<DimensionDescription DimID="{kind}" NumberOfElements="{data.shape[axis]}" Origin="0" Unit="m" '
            f'Length="{step * (data.shape[axis] - 1)}" BytesInc="{data.strides[axis]}" BitInc="0"/>'
            for kind, axis, step in ((1, 3, 0.25e-6), (2, 2, 0.25e-6), (first_axis, 0, 2e-6))
        )
        block = f"MemBlock_{number}"
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{axes}'
            f'</Dimensions></ImageDescription></Image></Data><Memory Size="{data.nbytes}" MemoryBlockID="{block}"/>'
            "<Children/></Element>"
        )
        blocks += struct.pack("<IIBQBI", 0x70, 14 + 2 * len(block), 0x2A, data.nbytes, 0x2A, len(block))
        blocks += block.encode("utf-16-le") + data.tobytes()
    xml = (
        f'<LMSDataContainerHeader Version="2"><Element Name="all"><Data><Experiment/></Data><Children>{elements}'
        "</Children></Element></LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 5 + 2 * len(xml), 0x2A, len(xml))
    Path(path).write_bytes(header + xml.encode("utf-16-le") + blocks)


@either_way
def test_lif(lazy):
    pytest.importorskip("bioio_lif")
    write_lif("a.lif", {"first": STACK[:2], "second": STACK})
    assert se.list_series("a.lif") == ["first", "second"]
    image = se.read_image("a.lif", series="second", lazy=lazy)
    assert (image.axes, image.channel_names) == ("CZYX", ("Blue", "Green"))
    assert image.pixel_size == pytest.approx((2, 0.25, 0.25))
    np.testing.assert_array_equal(image, STACK.swapaxes(0, 1))
    os.truncate("a.lif", os.path.getsize("a.lif") - 5000)
    with pytest.raises(se.InputError, match="cannot be read"):
        np.asarray(se.read_image("a.lif", series="second", lazy=lazy))


def test_a_lif_with_an_axis_that_bioio_lacks_is_refused():
    pytest.importorskip("bioio_lif")
    write_lif("a.lif", {"spectrum": STACK}, first_axis=5)
    with pytest.raises(se.InputError, match="λ"):
        se.read_image("a.lif")


@either_way
def test_czi(lazy):
    pytest.importorskip("bioio_czi")
    from pylibCZIrw import czi

    with czi.create_czi("a.czi") as file:
        for scene, z, channel in np.ndindex(2, 3, 2):
            plane = STACK[z, channel, :, :, None] + scene
            file.write(plane.astype(np.uint16), location=(100 * scene, 0), plane={"Z": z, "C": channel}, scene=scene)
        file.write_metadata(channel_names={0: "DAPI", 1: "actin"}, scale_x=2.5e-7, scale_y=2.5e-7, scale_z=2e-6)
    image = se.read_image("a.czi", series=1, lazy=lazy)
    assert (image.axes, image.channel_names) == ("CZYX", ("DAPI", "actin"))
    assert image.pixel_size == pytest.approx((2, 0.25, 0.25))
    np.testing.assert_array_equal(image, STACK.swapaxes(0, 1) + 1)


def test_a_colour_czi_becomes_rgb():
    pytest.importorskip("bioio_czi")
    from pylibCZIrw import czi

    rgb = np.moveaxis(STACK[:, 0] // 16, 0, -1).astype(np.uint8)
    with czi.create_czi("a.czi") as file:
        file.write(np.ascontiguousarray(rgb[..., ::-1]))
    image = se.read_image("a.czi")
    assert (image.axes, image.pixel_size) == ("YXC", None)
    np.testing.assert_array_equal(image, rgb)


def test_the_tiles_of_a_czi_are_stitched_and_read_by_region():
    pytest.importorskip("bioio_czi")
    from pylibCZIrw import czi

    with czi.create_czi("a.czi") as file:
        for z in range(3):
            file.write(STACK[z, 0, :, :20].copy(), location=(-7, 30), plane={"Z": z})
            file.write(STACK[z, 0, :, 20:].copy(), location=(13, 30), plane={"Z": z})
    data = se.read_image("a.czi", lazy=True).data
    for key in (np.s_[:], np.s_[1, 5:30:3, 15:25], np.s_[::-1, 7]):
        np.testing.assert_array_equal(data[key], STACK[:, 0][key])


def test_a_czi_that_lacks_a_plane_is_refused():
    pytest.importorskip("bioio_czi")
    from pylibCZIrw import czi

    with czi.create_czi("a.czi") as file:
        for z, channel in list(np.ndindex(3, 2))[:-1]:
            file.write(STACK[z, channel], plane={"Z": z, "C": channel})
    with pytest.raises(se.InputError, match="5 of its 6 planes"):
        se.read_image("a.czi")
