"""Files and folders through a forest: `process`, and the review of what it made."""

from .processing import process
from .report import Report, ReviewEntry
from .review import read_review

__all__ = ["Report", "ReviewEntry", "process", "read_review"]
