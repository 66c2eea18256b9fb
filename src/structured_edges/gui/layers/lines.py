"""Traced lines as a Vectors layer, which napari draws at once where a Shapes layer of as many takes many seconds."""

from typing import Any

import numpy as np
from napari.layers import Vectors

from ..session.state import Result

COLOURS = np.array(
    [(1, 0.85, 0, 1), (0, 0.9, 1, 1), (1, 0.3, 0.8, 1), (0.4, 1, 0.3, 1), (1, 0.5, 0.1, 1), (0.6, 0.6, 1, 1)]
)
"""Lines take these in turn, so that it shows where one ends and the next begins."""
SCREEN_WIDTH = 2
"""Lines are about this many screen pixels wide at any zoom."""


def add_lines(viewer: Any, result: Result, options: dict[str, Any]) -> Vectors:
    axes = result.data.shape[-1]
    layer = viewer.add_vectors(np.zeros((0, 2, axes)), vector_style="line", opacity=1, **options)
    fit_width(viewer, layer)
    draw_lines(layer, result)
    return layer


def draw_lines(layer: Vectors, result: Result) -> None:
    assert result.owners is not None
    with layer.events.blocker_all():  # or napari would draw them once more, in the old colours
        layer.data = result.data
        if len(result.data):
            layer.edge_color = COLOURS[result.owners % len(COLOURS)]
    layer.refresh()


def fit_width(viewer: Any, layer: Vectors) -> None:
    """Suit the width to the zoom. napari builds all the lines anew for that, so it goes by factors of two."""
    pixels = SCREEN_WIDTH / (viewer.scene.camera.zoom * abs(layer.scale[-1]))
    width = 2.0 ** round(np.log2(pixels))
    if layer.visible and width != layer.edge_width:
        layer.edge_width = width
