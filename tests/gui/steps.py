"""Scenes that the tests of the widgets share."""

import numpy as np
import tifffile
from scenes import central

from structured_edges import synthetic

IMAGE, LABELS = synthetic.tissue((170, 200), 26)
DOZEN = central(LABELS, 12)
NUCLEI, NUCLEUS_LABELS = synthetic.nuclei((150, 170), 24)
PLACE = {
    "scale": (0.5, 0.25),
    "translate": (30, -7),
    "rotate": 20,
    "shear": [0.1],
    "affine": np.array([[1, 0.2, 5], [0, 2, 1], [0, 0, 1]]),
    "units": ("um", "um"),
    "axis_labels": ("row", "col"),
}


def annotate(bench, image=IMAGE, values=range(3, 15), **options):
    layer = bench.add(image, **options)
    bench.pick(bench.header.image, len(bench.state.images) - 1)
    bench.paint(DOZEN, values)
    return layer


def write_stains(path, stains, names=("DAPI", "actin"), pixel_size=0.5):
    sizes = {"PhysicalSizeX": pixel_size, "PhysicalSizeY": pixel_size}
    tifffile.imwrite(path, np.stack(stains), metadata={"axes": "CYX", "Channel": {"Name": list(names)}, **sizes})
    return path


def lies_on(layer, source, corner=(0, 0)):
    points = [(0, 0), (50, 0), (0, 70)]
    return np.allclose(
        [layer.data_to_world(point) for point in points],
        [source.data_to_world(np.add(point, corner)) for point in points],
    )


def middle_of(labels, label):
    from scipy import ndimage

    depth = ndimage.distance_transform_edt(np.pad(labels == label, 1))
    return tuple(int(index) - 1 for index in np.unravel_index(depth.argmax(), depth.shape))


def same_objects(first, second):
    """Say whether two label images differ only in their numbers."""
    pairs = np.unique(np.column_stack([first.ravel(), second.ravel()]), axis=0)
    one_to_one = len(pairs) == len(np.unique(first)) == len(np.unique(second))
    return one_to_one and np.array_equal(first > 0, second > 0)
