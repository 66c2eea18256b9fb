"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """An image, annotation, setting or file cannot be used. The message is one sentence for the user.

    Examples
    --------
    >>> import structured_edges as se
    >>> try:
    ...     se.read_image("missing.tif")
    ... except se.InputError as error:
    ...     print(error)
    There is no file missing.tif.
    """


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> def stop(stage, done, total):
    ...     raise se.Cancelled
    >>> try:
    ...     se.nms(np.eye(20), progress=stop)
    ... except se.Cancelled:
    ...     print("stopped")
    stopped
    """


def describe_error(error: BaseException) -> str:
    """Say in one line what went wrong."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this: try a part of the image, or open it lazily as OME-Zarr."
    return " ".join(f"Unexpected {type(error).__name__}: {error}".split())
