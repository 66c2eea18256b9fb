"""A project's painting, kept in the results of the images that it lies on. An image is known by its pixels."""

import os
from math import prod
from pathlib import Path
from typing import NamedTuple

from ...annotation.entries import Entry
from ...annotation.meaning import Meaning
from ...annotation.settling import settle_painting
from ...errors import InputError
from ...image.arrays import Array
from ...image.stack import Stack
from ..project.links import WHOLE_PIXELS, compute_fingerprint
from ..project.painting import digest_painting


class Correction(NamedTuple):
    """What is painted on one image, with the axes in the order of its stack."""

    name: str
    labels: Array
    meaning: Meaning
    complete: Array | None
    fingerprint: list[str] | None
    """Of the image's channels, or None if the project has lost its pixels."""
    path: Path | None
    digest: str
    """Of the painting."""

    @classmethod
    def of(cls, entry: Entry) -> "Correction":
        """Return the correction of an arranged entry, with its labels read as training reads them."""
        labels = settle_painting(entry.labels, entry.meaning, entry.complete)
        fingerprint: list[str] | None
        if entry.image is not None:
            fingerprint = compute_fingerprint(entry.stack().data)
        else:
            fingerprint = ((entry.lost_image or {}).get("link") or {}).get("fingerprint")
        path = None if entry.path is None else Path(os.path.realpath(entry.path))
        return cls(entry.name, labels, entry.meaning, entry.complete, fingerprint, path, digest_painting([entry]))


def find_correction(corrections: list[Correction], stack: Stack, source: Path) -> Correction | None:
    """Return the correction that was painted on this image, or on some of its channels."""
    candidates = [each for each in corrections if each.fingerprint and tuple(each.labels.shape) == stack.shape]
    if not candidates:
        return None
    channels = set(compute_fingerprint(stack.data))
    matches = [each for each in candidates if channels.issuperset(each.fingerprint or ())]
    of_this_file = [each for each in matches if each.path == Path(os.path.realpath(source))]
    if prod(stack.shape) > WHOLE_PIXELS:
        # Samples of two sparse images may be equal, so the file's name must not speak against the match.
        matches = [each for each in matches if each.path is None or each.path.name == source.name]
    matches = of_this_file or matches
    if len({each.digest for each in matches}) > 1:
        raise InputError(
            f"The project has two different paintings of this image, {matches[0].name} and {matches[1].name}: "
            "remove one, or run without corrections."
        )
    return matches[0] if matches else None
