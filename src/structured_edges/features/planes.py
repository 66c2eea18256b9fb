"""Channels to the blurred 16-bit planes that features are read from.

Plane 0 is all zeros. Channel ``c`` gives plane ``1 + 2c`` under the fine blur, and ``2 + 2c`` under the coarse one.

Where trees vote at every second cell, each feature reads only one *phase* of its plane: the cells of even or of odd
rows, and of even or of odd columns. Detection therefore keeps the phases apart, and computes only those that are read.
A forest whose features all have even offsets thus needs a quarter of the cells.
"""

from math import ceil

import numpy as np

from ..image.input_spec import InputSpec
from ..runtime.compiling import f32, helper, kernel, u64
from ..runtime.memory import allocate_scratch
from ..runtime.simd import AREA, SIDE, STRAND_LENGTH, fill_strand, load_strand, store_strand
from ..settings import Settings
from .channels import compute_channels, count_channels

UNIT = f32(4096)
"""The 16-bit value of 1.0."""
LIMIT = f32(16000)
"""Values are clipped to plus or minus this, so that the difference of two also fits into 16 bits."""
BAND = 16
"""This many rows are blurred along y and then along x, so that they stay in the first-level cache in between."""


def count_planes(input_spec: InputSpec, settings: Settings) -> int:
    """Return the number of planes, the plane of zeros included."""
    return 1 + 2 * count_channels(input_spec, settings)


def write_planes(image: np.ndarray, input_spec: InputSpec, settings: Settings, rim: int, out: np.ndarray) -> None:
    """Fill int16 `out`, (y, plane, x), with all the planes of `image`, leaving out `rim` cells on every side."""
    slots = np.arange(count_planes(input_spec, settings)).reshape(-1, 1, 1)
    write_phases(image, input_spec, settings, rim, slots, out)


def write_phases(
    image: np.ndarray, input_spec: InputSpec, settings: Settings, rim: int, slots: np.ndarray, out: np.ndarray
) -> None:
    """Compute some phases of the planes of an image.

    Parameters
    ----------
    image : ndarray of float32, (channel, y, x)
        Normalised pixels at the working scale.
    input_spec, settings
        Those of the forest.
    rim : int
        How many cells to leave out on every side. Phases are counted from the first cell that remains.
    slots : ndarray of int64, (plane, period, period)
        Where each phase goes, or -1 if it is not needed. The period is 1 or 2, and the plane of zeros has slot 0.
    out : ndarray of int16, (y, slot, x)
        ``out[:, slots[p, i, j]]`` gets ``plane[p][i::period, j::period]``. Any further rows or columns are not written.
    """
    period = slots.shape[1]
    height, width = (side // settings.shrink for side in image.shape[1:])
    out_height = ceil((height - 2 * rim) / period)
    out_width = ceil((width - 2 * rim) / period)
    out[:out_height, 0, :out_width] = 0

    # Each channel is split into its phases, so that every tap of a filter reads contiguous memory. Their rows start on
    # cache lines, and the zeros above and below them let whole patches be read at the ends.
    row_length = SIDE * ceil(width / period / SIDE)
    spare_rows = max(settings.fine_blur, settings.coarse_blur) + AREA // SIDE + 2
    phases = allocate_scratch((period, period, ceil(height / period) + 2 * spare_rows, row_length))
    phases.fill(0)
    scratch = np.zeros((period + 1, BAND * row_length + 2 * AREA), np.float32)
    radii = settings.fine_blur, settings.coarse_blur
    is_needed = slots[1:].reshape(-1, 2 * period**2).max(axis=1) >= 0

    for index, channel in enumerate(compute_channels(image, input_spec, settings)):
        if is_needed[index]:
            _split_phases(channel if input_spec.depth_channel is None else np.nan_to_num(channel), spare_rows, phases)
            own_slots = slots[1 + 2 * index : 3 + 2 * index]
            _blur_phases(phases, rim + period * spare_rows, rim, radii, own_slots, out_height, out_width, scratch, out)


@kernel
def _split_phases(channel: np.ndarray, first_row: int, phases: np.ndarray) -> None:
    """Copy ``channel[i::period, j::period]`` into ``phases[i, j]``, from its `first_row` on."""
    height, width = channel.shape
    for y in range(height):
        source = channel[y]
        if len(phases) == 1:
            target = phases[0, 0, first_row + y]
            for x in range(width):
                target[x] = source[x]
        else:
            even = phases[y % 2, 0, first_row + y // 2]
            odd = phases[y % 2, 1, first_row + y // 2]
            for x in range(width // 2):
                even[x] = source[2 * x]
                odd[x] = source[2 * x + 1]
            even[(width - 1) // 2] = source[(width - 1) // 2 * 2]  # The last even column may have no partner.


@helper
def _convolve(
    source: np.ndarray, first: int, period: int, phase_stride: int, step: int, radius: int, size: int, out: np.ndarray
) -> None:
    """Apply a triangle filter along one axis of flat phases, for at least `size` values.

    Cell ``t`` of that axis is at ``(t % period) * phase_stride + (t // period) * step``. The filter of the first value
    begins at cell `first`. The arithmetic is that of `blur`, in the same order.
    """
    norm = f32(1) / f32((radius + 1) * (radius + 1))
    shift = period - 1  # With a period of 1 or 2, this is its logarithm, and also the mask of the remainder.
    for i in range(0, size, STRAND_LENGTH):
        sums = fill_strand(0)
        for k in range(2 * radius + 1):
            tap = ((first + k) & shift) * phase_stride + ((first + k) >> shift) * step
            sums = sums + fill_strand(radius + 1 - abs(k - radius)) * load_strand(source, i + tap)
        store_strand(out, i, sums * fill_strand(norm))


@kernel
def _blur_phases(
    phases: np.ndarray,
    top: int,
    left: int,
    radii: tuple[int, int],
    slots: np.ndarray,
    height: int,
    width: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Blur one channel by both `radii`, and round the phases that have `slots`. Cell (top, left) is the first one."""
    period, _, rows, row_length = phases.shape
    flat_phases = phases.reshape(-1)
    phase_size = rows * row_length
    along_y = scratch.reshape(-1)  # A band for each column phase, behind a patch of zeros for taps left of the start.
    along_x = scratch[period]
    for band in range(0, height, BAND):
        band_rows = min(BAND, height - band)
        size = band_rows * row_length
        for plane in range(2):
            radius = radii[plane]
            for i in range(period):
                if slots[plane, i, 0] < 0 and slots[plane, i, period - 1] < 0:
                    continue
                for j in range(period):
                    source = flat_phases[j * phase_size + band * row_length :]
                    first = top + i - radius
                    _convolve(source, first, period, period * phase_size, row_length, radius, size, scratch[j][AREA:])
                for j in range(period):
                    slot = slots[plane, i, j]
                    if slot < 0:
                        continue
                    first = period * AREA + left + j - radius
                    _convolve(along_y, first, period, scratch.shape[1], np.int64(1), radius, size, along_x)
                    for y in range(band_rows):
                        target = out[band + y, slot]
                        for x in range(width):
                            target[x] = np.int32(min(max(along_x[u64(y * row_length + x)] * UNIT, -LIMIT), LIMIT))
