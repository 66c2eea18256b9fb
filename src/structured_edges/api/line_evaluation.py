"""The lines that `evaluate` scores."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..forest.model import Forest
from ..image.arrays import Array, Index
from ..image.image import Image
from ..image.stack import Stack
from ..image.windows import Window
from ..lines.curves import Curves
from ..lines.drawing import draw_pixels, list_pixels
from ..lines.layout import Layout
from ..lines.result import Lines
from ..runtime.workers import Workers
from .detection import plan_detection
from .line_sources import LineSource
from .line_steps import trace_slice

DrawLines = Callable[[Index, Workers], np.ndarray]
"""Returns the mask of the lines in one slice."""


def trace_with_forest(image: Image | Array, forest: Forest, **options: Any) -> DrawLines:
    """Trace each slice when it is asked for, as `trace` does by default. The `options` are those of `detect`."""
    detection, stack = plan_detection(image, forest, **options)
    return _trace_on_demand(LineSource.from_detection(detection, stack, Layout.of(stack, stack.box, image)))


def trace_edge_map(stack: Stack, workers: Workers) -> DrawLines:
    """Do the same for an edge map. One that was saved in colour has the same values in every channel."""
    grey = replace(stack, data=stack.data[..., :1])
    # A map without any strong edge is no error here: it is to be scored.
    return _trace_on_demand(
        LineSource.from_map(grey, Layout.of(grey, grey.box, None), None, workers, may_be_faint=True)
    )


def draw_given_lines(lines: Lines, stack: Stack) -> DrawLines:
    """Draw lines that the user has traced."""
    if not isinstance(lines, Lines):
        raise InputError(f"lines must be True, False or what trace returns, not a {type(lines).__name__}.")
    if lines.layout.shape != stack.shape:
        raise InputError(f"The lines were traced in an image of shape {lines.layout.shape}, not {stack.shape}.")
    slices = lines.split_into_slices()
    return lambda index, workers: _draw(slices.get(index, Curves.from_list([])), stack)


def _trace_on_demand(source: LineSource) -> DrawLines:
    def draw(index: Index, workers: Workers) -> np.ndarray:
        return _draw(trace_slice(source, index, None, source.threshold, workers).curves, source.stack)

    return draw


def _draw(curves: Curves, stack: Stack) -> np.ndarray:
    return draw_pixels(list_pixels(curves), Window.whole(stack.shape))
