"""Seeded random shapes and settings. CI also runs these with bounds checks, and for a CPU without vector extensions."""

import numpy as np
import pytest

import structured_edges as se
from structured_edges import synthetic
from structured_edges.api.detection import plan_detection
from structured_edges.detection.pipeline import compute_box
from structured_edges.runtime.workers import Workers

pytestmark = pytest.mark.kernel


def random_settings(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    shrink, size, leaves = pick(1, 2), pick(2, 4, 8, 12, 16), pick("mean", "medoid")
    strides = [stride for stride in (1, 2, 4, 8) if stride % shrink == 0 and size % stride == 0]
    return {
        "preset": pick("paper", "quick"),
        "scale": pick(0.1, 0.6, 1, 1, 2.3),
        "shrink": shrink,
        "label_size": size,
        "stride": pick(*strides),
        "double_stride": pick(*strides),
        "leaves": leaves,
        "refine": pick(0, 20) * (leaves == "mean"),
        "trees": pick(1, 4, 8),
        "voters": pick(1, 4, 64) if leaves == "mean" else pick(1, 3, 64),
        "patches": pick(100, 700),
        "patch_size": pick(4, 17, 64),
        "grid_cells": pick(0, 3),
        "near_pairs": pick(0, 50),
        "far_pairs": pick(0, 50),
        "orientations": pick(0, 8),
        "gradient_blurs": pick((), (0, 8)),
        "hessian_blurs": pick((), (0, 8)),
        "norm_radius": pick(0, 8),
        "fine_blur": pick(0, 4),
        "coarse_blur": pick(0, 8),
        "smooth": pick(0, 1, 8),
        "code": pick("pairs", "outline"),
        "code_bits": pick(1, 77),
        "classes": pick(2, 5, 32),
        "components": pick(1, 8),
        "discretise": pick("signs", "kmeans", "none"),
        "min_leaf": pick(1, 8, 10_000),
        "max_depth": pick(1, 64),
        "views": pick(1, 4),
        "refine_views": pick(1, 3),
        "turn": pick("mirror", "square", "free"),
        "jitter": pick(0, 1),
        "colour": pick("luv", "separate"),
        "node_features": pick(0, 1, 30),
        "unpainted": pick("background", "boundary", "unlabelled"),
    }


@pytest.mark.parametrize("seed", range(40))
def test_any_settings_train_save_and_detect_without_seams(seed, tmp_path):
    rng = np.random.default_rng(seed)
    settings, channels = random_settings(rng), int(rng.choice([1, 2, 3, 4, 6]))
    scene, labels = synthetic.nuclei(tuple(rng.integers(30, 110, 2)), 14, seed)
    if settings["unpainted"] == "boundary":
        labels = synthetic.grains(labels.shape, 14, seed)[1]
    depth = {"depth_channel": int(rng.integers(channels))} if rng.random() < 0.3 else {}
    forest = se.train(scene[..., None] * rng.random(channels), labels, channel_axis=-1, **settings, **depth)
    forest.save(tmp_path / "f")

    image = rng.random((*rng.integers(1, 130, 2), channels))
    image[rng.random(image.shape) < rng.choice([0, 0.02])] = np.nan
    options = {
        "channel_axis": -1,
        "multiscale": bool(rng.integers(2)),
        "sharpen": int(rng.integers(3)),
        "nms": bool(rng.integers(2)),
    }
    edges = se.detect(image, se.load(tmp_path / "f"), **options)
    assert edges.shape == image.shape[:2]
    assert 0 <= edges.min() <= edges.max() <= 1
    box = tuple(slice(start := int(rng.integers(n)), int(rng.integers(start, n)) + 1) for n in edges.shape)
    np.testing.assert_allclose(
        compute_box(*plan_detection(image, forest, **options), box, Workers(1))[0], edges[box], atol=1e-5
    )
    labels, confidence = se.find_objects(image, forest, channel_axis=-1)
    assert labels.shape == edges.shape
    assert np.setdiff1d(labels, [0]).tolist() == list(range(1, len(confidence)))
