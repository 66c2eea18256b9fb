"""Forests from files, and the bundled ones."""

import os
from pathlib import Path

from ..errors import InputError
from ..runtime import archive
from ..settings import BUNDLED
from .file import VERSION
from .model import Forest


def load(source: str | os.PathLike[str]) -> Forest:
    """Read a forest, and check it in full.

    Parameters
    ----------
    source : str or path
        A forest file, or the name of a bundled forest: ``"natural"`` or ``"nuclei"``.

    Returns
    -------
    Forest

    Raises
    ------
    InputError
        If the file is missing, damaged, of another kind, or from a newer version of this package.

    Examples
    --------
    >>> import structured_edges as se
    >>> se.load("nuclei").has_foreground
    True
    """
    if isinstance(source, str) and source in BUNDLED:
        source = Path(__file__).parents[1] / "forests" / f"{source}.forest"
    elif isinstance(source, str) and source.isalpha() and not os.path.exists(source):
        raise InputError(f"There is no forest file {source}; the bundled forests are {' and '.join(BUNDLED)}.")
    with archive.opened(source, "forest", VERSION) as (header, arrays):
        return Forest.from_contents(header, arrays)
