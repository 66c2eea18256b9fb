"""Write the synthetic images and labels in sample_data."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

from structured_edges import synthetic

FOLDER = Path(__file__).resolve().parents[1] / "sample_data"

if __name__ == "__main__":
    for make in (synthetic.tissue, synthetic.nuclei, synthetic.grains):
        image, labels = make()
        iio.imwrite(FOLDER / f"{make.__name__}.png", image)
        iio.imwrite(FOLDER / f"{make.__name__}_labels.png", labels.astype(np.uint16))
