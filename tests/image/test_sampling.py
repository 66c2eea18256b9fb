"""The kernels that sample an image's brightness, against plain NumPy."""

import numpy as np
import pytest

from structured_edges.image import sampling

pytestmark = pytest.mark.kernel


def test_a_sample_holds_the_median_and_the_grain_of_each_point(rng):
    volume = rng.normal(size=(2, 300, 70, 3))
    volume[rng.random(volume.shape) < 0.01] = np.nan
    volume[rng.random(volume.shape) < 0.01] = np.inf
    rows, columns = map(sampling._choose_points, volume.shape[1:3])

    def read(down, across):
        points = volume[:, rows[down]][:, :, columns[across]]
        blocks = [block for band in np.split(points, 8, axis=1) for block in np.split(band, 8, axis=2)]
        return np.array([block[z].reshape(-1, 3) for z in range(2) for block in blocks]).transpose(2, 0, 1)

    square = np.array([read(0, 0), read(0, 1), read(1, 0), read(1, 1)])
    with np.errstate(invalid="ignore"):
        values = np.where(np.isfinite(square).all(axis=0), np.median(square, axis=0), np.nan)
        fine_grain = abs(square[0] - square[1] - square[2] + square[3])
        coarse_grain = abs(square[0] - read(0, 2) - read(2, 0) + read(2, 2))
    np.testing.assert_array_equal(sampling.draw_sample(volume), [values, fine_grain, coarse_grain])


def test_quantiles_leave_out_what_is_missing(rng):
    values = rng.normal(size=(3, 4, 50))
    values[rng.random(values.shape) < 0.2] = np.nan
    shares = (0, 0.13, 0.77, 1)
    expected = np.nanquantile(values, shares, axis=-1, method="nearest")
    np.testing.assert_array_equal(sampling.compute_quantiles(values, shares), expected)
    assert np.isnan(sampling.compute_quantiles(np.full(5, np.nan), shares)).all()
