"""Seconds for every feature through the library, the command and the widgets, and start-up times.

xvfb-run python benchmarks/features.py [CASE ...]    such as 1024x3; all by default
python benchmarks/features.py startup | interrupt
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import tifffile
from common import dozen, median_seconds, row, timed

import structured_edges as se
from structured_edges import synthetic

CASES = [f"{side}x{channels}" for side in (128, 1024, 8192) for channels in (1, 3, 8)] + ["stack"]
MEANING = {"unpainted": "unlabelled"}


def command(*words, **options):
    return timed(
        subprocess.run, [sys.executable, "-m", "structured_edges", *words], check=True, capture_output=True, **options
    )[0]


def scene(case):
    """Return (..., channel, y, x), its true labels, and a dozen of those."""
    side, channels = (128, 1) if case == "stack" else map(int, case.split("x"))
    image, labels = synthetic.tissue((min(side, 1024),) * 2, 28)
    image = np.stack([image] + [np.roll(image, 50 * c, 1) // 4 + image // c for c in range(1, channels)])
    painted, repeats = dozen(labels), max(1, side // 1024)
    if case == "stack":
        return np.stack([image] * 500), np.stack([labels] * 500), np.pad(painted[None], [(0, 499), (0, 0), (0, 0)])
    return (
        np.tile(image, (repeats, repeats)),
        np.tile(labels, (repeats, repeats)),
        np.pad(painted, (0, side - len(painted))),
    )


def through_library(image, labels, painted):
    times = {}
    times["train"], forest = timed(se.train, image, painted, channel_axis=-3, **MEANING)
    times["detect"], edges = timed(se.detect, image, forest, channel_axis=-3)
    times["nms"], thin = timed(se.nms, edges)
    times["segment"] = timed(se.segment, image, forest, channel_axis=-3)[0]
    times["evaluate"] = timed(se.evaluate, thin, labels, unpainted="background", tolerance=2.3)[0]
    tifffile.imwrite("thin.tif", thin, photometric="minisblack")
    return times | {"save": timed(forest.save, "f.forest")[0], "load": timed(se.load, "f.forest")[0]}


def through_command(image, labels, painted):
    tifffile.imwrite("image.tif", image, imagej=True, metadata={"axes": "ZCYX"[-image.ndim :]})
    for name, array in (("labels", labels), ("painted", painted)):
        tifffile.imwrite(f"{name}.tif", array, photometric="minisblack")
    batch = ["image.tif", "--forest", "f.forest", "-o", "out", "--overwrite"]
    return {
        "train": command("train", "image.tif", "painted.tif", "--unpainted", "unlabelled", "-o", "g.forest"),
        "detect": command("detect", *batch),
        "nms": command("detect", *batch, "--nms"),
        "segment": command("segment", *batch),
        "evaluate": command("evaluate", "thin.tif", "labels.tif", "--unpainted", "background", "--tolerance", "2.3"),
        "load": command("info", "f.forest"),
    }


def through_widgets(driver, image, labels, painted):
    from qtpy.QtWidgets import QFileDialog
    from structured_edges.gui.controls import select
    from structured_edges.gui.preview import ALL

    QFileDialog.getSaveFileName = QFileDialog.getOpenFileName = lambda *_: (os.path.abspath("w.forest"), "")
    train, detect, thin, objects = map(driver.widget, ("Train or load", "Detect", "Thin edges (NMS)", "Objects"))
    driver.clear()
    if image.shape[-3] > 1:
        driver.viewer.add_image(image, rgb=False)
        select(train.picker.channels, 0)
    else:
        driver.viewer.add_image(image.squeeze(-3))
    train.painting.labels.select(driver.viewer.add_labels(painted))
    select(train.painting.unpainted, "unlabelled")
    train.guide.truth.select(driver.viewer.add_labels(labels, visible=False))
    select(train.guide.unpainted, "background")
    for box in (detect.scope, objects.scope):
        select(box, ALL)
    driver.run(lambda: None)
    buttons = {
        "train": train.train,
        "detect": detect.detect,
        "nms": thin.thin,
        "segment": objects.find_objects,
        "evaluate": train.guide.compare,
        "save": train.shelf.save,
    }
    times = {name: driver.run(button.click) for name, button in buttons.items()}
    driver.clear()
    return times | {"load": driver.run(train.shelf.load.click)}


def table(cases):
    from driving import Driver

    from structured_edges.warming import warm

    warm()
    driver = Driver()
    for case in cases:
        arrays = scene(case)
        found = through_library(*arrays), through_command(*arrays), through_widgets(driver, *arrays)
        row(case, *(" / ".join(f"{times[name]:.2g}" if name in times else "–" for times in found) for name in found[0]))


def startup():
    tifffile.imwrite("small.tif", synthetic.nuclei((256, 256))[0])
    words = "detect", "small.tif", "--forest", "nuclei", "-o", "out", "--overwrite"
    cold = {**os.environ, "NUMBA_CACHE_DIR": os.path.abspath("cache")}
    row("--help", f"{median_seconds(lambda: command('--help')):.2f} s")
    row("detect, the first time", f"{command(*words, env=cold):.1f} s")
    row("detect, compiled", f"{median_seconds(lambda: command(*words, env=cold)):.2f} s")
    script = """
import numpy as np, structured_edges as se, structured_edges.warming as w
w.warm()
se.detect(np.eye(40), se.train(np.eye(40), np.eye(40), unpainted="background", preset="paper", trees=1))
"""
    cold["NUMBA_CACHE_DIR"] += "2"
    row("all compilation", f"{timed(subprocess.run, [sys.executable, '-c', script], check=True, env=cold)[0]:.1f} s")


def interrupt():
    """Send Ctrl-C to each command at several moments of a large job, and time how long it goes on."""
    image, labels, painted = scene("8192x1")
    through_library(image, labels, painted)
    for name, array in (("image", image[0]), ("labels", labels), ("volume", image.reshape(-1, 512, 512)[:128])):
        tifffile.imwrite(f"{name}.tif", array, photometric="minisblack")
    batch = ["--forest", "f.forest", "-o", "out", "--overwrite"]
    jobs = {
        "train": ["train", "image.tif", "labels.tif", "--unpainted", "background", "-o", "g.forest"],
        "detect": ["detect", "image.tif", *batch, "--format", "zarr"],
        "segment": ["segment", "image.tif", *batch, "--table"],
        "segment --volume": ["segment", "volume.tif", *batch, "--volume"],
        "evaluate": ["evaluate", "thin.tif", "labels.tif", "--unpainted", "boundary", "--tolerance", "20"],
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would pass on "ignore"
    for name, words in jobs.items():
        whole, delays = command(*words), []
        for share in (0.1, 0.3, 0.5, 0.65, 0.8):
            with subprocess.Popen([sys.executable, "-m", "structured_edges", *words], stderr=subprocess.DEVNULL) as job:
                time.sleep(share * whole)
                job.send_signal(signal.SIGINT)
                delays.append(timed(job.wait)[0])
        row(name, f"{whole:.0f} s in all", *(f"{delay:.2f}" for delay in delays))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        {"startup": startup, "interrupt": interrupt}.get("".join(sys.argv[1:]), lambda: table(sys.argv[1:] or CASES))()
