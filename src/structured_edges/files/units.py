"""The units that image files use. pint knows them too, but importing it takes longer than most commands run."""

from math import isfinite

INCH = 25_400.0
CENTIMETRE = 10_000.0
MICROMETRES = {
    **dict.fromkeys(["pm", "picometer"], 1e-6),
    **dict.fromkeys(["å", "\\u00c5", "\\u212b", "angstrom"], 1e-4),
    **dict.fromkeys(["nm", "nanometer"], 1e-3),
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "\\u03bcm", "micron", "micrometer"], 1.0),
    **dict.fromkeys(["mm", "millimeter"], 1e3),
    **dict.fromkeys(["cm", "centimeter"], CENTIMETRE),
    **dict.fromkeys(["in", "inch", "inches"], INCH),
    **dict.fromkeys(["m", "meter"], 1e6),
}
SECONDS = {
    **dict.fromkeys(["us", "µs", "μs", "microsecond"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86_400.0),
}
FINEST_PRINT = 20.0
"""Dots per inch or centimetre that give pixels of more micrometres than this describe a page or a screen."""


def find_factor(axis: str, unit: object) -> float | None:
    """Return how many seconds (along T) or micrometres (along other axes) a unit is, or None if it is not known."""
    factors = SECONDS if axis == "T" else MICROMETRES
    name = str(unit).strip().lower().replace("metre", "meter")
    return factors.get(name) or factors.get(name.removesuffix("s") if len(name) > 3 else name)


def convert_steps(steps: dict[str, tuple[object, object]]) -> dict[str, float]:
    """Turn each axis's (number, unit) into micrometres or seconds. Leave out what is missing or in no known unit."""
    converted = {}
    for axis, (number, unit) in steps.items():
        try:
            step = abs(float(str(number))) * (find_factor(axis, unit) or 0)
        except ValueError:
            continue
        if step > 0 and isfinite(step):
            converted[axis] = step
    return converted


def convert_resolution(x_dots: float, y_dots: float, micrometres: float) -> dict[str, float]:
    """Return the pixel size of so many dots in a length, or nothing if that is the resolution of a printer."""
    if min(x_dots, y_dots) * FINEST_PRINT > micrometres:
        return {"Y": micrometres / y_dots, "X": micrometres / x_dots}
    return {}
