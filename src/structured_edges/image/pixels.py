"""Raw pixels to the normalised, resized float32 planes that channels are made from."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..runtime.compiling import f32, helper, kernel, u64
from ..runtime.memory import allocate_scratch
from .arrays import Index
from .filters import HALF, ONE, blur, plan_taps, resample
from .input_spec import InputSpec
from .normalisation import Levels
from .stack import Stack
from .windows import Window, Zoom

FILL_RADIUS = 6
DARKEST, BRIGHTEST = f32(-0.5), f32(2.5)
# Rounding to this many steps of the range makes the same scene give the same planes whatever its dtype.
STEPS = f32(8192)
DEPTH_GAIN = 4


@dataclass(frozen=True)
class SliceReader:
    """One slice of a stack, ready to be read. `stack` may hold just the part of the slice that `held` covers."""

    stack: Stack
    index: Index
    input_spec: InputSpec
    levels: Levels
    shape: tuple[int, ...]
    held: Window

    @classmethod
    def of(cls, stack: Stack, index: Index, input_spec: InputSpec, levels: Levels) -> "SliceReader":
        """Return a reader for a stack that holds the whole slice."""
        return cls(stack, index, input_spec, levels, stack.shape[-2:], Window.whole(stack.shape))

    def raw(self, window: Window) -> np.ndarray:
        """Return (y, x, channel) as stored."""
        rows, columns = window.within(self.held)
        return self.stack.read(self.index, Window(rows.start, rows.stop, columns.start, columns.stop))

    def evenly_lit(self, window: Window) -> np.ndarray:
        """Return (y, x, channel) without any shading, in the units of the levels."""
        shading = self.levels.shading
        if shading is None:
            return self.raw(window)
        return shading.remove(self.raw(window), window, self.index[-1] if len(shading.shape) == 3 else 0)

    def missing(self, window: Window) -> np.ndarray | None:
        """Return where no channel has a finite value, or None for a dtype that always has."""
        return ~np.isfinite(self.raw(window)).any(axis=-1) if self.stack.data.dtype.kind == "f" else None

    def normalised(self, window: Window) -> np.ndarray:
        """Return (channel, y, x) for a window inside the image, with depth last. Only depth can be NaN."""
        planes = self._scale_to_levels(window)
        may_have_holes = self.stack.data.dtype.kind == "f" or self.input_spec.depth_channel is not None
        if may_have_holes and np.isnan(planes).any():
            around = window.grown(FILL_RADIUS).clipped(self.shape)
            planes = _fill_holes(self._scale_to_levels(around))[(..., *window.within(around))].copy()
            middle = (self.levels.median - self.levels.low) / self._span
            for plane, channel in zip(planes, self.input_spec.colours, strict=False):
                plane[np.isnan(plane)] = middle[channel]
        if self.input_spec.rgb:
            _to_luv(*planes[:3].reshape(3, -1))
        return planes

    @property
    def _span(self) -> np.ndarray:
        """The levels' span, with 1 for a channel of one value, for which any span serves."""
        return np.where(self.levels.span > 0, self.levels.span, 1)

    def _scale_to_levels(self, window: Window) -> np.ndarray:
        raw = self.evenly_lit(window)
        low = self.levels.low
        span = self._span
        if (flat := self.levels.span == 0).any() and np.nan_to_num(
            raw[..., flat] - self.levels.median[flat], posinf=0, neginf=0
        ).any():
            raise InputError(
                "A very large slice is blank wherever its brightness is sampled, but not everywhere: "
                "crop it to what it shows, or pass that slice by itself."
            )
        planes = allocate_scratch((raw.shape[-1], *raw.shape[:2]))
        if (depth := self.input_spec.depth_channel) is not None:
            # The logarithm makes depth free of its unit.
            with np.errstate(all="ignore"):
                logarithm = DEPTH_GAIN * np.log(raw[..., depth] / self.levels.median[depth])
            planes[-1] = np.where(np.isfinite(logarithm), logarithm, np.nan)
            colours = self.input_spec.colours
            raw, low, span = raw[..., colours], low[colours], span[colours]
        if raw.dtype.itemsize > 2 and self.levels.shading is None:
            # These values may not fit float32 until they are scaled.
            with np.errstate(over="ignore"):
                raw = ((raw - low) / span).astype(np.float32)
            low = np.zeros_like(low)
            span = np.ones_like(span)
        # The offset is given in two parts, so that a large one costs float32 none of its digits.
        offset = np.column_stack([np.floor(low), low % 1]).astype(np.float32)
        interleaved = np.require(raw, np.float32, ["C", "W"]).reshape(-1)
        _scale(interleaved, offset, (1 / span).astype(np.float32), planes.reshape(len(planes), -1))
        return planes

    def working(self, window: Window, scale: Zoom) -> np.ndarray:
        """Return a window of the normalised image after it is enlarged by `scale` and mirrored at its borders."""
        rows = plan_taps(window.top, window.bottom, scale[0], self.shape[0])
        columns = plan_taps(window.left, window.right, scale[1], self.shape[1])
        planes = self.normalised(Window(rows.start, rows.stop, columns.start, columns.stop))
        if scale != (1, 1):
            return resample(planes, rows, columns)
        out = allocate_scratch((len(planes), *window.shape))
        _mirror(planes, rows.indices[0], columns.indices[0], columns.start - window.left, out)
        return out


