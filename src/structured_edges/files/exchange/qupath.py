"""GeoJSON as QuPath reads and writes it: in pixels, with each object's plane inside its geometry."""

import json
from collections.abc import Iterable, Iterator
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from .shapes import Polygon, Role, Shape, add_note_prefix, pick_notes

BUILT_IN_CLASSES = {"Region*": Role.COMPLETE, "Ignore*": Role.BACKGROUND}
LINE_DECIMALS = 3


def write_shapes(path: Path, shapes: Iterable[Shape], object_type: str = "annotation") -> None:
    """Write a feature collection. QuPath can edit objects of type "annotation", and show many more of "detection"."""
    encoder = json.JSONEncoder(separators=(",", ":"), check_circular=False)
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, shape in enumerate(shapes):
            file.write(",\n" if number else "\n")
            file.write(encoder.encode(_make_feature(shape, object_type)))
        file.write("\n]}\n")


def _make_feature(shape: Shape, object_type: str) -> dict[str, Any]:
    if shape.lines:
        kind = "LineString"
        parts = [line.round(LINE_DECIMALS).tolist() for line in shape.lines]
    else:
        kind = "Polygon"
        parts = [[[*ring.tolist(), ring[0].tolist()] for ring in polygon] for polygon in shape.polygons]
    geometry: dict[str, Any] = {"type": kind, "coordinates": parts[0]}
    if len(parts) > 1:
        geometry = {"type": f"Multi{kind}", "coordinates": parts}
    if shape.z or shape.t:
        geometry["plane"] = {"c": -1, "z": shape.z or 0, "t": shape.t or 0}

    properties: dict[str, Any] = {"objectType": object_type, "name": shape.name}
    if shape.polygons and shape.role is not Role.OBJECT:
        properties["classification"] = {"name": shape.role.value}
    if shape.measurements:
        properties["measurements"] = {name: value for name, value in shape.measurements.items() if isfinite(value)}
    properties["metadata"] = add_note_prefix(shape.notes)
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def read_shapes(path: Path) -> list[Shape]:
    """Read the areas and lines of a file. A feature's class gives its role."""
    features = _list_features(json.loads(path.read_bytes(), object_hook=_pack_geometry))
    return [_read_shape(feature, number) for number, feature in enumerate(features, 1)]


def _pack_geometry(item: dict[str, Any]) -> dict[str, Any]:
    """Turn a polygon's rings into arrays as soon as they are parsed. Millions of small lists are slow to keep."""
    if item.get("type") == "Polygon" and "coordinates" in item:
        item["coordinates"] = [np.array(ring, float) for ring in item["coordinates"]]
    return item


def _list_features(item: Any) -> Iterator[dict[str, Any]]:
    """Yield the features of a collection, a list, a feature or a bare geometry, and their child objects."""
    if isinstance(item, list):
        for each in item:
            yield from _list_features(each)
    elif not isinstance(item, dict) or "type" not in item:
        raise InputError("it is JSON, but not GeoJSON")
    elif item["type"] == "FeatureCollection":
        yield from _list_features(item["features"])
    elif item["type"] == "Feature":
        if item.get("geometry"):  # the root of QuPath's hierarchy has none
            yield item
        yield from _list_features((item.get("properties") or {}).get("childObjects", []))
    else:
        yield {"geometry": item}


def _read_shape(feature: dict[str, Any], number: int) -> Shape:
    properties = feature.get("properties") or {}
    name = str(properties.get("name") or f"feature {number}")
    polygons, lines = _read_geometry(feature["geometry"], name)
    plane = feature["geometry"].get("plane", {})  # QuPath leaves out the first plane
    return Shape(
        name=name,
        role=_read_role(properties.get("classification")) or (Role.OBJECT if polygons else Role.BOUNDARY),
        polygons=polygons,
        lines=lines,
        z=int(plane.get("z", 0)),
        t=int(plane.get("t", 0)),
        notes=pick_notes(properties.get("metadata") or {}),
    )


def _read_role(classification: Any) -> Role | None:
    """Read a class, which is a name, a list of ever narrower names, or an object that holds either."""
    if isinstance(classification, dict):
        classification = classification.get("name") or classification.get("names")
    if isinstance(classification, list) and classification:
        classification = classification[0]
    if not isinstance(classification, str):
        return None
    return BUILT_IN_CLASSES.get(classification) or Role.from_name(classification)


def _read_geometry(geometry: dict[str, Any], name: str) -> tuple[list[Polygon], list[np.ndarray]]:
    """Return the polygons and the lines of a geometry."""
    kind = geometry["type"]
    if kind == "GeometryCollection":
        members = [_read_geometry(each, name) for each in geometry["geometries"]]
        return [each for polygons, _ in members for each in polygons], [each for _, lines in members for each in lines]
    parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
    if kind.endswith("Polygon"):
        polygons = ([_read_points(ring) for ring in polygon if len(ring)] for polygon in parts)
        return [polygon for polygon in polygons if polygon], []
    if kind.endswith("LineString"):
        return [], [_read_points(line) for line in parts if line]
    raise InputError(f"{name!r} ({kind}) is neither an area nor a line, so delete it")


def _read_points(positions: list[list[float]] | np.ndarray) -> np.ndarray:
    return np.asarray(positions, float)[:, :2]
