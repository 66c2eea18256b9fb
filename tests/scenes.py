"""Settings that train in a moment, and small tools that tests share."""

import numpy as np
from scipy import ndimage

import structured_edges as se

SMALL = {"preset": "quick", "patches": 6000, "views": 4, "refine_views": 4}
SMALL_PAPER = {"preset": "paper", "patches": 6000}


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
