"""The small neural network that gives each candidate its chance of being an object."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from ...forest.objects import Scorer
from ...runtime.compiling import f32, kernel

MATCHES = (0.5, 0.75)
"""The outputs are the log-odds that a candidate has more than these intersections over union with an object."""
MATCH_SOFTNESS = 0.04
WEIGHT_PENALTY, BIAS_PENALTY = 30.0, 10.0
"""How firmly adaptation holds on to the bundled last layer."""
NEWTON_STEPS = 5
DAMPING = 0.02
BUNDLED = Path(__file__).parents[2] / "forests"


@cache
def load_bundled_scorer(kind: str) -> Scorer:
    """Return the scorer of "objects" that every training starts from, or that of the borders in "volumes"."""
    with np.load(BUNDLED / f"{kind}_scorer.npz") as arrays:
        return Scorer(**arrays)


def compute_hidden(scorer: Scorer, features: np.ndarray) -> np.ndarray:
    """Return the last hidden layer, (candidate, unit)."""
    return apply_layer(apply_layer(features, scorer.first_layer, 0), scorer.second_layer, 0)


def compute_chances(scorer: Scorer, hidden: np.ndarray) -> np.ndarray:
    """Return (candidate, match), the chance of each of `MATCHES`."""
    return expit(apply_layer(hidden, scorer.last_layer, -np.inf))


def draw_targets(ious: np.ndarray) -> np.ndarray:
    """Return what the outputs should be for candidates with these intersections over union. A near miss counts half."""
    return expit((ious[:, None] - MATCHES) / MATCH_SOFTNESS).astype(np.float32)


def adapt_scorer(scorer: Scorer, hidden: np.ndarray, ious: np.ndarray, weights: np.ndarray) -> Scorer:
    """Move the last layer towards what fits some candidates, by ridge logistic regression.

    A few candidates mostly shift the biases. Thousands also change what the hidden units count for.
    """
    if not len(ious):
        return scorer
    mean = np.average(hidden, axis=0, weights=weights)
    inputs = np.column_stack([hidden - mean, np.ones(len(hidden))])
    penalty = np.diag([*[WEIGHT_PENALTY] * len(mean), BIAS_PENALTY])
    layer = scorer.last_layer.copy()
    starts = apply_layer(hidden, layer, -np.inf)
    for output, (start, target) in enumerate(zip(starts.T, draw_targets(ious).T, strict=True)):
        change = np.zeros(inputs.shape[1])
        for _ in range(NEWTON_STEPS):
            # Unlike BLAS, einsum gives the same bits whatever the number of threads.
            chances = expit(start + np.einsum("ci,i->c", inputs, change))
            slope = np.einsum("ci,c->i", inputs, weights * (target - chances)) - penalty @ change
            curvatures = weights * (chances * (1 - chances) + DAMPING)
            change += np.linalg.solve(np.einsum("ci,cj->ij", inputs * curvatures[:, None], inputs) + penalty, slope)
        layer[:-1, output] += change[:-1]
        layer[-1, output] += change[-1] - mean @ change[:-1]
    return scorer._replace(last_layer=layer)


def apply_layer(inputs: np.ndarray, layer: np.ndarray, floor: float) -> np.ndarray:
    """Return ``maximum(inputs @ layer[:-1] + layer[-1], floor)``.

    Unlike BLAS, this gives a row the same bits whatever rows come with it, and starts no threads.
    """
    out = np.empty((len(inputs), layer.shape[1]), np.float32)
    _apply_layer(inputs, layer, f32(floor), out)
    return out


@kernel
def _apply_layer(inputs: np.ndarray, layer: np.ndarray, floor: float, out: np.ndarray) -> None:
    count, units = inputs.shape[1], layer.shape[1]
    for row in range(len(inputs)):
        for unit in range(units):
            out[row, unit] = layer[count, unit]
        for source in range(count):
            value = inputs[row, source]
            if value != 0:
                for unit in range(units):
                    out[row, unit] += value * layer[source, unit]
        for unit in range(units):
            out[row, unit] = max(out[row, unit], floor)
