"""Make the pictures in docs/images by working through the tutorial in a real viewer.

xvfb-run -s "-screen 0 1366x768x24" python scripts/screenshots.py
"""

import time
from pathlib import Path

import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication
from scipy import ndimage
from structured_edges.gui.state import session_of

from structured_edges.gui.launch import PLUGIN, opened

FOLDER = Path(__file__).resolve().parents[1] / "docs/images"


def settle(viewer, seconds=0.5):
    end = time.monotonic() + seconds
    while time.monotonic() < end or session_of(viewer).runner.busy:
        QApplication.processEvents()
        time.sleep(0.005)


def widget(viewer, name):
    dock, inner = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
    dock.raise_()
    return inner


def shoot(viewer, name):
    settle(viewer)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)[..., :3])
    picture.save(FOLDER / f"{name}.jpg", quality=85, subsampling=0)


def paint_dozen(viewer, train, truth):
    """Paint the twelve objects nearest the middle, taking their shapes from the sample's true labels."""
    ids = np.unique(truth[truth > 0])
    distances = np.hypot(*(ndimage.center_of_mass(truth > 0, truth, ids) - np.array(truth.shape) / 2).T)
    for value in ids[np.argsort(distances)[:12]]:
        train.painting.next_object.click()
        layer = viewer.layers.selection.active
        layer.data_setitem(np.nonzero(truth == value), layer.selected_label)
    settle(viewer)


if __name__ == "__main__":
    viewer = opened([])
    viewer.window.resize(1366, 768)
    settle(viewer)
    viewer.reset_view()
    train = widget(viewer, "Train or load")
    train.painting.start.click()
    paint_dozen(viewer, train, viewer.layers["tissue true labels"].data)
    train.painting.overlay.click()
    shoot(viewer, "paint")
    train.painting.overlay.click()
    train.train.click()
    shoot(viewer, "edges")
    viewer.theme = "light"
    train.guide.section.header.click()
    viewer.layers["tissue edges"].visible = False
    train.guide.next_place.click()
    shoot(viewer, "guidance")
    viewer.theme = "dark"
    viewer.layers.remove("tissue uncertainty")
    viewer.reset_view()
    widget(viewer, "Objects").find_objects.click()
    shoot(viewer, "objects")
    viewer.close()
