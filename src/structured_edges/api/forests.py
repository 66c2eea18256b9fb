"""The ways to name a forest: as itself, by a bundled name, or by the path of a forest or a project."""

import os
from functools import lru_cache
from typing import TypeGuard

from ..errors import InputError
from ..forest.loading import load
from ..forest.model import Forest
from ..settings import BUNDLED

ForestLike = Forest | str | os.PathLike[str]
_load_bundled = lru_cache(len(BUNDLED))(load)


def is_project_path(forest: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(forest, str | os.PathLike) and os.fspath(forest).lower().endswith(".project")


def as_forest(forest: ForestLike) -> Forest:
    """Return the forest that an argument stands for."""
    if isinstance(forest, Forest):
        return forest
    if not isinstance(forest, str | os.PathLike):
        raise InputError(
            f"The forest must come from train or load, or be a file's path, not a {type(forest).__name__}."
        )
    if is_project_path(forest):
        from .project import Project  # it reads image files, which detection does not need

        if (kept := Project.load(forest).forest) is None:
            raise InputError(f"The project {os.fspath(forest)} has no forest yet: train one from it.")
        return kept
    return _load_bundled(forest) if forest in BUNDLED else load(forest)
