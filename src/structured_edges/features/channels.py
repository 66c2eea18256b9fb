"""Normalised pixels to channels: the colours, their gradients at several scales, and their curvatures.

Channels are measured in *cells*, which are squares of ``settings.shrink`` working pixels. What the channels mean is
part of the forest format.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from ..image.filters import HALF, ONE, QUARTER, blur, shrink_planes
from ..image.input_spec import InputSpec
from ..runtime.compiling import f32, helper, kernel
from ..runtime.memory import allocate_scratch
from ..settings import Settings

RUN = 1024
"""The strongest gradient is sought for this many pixels at a time, which stay in the first-level cache."""
MOST_SEPARATE_HESSIANS = 4
"""With more colours than this, curvature is measured in their mean and not in each."""
DEPTH_RADIUS = 4
"""The depth channel is the difference between a cell's depth and the mean depth within this many cells."""
DEPTH_GAIN = f32(8)


def count_channels(input_spec: InputSpec, settings: Settings) -> int:
    """Return how many channels `compute_channels` yields in all."""
    colours = len(input_spec.colours)
    depths = input_spec.channels - colours
    gradient_scales = 1 + len(settings.gradient_blurs)
    gradients = gradient_scales * (1 + settings.orientations) * (bool(colours) + depths)
    hessian_sources = (colours if colours <= MOST_SEPARATE_HESSIANS else 1) + depths
    return input_spec.channels + gradients + 2 * len(settings.hessian_blurs) * hessian_sources


def measure_channel_margin(settings: Settings) -> int:
    """Return the width, in cells, of the border in which channels are not meaningful."""
    widest_gradient = max(settings.gradient_blurs, default=0) + settings.norm_radius
    return 1 + max(widest_gradient, *settings.hessian_blurs, DEPTH_RADIUS)


def compute_channels(image: np.ndarray, input_spec: InputSpec, settings: Settings) -> Iterator[np.ndarray]:
    """Yield the channels one at a time, as float32 (y, x) in cells: those of the colours, then those of depth.

    `image` is float32 (channel, y, x) with depth last, and ``settings.shrink`` must divide its sides. Use each channel
    before asking for the next, which then takes over its memory while that is still in the processor's cache.
    """
    colours = len(input_spec.colours)
    for pixels, is_depth in ((image[:colours], False), (image[colours:], True)):
        if not len(pixels):
            continue
        cells = shrink_planes(pixels, settings.shrink)
        blur_cells: Callable[[int], np.ndarray] = cache(partial(blur, cells))
        # Depth counts only relative to its surroundings, so that the edge of a hole in it does not look like a step.
        yield from (cells - blur_cells(DEPTH_RADIUS)) * DEPTH_GAIN if is_depth else cells

        for channel in _compute_gradients(pixels, settings, gain=1):
            yield shrink_planes(channel[None], settings.shrink)[0]
        for radius in settings.gradient_blurs:
            yield from _compute_gradients(blur_cells(radius), settings, gain=1 + radius / 2)

        if len(cells) > MOST_SEPARATE_HESSIANS:
            blur_cells = partial(blur, (sum(cells) / f32(len(cells)))[None])
        for radius in settings.hessian_blurs:
            for plane in blur_cells(radius):
                yield from _compute_curvatures(plane, gain=(radius + 1) ** 2 / 2)


def _compute_gradients(image: np.ndarray, settings: Settings, gain: float) -> Iterator[np.ndarray]:
    """Yield the normalised gradient magnitude of the strongest colour at each pixel, then each orientation's share."""
    shape = image.shape[1:]
    width = shape[1]
    magnitude = allocate_scratch(shape)
    angle = allocate_scratch(shape)
    for plane in (magnitude, angle):
        plane[0] = plane[-1] = 0
    scratch = np.empty((2, 2, RUN), np.float32)
    _strongest_gradient(image.reshape(len(image), -1), width, f32(gain / 2), scratch, magnitude.ravel(), angle.ravel())
    if settings.norm_radius:
        _normalise(magnitude.ravel(), blur(magnitude, settings.norm_radius).ravel())
    yield magnitude

    share = allocate_scratch(shape)
    for orientation in range(settings.orientations):
        _share_by_angle(magnitude.ravel(), angle.ravel(), f32(orientation), f32(settings.orientations), share.ravel())
        yield share


