"""What the name of a file says about its format."""

from pathlib import Path

TIFF, PNG, JPEG, ZARR = "tiff", "png", "jpeg", "zarr"
FORMATS = {
    ".tif": TIFF,
    ".tiff": TIFF,
    ".btf": TIFF,
    ".tf8": TIFF,
    ".png": PNG,
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".zarr": ZARR,
}


def format_of(path: Path) -> str | None:
    return FORMATS.get(path.suffix.lower())


def stem(path: Path) -> str:
    """Return a file's name without its extension, and without the ``.ome`` before that."""
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem
