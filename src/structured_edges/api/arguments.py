"""Arguments that may be one item, or a list with one for each image."""

from typing import Any

from ..errors import InputError
from ..image.arrays import Array


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def for_each(value: Any, images: Any, name: str) -> list[Any]:
    """Return an argument for each image. With a list of images, a list gives each its own."""
    count = len(as_list(images))
    if not isinstance(value, list) or not isinstance(images, list | tuple):
        return [value] * count
    if len(value) != count:
        raise InputError(f"There are {count} images, but {name} is a list of {len(value)}.")
    return value


def paired(images: Any, labels: Any, mask: Any) -> list[tuple[Array, list[Array], Array]]:
    """Return (image, each person's labels, mask) for one image or a list of them."""
    if not isinstance(images, list | tuple):
        nested = isinstance(labels, list | tuple) and len(labels) == 1
        images, labels = [images], labels if nested else [labels]
    labels = as_list(labels)
    masks = [None] * len(images) if mask is None else as_list(mask)
    if not images:
        raise InputError("There are no images.")
    for noun, items in (("label images", labels), ("masks", masks)):
        if len(items) != len(images):
            raise InputError(f"There are {len(images)} images but {len(items)} {noun}.")
    if not all(as_list(annotators) for annotators in labels):
        raise InputError("An image has an empty list of labels.")
    return [(image, as_list(annotators), each) for image, annotators, each in zip(images, labels, masks, strict=True)]
