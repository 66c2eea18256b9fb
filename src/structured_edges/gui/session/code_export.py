"""A result as the Python or the command that makes it."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ...image.windows import Box
from .images import TrainingImage

if TYPE_CHECKING:
    from .session import Session

RESULT_NAMES = {"detect": "edges", "segment": "objects", "trace": "lines"}
SWITCHES = ("nms", "volume", "follow_crossings")
"""The options that the command takes without a value, and which are off unless they are given."""


@dataclass(frozen=True)
class Request:
    """A call of the library that gives a result on screen."""

    function: str
    image: TrainingImage
    keywords: dict[str, Any]
    region: Box | None
    threshold: float | None
    """Thin edges that are weaker than this are left out."""
    is_corrected: bool
    """Whether the image's painting is imposed on the result."""
    entry: int
    """The image's position in the project."""
    source: str | None
    """The saved file, or the bundled name, that holds all that the call needs. None means that none does yet."""

    @property
    def needs_project(self) -> bool:
        return self.is_corrected or self.image.path is None


def make_request(function: str, session: "Session", keywords: dict[str, Any]) -> Request:
    state = session.state
    image = state.require_image()
    state.require_forest()
    region = state.region(asked=True)
    is_corrected = function != "detect" and image.annotation.is_painted
    source = state.forest_source
    if is_corrected or image.path is None:
        source = session.files.project_path if session.files.project_is_current else None
    return Request(
        function,
        image,
        {name: value for name, value in keywords.items() if value is not None},
        None if region == image.box else region,
        session.edges.threshold if keywords.get("nms") else None,
        is_corrected,
        state.images.index(image),
        source,
    )


def write_python(request: Request) -> str:
    """Return a script. An image that is painted, or is no file, is read from the project."""
    lines = ["import structured_edges as se", ""]
    if request.needs_project:
        lines.append(f"project = se.Project.load({request.source!r})")
        lines += [f"entry = project.entries[{request.entry}]", "image = entry.image", "forest = project.forest"]
    else:
        series = "" if request.image.series is None else f", series={request.image.series}"
        lines.append(f"image = se.read_image({request.image.path!r}{series})")
        is_project = str(request.source).lower().endswith(".project")
        lines.append(
            f"forest = se.Project.load({request.source!r}).forest"
            if is_project
            else f"forest = se.load({request.source!r})"
        )
    arguments = ["image", "forest", *(f"{name}={value!r}" for name, value in request.keywords.items())]
    part = ""
    if request.region is not None:
        lines.insert(0, "import numpy as np")
        lines.append(f"region = np.s_[{', '.join(f'{axis.start}:{axis.stop}' for axis in request.region)}]")
        arguments.append("region=region")
        part = "[region]"
    content = request.image.annotation.content
    has_areas = bool(content.areas) or content.complete is not None
    if request.is_corrected and request.function == "trace":
        arguments += ["annotation=entry.labels", "meaning=entry.meaning", *["complete=entry.complete"] * has_areas]
    result = RESULT_NAMES[request.function]
    lines.append(f"{result} = se.{request.function}({', '.join(arguments)})")
    if request.threshold is not None:
        lines.append(f"edges = edges * (edges >= {request.threshold!r})")
    if request.is_corrected and request.function == "segment":
        options = f", complete=entry.complete{part}" if has_areas else ""
        options += ", volume=True" if request.keywords.get("volume") else ""
        lines.append(f"objects = se.impose_annotation(objects, entry.labels{part}, entry.meaning{options})")
    return "\n".join([*lines, ""])


def write_command(request: Request) -> str:
    """Return a command for the shell of this system. It works on all of the image's file."""
    if request.image.path is None:
        raise InputError("The command needs the image as a file: use Copy as Python.")
    words = ["structured-edges", request.function, request.image.path, f"--forest={request.source}", "-o", "results"]
    keywords = {"pixel_size": "none"} | request.keywords
    if request.threshold is not None:
        keywords["threshold"] = request.threshold
    if os.path.isdir(request.image.path) and "T" in request.image.image.axes and ".zarr" not in request.image.path:
        words.append("--film")
    for name, value in keywords.items():
        option = name.replace("_", "-")
        if isinstance(value, bool):
            words += [f"--{option}"] if value else [] if name in SWITCHES else [f"--no-{option}"]
        else:
            words.append(f"--{option}={','.join(map(str, value)) if isinstance(value, tuple) else value}")
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
