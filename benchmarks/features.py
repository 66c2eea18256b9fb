"""Seconds for every feature through the library, the command and the widgets, and start-up times.

xvfb-run python benchmarks/features.py [CASE ...]    such as 8192x3, which is a side and channels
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

CASES = ["128x1", "1024x1", "1024x3", "1024x8", "4096x1", "stack"]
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
    thin = se.nms(edges)
    times["segment"], objects = timed(se.segment, image, forest, channel_axis=-3)
    times["table"] = timed(se.object_table, objects, image=image, channel_axis=-3)[0]
    times["trace"] = timed(se.trace, image, forest, channel_axis=-3)[0]
    times["evaluate"] = timed(se.evaluate, thin, labels, unpainted="background", tolerance=2.3)[0]
    tifffile.imwrite("thin.tif", thin, photometric="minisblack")
    forest.save("f.forest")
    return times


def through_command(image, labels, painted):
    tifffile.imwrite("image.tif", image, imagej=True, metadata={"axes": "ZCYX"[-image.ndim :]})
    for name, array in (("labels", labels), ("painted", painted)):
        tifffile.imwrite(f"{name}.tif", array, photometric="minisblack")
    batch = ["image.tif", "--forest", "f.forest", "-o", "out", "--overwrite"]
    return {
        "train": command("train", "image.tif", "painted.tif", "--unpainted", "unlabelled", "-o", "g.forest"),
        "detect": command("detect", *batch),
        "segment": command("segment", *batch),
        "table": command("measure", "out/image_objects.tif", "--image", "image.tif", "-o", "t.csv", "--overwrite"),
        "trace": command("trace", *batch),
        "evaluate": command("evaluate", "thin.tif", "labels.tif", "--unpainted", "background", "--tolerance", "2.3"),
    }


def through_widgets(driver, painted):
    from structured_edges.gui.session.state import Scope

    session = driver.session
    state = session.state
    for image in list(state.images):
        state.remove_image(image)
    driver.step("Train")
    session.edges.stop()
    state.use_forest(None)
    state.set_scope(Scope.SLICE)
    times = {}
    driver.run(lambda: session.files.open_images([os.path.abspath("image.tif")]))
    driver.run(lambda: session.exchange.import_labels("painted", painted, lambda: "unlabelled"))
    times["train"] = driver.run(driver.step("Train").buttons.train.click)
    session.edges.stop()
    state.set_scope(Scope.ALL)
    times["detect"] = driver.run(session.edges.find)
    times["segment"] = driver.run(session.objects.find)
    times["table"] = driver.run(lambda: driver.step("Measure"))
    times["trace"] = driver.run(session.tracing.find)
    return times


def table(cases):
    from driving import Driver

    from structured_edges.warming import warm

    warm()
    driver = Driver()
    driver.viewer.add_points()  # under Mesa, napari can crash as it draws an emptied viewer
    driver.run(driver.open)
    for case in cases:
        arrays = scene(case)
        found = through_library(*arrays), through_command(*arrays), through_widgets(driver, arrays[2])
        row(case, *(" / ".join(f"{times[name]:.2g}" if name in times else "–" for times in found) for name in found[0]))
    driver.session.close(keep_unsaved=False)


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
