"""The units that image files use."""

MICROMETRES = {
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"], 1.0),
    **dict.fromkeys(["nm", "nanometer"], 1e-3),
    **dict.fromkeys(["å", "angstrom", "\\u00c5"], 1e-4),
    **dict.fromkeys(["pm", "picometer"], 1e-6),
    **dict.fromkeys(["mm", "millimeter"], 1e3),
    **dict.fromkeys(["cm", "centimeter"], 1e4),
    **dict.fromkeys(["m", "meter"], 1e6),
}
SECONDS = {
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
}
INCH = 25_400
FINEST_PRINT = 20
"""Dots an inch that give pixels of more micrometres than this describe a page or a screen, not a specimen."""


def converted(lengths: dict[str, tuple[object, object]]) -> dict[str, float]:
    """Turn each axis's (number, unit) into micrometres or seconds, and leave out those in no known unit."""
    known = {}
    for axis, (number, unit) in lengths.items():
        factor = (SECONDS if axis == "T" else MICROMETRES).get(str(unit).lower())
        if factor and number:
            known[axis] = float(str(number)) * factor
    return known


def from_dots(x: float, y: float, micrometres: float) -> dict[str, float]:
    """Return the pixel size of so many dots in this length, unless that is a printer's resolution."""
    return {"Y": micrometres / y, "X": micrometres / x} if min(x, y) * FINEST_PRINT > micrometres else {}
