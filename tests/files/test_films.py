"""A folder of frames as one film."""

import os

import numpy as np
import pytest
import tifffile

import structured_edges as se

pytestmark = pytest.mark.usefixtures("here")
FILM = np.random.default_rng(0).integers(1, 4000, (12, 20, 24), np.uint16)


def write_frames(names):
    os.mkdir("film")
    for name, frame in zip(names, FILM, strict=False):
        tifffile.imwrite(f"film/{name}.tif", frame, imagej=True, resolution=(2, 2), metadata={"unit": "um"})


@pytest.mark.parametrize("lazy", [False, True])
def test_frames_follow_their_numbers(lazy):
    write_frames(f"well3_t{number}" for number in range(12))
    film = se.read_image("film", lazy=lazy)
    assert (film.axes, film.pixel_size) == ("TYX", (0.5, 0.5))
    np.testing.assert_array_equal(film, FILM)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["t1", "t1_masks", "t2"], "not frames of one film"),
        (["t1_c1", "t1_c2", "t2_c1", "t2_c2"], "more than one axis"),
        (["t1", "t2", "t4", "t5"], r"missing between t2\.tif and t4\.tif"),
    ],
)
def test_what_is_no_one_sequence_is_refused(names, message):
    write_frames(names)
    with pytest.raises(se.InputError, match=message):
        se.read_image("film")


@pytest.mark.parametrize("names", [["t0", "t10", "t20"], ["2024-05-01_0959", "2024-05-01_1000", "2024-05-01_1001"]])
def test_even_steps_and_clock_times_are_sequences(names):
    write_frames(names)
    np.testing.assert_array_equal(se.read_image("film"), FILM[:3])


def test_a_frame_of_another_form_is_named():
    write_frames(["1", "2"])
    tifffile.imwrite("film/3.tif", FILM[2].astype(np.uint8))
    with pytest.raises(se.InputError, match=r"3\.tif is uint8"):
        se.read_image("film")
