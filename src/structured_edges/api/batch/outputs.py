"""The files of one result: whether they are up to date, whether they may be replaced, and writing them together."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from ...errors import InputError
from ...files.formats import is_whole, write_pixels
from ...files.names import image_name
from ...files.stamps import Stamp, hash_file
from ...image.image import Image
from ...runtime.atomic import sync, write_atomically
from ...runtime.workers import Workers
from .task import COUNTS, GEOJSON, REVIEW, ROIS, SVG, TABLE

EXTENSIONS = {"tiff": ".tif", "ome-tiff": ".ome.tif", "png": ".png", "zarr": ".ome.zarr"}
REVIEW_FOLDER = ".review"
"""It holds each result's picture and summary, so that a review can take in results that are not made again."""
COMPANION_NAMES = {
    TABLE: "{}.csv",
    COUNTS: "{}_counts.csv",
    ROIS: "{}.zip",
    GEOJSON: "{}.geojson",
    SVG: "{}.svg",
    REVIEW: os.path.join(REVIEW_FOLDER, "{}.json"),
}


def locate_companion(target: Path, kind: str) -> Path:
    return target.parent / COMPANION_NAMES[kind].format(image_name(target))


class Outputs:
    """What lies at the places of one result, compared with the `stamp` that an up-to-date result has."""

    def __init__(self, target: Path, stamp: Stamp, kinds: Iterable[str]) -> None:
        self.target = target
        self.stamp = stamp
        self.found = Stamp.read(target)
        paths = {kind: locate_companion(target, kind) for kind in kinds}
        self.present = {kind: hash_file(path) for kind, path in paths.items() if path.is_file()}
        """The hash of each companion that is there."""

        # Results of the same image in other formats share the companions.
        siblings = (target.with_name(image_name(target) + extension) for extension in EXTENSIONS.values())
        stamps = [self.found, *(Stamp.read(path) for path in siblings if path != target)]
        self.earlier = [each for each in stamps if each is not None and each.has_origin_of(stamp)]
        for each in self.earlier:
            if not each.relative_origin and TABLE in self.present and _starts_as_table(paths[TABLE]):
                each.companions[TABLE] = self.present[TABLE]  # the stamps of 0.2.0 do not list their table

    def inherited(self) -> frozenset[str]:
        """Return the companions of earlier results. They are made again with the result, or they would not match it."""
        stamps = self.earlier if self.found is None else [self.found, *self.earlier]
        return frozenset(kind for stamp in stamps for kind in stamp.companions if kind in self.present)

    def is_done(self, wanted: Iterable[str]) -> bool:
        """Say whether the result and these companions are there, whole and up to date."""
        found = self.found
        if found is None or not found.has_origin_of(self.stamp) or found.state != self.stamp.state:
            return False
        has_companions = all(
            kind in self.present and found.companions.get(kind) == self.present[kind] for kind in wanted
        )
        return has_companions and is_whole(self.target)

    def check_replaceable(self, wanted: Iterable[str]) -> None:
        """Refuse to replace anything but what an earlier run made from the same input."""
        remedy = "choose another output, or allow overwriting (overwrite, --overwrite)"
        if self.target.exists() and self.found not in self.earlier:
            origin = "is damaged or not one of our results" if self.found is None else "was made from another file"
            raise InputError(f"{self.target.name} is there already and {origin}: {remedy}.")
        for kind in sorted((self.present.keys() & set(wanted)) - {REVIEW}):
            if all(stamp.companions.get(kind) != self.present[kind] for stamp in self.earlier):
                name = locate_companion(self.target, kind).name
                raise InputError(f"{name} is there already, and has been edited or is not ours: {remedy}.")

    def write(self, image: Image, writers: dict[str, Callable[[Path], None]], workers: Workers) -> None:
        """Write the result with its companions. Nothing is replaced until all are on the disk."""
        paths = {kind: locate_companion(self.target, kind) for kind in writers}
        hashes = {}
        with ExitStack() as companions:
            for kind, write in writers.items():
                paths[kind].parent.mkdir(exist_ok=True)
                partial = companions.enter_context(write_atomically(paths[kind]))
                try:
                    write(partial)
                except OSError as error:  # it names the partial file
                    raise OSError(error.errno, error.strerror, str(paths[kind])) if error.errno else error from None
                sync(partial)
                hashes[kind] = hash_file(partial)
            # The old companions go first and the new ones come last. After a kill in between, some are missing,
            # which has the result made again.
            with write_atomically(self.target, outdated=paths.values()) as partial:
                stamp = str(self.stamp._replace(companions=hashes))
                write_pixels(partial, self.target, image, image.data.dtype.kind != "f", stamp, workers)


def _starts_as_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline().startswith(b"image,label,")
