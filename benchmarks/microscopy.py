"""Default settings against a pixel classifier, with annotation as people make it. ODS within 2.3 pixels.

python benchmarks/microscopy.py            twelve objects, the same with a sloppy brush, and boundary strokes
python benchmarks/microscopy.py pictures   the synthetic samples from twelve objects, and two real ones
python benchmarks/microscopy.py volumes    three directions against one

The annotation is simulated from each set's own labels, in one square of its first training image.
"""

import sys

import numpy as np
import pixel_classifier
from common import DATA, IMAGES, distance_to_outline, dozen, row, split, timed, without_lines
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data
from skimage.color import label2rgb
from skimage.measure import label

import structured_edges as se
from structured_edges import synthetic

SETS = {
    "bbbc039": "background",
    "cornea_alizarine": "unlabelled",
    "dsb2018_histology": "background",
    "isbi2012": "boundary",
    "metal_grains": "boundary",
}
MEANING = {"unpainted": "unlabelled", "background_label": 1, "boundary_label": 2}
SIDE = 256


def annotations(labels, unpainted):
    """Yield each kind of annotation of one image."""
    regions = without_lines(labels) if unpainted == "boundary" else labels
    known = (
        ndimage.binary_erosion(labels > 0, iterations=3) if unpainted == "unlabelled" else np.ones(labels.shape, bool)
    )
    distance, (y, x) = distance_to_outline(regions), np.indices(labels.shape)
    busy = ndimage.uniform_filter(1.0 * (distance < 1) * known, SIDE, mode="constant")
    centre = np.array(np.unravel_index(busy.argmax(), busy.shape))
    square = known & (np.maximum(abs(y - centre[0]), abs(x - centre[1])) <= SIDE // 2)
    scribbles = square & (y % 64 < 7) & (distance > 3)

    objects = dozen(regions, centre)
    if unpainted == "background":
        objects[scribbles & (regions == 0)] = 1
    yield "twelve objects", objects

    sloppy, rng = objects * (objects == 1), np.random.default_rng(0)
    for value in range(3, objects.max() + 1):
        slip = ndimage.gaussian_filter(rng.standard_normal(labels.shape), 6)
        outside = ndimage.distance_transform_edt(objects != value) - ndimage.distance_transform_edt(objects == value)
        sloppy[outside - 0.5 * np.sign(outside) < (slip / slip.std()).clip(-2, 2)] = value
    yield "outlines off by 2", sloppy

    strokes = np.where(square & (y % 32 < 5) & (distance > 3), 1, 0)
    strokes[square & (distance <= 1) & ((y // 40 + x // 40) % 2 == 0)] = 2
    yield "boundary strokes", strokes


def sets():
    leads = {}
    for name, unpainted in SETS.items():
        (images, labels), (tests, truths) = (
            split(DATA / name, "train"),
            (each[:8] for each in split(DATA / name, "test")),
        )
        scoring = {"unpainted": "background", "mask": truths} if unpainted == "unlabelled" else {"unpainted": unpainted}

        def score(detect, tests=tests, truths=truths, scoring=scoring):
            seconds, edges = timed(lambda: [detect(image) for image in tests])
            return se.evaluate(edges, truths, tolerance=2.3, thresholds=49, **scoring).ods, seconds

        for kind, painted in annotations(labels[0], unpainted):
            training, forest = timed(se.train, images[0], painted, **MEANING)
            ours, seconds = score(lambda image, forest=forest: se.detect(image, forest, nms=True))
            plain, sharp = (
                score(lambda image, f=forest, s=steps: se.detect(image, f, nms=True, sharpen=s))[0] for steps in (0, 2)
            )
            theirs, their_seconds = score(pixel_classifier.train(images[0], painted, **MEANING))
            leads.setdefault(kind, []).append(ours - theirs)
            row(
                name,
                kind,
                ours,
                theirs,
                f"{ours - theirs:+.3f}",
                f"{sharp - plain:+.3f}",
                f"{training:.1f} s",
                f"{their_seconds / seconds:.0f}×",
            )
    for kind, each in leads.items():
        print(f"{kind}: mean lead {np.mean(each):+.3f}, worst {min(each):+.3f}")


def pictures():
    figure = Figure((12, 12), layout="constrained")
    rows = figure.subplots(4, 4)
    colours = np.random.default_rng(0).uniform(0.2, 1, (200, 3))
    kinds = {synthetic.tissue: "background", synthetic.nuclei: "background", synthetic.grains: "boundary"}
    shown = []
    for make, unpainted in kinds.items():
        (image, labels), (other, truth) = make(), make(seed=1)
        painted = next(annotations(labels, unpainted))[1]
        forest = se.train(image, painted, **MEANING)
        print(make.__name__, se.evaluate(other, truth, forest=forest, unpainted=unpainted, tolerance=2.3))
        shown += [
            ("Painted", label2rgb(painted, (image / np.percentile(image, 99.8)).clip(0, 1), alpha=0.4)),
            ("Another image", (other / np.percentile(other, 99.8)).clip(0, 1)),
            ("Its edges", 1 - se.detect(other, forest)),
            ("Its objects", label2rgb(se.segment(other, forest), colors=colours)),
        ]
    shown += [
        ("scikit-image's coffee", data.coffee()),
        ('Its edges by "natural"', 1 - se.detect(data.coffee(), "natural", multiscale=True)),
        ("scikit-image's coins", data.coins()),
        ('Its objects by "nuclei"', label2rgb(se.segment(data.coins(), "nuclei"), colors=colours)),
    ]
    for axes, (title, picture) in zip(rows.flat, shown, strict=True):
        axes.imshow(picture, "gray")
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(IMAGES / "samples.jpg", dpi=80)


def volumes():
    (image, labels), (other, truth) = (
        [each[::2] for each in synthetic.tissue((96, 160, 160), 32, seed)] for seed in (0, 1)
    )
    cases = {"synthetic tissue": (image, labels * (np.arange(48) % 12 == 6)[:, None, None], other, truth, 2)}
    (image,), (labels,) = split(DATA / "embryo_nuclei_3d", "train")
    cases["embryo_nuclei_3d"] = image, labels, *(each[0] for each in split(DATA / "embryo_nuclei_3d", "test")), 2.18
    for name, (image, labels, other, truth, step) in cases.items():
        for volume in (False, True):
            options = {"volume": volume, "pixel_size": (step, 1, 1)}
            forest = se.train(image, labels, unpainted="background", **options)
            edges, objects = se.detect(other, forest, **options), se.segment(other, forest, **options)
            scoring = {"unpainted": "background", "tolerance": 2.3, "nms": True, "thresholds": 33}
            across = se.evaluate(edges, truth, **scoring).ods
            along = se.evaluate(edges.swapaxes(0, 1)[::4], truth.swapaxes(0, 1)[::4], **scoring).ods
            true = label(truth, connectivity=1)
            shared = np.zeros((objects.max() + 1, true.max() + 1))
            np.add.at(shared, (objects, true), 1)
            matched = (3 * shared > shared.sum(axis=0) + shared.sum(axis=1)[:, None])[1:, 1:].sum()
            f1 = 2 * matched / (objects.max() + (np.bincount(true.ravel())[1:] > 8).sum())
            row(name, "volume" if volume else "slices", across, along, f1 if volume else "")


if __name__ == "__main__":
    {"": sets, "pictures": pictures, "volumes": volumes}.get("".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
