"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """An image, annotation, setting or file cannot be used. The message is one sentence for the user."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work."""
