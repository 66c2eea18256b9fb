"""TIFF, BigTIFF, ImageJ, OME-TIFF and whole-slide files, through tifffile."""

from .reading import read, read_coarser_levels, read_stamp
from .structure import check_whole, list_series
from .writing import check_writable, write

__all__ = ["check_whole", "check_writable", "list_series", "read", "read_coarser_levels", "read_stamp", "write"]
