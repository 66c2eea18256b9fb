"""OME-Zarr, and plain zarr arrays."""

from .reading import list_series, read, read_coarser_levels
from .writing import check_whole, check_writable, read_stamp, write

__all__ = ["check_whole", "check_writable", "list_series", "read", "read_coarser_levels", "read_stamp", "write"]
