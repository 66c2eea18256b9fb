"""What the review keeps of each result: its summary, how doubtful it is, and its picture."""

import base64
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...image.input_spec import match_channels
from ...image.stack import as_stack
from .jobs import Job
from .overlays import draw_overlay
from .task import Outcome, Request

Record = dict[str, Any]


def relate_path(path: Path, folder: Path) -> str:
    """Return the way from a folder to a file, which holds when both are moved together."""
    with suppress(ValueError):  # on Windows, there is no way from one drive to another
        return Path(os.path.relpath(path.absolute().parent.resolve() / path.name, folder.resolve())).as_posix()
    return str(path.absolute())


def write_record(kind: str, job: Job, request: Request, outcome: Outcome, path: Path) -> None:
    input_spec = request.forest.input_spec
    stack = as_stack(request.image, channels=request.channels)
    stack = match_channels(stack, input_spec)
    overlay = draw_overlay(stack, input_spec.rgb, stack.arrange(outcome.pixels), outcome.confidence)
    record = {
        "kind": kind,
        "title": job.title,
        "source": relate_path(job.source.path, job.target.parent),
        "series": job.source.number,
        "result": job.target.name,
        "summary": outcome.summary,
        "doubt": outcome.doubt or 0.0,
        "notes": outcome.notes,
        "caption": overlay.caption,
        "picture": base64.b64encode(overlay.jpeg).decode(),
    }
    path.write_text(json.dumps(record), "utf-8")


def read_record(path: Path) -> Record:
    return json.loads(path.read_text("utf-8"))
