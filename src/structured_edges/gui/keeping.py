"""The training set as plain data for jobs and project files, and back into layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..annotation.entries import Entry, UnusedLabels
from ..errors import InputError
from ..image.stack import Array
from ..image.windows import Box, box_shape, box_start
from .annotating import STROKES, Item, new_areas
from .layers import KEY, ImageSelection, arguments, full_resolution, is_annotation, notes, placement, shifted
from .origins import Origin, remember

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
OTHERS_BYTES = 64 << 20
"""Labels that were not made here go into a project until they add up to this."""


@dataclass(frozen=True)
class TrainingSnapshot:
    """What a job needs to know of an item, read on the GUI thread."""

    name: str
    subject: ImageSelection
    labels: Array
    box: Box
    """The part of the image that the labels cover."""
    meaning: dict[str, Any]
    areas: list[tuple[tuple[int, ...], np.ndarray]]
    complete: Array | None
    pixel_size: tuple[float, ...] | None
    path: str | None
    view: dict[str, Any]

    @classmethod
    def of(cls, item: Item) -> "TrainingSnapshot":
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
        name, size = subject.layer.name, subject.pixel_size
        return cls(name, subject, labels, box, meaning, areas, item.complete, size, subject.path, view)


def drafted(viewer: Any, items: list[Item]) -> tuple[list[TrainingSnapshot], list[UnusedLabels], list[str]]:
    """Return what a project keeps: the training set and all other labels, with remarks on what it cannot."""
    drafts, learnt, spares, remarks, room = [], [], [], [], OTHERS_BYTES
    for item in items:
        try:
            drafts.append(TrainingSnapshot.of(item))
            learnt.append(item.labels)
        except InputError as error:
            remarks.append(f"{error} Until then its labels are saved without their image.")
    for layer in viewer.layers:
        if not is_annotation(layer) or layer in learnt:
            continue
        if KEY not in layer.metadata:
            if not isinstance(layer.data, np.ndarray) or layer.data.nbytes > room:
                remarks.append(f"“{layer.name}” is lazy or large, and is not in the project.")
                continue
            room -= layer.data.nbytes
        spares.append(
            UnusedLabels(
                layer.name, full_resolution(layer), {"placement": placement(layer), "notes": dict(notes(layer))}
            )
        )
    return drafts, spares, remarks


def _placed(view: dict[str, Any]) -> dict[str, Any] | None:
    return {name: view["placement"][name] for name in PLACEMENT} if "placement" in view else None


def _paintable(labels: Array) -> Array:
    return labels if labels.dtype.kind != "f" else labels.astype(np.int32)


def restore_spare(viewer: Any, spare: UnusedLabels) -> None:
    place, about = _placed(spare.view), spare.view.get("notes", {})
    about = {name: int(about[name]) for name in (*STROKES, "highest") if about.get(name)} | (
        {"corner": list(map(int, about["corner"]))} if "corner" in about else {}
    )
    where = arguments(place) if place else {}
    viewer.add_labels(_paintable(spare.labels), name=spare.name, metadata={KEY: about}, opacity=0.5, **where)


def restore(viewer: Any, entry: Entry) -> Item:
    """Add the layers of a project's entry. An image that it could not hold is looked for among the open layers."""
    view, shape = entry.view, tuple(entry.labels.shape)
    place = _placed(view)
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
    for number, layer in enumerate(layers if entry.image is not None else ()):
        remember(layer, Origin(entry.path, entry.pixel_size, part=(number, len(layers))))
    about: dict[str, Any] = {name: getattr(entry.meaning, name) for name in STROKES}
    about["highest"] = int(view.get("highest", 0))
    labels = _paintable(entry.labels)
    box = tuple(slice(start, stop) for start, stop in view.get("box", []))
    if place and box and box_shape(box) != shape:
        about["corner"] = box_start(box)
        labels, where = np.array(labels[box]), arguments(shifted(place, about["corner"]))
    name = str(view.get("labels", f"{entry.name} annotation"))
    painted = viewer.add_labels(labels, name=name, metadata={KEY: about}, opacity=0.5, **where)
    item = Item(ImageSelection(tuple(layers)), painted, entry.meaning.unpainted)
    if not view.get("areas"):
        item.complete = entry.complete
    else:
        item.areas = new_areas(viewer, item.subject)
        item.areas.add_polygons([np.array(points, float) for points in view["areas"]])
    return item


def _from_pixel_size(pixel_size: tuple[float, ...] | None, ndim: int) -> dict[str, Any]:
    if pixel_size is None:
        return {}
    sizes = [*pixel_size * (2 if len(pixel_size) == 1 else 1)][-ndim:]
    rest = ndim - len(sizes)
    return {"scale": [1] * rest + sizes, "units": ["pixel"] * rest + ["micrometer"] * len(sizes)}
