"""The workbench's response on a 1024×1024 image with a dozen objects.

xvfb-run python benchmarks/workbench.py          with an empty NUMBA_CACHE_DIR, this includes first-time compilation
xvfb-run python benchmarks/workbench.py leaks    a thousand rounds of training and detection
"""

import gc
import sys
import threading

import psutil
from common import dozen, row
from driving import Driver

from structured_edges import synthetic


def response():
    driver = Driver()
    image, labels = synthetic.tissue((1024, 1024))
    painted = dozen(labels)
    driver.viewer.add_image(image)
    driver.viewer.screenshot(flash=False)

    def measure(name, action, grace=0.1):
        seconds = driver.run(action, grace)
        row(name, f"{seconds:.2f} s", f"{driver.longest_block * 1e3:.0f} ms")

    measure("Open the workbench, until it is ready", driver.open)
    measure("The first stroke", lambda: driver.paint(painted == 3))
    for value in range(4, 14):
        driver.run(lambda value=value: driver.paint(painted == value))
    buttons = driver.step("Train").buttons
    measure("Train", buttons.train.click)
    driver.run(buttons.live.click)
    measure("Live: stroke to result", lambda: driver.paint(painted == 14), 0.3)
    buttons.live.click()
    measure("Find objects", lambda: driver.step("Objects"))
    measure("Finer or coarser", lambda: driver.step("Objects").merge.setValue(0.6))
    correcting = driver.session.correcting
    measure("Delete an object", lambda: correcting.delete([(100, 100)]))
    measure("Add it again", lambda: correcting.accept([(100, 100)]))
    measure("Measure", lambda: driver.step("Measure"))
    measure("Trace lines", lambda: driver.step("Lines"))
    driver.session.close(keep_unsaved=False)


def leaks():
    driver = Driver()
    image, labels = synthetic.tissue((96, 96))
    driver.viewer.add_image(image)
    driver.run(driver.open)
    tiny = {"patches": 200, "trees": 4, "views": 1, "refine_views": 1, "refine_passes": 1}
    driver.session.training.configure("quick", tiny)
    driver.paint(dozen(labels) == 3)
    for done in range(1, 1001):
        driver.run(driver.step("Train").buttons.train.click, 0)
        if done in (100, 500, 1000):
            gc.collect()
            megabytes = psutil.Process().memory_info().rss / 1e6
            threads = threading.active_count()
            row(done, f"{megabytes:.0f} MB", f"{threads} threads", f"{len(driver.viewer.layers)} layers")
    driver.session.close(keep_unsaved=False)


if __name__ == "__main__":
    leaks() if sys.argv[1:] == ["leaks"] else response()
