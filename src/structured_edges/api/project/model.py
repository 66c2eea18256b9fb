"""A training set with its settings and its forest, kept in one file so that work goes on another day."""

import json
import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...annotation.entries import Entry, UnusedLabels
from ...annotation.meaning import Meaning
from ...errors import InputError
from ...forest.model import Forest
from ...image.arrays import as_array
from ...runtime import archive
from ...runtime.workers import Progress
from ...settings import MAX_CHANNELS, PRESETS
from . import file
from .painting import digest_painting, is_painted


@dataclass
class Project:
    """Annotated images, the settings for training, and the forest if there is one.

    Parameters
    ----------
    entries : list of Entry
        The images, painted or not.
    preset : str, optional
        As in `train`.
    settings : dict, optional
        Fields of `Settings`, and `depth_channel`, as `train` takes them.
    forest : Forest, optional
    spares : list of UnusedLabels, optional
        Painting that is kept, and not learnt from.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, labels = synthetic.nuclei((96, 96))
    >>> se.Project([se.Entry("first", image, labels, se.Meaning("background"))], "quick").save("cells.project")
    >>> project = se.Project.load("cells.project")
    >>> project.forest = project.train()
    >>> project.is_outdated()
    False
    """

    entries: list[Entry]
    preset: str = "auto"
    settings: dict[str, Any] = field(default_factory=dict)
    forest: Forest | None = None
    spares: list[UnusedLabels] = field(default_factory=list)

    def painted_entries(self) -> list[Entry]:
        """Return the entries that are learnt from.

        Returns
        -------
        list of Entry
            Those with any label or fully labelled area, with their axes as `save` keeps them.
        """
        return [entry for entry in self._arrange_entries() if is_painted(entry)]

    def _arrange_entries(self) -> list[Entry]:
        arranged = []
        for entry in self.entries:
            try:
                arranged.append(entry.arranged())
            except InputError as error:
                raise InputError(f"{entry.name}: {error}") from None
        return arranged

    def train(self, *, threads: int | None = None, progress: Progress | None = None, **changes: Any) -> Forest:
        """Train on what is painted. The project's own `forest` stays as it is.

        Parameters
        ----------
        threads, progress
            As in `detect`.
        **changes
            Arguments of `train`, which overrule the project's.

        Returns
        -------
        Forest

        Raises
        ------
        InputError
            If nothing is painted, a painted image is missing, or `train` refuses.
        """
        from ..training import train_annotated  # using a project's forest needs none of training

        if not self.entries:
            raise InputError("The project has no images.")
        painted = self.painted_entries()
        if not painted:
            raise InputError("Nothing is painted in the project yet: paint some objects or boundaries first.")
        meaning = {each.name: changes.pop(each.name) for each in fields(Meaning) if each.name in changes}
        pixel_size = changes.pop("pixel_size", None)
        annotated = [
            replace(part, meaning=replace(part.meaning, **meaning))
            for entry in painted
            for part in entry.annotated_images(pixel_size)
        ]
        options: dict[str, Any] = {"preset": self.preset} | self.settings | changes
        forest = train_annotated(annotated, threads=threads, progress=progress, **options)
        return forest.with_values(annotation_digest=digest_painting(painted))

    def is_outdated(self) -> bool:
        """Say whether the painting has changed since `train` made the project's forest.

        Returns
        -------
        bool
            False too if there is no forest, or if it was not trained from a project and so cannot tell.
        """
        digest = "" if self.forest is None else self.forest.learnt.annotation_digest
        return bool(digest) and digest != digest_painting(self.painted_entries())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the project. If that fails, a file already there stays as it was.

        Images are stored until they add up to 768 MB. The rest, and lazy ones, are kept as links to their files.

        Parameters
        ----------
        path : str or path
            By convention it ends in ``.project``.

        Raises
        ------
        InputError
            If the folder does not exist, or `load` would not open the file.
        """
        _check_settings(self.preset, self.settings)
        entries, spares, arrays, plan = self._prepare()
        folder = _find_folder(path)
        header: dict[str, Any] = {
            "preset": self.preset,
            "settings": self.settings,
            "entries": [file.describe_entry(*each, folder) for each in zip(entries, plan, strict=True)],
            "spares": [file.describe_labels(spare) for spare in spares],
        }
        if self.forest is not None:
            header["forest"] = self.forest.contents()[0]
        written = json.loads(archive.encode_header({"version": file.VERSION, **header}))
        arrays |= file.collect_images(entries, plan)
        try:
            self._from_contents(written, arrays, None)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The project cannot be saved: {str(error).rstrip('.')}.") from error
        archive.write(path, "project", file.VERSION, header, arrays)

    def _prepare(self) -> tuple[list[Entry], list[UnusedLabels], dict[str, np.ndarray], list[file.Storage]]:
        """Return the entries and spares as they are saved, all arrays but the images, and how those are kept."""
        spares = [replace(spare, labels=as_array(spare.labels, "labels")) for spare in self.spares]
        entries = self._arrange_entries()
        file.check_shapes([each.labels.shape for each in entries] + [each.labels.shape for each in spares])
        arrays = file.collect_painting(entries, spares)
        if self.forest is not None:
            if not isinstance(self.forest, Forest):
                raise InputError(f"A project's forest must come from train or load, not be {self.forest!r}.")
            arrays |= {f"forest/{name}": array for name, array in self.forest.contents()[1].items()}
        return entries, spares, arrays, file.plan_storage(entries, arrays.values())

    def left_out(self) -> list[Entry]:
        """Return the entries whose pixels `save` does not store.

        Returns
        -------
        list of Entry
            Their `path` is the file that the project links to, or None if no file holds their pixels.
        """
        plan = self._prepare()[-1]
        return [
            entry if storage.link or entry.image is None else replace(entry, path=None)
            for entry, storage in zip(self.entries, plan, strict=True)
            if not storage.is_stored
        ]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Project":
        """Read a project, and check it in full.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Project
            An entry's image is None if it is linked, and its file is gone or has other pixels now.

        Raises
        ------
        InputError
            If the file is missing, damaged, of another kind or from a newer version.
        """
        with archive.opened(path, "project", file.VERSION) as (header, arrays):
            return cls._from_contents(header, arrays, _find_folder(path))

    @classmethod
    def _from_contents(cls, header: dict[str, Any], arrays: dict[str, np.ndarray], folder: Path | None) -> "Project":
        folders: file.Folders = {}
        for full_name, array in arrays.items():
            parent, _, name = full_name.rpartition("/")
            folders.setdefault(parent, {})[name] = array
        records = [file.migrate_entry(record, header["version"]) for record in header["entries"]]
        spare_records = header.get("spares", [])
        file.check_shapes([record["shape"] for record in (*records, *spare_records)])
        _check_settings(header["preset"], header["settings"])

        forest = Forest.from_contents(header["forest"], folders["forest"]) if "forest" in header else None
        entries = [file.restore_entry(record, number, folders, folder) for number, record in enumerate(records)]
        spares = [
            file.restore_spare(record, folders.get(f"spares/{number}", {}))
            for number, record in enumerate(spare_records)
        ]
        return cls(entries, header["preset"], header["settings"], forest, spares)


def _find_folder(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(Path(path).expanduser())).parent


def _check_settings(preset: str, settings: dict[str, Any]) -> None:
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(map(repr, PRESETS))}, not {preset!r}.")
    others = dict(settings)
    depth_channel = others.pop("depth_channel", None)
    if depth_channel is not None and depth_channel not in range(-MAX_CHANNELS, MAX_CHANNELS):
        raise InputError(f"depth_channel must be the number of a channel, not {depth_channel!r}.")
    PRESETS[preset].changed(**others)
