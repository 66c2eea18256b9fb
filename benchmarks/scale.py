"""Large images, many files and several processes, each as a ratio to the library in memory.

python benchmarks/scale.py zarr | objects | volume | linear | scoring | files | cluster [SIDE]
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir

import numpy as np
import tifffile
import zarr
from common import median_seconds, row, timed

import structured_edges as se
from structured_edges import synthetic

TILE = synthetic.nuclei((1024, 1024))[0]


def command(*words):
    """Return the seconds and the peak gigabytes of the command. A small parent starts it, as it would inherit ours."""
    script = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
    seconds, said = timed(
        subprocess.check_output, [sys.executable, "-c", script, sys.executable, "-m", "structured_edges", *words]
    )
    return seconds, int(said.split()[-1]) * (1 if sys.platform == "darwin" else 1024) / 1e9


def stored(side):
    array = zarr.create_array("in.zarr", shape=(side, side), dtype="u2", chunks=TILE.shape)
    for top in range(0, side, len(TILE)):
        array[top : top + len(TILE)] = np.tile(TILE, side // len(TILE))


def to_zarr(side=32_768):
    stored(side)
    image = np.tile(TILE, (8, 8))
    in_memory = image.size / median_seconds(lambda: se.detect(image, "nuclei"), 2)
    seconds, gigabytes = command("detect", "in.zarr", "--forest", "nuclei", "-o", "out.zarr")
    row(
        f"{seconds:.0f} s",
        f"{gigabytes:.2f} GB",
        f"{side**2 / seconds / in_memory:.0%} of {in_memory / 1e6:.1f} megapixels a second",
    )


def segment_stored(pixels, sample, forest, *words, **options):
    """Segment in.zarr to zarr with its table, beside the same work on a sample in memory."""

    def work():
        objects, confidence = se.find_objects(sample, forest, **options)
        se.write_table("sample.csv", se.object_table(objects, image=sample, confidence=confidence, **options))

    in_memory = sample.size / median_seconds(work, 2)
    seconds, gigabytes = command("segment", "in.zarr", "--forest", forest, "--table", "-o", "out.zarr", *words)
    with open("out.csv") as table:
        count = sum(1 for _ in table) - 1
    share = pixels / seconds / in_memory
    row(f"{count:,} objects", f"{seconds:.0f} s", f"{gigabytes:.2f} GB", f"{share:.0%} of the speed in memory")


def objects(side=32_768):
    stored(side)
    segment_stored(side**2, np.tile(TILE, (4, 4)), "nuclei")


def volume(side=1024):
    block, labels = synthetic.nuclei((128, 128, 128))
    se.train(block, labels * (np.arange(128) % 32 == 16)[:, None, None], unpainted="background", volume=True).save("v")
    array = zarr.create_array("in.zarr", shape=(256, side, side), dtype="u2", chunks=block.shape)
    for top in range(0, side, 128):
        array[:, top : top + 128] = np.tile(block, (2, 1, side // 128))
    segment_stored(array.size, np.tile(block, (1, 3, 3)), "./v", "--volume", volume=True)


def linear():
    for repeats in (2, 6, 20):
        image = np.tile(TILE, (repeats, repeats))
        seconds = median_seconds(lambda image=image: se.detect(image, "nuclei"), 3 if repeats == 2 else 1)
        row(f"{image.size / 1e6:.0f} megapixels", f"{seconds:.1f} s", f"{seconds / image.size * 1e9:.0f} ns a pixel")


def scoring():
    labels = synthetic.nuclei(TILE.shape)[1]
    edges = se.detect(TILE, "nuclei", nms=True)
    se.evaluate(edges, labels, unpainted="background")
    for repeats in (1, 2, 4, 8):
        tiled = [np.tile(each, (repeats, repeats)) for each in (edges, labels)]
        seconds = [timed(se.evaluate, *tiled, unpainted="background", tolerance=each)[0] for each in (2.3, None)]
        row(f"{len(tiled[0])}²", *(f"{each:.2f} s, {each / tiled[0].size * 1e9:.0f} ns a pixel" for each in seconds))


def files():
    images = [np.roll(TILE, 7 * number)[:256, :256].copy() for number in range(1000)]
    library = timed(lambda: [se.detect(image, "nuclei") for image in images])[0]
    for count in (100, 1000):
        os.mkdir(f"in{count}")
        for number, image in enumerate(images[:count]):
            tifffile.imwrite(f"in{count}/{number}.tif", image)
        seconds, gigabytes = command("detect", f"in{count}", "--forest", "nuclei", "-o", f"out{count}")
        row(
            count,
            f"{seconds:.1f} s",
            f"{gigabytes:.2f} GB",
            f"{library * count / 1000 / seconds:.0%} of the library, start-up and files included",
        )


def cluster(side=12_288):
    from distributed import Client

    stored(side)
    seconds = {}
    for workers in (1, 2):
        with Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
            client.run(se.segment, TILE[:64], "nuclei")
            seconds[workers], report = timed(se.process, "in.zarr", "nuclei", f"out{workers}.zarr", objects=True)
            assert not report.failed, report
    row(f"one worker {seconds[1]:.1f} s", f"two {seconds[2]:.1f} s", f"{seconds[1] / seconds[2]:.2f}×")


if __name__ == "__main__":
    se.detect(TILE, "nuclei")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        runs = {"zarr": to_zarr} | {run.__name__: run for run in (objects, volume, linear, scoring, files, cluster)}
        name, *sides = sys.argv[1:] or [""]
        runs.get(name, lambda: sys.exit(__doc__))(*map(int, sides))
