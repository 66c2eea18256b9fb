"""The axes, spacing and channel names that a TIFF file states."""

import re
from typing import Any
from xml.etree.ElementTree import Element

import tifffile

from ...image.image import UNKNOWN
from ...settings import MAX_CHANNELS
from ..units import CENTIMETRE, INCH, convert_resolution, convert_steps, find_factor

RESOLUTION_UNITS: dict[int, float] = {tifffile.RESUNIT.INCH: INCH, tifffile.RESUNIT.CENTIMETER: CENTIMETRE}
SLICE_LABEL = re.compile(r"[.:/\n]|^C\d+-")
"""Marks of an ImageJ label that names a slice or its source file, and not a channel."""


def read_axes(series: tifffile.TiffPageSeries, imagej: dict[str, Any], labels: bool) -> str:
    """Return a letter for each axis, and Q where the file does not say."""
    axes = series.axes
    if "C" in axes and "S" in axes:
        axes = axes.replace("C", UNKNOWN)  # several channels that are each in colour are slices
    if imagej and series.kind != "imagej" and axes.startswith("I"):
        counts = {"T": imagej.get("frames"), "Z": imagej.get("slices")}
        axes = next((axis for axis, count in counts.items() if count == series.shape[0]), UNKNOWN) + axes[1:]
    if is_bare_array(series):
        # tifffile calls the last two axes y and x, and takes a first axis of 3 or 4 for colour, whatever they were.
        if "S" not in axes and series.ndim > 2 and series.shape[-1] <= MAX_CHANNELS:
            return UNKNOWN * series.ndim
        if labels and not axes.endswith("S"):
            axes = axes.replace("S", UNKNOWN)
    return "".join(axis if axis in "TZCYX" else UNKNOWN for axis in axes.replace("S", "C"))


def is_bare_array(series: tifffile.TiffPageSeries) -> bool:
    """Say whether a script saved an array without naming its axes."""
    return series.kind == "shaped" and '"axes"' not in (series.keyframe.shaped_description or "")


def read_steps(series: tifffile.TiffPageSeries, ome: Element | None, imagej: dict[str, Any]) -> dict[str, float]:
    """Return the steps along each axis. What the microscope's own metadata says overrules the resolution tags."""
    page = series.keyframe
    steps = convert_resolution(*page.resolution, RESOLUTION_UNITS.get(page.resolutionunit, float("inf")))
    if ome is not None:
        return steps | _read_ome_steps(ome)
    if imagej:
        return steps | _read_imagej_steps(imagej, *page.resolution)
    if page.is_svs and (match := re.search(r"\|\s*MPP\s*=\s*([^|\s]+)", page.description)):
        return steps | convert_steps(dict.fromkeys("YX", (match[1], "um")))
    if lsm := page.parent.lsm_metadata:
        return steps | convert_steps({axis: (lsm.get(f"VoxelSize{axis}"), "m") for axis in "ZYX"})
    return steps


def _read_ome_steps(image: Element) -> dict[str, float]:
    pixels = image.findall("{*}Pixels")[0]
    fields = {axis: (f"PhysicalSize{axis}", "µm") for axis in "ZYX"} | {"T": ("TimeIncrement", "s")}
    return convert_steps(
        {axis: (pixels.get(name), pixels.get(f"{name}Unit", default)) for axis, (name, default) in fields.items()}
    )


def _read_imagej_steps(header: dict[str, Any], x_dots: float, y_dots: float) -> dict[str, float]:
    steps = convert_steps({"T": (header.get("finterval"), header.get("tunit", "s"))})
    unit = header.get("unit")
    micrometres = find_factor("X", unit)
    if not micrometres or min(x_dots, y_dots) <= 0:
        return steps
    if micrometres in (INCH, CENTIMETRE) and not convert_resolution(x_dots, y_dots, micrometres):
        return steps  # ImageJ keeps the 72 or 300 dpi of a picture that it has opened
    lengths = {
        "X": (1 / x_dots, unit),
        "Y": (1 / y_dots, header.get("yunit", unit)),
        "Z": (header.get("spacing", 1), header.get("zunit", unit)),  # ImageJ leaves out a spacing of 1
    }
    return steps | convert_steps(lengths)


def read_channel_names(count: int, ome: Element | None, imagej: dict[str, Any]) -> tuple[str, ...]:
    """Return the names of the channels, if each has one."""
    if ome is not None:
        names = [channel.get("Name") or channel.get("Fluor", "") for channel in ome.findall("{*}Pixels/{*}Channel")]
    else:
        # ImageJ has a label for each plane, and channels vary fastest.
        labels = imagej.get("Labels", [])
        names = labels[:count] if isinstance(labels, list) and count > 1 else []
        if names and (labels != names * (len(labels) // count) or any(map(SLICE_LABEL.search, names))):
            return ()
    return tuple(names) if len(names) == count and all(names) else ()
