"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """An image, annotation, setting or file cannot be used. The message is one sentence for the user."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work."""


def describe_error(error: BaseException) -> str:
    """Say in one line what went wrong."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this: try a part of the image, or open it lazily as OME-Zarr."
    return " ".join(f"Unexpected {type(error).__name__}: {error}".split())
