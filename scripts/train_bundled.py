"""Train a bundled forest, and write it into the package.

python scripts/train_bundled.py natural BSDS500_FOLDER
python scripts/train_bundled.py nuclei BBBC039_FOLDER
"""

import argparse
from pathlib import Path

import structured_edges as se
from structured_edges.files.formats import read_labels
from structured_edges.files.pairing import pair_files

FORESTS = Path(__file__).resolve().parents[1] / "src/structured_edges/forests"


def read(images, labels):
    pairs = pair_files(images, labels).pairs
    return [se.read_image(image).data for image, _ in pairs], [read_labels(path) for _, path in pairs]


def natural(folder):
    train, val = (read(folder / "images" / split, folder / "groundTruth" / split) for split in ("train", "val"))
    forest = se.train(train[0] + val[0], train[1] + val[1], unpainted="background", preset="photos")
    # The best threshold on the validation split, for this recipe trained without it.
    return forest.with_values(threshold=0.24, merge=0.3, min_size=100)


def nuclei(folder):
    images, labels = read(folder / "train/images", folder / "train/labels")
    effort = {"patches": 100_000, "refine_megapixels": 100, "refine_passes": 1}
    return se.train(images, labels, unpainted="background", **effort).with_values(finds_size=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=["natural", "nuclei"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    trained = {"natural": natural, "nuclei": nuclei}[arguments.name](arguments.folder)
    trained.save(FORESTS / f"{arguments.name}.forest")
    print(trained.describe())
