"""The images in a TIFF file, and whether all of their pixels are there.

tifffile fills what is missing with zeros, or returns fewer slices, and only logs that. So it is checked here.
"""

import struct
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import tifffile

from ...errors import InputError
from ..series import Series
from .ome import OmeImage, check_other_files, list_ome_images

SLIDE_KINDS = ("svs", "ndpi", "qpi", "scn", "bif", "philips")
SLIDE_EXTRAS = ("thumbnail", "label", "macro", "map", "probability")
"""What a slide scanner stores beside the scan."""
CUT_SHORT = "it is cut short, as after an interrupted copy or acquisition"
DESCRIPTION_TAG = 270


class Location(NamedTuple):
    """How to get one image from tifffile. A cluster's workers open the file by this too."""

    path: Path
    options: tuple[tuple[str, Any], ...]
    """Keyword arguments of `tifffile.TiffFile`."""
    series: int = 0
    level: int = 0

    def open(self) -> tifffile.TiffFile:
        return tifffile.TiffFile(self.path, **dict(self.options))

    def find_in(self, file: tifffile.TiffFile) -> tifffile.TiffPageSeries:
        return file.series[self.series].levels[self.level]


class Layout(NamedTuple):
    """The images of a file, without its thumbnails and pyramid levels."""

    names: list[str]
    locations: list[Location]
    ome_images: list[OmeImage]
    """One for each image if the file is OME-TIFF, or else none."""
    imagej: dict[str, Any]
    """ImageJ's header, if there is one."""


def find_layout(path: Path) -> Layout:
    """Return the images of a file. The answer is kept, since a file of a thousand positions is read as many times."""
    state = path.stat()
    # The folder's date changes when a companion file arrives.
    return _find_layout(
        path, (state.st_ino, state.st_size, state.st_ctime_ns, state.st_mtime_ns, path.parent.stat().st_mtime_ns)
    )


@lru_cache(16)
def _find_layout(path: Path, _state: tuple[int, ...]) -> Layout:
    with tifffile.TiffFile(path) as file:
        _check_directories(file)
        imagej = file.imagej_metadata or {}
        ome_images = list_ome_images(file, path)
        options = {"is_ome": False, "is_imagej": bool(imagej) and not _counts_samples_as_images(file, imagej)}
        if file.is_ome:
            options["is_mmstack"] = False  # tifffile would gather the planes of other files
        if file.is_shaped and _was_written_frame_by_frame(file):
            options["is_shaped"] = False
    if ome_images:
        names = [image.element.get("Name", "") for image in ome_images]
        return Layout(names, [_locate_ome_image(path, image) for image in ome_images], ome_images, imagej)

    whole_file = Location(path, tuple(options.items()))
    with whole_file.open() as file:
        # In a file without metadata, tifffile takes any image of half the size for a pyramid level.
        found = {
            whole_file._replace(series=number, level=depth): level
            for number, series in enumerate(file.series)
            for depth, level in enumerate(series.levels if series.kind == "generic" else [series])
        }
        locations = [location for location, series in found.items() if not _is_preview(series)] or list(found)[:1]
        if not locations:
            raise InputError("it holds no image")
        return Layout([found[location].name for location in locations], locations, [], imagej)


def list_series(path: Path) -> list[Series]:
    layout = find_layout(path.absolute())
    others = [list(image.other_files.values()) for image in layout.ome_images] or [[]] * len(layout.names)
    return [
        Series(name, tuple(sorted({path.absolute(), *files}))) for name, files in zip(layout.names, others, strict=True)
    ]


def _locate_ome_image(path: Path, image: OmeImage) -> Location:
    text = ElementTree.tostring(image.document, "unicode")
    return Location(path, (("omexml", text), ("is_mmstack", False), ("is_shaped", False), ("is_imagej", False)))


def _is_preview(series: tifffile.TiffPageSeries) -> bool:
    page = series.keyframe
    is_slide_extra = series.kind in SLIDE_KINDS and series.name.lower() in SLIDE_EXTRAS
    return page.is_reduced or page.is_mask or page.is_subifd or is_slide_extra


