"""Non-maximum suppression, against its slow twin and on ridges of known shape."""

import naive
import numpy as np
import pytest
from scenes import INNER, smooth_noise
from scipy import ndimage

import structured_edges as se

pytestmark = pytest.mark.kernel


def test_nms(rng):
    edges = smooth_noise(rng, 90, 80) ** 8
    assert (se.nms(edges) != naive.suppressed(edges))[INNER].mean() < 0.001


def test_orientation():
    y, x = np.indices((60, 60)) - 30
    for angle in (0.2, 1.0, np.pi / 2, 2.6):
        ridge = np.exp(-((x * np.cos(angle) + y * np.sin(angle)) ** 2) / 8)
        assert se.orientation(ridge)[30, 30] == pytest.approx(angle, abs=0.05)


Y, X = np.mgrid[:121, :121] - 60.2
DISTANCES = {
    **{f"{angle} degrees": X * np.cos(np.radians(angle)) + Y * np.sin(np.radians(angle)) for angle in (0, 2, 20, 45)},
    **{f"ring of {radius}": np.hypot(X, Y) - radius for radius in (10, 40)},
}
PROFILES = {
    **{f"sigma {sigma}": lambda d, sigma=sigma: np.exp(-((d / sigma) ** 2) / 2) for sigma in (1, 3, 8)},
    **{f"bar of {width}": lambda d, width=width: 1.0 * (abs(d) < width / 2) for width in (3, 5, 9)},
    "saturated": lambda d: np.minimum(1, 2 * np.exp(-(d**2) / 18)),
    "8 bits": lambda d: np.rint(255 * np.exp(-(d**2) / 32)) / 255,
}


@pytest.mark.parametrize("shape", DISTANCES)
@pytest.mark.parametrize("profile", PROFILES)
def test_a_wide_ridge_leaves_one_unbroken_line(shape, profile):
    distance = DISTANCES[shape]
    kept = (se.nms(PROFILES[profile](distance)) > 0.1)[12:-12, 12:-12]
    distance = np.abs(distance[12:-12, 12:-12])
    assert distance[kept].max() < 1.5
    assert ndimage.label(kept, np.ones((3, 3)))[1] == 1
    assert ndimage.distance_transform_edt(~kept)[distance < 0.5].max() < 2


def test_thin_lines_keep_their_ends_and_junctions():
    lines = np.zeros((60, 60))
    lines[30, 10:50] = lines[10:30, 25] = 1
    lines[np.arange(35, 50), np.arange(10, 25)] = 1
    np.testing.assert_array_equal(se.nms(lines), lines)


def test_a_faint_edge_beside_a_strong_one_stays():
    edges = np.exp(-(X**2) / 2) + 0.2 * np.exp(-((X - 6) ** 2) / 2)
    assert np.flatnonzero(se.nms(edges)[60] > 0.05).tolist() == [60, 66]
