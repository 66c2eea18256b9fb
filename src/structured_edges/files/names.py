"""What the name of a file says about its format."""

from pathlib import Path

TIFF = "tiff"
PNG = "png"
JPEG = "jpeg"
ZARR = "zarr"
VENDOR = "vendor"
"""A microscope maker's own format, which bioio reads."""

FORMATS = {
    **dict.fromkeys([".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".qptiff", ".lsm", ".stk"], TIFF),
    ".png": PNG,
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".zarr": ZARR,
    **dict.fromkeys([".czi", ".nd2", ".lif"], VENDOR),
}
READABLE_SUFFIXES = tuple(FORMATS)
WRITABLE_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".png", ".zarr")
ZARR_METADATA = ("zarr.json", ".zgroup", ".zarray")


def format_of(path: Path) -> str | None:
    """Return the format of a file, or None if it is not an image. A group or array inside a zarr is a zarr too."""
    if _find_zarr_root(path) and is_zarr_node(path):
        return ZARR
    return FORMATS.get(path.suffix.lower())


def is_zarr_node(path: Path) -> bool:
    """Say whether a folder is a zarr group or array."""
    return any((path / name).is_file() for name in ZARR_METADATA)


def is_folder(path: Path) -> bool:
    """Say whether a path is an ordinary folder, and not a zarr."""
    return path.is_dir() and format_of(path) is None


def image_name(path: Path) -> str:
    """Return a file's name without its extension or ``.ome``. Inside a zarr, it is the whole path from there."""
    root = _find_zarr_root(path)
    if root and format_of(path) == ZARR:
        return "_".join([image_name(root), *path.absolute().relative_to(root).parts])
    if is_folder(path):
        return path.resolve().name
    return path.stem[: -len(".ome")] if path.stem.lower().endswith(".ome") else path.stem


def display_name(path: Path) -> str:
    """Return what to call a file in a message: its name or, inside a zarr, the path from there."""
    root = _find_zarr_root(path)
    if root and format_of(path) == ZARR:
        return path.absolute().relative_to(root.parent).as_posix()
    return path.name or path.resolve().name


def _find_zarr_root(path: Path) -> Path | None:
    return next((folder for folder in path.absolute().parents if folder.suffix.lower() == ".zarr"), None)
