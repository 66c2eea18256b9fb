"""Make the pictures in docs/images by working through the tutorial in a real viewer.

xvfb-run -s "-screen 0 1366x768x24" python scripts/screenshots.py
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from structured_edges import synthetic
from structured_edges.gui.launch import PLUGIN, open_viewer

sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))
from common import IMAGES, dozen
from driving import Driver


def shoot(driver, name):
    driver.run(driver.viewer.reset_view, grace=0.5)
    picture = Image.fromarray(driver.viewer.screenshot(canvas_only=False, flash=False)[..., :3])
    picture.save(IMAGES / f"{name}.jpg", quality=85, subsampling=0)


def scribble(labels):
    """Return some rows of the background."""
    return (ndimage.distance_transform_edt(labels == 0) > 5) & (np.arange(len(labels)) % 110 // 5 == 12)[:, None]


if __name__ == "__main__":
    driver = Driver(open_viewer([]))
    viewer = driver.viewer
    viewer.window.resize(1366, 768)
    driver.run(driver.open)
    truth = viewer.layers["True labels"].data
    for value in range(3, 9):
        driver.paint(dozen(truth) == value)
    driver.paint(scribble(truth), "background")
    train = driver.step("Train")
    driver.run(train.overlay.click)
    shoot(driver, "paint")
    train.overlay.click()
    driver.run(train.buttons.train.click)
    for title in ("Objects", "Measure"):
        driver.run(lambda title=title: driver.step(title))
        shoot(driver, title.lower())

    driver.session.close(keep_unsaved=False)
    viewer.close()

    driver = Driver()
    viewer = driver.viewer
    viewer.open_sample(PLUGIN, "fibres")
    driver.run(driver.open)
    viewer.window.resize(1366, 768)
    mask = synthetic.fibres((512, 512))[1]
    driver.paint(skeletonize(mask > 0) & (np.arange(512) < 200), "boundary")
    driver.paint(scribble(mask), "background")
    driver.run(driver.step("Train").buttons.train.click)
    driver.run(lambda: driver.step("Lines"))
    viewer.layers["Annotation"].visible = False
    shoot(driver, "lines")
    driver.session.close(keep_unsaved=False)
    viewer.close()