@helper
def _angle_in_half_turns(dy: float, dx: float) -> float:
    """Return ``arctan2(dy, dx) / pi`` modulo 1, to within 0.002, in a form that the compiler can vectorise."""
    ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + f32(1e-20))
    angle = ratio * (QUARTER + f32(0.0869) * (ONE - ratio))
    angle = HALF - angle if abs(dy) > abs(dx) else angle
    return ONE - angle if dx * dy < 0 else angle


@kernel
def _strongest_gradient(
    image: np.ndarray, width: int, gain: float, scratch: np.ndarray, magnitude: np.ndarray, angle: np.ndarray
) -> None:
    """Find the gradient of the strongest of some flat planes, except in the first and last row.

    A difference that involves NaN counts as 0.
    """
    for start in range(0, len(angle) - 2 * width, RUN):
        size = min(RUN, len(angle) - 2 * width - start)
        for i in range(size):
            scratch[0, 0, i] = scratch[0, 1, i] = 0
        for c in range(len(image)):
            above = image[c][start:]
            left, right, below = above[width - 1 :], above[width + 1 :], above[2 * width :]
            # The strongest gradient so far alternates between two buffers. Updating one in place would compile to a
            # conditional store, which is slow.
            old_dys, old_dxs = scratch[c % 2, 0], scratch[c % 2, 1]
            new_dys, new_dxs = scratch[1 - c % 2, 0], scratch[1 - c % 2, 1]
            for i in range(size):
                dy, dx = below[i] - above[i], right[i] - left[i]
                old_dy, old_dx = old_dys[i], old_dxs[i]
                is_stronger = dy * dy + dx * dx > old_dy * old_dy + old_dx * old_dx
                new_dys[i] = dy if is_stronger else old_dy
                new_dxs[i] = dx if is_stronger else old_dx
        dys, dxs = scratch[len(image) % 2, 0], scratch[len(image) % 2, 1]
        magnitudes = magnitude[width + start :]
        angles = angle[width + start :]
        for i in range(size):
            dy, dx = dys[i], dxs[i]
            magnitudes[i] = np.sqrt(dy * dy + dx * dx) * gain
            angles[i] = _angle_in_half_turns(dy, dx)


@kernel
def _normalise(magnitude: np.ndarray, local_mean: np.ndarray) -> None:
    for i in range(len(magnitude)):
        magnitude[i] *= HALF / (local_mean[i] + f32(0.01))


@kernel
def _share_by_angle(
    magnitude: np.ndarray, angle: np.ndarray, orientation: float, orientations: float, out: np.ndarray
) -> None:
    """Give one orientation its part of the magnitude, which the two orientations nearest to the angle share."""
    for i in range(len(out)):
        distance = abs(angle[i] * orientations - orientation)
        out[i] = magnitude[i] * max(ONE - min(distance, orientations - distance), f32(0))


def _compute_curvatures(plane: np.ndarray, gain: float) -> np.ndarray:
    """Return the larger and the smaller eigenvalue of the Hessian, times ``2 * gain``. They respond to lines."""
    out = allocate_scratch((2, *plane.shape))
    flat = out.reshape(2, -1)
    border = plane.shape[1] + 1
    flat[:, :border] = flat[:, -border:] = 0
    _hessian_eigenvalues(plane.ravel(), plane.shape[1], f32(gain), flat[0, border:-border], flat[1, border:-border])
    return out


@kernel
def _hessian_eigenvalues(plane: np.ndarray, width: int, gain: float, larger: np.ndarray, smaller: np.ndarray) -> None:
    above, level, below = plane, plane[width:], plane[2 * width :]
    for i in range(len(larger)):
        twice_centre = level[i + 1] + level[i + 1]
        yy = above[i + 1] + below[i + 1] - twice_centre
        xx = level[i] + level[i + 2] - twice_centre
        twice_xy = (above[i] - above[i + 2] - below[i] + below[i + 2]) * HALF
        spread = np.sqrt((yy - xx) * (yy - xx) + twice_xy * twice_xy)
        larger[i] = (yy + xx + spread) * gain
        smaller[i] = (yy + xx - spread) * gain
