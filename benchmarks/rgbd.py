"""RGB, depth and RGB-D, and the bundled "natural" forest across data sets, scored where the labels are not 0.

python benchmarks/rgbd.py [FOLDER]

FOLDER has train and test, each with images (R, G, B, depth) and labels.
"""

import sys
from pathlib import Path

from common import DATA, row, split

import structured_edges as se

KINDS = {"RGB": (slice(3), None), "Depth": (slice(3, 4), 0), "RGB-D": (slice(4), 3)}

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else DATA / "mosd_rgbd"
    (images, labels), (tests, truths) = split(folder, "train"), split(folder, "test")
    common = {"unpainted": "background", "channel_axis": -1}

    def report(name, forest, channels):
        inputs = [image[..., channels] for image in tests]
        scores = se.evaluate(
            inputs, truths, mask=truths, forest=forest, sharpen=2, multiscale=True, objects=False, **common
        )
        row(name, scores.ods, scores.ois, scores.ap)

    for preset, settings in (("photos", {"patches": 100_000, "refine_views": 8}), ("paper", {"patches": 200_000})):
        for kind, (channels, depth) in KINDS.items():
            inputs = [image[..., channels] for image in images]
            forest = se.train(inputs, labels, mask=labels, depth_channel=depth, preset=preset, **settings, **common)
            report(f"{kind}, {preset}", forest, channels)
    report("RGB, natural", "natural", slice(3))
