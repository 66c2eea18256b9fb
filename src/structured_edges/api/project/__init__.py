"""Projects: annotated images with their settings and their forest, in one file."""

from .model import Project

__all__ = ["Project"]
