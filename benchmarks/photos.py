"""The paper's results on photographs.

python benchmarks/photos.py table      the bundled forest and Canny on the BSDS500 test split
python benchmarks/photos.py paper      train with preset="paper": time, memory, accuracy and frames a second
python benchmarks/photos.py sweeps     the paper's parameters on the validation split, as a figure
python benchmarks/photos.py scoring    the time to score the test split, beside pyEdgeEval if it is installed
"""

import sys
from functools import partial

import numpy as np
from common import DATA, IMAGES, median_seconds, peak_gigabytes, photographs, row, timed, train_on_photographs
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import color, feature

import structured_edges as se
from structured_edges.files.formats import read_labels

VARIANTS = {"SE": (0, False), "SE+SH": (2, False), "SE+MS": (0, True), "SE+MS+SH": (2, True)}
SWEEPS = {
    "m (code_bits)": ("code_bits", [2, 16, 64, 256]),
    "k (classes)": ("classes", [2, 4, 16]),
    "classes by": ("discretise", ["signs", "kmeans"]),
    "gain": ("criterion", ["gini", "entropy"]),
    "trees that vote": ("voters", [1, 2, 4, 8]),
    "depth": ("max_depth", [4, 8, 16, 64]),
    "patches a tree": ("patches", [10_000, 100_000, 400_000]),
    "sharpening steps": ("sharpen", [0, 1, 2]),
}


def report(forest, names):
    images, truths = photographs("test")
    for name in names:
        options = dict(zip(("sharpen", "multiscale"), VARIANTS[name], strict=True))
        scores = se.evaluate(images, truths, forest=forest, **options)
        seconds = median_seconds(
            lambda options=options: [se.detect(each, forest, **options) for each in images[:10]], 3
        )
        row(name, scores.ods, scores.ois, scores.ap, scores.r50, round(10 / seconds))


def canny(image):
    """Return Canny's thin edges, each at the highest threshold that hysteresis keeps it for."""
    grey = color.rgb2gray(image)
    smooth = ndimage.gaussian_filter(grey, 2)
    slope = np.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1))
    slope *= feature.canny(grey, 2, 0, 0, mode="reflect") / slope.max()
    edges = np.zeros(grey.shape)
    for high in np.arange(1, 34) / 34:
        chains, _ = ndimage.label(slope >= 0.4 * high, np.ones((3, 3)))
        edges[np.isin(chains, chains[slope >= high])] = high + 1e-4
    return edges


def table():
    report(se.load("natural"), VARIANTS)
    images, truths = photographs("test")
    scores = se.evaluate([partial(canny, image) for image in images], truths, thresholds=33)
    row("Canny", scores.ods, scores.ois, scores.ap, scores.r50, "")


def paper():
    se.train(np.eye(40), np.eye(40), unpainted="background", preset="paper", trees=1)
    seconds, forest = timed(train_on_photographs, preset="paper")
    nodes = len(forest.trees.node_next)
    print(f"Read and trained in {seconds:.0f} s, with at most {peak_gigabytes():.2f} GB; {nodes:,} nodes")
    report(forest, ["SE", "SE+SH", "SE+MS+SH"])


def sweeps():
    (images, paths), validation = photographs("train"), photographs("val")
    labels, base = [read_labels(path) for path in paths], se.Settings(patches=100_000)
    first = se.train(images, labels, unpainted="background", preset="paper", patches=base.patches)
    known, figure = {}, Figure((11, 5), layout="constrained")
    for axes, (title, (name, values)) in zip(figure.subplots(2, 4, sharey=True).flat, SWEEPS.items(), strict=True):
        for value in values:
            if (settings := base.changed(**{name: value})) in known:
                continue
            forest = first.with_values(**{name: value})
            if name not in ("voters", "sharpen") and settings != base:
                forest = se.train(
                    images, labels, unpainted="background", preset="paper", **{"patches": base.patches, name: value}
                )
            known[settings] = se.evaluate(*validation, forest=forest, thresholds=33).ods
        scores = [known[base.changed(**{name: value})] for value in values]
        row(title, *(f"{value}: {score:.3f}" for value, score in zip(values, scores, strict=True)))
        axes.plot(list(map(str, values)), scores, "o-")
        axes.set(title=title, ylabel="ODS" * axes.get_subplotspec().is_first_col())
        axes.grid(alpha=0.3)
    figure.savefig(IMAGES / "sweeps.png", dpi=80)


def scoring():
    images, truths = photographs("test")
    edges = [se.detect(image, "natural", sharpen=2, nms=True) for image in images]
    se.evaluate(edges[:1], truths[:1])
    print(f"200 images at 99 thresholds: {timed(se.evaluate, edges, truths)[0]:.1f} s")
    if (checks := DATA.parent / "checks").is_dir():
        sys.path.append(str(checks))
        from scoring import boundary_counts

        def checked(count):
            for each, path in zip(edges[:count], truths, strict=False):
                annotators = [lines > 0 for lines in read_labels(path, "Boundaries")]
                boundary_counts(each, annotators, 0.0075 * np.hypot(*each.shape))

        checked(1)
        peer, ours = timed(checked, 20)[0], timed(se.evaluate, edges[:20], truths[:20], threads=1)[0]
        print(f"20 images on one thread: {ours:.2f} s, and checks/scoring.py {peer:.1f} s: {peer / ours:.1f}× as fast")
    try:
        from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts as theirs
    except ImportError:
        return
    levels = np.arange(1, 100) / 100
    peer = sum(
        timed(theirs, levels, each, read_labels(path, "Boundaries"))[0]
        for each, path in zip(edges[:2], truths, strict=False)
    )
    ours = timed(se.evaluate, edges[:2], truths[:2], threads=1)[0]
    print(f"2 images on one thread: {ours:.2f} s, and pyEdgeEval {peer:.1f} s: {peer / ours:.0f} times as fast")


if __name__ == "__main__":
    {"table": table, "paper": paper, "sweeps": sweeps, "scoring": scoring}.get(
        "".join(sys.argv[1:]), partial(sys.exit, __doc__)
    )()
