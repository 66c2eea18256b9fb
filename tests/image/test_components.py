"""Connected components, against scikit-image."""

import numpy as np
import pytest
from skimage import measure

from structured_edges.image.components import label_components

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("corners", [False, True])
def test_connected_pieces(rng, corners):
    for _ in range(40):
        labels = rng.integers(3, size=rng.integers(2, 12, rng.integers(2, 4))).T
        wanted = measure.label(labels, connectivity=labels.ndim if corners else 1)
        np.testing.assert_array_equal(label_components(labels, corners), wanted)
