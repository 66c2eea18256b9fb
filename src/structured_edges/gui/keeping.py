"""The training set as plain data for jobs and project files, and back into layers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..stack import Array
from ..windows import Box
from .annotating import STROKES, Item, new_areas
from .layers import KEY, Subject, arguments, notes, placement, shifted

if TYPE_CHECKING:
    from ..project import Entry

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


@dataclass(frozen=True)
class Draft:
    """What a job needs to know of an item, read on the GUI thread."""

    name: str
    subject: Subject
    labels: Array
    box: Box
    """The part of the image that the labels cover."""
    meaning: dict[str, Any]
    areas: list[tuple[tuple[int, ...], np.ndarray]]
    pixel_size: tuple[float, ...] | None
    path: str | None
    view: dict[str, Any]

    @classmethod
    def of(cls, item: Item) -> "Draft":
        subject, about = item.subject, notes(item.labels)
        (labels, box), areas = subject.on_grid(item.labels), item.outlines()
        if item.unpainted is None:
            raise InputError(f"Say what the unpainted pixels of “{item.labels.name}” are.")
        meaning = {"unpainted": item.unpainted, **{name: about.get(name) for name in STROKES}}
        view = {
            "placement": placement(subject.layer, subject.channel_axis),
            "rgb": bool(subject.layer.rgb),
            "channels": [{"name": layer.name, "colormap": layer.colormap.name} for layer in subject.layers],
            "box": [[axis.start, axis.stop] for axis in box],
            "labels": item.labels.name,
            "highest": about.get("highest", 0),
            "areas": [[[*index, *point] for point in points.tolist()] for index, points in areas],
        }
        return cls(subject.layer.name, subject, labels, box, meaning, areas, subject.pixel_size, subject.path, view)


def restore(viewer: Any, entry: "Entry") -> Item:
    """Add the layers of a project's entry. An image that it could not hold is looked for among the open layers."""
    view, shape = entry.view, tuple(entry.labels.shape)
    place = {name: view["placement"][name] for name in PLACEMENT} if "placement" in view else None
    where = arguments(place) if place else _from_pixel_size(entry.pixel_size, len(shape))
    channels = view.get("channels", [])
    if entry.image is None:
        names = [channel["name"] for channel in channels] or [entry.name]
        if not all(name in viewer.layers for name in names):
            raise InputError(
                f"The image “{entry.name}” was too large to keep in the project: open it first, under that name."
            )
        layers = [viewer.layers[name] for name in names]
    elif view.get("rgb"):
        layers = [viewer.add_image(entry.image[..., :3], name=entry.name, rgb=True, **where)]
    else:
        count = entry.image.shape[-1]
        if len(channels) != count:
            channels = [{"name": f"{entry.name} {c}" if count > 1 else entry.name} for c in range(count)]
        layers = []
        for c, channel in enumerate(channels):
            look = {"name": str(channel["name"]), "blending": "additive" if c else "translucent", "rgb": False}
            layers.append(viewer.add_image(entry.image[..., c], **look, **where))
            if channel.get("colormap") in layers[-1].colormaps:
                layers[-1].colormap = channel["colormap"]
    about: dict[str, Any] = {name: getattr(entry.meaning, name) for name in STROKES} | {
        "highest": int(view.get("highest", 0))
    }
    labels = entry.labels if entry.labels.dtype.kind != "f" else entry.labels.astype(np.int32)
    box = tuple(slice(start, stop) for start, stop in view.get("box", []))
    if place and box and tuple(axis.stop - axis.start for axis in box) != shape:
        about["corner"] = [axis.start for axis in box]
        labels, where = np.array(labels[box]), arguments(shifted(place, about["corner"]))
    name = str(view.get("labels", f"{entry.name} annotation"))
    item = Item(
        Subject(tuple(layers)), viewer.add_labels(labels, name=name, metadata={KEY: about}, opacity=0.5, **where)
    )
    item.unpainted = entry.meaning.unpainted
    if view.get("areas"):
        item.areas = new_areas(viewer, item.subject)
        item.areas.add_polygons([np.array(points, float) for points in view["areas"]])
    return item


def _from_pixel_size(pixel_size: tuple[float, ...] | None, ndim: int) -> dict[str, Any]:
    if pixel_size is None:
        return {}
    sizes = [*pixel_size * (2 if len(pixel_size) == 1 else 1)][-ndim:]
    rest = ndim - len(sizes)
    return {"scale": [1] * rest + sizes, "units": ["pixel"] * rest + ["micrometer"] * len(sizes)}
