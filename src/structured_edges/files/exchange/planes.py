"""A slice's index in a stack, and its z and t in ImageJ and QuPath."""

from collections.abc import Sequence

from ...annotation.layout import name_stack_axes
from ...errors import InputError
from ...image.arrays import Index
from ...image.stack import Stack
from .shapes import Shape


def _find_long_axes(stack: Stack) -> dict[str, int]:
    """Return the position of Z and of T, if the stack is longer than 1 along them."""
    letters = name_stack_axes(stack)
    positions = [position for position, length in enumerate(stack.shape[:-2]) if length > 1]
    if any(letters[position] not in "ZT" for position in positions):
        raise InputError(
            f"ImageJ and QuPath know only frames and slices, but the image has axes {stack.axes} of shape "
            f"{stack.shape}: take one position at a time."
        )
    return {letters[position]: position for position in positions}


def index_to_plane(index: Index, stack: Stack) -> tuple[int | None, int | None]:
    """Return (z, t), with None for an axis that the stack does not have."""
    axes = _find_long_axes(stack)
    z, t = (index[axes[letter]] if letter in axes else None for letter in "ZT")
    return z, t


def planes_to_indices(shapes: Sequence[Shape], stack: Stack) -> list[Index]:
    """Return the index of each shape's slice.

    Programs disagree on whether the only axis of a plain stack is z or time, so there either will do.
    """
    axes = _find_long_axes(stack)
    if axes and (unplaced := next((each for each in shapes if each.z is None and each.t is None), None)):
        raise InputError(
            f"{unplaced.name!r} belongs to no slice of the stack: give it a position in the ROI Manager's Properties."
        )
    given = {"Z": [each.z or 0 for each in shapes], "T": [each.t or 0 for each in shapes]}
    if len(axes) == 1:
        (letter,) = axes
        if not any(given[letter]):
            given = {"Z": given["T"], "T": given["Z"]}
    for letter, values in given.items():
        noun = "slices" if letter == "Z" else "frames"
        if letter not in axes and len(set(values)) > 1:
            raise InputError(f"The shapes lie on several {noun}, but the image has only one: is it the right image?")
        if letter in axes and not all(0 <= value < stack.shape[axes[letter]] for value in values):
            raise InputError(
                f"The shapes lie on up to {max(values) + 1} {noun}, but the image has {stack.shape[axes[letter]]}: "
                "is it the right image?"
            )
    letter_at = {position: letter for letter, position in axes.items()}
    return [
        tuple(given[letter_at[axis]][number] if axis in letter_at else 0 for axis in range(len(stack.shape) - 2))
        for number in range(len(shapes))
    ]
