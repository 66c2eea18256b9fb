"""Normalised pixels to the 16-bit planes that features are read from.

Plane 0 is all zeros. Channel ``c`` gives plane ``1 + 2c`` under the fine blur and ``2 + 2c`` under the coarse one.
"""

from collections.abc import Iterator

import numpy as np

from ..image.filters import HALF, ONE, QUARTER, blur, blur_flat, shrink_planes
from ..image.input_spec import InputSpec
from ..runtime.compiling import f32, helper, kernel
from ..settings import Settings

UNIT = f32(4096)
"""The 16-bit value of 1.0. Values stay within ±4 units, so that differences fit 16 bits too."""
RUN = 1024
OWN_HESSIANS = 4
"""With more colour channels than this, lines are looked for in their mean."""


def count_channels(input_spec: InputSpec, settings: Settings) -> int:
    colours, depths = len(input_spec.colours), input_spec.channels - len(input_spec.colours)
    gradients = (1 + len(settings.gradient_blurs)) * (1 + settings.orientations) * (bool(colours) + depths)
    lined = (colours if colours <= OWN_HESSIANS else 1) + depths
    return input_spec.channels + gradients + 2 * len(settings.hessian_blurs) * lined


def count_planes(input_spec: InputSpec, settings: Settings) -> int:
    return 1 + 2 * count_channels(input_spec, settings)


def margin(settings: Settings) -> int:
    """Return the width, in cells, of the rim in which channels are not meaningful before their last blur."""
    gradients = max(settings.gradient_blurs, default=0) + settings.norm_radius
    return 1 + max(gradients, *settings.hessian_blurs, 4)


def channels(image: np.ndarray, input_spec: InputSpec, settings: Settings) -> Iterator[np.ndarray]:
    """Yield groups of float32 (channel, y, x) in cells. `image` is (channel, y, x) with sides that `shrink` divides."""
    colours = len(input_spec.colours)
    for pixels, is_depth in ((image[:colours], False), (image[colours:], True)):
        if not len(pixels):
            continue
        cells = shrink_planes(pixels, settings.shrink)
        # Depth counts only against its surroundings, so that the rim of a hole in it is no cliff.
        yield (cells - blur(cells, 4)) * f32(8) if is_depth else cells
        yield _gradients(pixels, settings, settings.shrink, 1)
        for radius in settings.gradient_blurs:
            yield _gradients(blur(cells, radius), settings, 1, 1 + radius / 2)
        lined = cells if len(cells) <= OWN_HESSIANS else (sum(cells) / f32(len(cells)))[None]
        for radius in settings.hessian_blurs:
            for plane in blur(lined, radius):
                curvatures = np.zeros((2, *plane.shape), np.float32)
                _hessian(plane.reshape(-1), plane.shape[1], f32((radius + 1) ** 2 / 2), *curvatures.reshape(2, -1))
                yield curvatures


