"""The workbench's response on a 1024×1024 image with a dozen objects.

xvfb-run python benchmarks/workbench.py          with an empty NUMBA_CACHE_DIR, this includes first-time compilation
xvfb-run python benchmarks/workbench.py leaks    a thousand rounds of training and detection
"""

import gc
import sys
import threading

import numpy as np
import psutil
from common import dozen, row
from driving import Driver
from qtpy.QtCore import QTimer

from structured_edges import synthetic


def annotated(side):
    driver, (image, labels) = Driver(), synthetic.tissue((side, side))
    driver.viewer.add_image(image)
    driver.viewer.screenshot(flash=False)
    return driver, dozen(labels)


def response():
    driver, painted = annotated(1024)

    def measure(name, action, grace=0.1):
        seconds = driver.run(action, grace)
        row(name, f"{seconds:.2f} s", f"{driver.longest_block * 1e3:.0f} ms")

    measure("Open the widget, until it is ready", lambda: driver.widget("Train or load"))
    train, objects = driver.widget("Train or load"), driver.widget("Objects")
    measure("Start annotating", train.painting.start.click)
    layer = driver.viewer.layers.selection.active
    layer.data = (painted * (painted < 14)).astype(layer.data.dtype)
    measure("napari alone: add such a layer", lambda: driver.viewer.add_image(np.zeros(painted.shape, np.float32)))
    driver.viewer.layers.pop()
    measure("napari alone: redraw the window", layer.refresh)
    measure("Train", train.train.click)
    driver.run(train.live.click)
    measure("Live: stroke to result", lambda: layer.data_setitem(np.nonzero(painted == 14), 14), 0.3)
    measure("Live: undo to result", layer.undo, 0.3)
    train.live.click()
    measure("Find objects", objects.find_objects.click)
    measure("Finer or coarser", lambda: objects.merge.setValue(0.6))
    measure("Train, and Cancel 0.5 s later", lambda: (train.train.click(), QTimer.singleShot(500, train.cancel.click)))


def leaks():
    driver, painted = annotated(96)
    train = driver.widget("Train or load")
    train.advanced.show_chosen("quick", {"patches": 200, "trees": 4, "views": 1, "refine_views": 1, "refine_passes": 1})
    train.painting.start.click()
    driver.viewer.layers.selection.active.data = painted
    for done in range(1, 1001):
        driver.run(train.train.click, 0)
        if done in (100, 500, 1000):
            gc.collect()
            megabytes = psutil.Process().memory_info().rss / 1e6
            row(
                done,
                f"{megabytes:.0f} MB",
                f"{threading.active_count()} threads",
                f"{len(driver.viewer.layers)} layers",
            )


if __name__ == "__main__":
    leaks() if sys.argv[1:] == ["leaks"] else response()
