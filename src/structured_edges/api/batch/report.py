"""What became of a batch."""

from dataclasses import dataclass, field
from pathlib import Path

MOST_NOTES = 8


@dataclass(frozen=True)
class ReviewEntry:
    """One image in the review of a batch.

    Attributes
    ----------
    name : str
        What the tables call it.
    source : Path
        Its file.
    series : int or None
        Which of that file's images it is, if there are several.
    result : Path
    summary : dict of str to float
        Its row of the summary.
    doubt : float
        From 0 to 1. The higher, the more of the result is likely to be wrong.

    Examples
    --------
    >>> from pathlib import Path
    >>> import structured_edges as se
    >>> se.ReviewEntry("a.tif", Path("a.tif"), None, Path("a_objects.tif"), {"objects": 12}, 0.1).count
    12
    """

    name: str
    source: Path
    series: int | None
    result: Path
    summary: dict[str, float]
    doubt: float

    @property
    def count(self) -> int | None:
        """How many objects or lines were found. None for an edge map."""
        return next((int(self.summary[name]) for name in ("objects", "lines") if name in self.summary), None)


@dataclass
class Report:
    """What `process` did. Print it for a few lines of text.

    Attributes
    ----------
    written : list of Path
        The results that were made.
    kept : list of Path
        The results that an earlier run made from the same input, forest and options.
    failed : dict of Path to str
        The inputs that gave no result, each with the reason.
    passed_over : list of Path
        Subfolders, and files of formats that cannot be read.
    notes : list of str
        What else you should know, such as that images were resized.
    page : Path or None
        The review's HTML page.
    reviewed : list of ReviewEntry
        The images on that page, the most doubtful first.

    Examples
    --------
    >>> import structured_edges as se
    >>> print(se.Report(notes=["Nothing to add."]))
    0 written, 0 done already, 0 failed
    Nothing to add.
    """

    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)
    passed_over: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    page: Path | None = None
    reviewed: list[ReviewEntry] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"{len(self.written)} written, {len(self.kept)} done already, {len(self.failed)} failed"]
        if others := self.passed_over:
            lines.append(f"Passed over {len(others)} of other formats, or subfolders, such as {others[0].name}")
        lines += self.notes[:MOST_NOTES]
        if len(self.notes) > MOST_NOTES:
            lines.append(f"There are {len(self.notes) - MOST_NOTES} more notes like these.")
        lines += [f"{path}: {reason}" for path, reason in self.failed.items()]
        if self.page is not None:
            lines.append(f"Review: {self.page}")
        return "\n".join(lines)
