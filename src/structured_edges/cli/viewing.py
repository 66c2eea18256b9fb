"""The subcommands that show what a file holds: `info` and `gui`."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

import structured_edges as se

from ..files.formats import describe_series, read_series
from ..files.names import format_of
from ..settings import BUNDLED

MOST_SERIES = 20


def info(arguments: Namespace) -> None:
    path = Path(arguments.path)
    if arguments.path not in BUNDLED and (format_of(path) or path.is_dir()):
        _describe_images(path)
        return
    forest = _describe_project(path) if path.suffix.lower() == ".project" else se.load(arguments.path)
    print(forest.describe() if forest else "No forest yet")
    if forest and arguments.settings:
        for name, value in (asdict(forest.settings) | asdict(forest.learnt)).items():
            print(f"{name} = {value}")


def _describe_images(path: Path) -> None:
    found = describe_series(path)
    for number, series in enumerate(found[:MOST_SERIES]):
        image = read_series(path, number, series, lazy=True)
        steps = ", ".join(f"{axis} {step:g} {'s' if axis == 'T' else 'µm'}" for axis, step in image.steps.items())
        lines = [f"Axes {image.axes}, shape {image.data.shape}, {image.data.dtype}", f"Spacing: {steps or 'not known'}"]
        if image.channel_names:
            lines.append(f"Channels: {', '.join(image.channel_names)}")
        if image.alpha:
            lines.append("The last channel is opacity, and is left out")
        print("\n".join(lines) if len(found) == 1 else "\n  ".join([f"Series {number}: {series.name}", *lines]))
    if len(found) > MOST_SERIES:
        print(f"and {len(found) - MOST_SERIES} more series")


def _describe_project(path: Path) -> "se.Forest | None":
    """Print a project's images, and return its forest."""
    from ..api.project.painting import is_painted

    project = se.Project.load(path)
    for entry in project.entries:
        facts = [f"shape {entry.labels.shape}"]
        facts.append(f"unpainted {entry.meaning.unpainted}" if is_painted(entry) else "not painted yet")
        if entry.image is None:
            facts.append(f"its image is missing ({entry.path or 'it has no file'})")
        print(f"{entry.name}: {', '.join(facts)}")
    if project.is_outdated():
        print("The forest is out of date: the painting has changed since it was trained")
    return project.forest


def gui(arguments: Namespace) -> None:
    from ..gui.launch import launch

    launch(arguments.inputs)
