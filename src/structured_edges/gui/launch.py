"""``structured-edges gui``, and opening a project or forest as napari opens any file."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from .widgets.panels import Workbench

PLUGIN = "napari-structured-edges"
FIRST_SAMPLE = "cells"
WINDOW_SIZE = 1366, 860
"""A narrower window leaves the image too little room between napari's controls and the panel."""


def open_workbench(viewer: Any) -> "Workbench":
    return viewer.window.add_plugin_dock_widget(PLUGIN, "Workbench", tabify=True)[1]


def reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read if isinstance(path, str) and path.lower().endswith((".project", ".forest")) else None


def _read(path: str) -> list[Any]:
    import napari

    workspace = open_workbench(napari.current_viewer()).workspace
    workspace.act(lambda: workspace.open_paths([path]))
    return [(None,)]  # the layers come when the job is done


def open_viewer(paths: list[Path]) -> Any:
    """Return a viewer with the workbench and these files, or a sample. One that cannot be read gets a message there."""
    try:
        from qtpy.QtCore import QTimer
    except ImportError:
        raise InputError(f"napari needs Qt: pip install '{PLUGIN}[qt]'.") from None
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no file {missing[0]}.")
    import napari

    viewer = napari.Viewer()
    workspace = open_workbench(viewer).workspace
    if paths:
        workspace.act(lambda: workspace.open_paths([str(path) for path in paths]))
    else:
        viewer.layers.selection.active = viewer.open_sample(PLUGIN, FIRST_SAMPLE)[0]
    room = workspace.window.screen().availableGeometry()
    if workspace.window.width() < min(room.width(), WINDOW_SIZE[0]):
        viewer.window.resize(min(room.width(), WINDOW_SIZE[0]), min(room.height(), WINDOW_SIZE[1]))
    QTimer.singleShot(100, viewer.reset_view)  # until the panel is laid out, the canvas has another size
    return viewer


def launch(paths: list[Path]) -> None:
    viewer = open_viewer(paths)
    import napari

    napari.run()
    del viewer
