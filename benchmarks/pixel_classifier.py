"""The peer: a random forest on filter responses at each pixel, in the manner of ilastik. It needs scikit-learn."""

import numpy as np
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import structured_edges as se
from structured_edges.annotation.ground_truth import Meaning, interpret_labels, mark_outlines


def features(image):
    image = np.atleast_3d(image).astype(np.float32)
    low, high = np.percentile(image, [0.5, 99.8], axis=(0, 1)).astype(np.float32)
    scaled = ((image - low) / (high - low + 1e-6)).clip(0, 2)
    return multiscale_basic_features(scaled, channel_axis=-1, sigma_min=0.7, sigma_max=11.2, num_sigma=5)


def train(image, labels, **meaning):
    """Learn from the same reading of the labels as ours. Return a function from an image to its thinned edges."""
    truth, rng = interpret_labels(labels, Meaning(**meaning)), np.random.default_rng(0)
    boundary = mark_outlines(truth.regions) | ndimage.binary_dilation(truth.lines)
    places = [
        rng.permutation(np.flatnonzero(marks & truth.known))[:most]
        for marks, most in ((boundary, 21_000), (~boundary, 39_000))
    ]
    chosen = np.concatenate(places)
    forest = RandomForestClassifier(100, min_samples_leaf=2, n_jobs=-1, random_state=0)
    forest.fit(features(image).reshape(boundary.size, -1)[chosen], boundary.ravel()[chosen])

    def detect(image):
        table = features(image)
        probabilities = forest.predict_proba(table.reshape(-1, table.shape[-1]))[:, 1].reshape(table.shape[:2])
        return se.nms(ndimage.gaussian_filter(probabilities, 0.7))

    return detect
