"""Thinning any image layer as an edge map."""

from math import prod
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer

import structured_edges as se

from ...errors import InputError
from ...image.arrays import is_lazy
from ...image.windows import Box, box_start, whole_box
from ..session.jobs import Runner
from ..session.state import QUICK_PIXELS, limit_view
from .editing import remove_layer
from .placement import full_resolution, grid_shape, read_placement, shift_placement
from .results import THIN, add_result
from .view import find_view


class ThinLayer:
    def __init__(self, viewer: Any, runner: Runner) -> None:
        self.viewer = viewer
        self.runner = runner
        self.layer: ImageLayer | None = None

    def thin(self, source: ImageLayer | None) -> None:
        """Thin all of a layer or, of a large lazy one, the part on screen."""
        if source is None:
            raise InputError("Open or detect an edge map first.")
        if source.rgb:
            raise InputError(f"“{source.name}” is a colour image, not an edge map.")
        data = full_resolution(source)
        box = whole_box(grid_shape(source))
        if is_lazy(data) and prod(data.shape) > QUICK_PIXELS:
            box = limit_view(find_view(self.viewer, source))
        self.runner.start(
            THIN,
            "Thinning edges",
            lambda progress: se.nms(data, region=box, progress=progress),
            lambda thin: self._show(source, box, thin),
        )

    def _show(self, source: ImageLayer, box: Box, thin: np.ndarray) -> None:
        remove_layer(self.viewer, self.layer)
        placement = shift_placement(read_placement(source), box_start(box))
        # A thin line is either there or not, so the layer holds, and saves, only those that are shown.
        self.layer = add_result(self.viewer, THIN, thin * (thin >= source.contrast_limits[0]), placement)
        self.layer.contrast_limits_range = source.contrast_limits_range
        self.layer.contrast_limits = source.contrast_limits
