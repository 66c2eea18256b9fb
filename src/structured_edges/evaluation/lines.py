"""Traced lines against people's centre lines: where they lie, how long they are, and in how many pieces."""

import cv2
import numpy as np

from ..runtime.workers import Workers
from .boundaries import BoundaryMatcher
from .scores import LineScores


def score_lines(mask: np.ndarray, matcher: BoundaryMatcher, workers: Workers) -> LineScores:
    """Score the mask of one slice's lines, as far as the annotation is known there."""
    recalled, true, right, predicted = matcher.counts(mask, np.array([0.5]), workers)[0].tolist()
    truths = [matcher.grid.unpack(bitmap) for bitmap in matcher.lines]
    return LineScores(
        recalled,
        true,
        right,
        predicted,
        true_length=true / len(truths),
        pieces=_count_pieces(mask & matcher.scored),
        true_pieces=float(np.mean([_count_pieces(truth) for truth in truths])),
        slices=1,
    )


def _count_pieces(mask: np.ndarray) -> int:
    return cv2.connectedComponents(np.ascontiguousarray(mask, np.uint8))[0] - 1
