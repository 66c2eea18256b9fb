"""Tables, exchange and scoring for 10,000 and 100,000 objects, in CPU seconds.

python benchmarks/tables.py
"""

import tempfile
import time
from contextlib import chdir

import numpy as np
from common import row
from skimage.measure import regionprops_table
from skimage.segmentation import relabel_sequential

import structured_edges as se
from structured_edges import synthetic

TILE = 256
PROPERTIES = [
    *("label", "centroid", "area", "equivalent_diameter_area", "perimeter_crofton", "solidity"),
    *("axis_major_length", "axis_minor_length", "orientation", "eccentricity"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
]


def tile_scene(repeats):
    """Return an image of small nuclei, its labels and its thin edges."""
    image, labels = synthetic.nuclei((TILE, TILE), 13)
    labels = relabel_sequential(labels)[0]
    offsets = labels.max() * np.arange(repeats**2, dtype=np.int32).reshape(repeats, repeats)
    offsets = offsets.repeat(TILE, axis=0).repeat(TILE, axis=1)
    edges = se.detect(image, "nuclei", nms=True)
    image, labels, edges = (np.tile(each, (repeats, repeats)) for each in (image, labels, edges))
    return image, (labels + offsets) * (labels > 0), edges


def time_jobs(repeats, with_peer):
    image, labels, edges = tile_scene(repeats)
    table = se.object_table(labels, image=image)
    found = np.roll(labels * (labels % 7 > 0), 2, axis=0)
    scoring = {"unpainted": "background", "threads": 1}
    jobs = {
        "`object_table`": lambda: se.object_table(labels, image=image),
        "`filter_objects`": lambda: se.filter_objects(labels, table, min_size=100),
        "`write_table`": lambda: se.write_table("a.csv", table),
        "Write ROIs": lambda: se.export_objects("a.zip", labels),
        "Read ROIs": lambda: se.read_annotation("a.zip", image),
        "Write GeoJSON": lambda: se.export_objects("a.geojson", labels, table=table),
        "Read GeoJSON": lambda: se.read_annotation("a.geojson", image),
        "`evaluate`, objects": lambda: se.evaluate(found, labels, objects=True, **scoring),
        "`evaluate`, edges at 99 thresholds": lambda: se.evaluate(edges, labels, **scoring),
    }
    if with_peer:
        jobs["scikit-image's `regionprops_table`"] = lambda: regionprops_table(labels, image, PROPERTIES)
    seconds = {}
    for name, job in jobs.items():
        start = time.process_time()
        job()
        seconds[name] = time.process_time() - start
    return len(table["label"]), seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        time_jobs(1, with_peer=True)  # compiles
        few, small = time_jobs(8, with_peer=True)
        many, large = time_jobs(25, with_peer=False)
    row("", f"{few:,} objects", f"{many:,} objects")
    row(*["---"] * 3)
    for name, seconds in small.items():
        row(name, f"{seconds:.2f}", f"{large[name]:.2f}" if name in large else "")
