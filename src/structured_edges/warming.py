"""Run the kernels once. ``python -m structured_edges.warming`` fills numba's cache, for instance in a container."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from operator import call
from typing import Any

import numpy as np

from .api.detection import detect
from .api.evaluation import evaluate
from .api.segmentation import segment
from .api.training import train
from .forest.loading import load
from .forest.maps import Maps
from .runtime.compiling import is_cached
from .runtime.simd import SIDE
from .runtime.workers import Progress, Workers, count_threads
from .segmentation.selection.candidates import select_objects
from .settings import PRESETS
from .training import growing

ROWS, COLUMNS = np.indices((64, 64)) // 12
LABELS = (ROWS * 8 + COLUMNS) * ((ROWS + COLUMNS) % 2)
IMAGE = (LABELS > 0).astype(np.float32)


def warm(progress: Progress | None = None) -> None:
    """Compile or load what a first training and its objects need. Other kernels compile on first use."""
    small: dict[str, Any] = {"patches": 200, "trees": 4, "views": 1, "refine_views": 1, "near_pairs": 9, "far_pairs": 9}
    forest = train(IMAGE, LABELS, unpainted="background", preset="quick", scale=1.2, progress=progress, **small)
    segment(IMAGE, forest, sharpen=2, progress=progress)
    detect(IMAGE, "natural", nms=True, progress=progress)


def _compile_growing() -> None:
    codes = np.zeros((1, SIDE), np.uint16)
    nowhere = np.zeros((1, 2), np.int64)
    rng = np.random.default_rng(0)
    growing.grow_tree(
        np.zeros(1, np.int16), nowhere[0, :1], nowhere, (codes, codes), PRESETS["auto"], rng, Workers().stop
    )


def _compile_matching() -> None:
    evaluate(LABELS, LABELS, unpainted="background", objects=True, tolerance=2)


def _compile_detection() -> None:
    detect(IMAGE, "nuclei", nms=True, sharpen=2, multiscale=True)


def _compile_selection() -> None:
    select_objects(Maps(1 - IMAGE, IMAGE), (1, 1), load("nuclei"), Workers(1))


if __name__ == "__main__":
    # A process compiles one kernel at a time. These four parts share few kernels, and take about as long as each other.
    parts = [_compile_matching, _compile_growing, _compile_detection, _compile_selection]
    if not is_cached(growing._grow):
        with ProcessPoolExecutor(min(len(parts), count_threads(None)), get_context("spawn")) as pool:
            list(pool.map(call, parts))
    warm()
