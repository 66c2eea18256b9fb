"""Which of the images that OME-XML describes lie in a given file.

One description can cover many files, and can itself be in a companion file. tifffile reads every image that it
describes, from whichever file, so it is handed the description of one image at a time.
"""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from ...errors import InputError


class OmeImage(NamedTuple):
    """An image of which a file holds at least one plane."""

    element: Element
    document: Element
    """An OME document of this image alone."""
    other_files: dict[str, Path]
    """The files that hold its other planes, by their UUID."""


def list_ome_images(file: tifffile.TiffFile, path: Path) -> list[OmeImage]:
    """Return the images that have planes in this file. There are none if its description is missing or unusable."""
    own = _parse(file.ome_metadata)
    if own is None:
        return []
    root = _read_companion(own, path)
    if root is None:
        return []
    own_uuid = own.get("UUID") or _find_uuid_by_name(root, path)
    annotations = root.findall("{*}StructuredAnnotations")  # they can define further axes

    images = []
    for element in root.findall("{*}Image"):
        places = [plane.find("{*}UUID") for plane in element.findall("{*}Pixels/{*}TiffData")]
        elsewhere = [place for place in places if place is not None and place.text != own_uuid]
        if len(elsewhere) < len(places):
            document = Element(root.tag, {"UUID": own_uuid} if own_uuid else {})
            document.extend([element, *annotations])
            others = {str(place.text): path.parent / place.get("FileName", "") for place in elsewhere}
            images.append(OmeImage(element, document, others))
    return images


def check_other_files(image: OmeImage) -> None:
    """Refuse an image if a file with some of its planes is missing, or is another file of the same name."""
    for uuid, path in image.other_files.items():
        if not path.is_file():
            raise InputError(f"some of its planes are in {path.name}, which is missing")
        with tifffile.TiffFile(path) as file:
            root = _parse(file.ome_metadata)
        if root is not None and root.get("UUID", uuid) != uuid:
            raise InputError(f"some of its planes should be in {path.name}, but that belongs to another acquisition")


def _parse(text: str | bytes | None) -> Element | None:
    try:
        return ElementTree.fromstring(text or "")
    except ElementTree.ParseError:
        return None


def _read_companion(own: Element, path: Path) -> Element | None:
    """Return the full description: the file's own, or the one that it points to if that is there."""
    pointer = own.find("{*}BinaryOnly")
    if pointer is None:
        return own
    companion = path.parent / pointer.get("MetadataFile", "")
    if not companion.is_file():
        return None
    if companion.suffix.lower() in (".ome", ".xml"):
        return _parse(companion.read_bytes())
    with tifffile.TiffFile(companion) as file:
        return _parse(file.ome_metadata)


def _find_uuid_by_name(root: Element, path: Path) -> str | None:
    """Return the UUID of a file that does not state its own. If only one file is described, it may be renamed."""
    names = {place.text: place.get("FileName", "") for place in root.iterfind(".//{*}TiffData/{*}UUID")}
    if len(names) == 1:
        return next(iter(names))
    return next((uuid for uuid, name in names.items() if name.casefold() == path.name.casefold()), None)
