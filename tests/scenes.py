"""Settings that train in a moment, and small tools that tests share."""

import numpy as np
from scipy import ndimage

import structured_edges as se

SMALL = {"preset": "quick", "patches": 6000, "views": 4, "refine_views": 4}
SMALL_PAPER = {"preset": "paper", "patches": 6000}
INNER = np.s_[..., 12:-12, 12:-12]
"""The part of an image in which filters are meaningful."""


def ods(forest, image, labels, unpainted="background", tolerance=2, **options):
    edges = se.detect(image, forest, nms=True, **options)
    return se.evaluate(edges, labels, unpainted=unpainted, tolerance=tolerance, thresholds=19).ods


def same(first, second):
    return first.digest() == second.digest()


def central(labels, count):
    """Return the objects nearest the middle, numbered from 3."""
    ids = np.unique(labels[labels > 0])
    centres = np.array(ndimage.center_of_mass(labels > 0, labels, ids))
    painted = np.zeros_like(labels)
    for value, chosen in enumerate(ids[np.argsort(np.hypot(*(centres - np.array(labels.shape) / 2).T))[:count]], 3):
        painted[labels == chosen] = value
    return painted


def smooth_noise(rng, *shape):
    return ndimage.gaussian_filter(rng.random(shape, np.float32), 1.5, axes=(-2, -1))


def pack_bitmasks(bits):
    """Turn bool (n, 256) or (n, 16, 16) into uint16 (n, 16)."""
    return np.packbits(bits, axis=-1, bitorder="little").reshape(len(bits), -1).view(np.uint16)


def object_f1(found, truth):
    """Return the F1 of two label images, whose objects match at an intersection over union above a half."""
    found, truth = (np.unique(np.append(0, each), return_inverse=True)[1][1:] for each in (found, truth))
    pairs, shared = np.unique(found * (truth.max() + 1) + truth, return_counts=True)
    first, second = np.divmod(pairs, truth.max() + 1)
    matches = (3 * shared > np.bincount(found)[first] + np.bincount(truth)[second]) & (first > 0) & (second > 0)
    return 2 * matches.sum() / (found.max() + truth.max())
