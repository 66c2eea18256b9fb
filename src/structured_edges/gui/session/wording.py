"""Forests, results and columns in a biologist's words."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from ...image.stack import describe_channels
from ...image.windows import Box
from ...settings import BUNDLED
from .state import OBJECTS, State

if TYPE_CHECKING:
    from .tracing import Traced

UNITS = {"um": "µm", "um2": "µm²", "um3": "µm³", "px": "px", "px2": "px²", "px3": "px³", "s": "s", "deg": "°"}
STATISTICS = {"std": "SD", "min": "Lowest", "max": "Highest"}


def column_title(name: str) -> str:
    """Return "Area (µm²)" for "area_um2", and so on."""
    # The panel counts channels from 1.
    name = re.sub(r"_channel_(\d+)$", lambda match: f"_channel_{int(match[1]) + 1}", name)
    name = re.sub(r"_(\d+)_deg_", r"_\1°_", name)
    name = re.sub(r"_area_per_(um|px)$", lambda match: f"_area_(1/{UNITS[match[1]]})", name)
    first, *words = name.split("_")
    unit = f" ({UNITS[words.pop()]})" if words and words[-1] in UNITS else ""
    first = first if len(first) == 1 else STATISTICS.get(first, first.capitalize())
    return " ".join([first, *words]) + unit


def describe_score(state: State) -> str:
    """Say how good the forest is on the user's own painting. The score of any other forest says nothing of that."""
    forest = state.forest
    if forest is None:
        return "No forest yet."
    if not state.forest_is_own:
        source = state.forest_source or ""
        origin = (
            f"A ready-made forest for {BUNDLED[source]}" if source in BUNDLED else f"The forest of {Path(source).name}"
        )
        return f"{origin if source else 'A forest from elsewhere'}. It has no score on your images: judge it by eye."
    learnt = forest.learnt
    if learnt.score is None:
        return "Trained. There is no score, because too little is painted or this training holds none of it out."
    scores = [f"Held-out score{', from whole images' * learnt.whole_images}: boundaries {learnt.score:.2f}"]
    if learnt.lines_only and learnt.line_score is not None:
        scores.append(f"lines {learnt.line_score:.2f}")
    if learnt.object_scores is not None:
        scores.append(f"objects {learnt.object_scores.describe()}")
    return ", ".join(scores) + "."


def describe_forest(state: State) -> str:
    """Say what a forest needs, and what it does to the current image."""
    forest = state.forest
    if forest is None:
        return ""
    spec = forest.input_spec
    lines = [f"The forest reads {'RGB' if spec.rgb else describe_channels(spec.channels, spec.channel_names)}."]
    lines.append(f"It suggests a threshold of {forest.learnt.threshold:.2f}.")
    if state.current is not None and (resizing := forest.describe_resizing(state.current.image.pixel_size)):
        lines.append(resizing)
    return " ".join(lines)


def describe_objects(state: State) -> str:
    """Say how many objects are on screen, and in which part of the image."""
    result = state.results.get(OBJECTS)
    if result is None or state.current is None:
        return ""
    return _count(result.count, "object") + _name_part(result.box, state.current.box)


def describe_lines(state: State, traced: "Traced | None") -> str:
    """Sum up the lines on screen."""
    if traced is None or state.current is None:
        return ""
    summary = traced.summary
    unit = traced.lines.layout.unit
    length = summary[f"length_{unit}"].sum()
    density = summary[f"length_per_area_per_{unit}"].mean()
    lines = _count(len(traced.lines), "line") + _name_part(traced.drawing.box, state.current.box)
    return (
        f"{lines}, with {_count(summary['junctions'].sum(), 'junction')}.\n"
        f"{length:,.{0 if length >= 100 else 2}f} {UNITS[unit]} in all, {density:.3g} per {UNITS[unit + '2']}."
    )


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * int(number != 1)}"


def _name_part(box: Box, whole: Box) -> str:
    return "" if box == whole else " on this slice" if box[-2:] == whole[-2:] else " in this part"
