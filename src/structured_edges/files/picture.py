"""An image with what its file says about it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import InputError
from ..image.spacing import PixelSize, as_voxel_size, has_z
from ..image.stack import Array, Stack

TIFF, PNG, JPEG, ZARR = "tiff", "png", "jpeg", "zarr"
FORMATS = {
    ".tif": TIFF,
    ".tiff": TIFF,
    ".btf": TIFF,
    ".tf8": TIFF,
    ".png": PNG,
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".zarr": ZARR,
}
UNKNOWN = "Q"


def format_of(path: Path) -> str | None:
    return FORMATS.get(path.suffix.lower())


def stem(path: Path) -> str:
    """Return a file's name without its extension, and without the ``.ome`` before that."""
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


@dataclass(frozen=True)
class Picture:
    """Pixels in the file's own order, as a numpy array or, for OME-Zarr and very large TIFFs, a dask array."""

    data: Array
    axes: str
    """One letter an axis, of T, Z, C, Y and X, or Q where the file does not say."""
    steps: dict[str, float] = field(default_factory=dict)
    """Micrometres along Z, Y and X, and seconds along T, where they are known."""
    origin: dict[str, float] = field(default_factory=dict)
    bare_steps: dict[str, float] = field(default_factory=dict)
    """Steps in no known unit. They only place a result on its image."""

    @property
    def channel_axis(self) -> int | None:
        return self.axes.index("C") if "C" in self.axes else None

    @property
    def pixel_size(self) -> tuple[float, ...] | None:
        """(y, x) or (z, y, x) in micrometres."""
        known = "Y" in self.steps and "X" in self.steps
        return tuple(self.steps[axis] for axis in "ZYX" if axis in self.steps) if known else None

    def arranged(self, channel_axis: int | str | None, channels: int | None = None) -> "Picture":
        """Put the channels last. `channel_axis` overrules the file, and ``"none"`` says that there are none."""
        axis = self.channel_axis if channel_axis is None else channel_axis
        if axis is None and channels and self.data.ndim > 2 and self.data.shape[-1] == channels > 1:
            axis = -1
        if isinstance(axis, str) or (axis is None and UNKNOWN not in self.axes):
            data, axis = self.data[..., None], None
        else:
            data = Stack.of(self.data, axis, channels).data
            axis = -1 if axis is None and data.ndim == self.data.ndim else axis
        axes = list(self.axes.replace("C", UNKNOWN))
        if axis is not None:
            del axes[axis]
        leading = "".join(axes[:-2]).replace("Y", UNKNOWN).replace("X", UNKNOWN)
        return replace(self, data=data, axes=leading + "YXC")

    def sized(self, pixel_size: PixelSize) -> "Picture":
        """Replace the pixel size that the file gave."""
        steps = {axis: step for axis, step in self.steps.items() if axis == "T"}
        if (sizes := as_voxel_size(pixel_size)) is not None:
            given = "ZYX" if has_z(pixel_size) else "YX"
            steps |= {"Z": self.steps["Z"]} if "Z" in self.steps else {}
            steps |= dict(zip(given, sizes[-len(given) :], strict=True))
        axes = self.axes
        if "Z" in steps and axes[-4:-3] == UNKNOWN and "Z" not in axes:
            axes = f"{axes[:-4]}Z{axes[-3:]}"
        return replace(self, axes=axes, steps={axis: step for axis, step in steps.items() if axis in axes})

    def require_volume(self) -> None:
        """Refuse an arranged picture whose last axis of slices is known not to be z."""
        if self.axes[-4:-3] not in ("Z", UNKNOWN):
            raise InputError(f"A volume needs a z axis before y and x, but the file's axes are {self.axes[:-1]}.")

    def result(self, data: Array) -> "Picture":
        """Return a result on the grid of this arranged picture."""
        return replace(self, data=data, axes=self.axes[:-1])
