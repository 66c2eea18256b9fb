"""Fit the scorer's network: two hidden layers, logistic loss, Adam."""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from structured_edges.forest.objects import Scorer

UNITS = (48, 16)
BATCH = 512
RATE = 4e-3
DECAY = 0.06
NOISE = 0.25
"""Added to the standardised features, so that the network does not learn each task by heart."""


def fit_network(features, targets, odds, steps, rng, units=UNITS):
    """Return a scorer for (candidate, feature) and (candidate, output). Candidates are drawn by their `odds`."""
    drawn = rng.choice(len(features), (steps, BATCH), p=odds / odds.sum())
    sample = features[drawn[:100].ravel()]
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    noise = rng.standard_normal((40 * BATCH, len(mean)), np.float32) * NOISE

    sizes = (len(mean), *units, targets.shape[1])
    layers = [np.float32(rng.normal(0, a**-0.5, (a + 1, b))) for a, b in pairwise(sizes)]
    momenta = [np.zeros_like(layer) for layer in layers]
    energies = [np.zeros_like(layer) for layer in layers]
    for step, batch in enumerate(drawn, 1):
        start = rng.integers(len(noise) - BATCH)
        values = [(features[batch] - mean) / spread + noise[start : start + BATCH]]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        error = (expit(values[-1] @ layers[-1][:-1] + layers[-1][-1]) - targets[batch]) / BATCH

        rate = RATE * min(step / 100, 1 - step / steps)
        for depth in reversed(range(len(layers))):
            gradient = np.vstack([values[depth].T @ error, error.sum(axis=0)])
            if depth:
                error = (error @ layers[depth][:-1].T) * (values[depth] > 0)
            momenta[depth] += 0.1 * (gradient - momenta[depth])
            energies[depth] += max(0.01, 1 / step) * (gradient**2 - energies[depth])
            layers[depth] -= rate * (momenta[depth] / (np.sqrt(energies[depth]) + 1e-7) + DECAY * layers[depth])

    # The first layer takes over the standardisation.
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Scorer(*layers)
