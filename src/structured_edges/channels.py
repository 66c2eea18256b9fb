"""Normalised pixels to the 16-bit planes that features are read from.

Plane 0 is all zeros. Channel ``c`` gives plane ``1 + 2c`` under the fine blur and ``2 + 2c`` under the coarse one.
"""

from collections.abc import Iterator

import numpy as np

from .compiling import helper, kernel
from .filters import HALF, ONE, QUARTER, blur, shrunk
from .levels import Intake
from .settings import Settings

F = np.float32
UNIT = F(4096)
"""The 16-bit value of 1.0. Values stay within ±4 units, so that differences fit 16 bits too."""
OWN_HESSIANS = 4
"""With more colour channels than this, lines are looked for in their mean."""


def channel_count(intake: Intake, settings: Settings) -> int:
    colours, depths = len(intake.colours), intake.channels - len(intake.colours)
    gradients = (1 + len(settings.gradient_blurs)) * (1 + settings.orientations) * (bool(colours) + depths)
    lined = (colours if colours <= OWN_HESSIANS else 1) + depths
    return intake.channels + gradients + 2 * len(settings.hessian_blurs) * lined


def plane_count(intake: Intake, settings: Settings) -> int:
    return 1 + 2 * channel_count(intake, settings)


def margin(settings: Settings) -> int:
    """Return the width, in cells, of the rim in which channels are not meaningful before their last blur."""
    gradients = max(settings.gradient_blurs, default=0) + settings.norm_radius
    return 1 + max(gradients, *settings.hessian_blurs, 4)


def channels(image: np.ndarray, intake: Intake, settings: Settings) -> Iterator[np.ndarray]:
    """Yield each channel as float32 (y, x) in cells. `image` is (channel, y, x) with sides that `shrink` divides."""
    colours = len(intake.colours)
    for pixels, is_depth in ((image[:colours], False), (image[colours:], True)):
        if not len(pixels):
            continue
        cells = shrunk(pixels, settings.shrink)
        # Depth counts only against its surroundings, so that the rim of a hole in it is no cliff.
        yield from (cells - blur(cells, 4)) * F(8) if is_depth else cells
        yield from _gradients(pixels, settings, settings.shrink, 1)
        for radius in settings.gradient_blurs:
            yield from _gradients(blur(cells, radius), settings, 1, 1 + radius / 2)
        lined = cells if len(cells) <= OWN_HESSIANS else (sum(cells) / F(len(cells)))[None]
        for radius in settings.hessian_blurs:
            for plane in blur(lined, radius):
                curvatures = np.zeros((2, *plane.shape), np.float32)
                _hessian(plane.reshape(-1), plane.shape[1], F((radius + 1) ** 2 / 2), *curvatures.reshape(2, -1))
                yield from curvatures


def write_planes(image: np.ndarray, intake: Intake, settings: Settings, rim: int, out: np.ndarray) -> None:
    """Fill int16 `out`, (y, plane, x), with the planes of `image` less `rim` cells all round."""
    height, width = (side // settings.shrink - 2 * rim for side in image.shape[1:])
    out[:height, 0, :width] = 0
    for c, channel in enumerate(channels(image, intake, settings)):
        if intake.depth_channel is not None:
            channel = np.nan_to_num(channel)
        _quantise(blur(channel, settings.fine_blur), rim, out, 1 + 2 * c)
        _quantise(blur(channel, settings.coarse_blur), rim, out, 2 + 2 * c)


@kernel
def _quantise(channel: np.ndarray, rim: int, out: np.ndarray, plane: int) -> None:
    for y in range(channel.shape[0] - 2 * rim):
        row = np.uint64(y + rim)
        for x in range(channel.shape[1] - 2 * rim):
            value = channel[row, np.uint64(x + rim)] * UNIT
            out[y, np.uint64(plane), x] = np.int32(min(max(value, F(-16000)), F(16000)))


def _gradients(image: np.ndarray, settings: Settings, shrink: int, gain: float) -> Iterator[np.ndarray]:
    """Yield the locally normalised gradient magnitude of the strongest channel, then its share for each orientation."""
    magnitude, angle = np.empty((2, 1, *image.shape[1:]), np.float32)
    _gradient(image.reshape(len(image), -1), image.shape[2], F(gain / 2), magnitude.reshape(-1), angle.reshape(-1))
    if settings.norm_radius:
        _normalise(magnitude.reshape(-1), blur(magnitude, settings.norm_radius).reshape(-1))
    yield shrunk(magnitude, shrink)[0]
    for turn in range(settings.orientations):
        share = np.empty_like(magnitude)
        _orient(magnitude.reshape(-1), angle.reshape(-1), F(turn), F(settings.orientations), share.reshape(-1))
        yield shrunk(share, shrink)[0]


@helper
def _half_turns(dy: float, dx: float) -> float:
    """Return the angle of a line, from 0 to 1, to within 0.002."""
    ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + F(1e-20))
    angle = ratio * (QUARTER + F(0.0869) * (ONE - ratio))
    angle = HALF - angle if abs(dy) > abs(dx) else angle
    return ONE - angle if dx * dy < 0 else angle


@kernel
def _gradient(image: np.ndarray, width: int, gain: float, dy: np.ndarray, dx: np.ndarray) -> None:
    """Leave the magnitude in `dy` and the angle in `dx`. A difference that touches NaN counts as 0."""
    dy[:] = 0
    dx[:] = 0
    best_y, best_x = dy[width:-width], dx[width:-width]
    for plane in image:
        above, left, right, below = plane, plane[width - 1 :], plane[width + 1 :], plane[2 * width :]
        for i in range(len(best_y)):
            y, x, old_y, old_x = below[i] - above[i], right[i] - left[i], best_y[i], best_x[i]
            stronger = y * y + x * x > old_y * old_y + old_x * old_x
            best_y[i] = y if stronger else old_y
            best_x[i] = x if stronger else old_x
    for i in range(len(dy)):
        y, x = dy[i], dx[i]
        dy[i] = np.sqrt(y * y + x * x) * gain
        dx[i] = _half_turns(y, x)


@kernel
def _normalise(magnitude: np.ndarray, around: np.ndarray) -> None:
    for i in range(len(magnitude)):
        magnitude[i] *= HALF / (around[i] + F(0.01))


@kernel
def _orient(magnitude: np.ndarray, angle: np.ndarray, turn: float, turns: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        distance = abs(angle[i] * turns - turn)
        out[i] = magnitude[i] * max(ONE - min(distance, turns - distance), F(0))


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
