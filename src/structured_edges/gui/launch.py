"""``structured-edges gui``, and opening a project or forest as napari opens any file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError

PLUGIN = "napari-structured-edges"
OURS = (".project", ".forest")


def reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read if isinstance(path, str) and path.lower().endswith(OURS) else None


def _read(path: str) -> list[Any]:
    import napari

    shelf = napari.current_viewer().window.add_plugin_dock_widget(PLUGIN, "Train or load", tabify=True)[1].shelf
    (shelf.reopen if path.lower().endswith(".project") else shelf.use)(path)
    return [(None,)]  # the layers come when the job is done


def opened(paths: list[Path]) -> Any:
    """Return a viewer with the widgets and these files, or a sample."""
    try:
        from qtpy.QtCore import QTimer
    except ImportError:
        raise InputError(f"napari needs Qt: pip install '{PLUGIN}[qt]'.") from None
    import napari

    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no file {missing[0]}.")
    viewer = napari.Viewer()
    docks = [
        viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)[0]
        for name in ("Train or load", "Detect", "Objects")
    ]
    for path in sorted(paths, key=lambda path: path.suffix.lower() in OURS):
        viewer.open(str(path), plugin=PLUGIN if path.suffix.lower() in OURS else "napari")
    if not paths:
        viewer.open_sample(PLUGIN, "tissue")

    def laid_out() -> None:
        docks[0].raise_()
        viewer.reset_view()

    QTimer.singleShot(100, laid_out)  # before that there are no tabs, and the canvas has another size
    return viewer


def launch(paths: list[Path]) -> None:
    viewer = opened(paths)
    import napari

    napari.run()
    del viewer
