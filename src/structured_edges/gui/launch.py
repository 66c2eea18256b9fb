"""``structured-edges gui``."""

from pathlib import Path
from typing import Any

from ..errors import InputError

PLUGIN = "napari-structured-edges"


def opened(paths: list[Path]) -> Any:
    """Return a viewer with the widgets and these images or projects, or a sample."""
    try:
        import qtpy  # noqa: F401
    except ImportError:
        raise InputError(f"napari needs Qt: pip install '{PLUGIN}[qt]'.") from None
    import napari

    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no file {missing[0]}.")
    viewer = napari.Viewer()
    projects = [path for path in paths if path.suffix.lower() == ".project"]
    for path in paths:
        if path not in projects:
            viewer.open(str(path), plugin="napari")
    if not paths:
        viewer.open_sample(PLUGIN, "tissue")
    docks = [
        viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
        for name in ("Train or load", "Detect", "Objects")
    ]
    docks[0][0].raise_()
    for path in projects[:1]:
        docks[0][1].reopen(str(path))
    return viewer


def launch(paths: list[Path]) -> None:
    viewer = opened(paths)
    import napari

    napari.run()
    del viewer