def _fill_holes(planes: np.ndarray) -> np.ndarray:
    """Replace NaN by the mean of the values within `FILL_RADIUS`, where there are any."""
    padded = np.pad(planes, [(0, 0), *[(FILL_RADIUS, FILL_RADIUS)] * 2], constant_values=np.nan)
    sums, weights = (blur(a.astype(np.float32), FILL_RADIUS) for a in (np.nan_to_num(padded), ~np.isnan(padded)))
    with np.errstate(invalid="ignore"):
        means = (sums / weights)[:, FILL_RADIUS:-FILL_RADIUS, FILL_RADIUS:-FILL_RADIUS]
    return np.where(np.isnan(planes), means, planes)


@kernel
def _mirror(planes: np.ndarray, ys: np.ndarray, xs: np.ndarray, shift: int, out: np.ndarray) -> None:
    """Set ``out[c, y, x] = planes[c, ys[y], xs[x]]``, where ``xs[x]`` is ``x - shift`` inside the image."""
    first = min(max(shift, 0), len(xs))
    last = max(first, min(shift + planes.shape[2], len(xs)))
    for c in range(len(planes)):
        for y in range(len(ys)):
            row = ys[y]
            for x in range(first):
                out[c, y, x] = planes[c, row, xs[x]]
            for x in range(last - first):
                out[c, y, u64(first + x)] = planes[c, row, u64(first - shift + x)]
            for x in range(last, len(xs)):
                out[c, y, x] = planes[c, row, xs[x]]


@helper
def _scaled_value(raw: float, low: tuple[float, float], factor: float) -> float:
    value = np.floor(min(max((raw - low[0] - low[1]) * factor, DARKEST), BRIGHTEST) * STEPS + f32(0.4321)) * (
        ONE / STEPS
    )
    return value if abs(raw) < np.inf else f32(np.nan)


@kernel
def _scale(interleaved: np.ndarray, low: np.ndarray, factor: np.ndarray, planes: np.ndarray) -> None:
    for c in range(len(low)):
        source, plane, offset, gain = interleaved[c:], planes[c], (low[c, 0], low[c, 1]), factor[c]
        if len(low) == 3:  # a constant stride lets the compiler use vector loads
            for i in range(len(plane)):
                plane[i] = _scaled_value(source[3 * i], offset, gain)
        else:
            for i in range(len(plane)):
                plane[i] = _scaled_value(source[u64(len(low) * i)], offset, gain)


@kernel
def _to_luv(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> None:
    """Turn RGB, taken as linear, into CIE LUV over 270, in place. u and v are shifted to be positive."""
    for i in range(len(red)):
        r, g, b = max(red[i], f32(0)), max(green[i], f32(0)), max(blue[i], f32(0))
        x = f32(0.4124) * r + f32(0.3576) * g + f32(0.1805) * b
        y = f32(0.2126) * r + f32(0.7152) * g + f32(0.0722) * b
        z = f32(0.0193) * r + f32(0.1192) * g + f32(0.9505) * b
        # A cube root that the compiler can vectorise: a guess from square roots, then one step of Halley's method.
        half = np.sqrt(y)
        root = f32(0.3) * half + f32(0.7) * np.sqrt(half)
        cube = root * root * root
        root *= (cube + y + y) / (cube + cube + y + f32(1e-12))
        light = f32(116 / 270) * root - f32(16 / 270) if y > f32(0.008856) else f32(903.3 / 270) * y
        share = ONE / (x + f32(15) * y + f32(3) * z + f32(1e-12))
        red[i] = light
        green[i] = f32(13) * light * (f32(4) * x * share - f32(0.19784)) + HALF
        blue[i] = f32(13) * light * (f32(9) * y * share - f32(0.46834)) + HALF