def _was_written_frame_by_frame(file: tifffile.TiffFile) -> bool:
    """Say whether a script appended equal frames one at a time. tifffile's notes then make each a series."""
    frames = file.series
    forms = {(frame.shape, frame.dtype) for frame in frames}
    return len(frames) > 1 and len(forms) == 1 and all(len(frame) == 1 and not frame.name for frame in frames)


def _counts_samples_as_images(file: tifffile.TiffFile, imagej: dict[str, Any]) -> bool:
    """Say whether an ImageJ header counts red, green and blue as three images, as Bio-Formats' does."""
    page = file.pages.first
    samples = page.samplesperpixel
    is_interleaved = samples > 1 and page.axes.endswith("S")
    return is_interleaved and imagej.get("channels") == samples and imagej.get("images") == samples * len(file.pages)


def _check_directories(file: tifffile.TiffFile) -> None:
    """Refuse a file whose chain of pages breaks off, or whose description lies beyond its end."""
    handle = file.filehandle
    form = file.tiff
    if not file.pages:
        raise InputError(CUT_SHORT)
    # ScanImage and NDPI files have offsets that overflow, which tifffile works round.
    if not file.is_scanimage and not file.is_ndpi:
        handle.seek(file.pages.next_page_offset or 0)
        if handle.read(form.offsetsize) != bytes(form.offsetsize):
            raise InputError(CUT_SHORT)

    page = file.pages.first
    handle.seek(page.offset)
    (count,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
    if count > len(page.tags):  # tifffile has left out a tag that it could not read
        for number in range(count):
            offset = page.offset + form.tagnosize + number * form.tagsize
            handle.seek(offset)
            code, _ = struct.unpack(form.tagformat1, handle.read(4))
            if code == DESCRIPTION_TAG and all(tag.offset != offset for tag in page.tags):
                raise InputError(CUT_SHORT)


def check_planes(file: tifffile.TiffFile, layout: Layout, number: int) -> None:
    """Refuse an image of an open file if any of its planes is missing."""
    if layout.ome_images:
        check_other_files(layout.ome_images[number])
    series = layout.locations[number].find_in(file)
    if layout.ome_images and series.kind != "ome":
        raise InputError("its pixels do not match its OME description")

    present = _count_stored_planes(series)
    declared = max(len(series), _count_declared_planes(series, layout))
    if present < declared:
        raise InputError(f"it holds only {present} of its {declared} planes, as after an aborted acquisition or copy")


def _count_declared_planes(series: tifffile.TiffPageSeries, layout: Layout) -> int:
    """Return how many planes the header promises, where tifffile gives up on a header that promises too many."""
    page = series.keyframe
    if page.is_shaped and series.kind in ("shaped", "generic"):
        shape = tuple(tifffile.tifffile.shaped_description_metadata(page.shaped_description or "")["shape"])
        return prod(shape[: -page.ndim]) if shape[-page.ndim :] == page.shape else 0
    if layout.ome_images or len(layout.locations) > 1:
        return 0
    samples_count = layout.imagej.get("channels") == page.samplesperpixel
    return layout.imagej.get("images", 0) // (page.samplesperpixel if samples_count else 1)


def _count_stored_planes(series: tifffile.TiffPageSeries) -> int:
    if series.dataoffset is not None:  # all planes lie in one run
        room = series.keyframe.parent.filehandle.size - series.dataoffset
        return max(0, min(room, series.nbytes)) // series.keyframe.nbytes
    return sum(page is not None and _is_stored(page) for page in series)


def _is_stored(page: tifffile.TiffPage | tifffile.TiffFrame) -> bool:
    parts = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    written = [offset > 0 and size > 0 for offset, size in parts]
    # Slide scanners leave out the tiles where there is only glass.
    is_written = any(written) if page.keyframe and page.keyframe.is_tiled else all(written)
    return bool(parts) and is_written and all(offset + size <= page.parent.filehandle.size for offset, size in parts)


def check_whole(path: Path) -> None:
    layout = find_layout(path.absolute())
    with layout.locations[0].open() as file:
        check_planes(file, layout, 0)
