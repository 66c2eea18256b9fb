"""Run every kernel once. ``python -m structured_edges.warming`` fills numba's cache, for instance in a container."""

from typing import Any

import numpy as np

from .api.detection import detect
from .api.segmentation import segment
from .api.training import train
from .runtime.workers import Progress


def warm(progress: Progress | None = None) -> None:
    """Compile or load what microscopy and the bundled forests need. The paper's kind of leaf compiles on first use."""
    y, x = np.indices((64, 64)) // 12
    labels = (y * 8 + x) * ((y + x) % 2)
    image = np.float32(labels > 0)
    small: dict[str, Any] = {"patches": 200, "trees": 4, "views": 1, "refine_views": 1, "near_pairs": 9, "far_pairs": 9}
    forest = train(image, labels, unpainted="background", preset="quick", scale=1.2, progress=progress, **small)
    segment(image, forest, sharpen=2, progress=progress)
    detect(image, "natural", nms=True, progress=progress)


if __name__ == "__main__":
    warm()