def write_planes(image: np.ndarray, input_spec: InputSpec, settings: Settings, rim: int, out: np.ndarray) -> None:
    """Fill int16 `out`, (y, plane, x), with the planes of `image` less `rim` cells all round."""
    height, width = (side // settings.shrink - 2 * rim for side in image.shape[1:])
    out[:height, 0, :width], first = 0, 1
    for group in channels(image, input_spec, settings):
        if input_spec.depth_channel is not None:
            group = np.nan_to_num(group)
        _blur_and_quantise(group, settings.fine_blur, settings.coarse_blur, rim, out, first)
        first += 2 * len(group)


@kernel
def _blur_and_quantise(group: np.ndarray, fine: int, coarse: int, rim: int, out: np.ndarray, first: int) -> None:
    _, height, width = group.shape
    blurred = np.empty(height * width, np.float32)
    for k in range(2 * len(group)):
        blur_flat(group[k // 2].ravel(), width, coarse if k % 2 else fine, blurred)
        for y in range(height - 2 * rim):
            source, target = blurred[(y + rim) * width + rim :], out[y, first + k]
            for x in range(width - 2 * rim):
                target[x] = np.int32(min(max(source[x] * UNIT, f32(-16000)), f32(16000)))


def _gradients(image: np.ndarray, settings: Settings, shrink: int, gain: float) -> np.ndarray:
    """Return the evened-out gradient magnitude of the strongest channel, then its share for each orientation."""
    magnitude, angle = np.empty((2, 1, *image.shape[1:]), np.float32)
    _gradient(image.reshape(len(image), -1), image.shape[2], f32(gain / 2), magnitude.reshape(-1), angle.reshape(-1))
    around = blur(magnitude, settings.norm_radius) if settings.norm_radius else magnitude[:0]
    out = np.empty((1 + settings.orientations, *image.shape[1:]), np.float32)
    _orient(magnitude.reshape(-1), around.reshape(-1), angle.reshape(-1), out.reshape(len(out), -1))
    return shrink_planes(out, shrink)


@helper
def _half_turns(dy: float, dx: float) -> float:
    """Return the angle of a line, from 0 to 1, to within 0.002."""
    ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + f32(1e-20))
    angle = ratio * (QUARTER + f32(0.0869) * (ONE - ratio))
    angle = HALF - angle if abs(dy) > abs(dx) else angle
    return ONE - angle if dx * dy < 0 else angle


@kernel
def _gradient(image: np.ndarray, width: int, gain: float, magnitude: np.ndarray, angle: np.ndarray) -> None:
    """Find the gradient of the strongest of some flat planes. A difference that touches NaN counts as 0."""
    # The best so far goes back and forth between two rows: updated in place, it would be stored behind a branch.
    ys, xs = np.empty((2, RUN), np.float32), np.empty((2, RUN), np.float32)
    for i in range(width):
        magnitude[i] = angle[i] = magnitude[-1 - i] = angle[-1 - i] = 0
    for start in range(0, len(angle) - 2 * width, RUN):
        size = min(RUN, len(angle) - 2 * width - start)
        for i in range(size):
            ys[0, i] = xs[0, i] = 0
        for c in range(len(image)):
            above = image[c][start:]
            left, right, below = above[width - 1 :], above[width + 1 :], above[2 * width :]
            old_ys, old_xs, new_ys, new_xs = ys[c % 2], xs[c % 2], ys[1 - c % 2], xs[1 - c % 2]
            for i in range(size):
                y, x, old_y, old_x = below[i] - above[i], right[i] - left[i], old_ys[i], old_xs[i]
                stronger = y * y + x * x > old_y * old_y + old_x * old_x
                new_ys[i] = y if stronger else old_y
                new_xs[i] = x if stronger else old_x
        best_ys, best_xs = ys[len(image) % 2], xs[len(image) % 2]
        lengths, angles = magnitude[width + start :], angle[width + start :]
        for i in range(size):
            y, x = best_ys[i], best_xs[i]
            lengths[i] = np.sqrt(y * y + x * x) * gain
            angles[i] = _half_turns(y, x)


@kernel
def _orient(magnitude: np.ndarray, around: np.ndarray, angle: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the magnitude, evened out by `around` unless that is empty, and with each orientation's share."""
    even, turns = out[0], f32(len(out) - 1)
    for i in range(len(even)):
        even[i] = magnitude[i] * (HALF / (around[i] + f32(0.01)) if len(around) else ONE)
    for turn in range(len(out) - 1):
        share = out[1 + turn]
        for i in range(len(even)):
            distance = abs(angle[i] * turns - f32(turn))
            share[i] = even[i] * max(ONE - min(distance, turns - distance), f32(0))


@kernel
def _hessian(plane: np.ndarray, width: int, gain: float, larger: np.ndarray, smaller: np.ndarray) -> None:
    above, level, below = plane, plane[width:], plane[2 * width :]
    larger, smaller = larger[width + 1 : -width - 1], smaller[width + 1 :]
    for i in range(len(larger)):
        twice = level[i + 1] + level[i + 1]
        yy, xx = above[i + 1] + below[i + 1] - twice, level[i] + level[i + 2] - twice
        xy = (above[i] - above[i + 2] - below[i] + below[i + 2]) * HALF
        root = np.sqrt((yy - xx) * (yy - xx) + xy * xy)
        larger[i] = (yy + xx + root) * gain
        smaller[i] = (yy + xx - root) * gain
