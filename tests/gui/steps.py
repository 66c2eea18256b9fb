"""A scene, and steps that tests of the widgets share."""

import numpy as np
from scenes import central

from structured_edges import synthetic
from structured_edges.gui.controls import select

IMAGE, LABELS = synthetic.tissue((170, 200), 26)
DOZEN = central(LABELS, 12)
PLACE = {
    "scale": (0.5, 0.25),
    "translate": (30, -7),
    "rotate": 20,
    "shear": [0.1],
    "affine": np.array([[1, 0.2, 5], [0, 2, 1], [0, 0, 1]]),
    "units": ("um", "um"),
    "axis_labels": ("row", "col"),
}


def annotate(bench, image=IMAGE, ids=range(3, 15), **options):
    layer = bench.viewer.add_image(image, **options)
    bench.train.picker.image.select(layer)
    bench.train.advanced.inputs["patches"].value = 4000
    bench.press(bench.train.painting.start)
    bench.paint(DOZEN, ids)
    bench.settle()
    return layer


def ready_made(bench, name):
    box = bench.train.shelf.bundled
    select(box, name)
    box.activated.emit(box.currentIndex())
    bench.settle()


def lies_on(layer, source, corner=(0, 0)):
    points = [(0, 0), (50, 0), (0, 70)]
    return np.allclose(
        [layer.data_to_world(p) for p in points], [source.data_to_world(np.add(p, corner)) for p in points]
    )
