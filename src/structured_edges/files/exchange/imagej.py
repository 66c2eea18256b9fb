"""ImageJ's ROI files: one ``.roi``, or the ``.zip`` that its ROI Manager saves."""

import os
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from ...errors import InputError
from .shapes import Polygon, Role, Shape, add_note_prefix, pick_notes

MOVE_TO, LINE_TO, CLOSE = 0, 1, 4
"""The steps of a composite ROI's path, as java.awt.geom.PathIterator numbers them."""
LINE_OFFSET = 0.5
"""ImageJ counts a line's coordinates from the centre of the first pixel, and an area's from its corner."""
LINE_TYPES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
POLYGON_TYPES = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
LARGEST_SHORT = 32_767
"""Beyond this, coordinates and their count no longer fit the format's 16-bit integers."""
MAX_ROI_BYTES = 1 << 26
CORNERS_A_QUARTER = 64
"""How finely a quarter of an ellipse is drawn."""
SPLINE_STEPS = 16
"""Straight steps from one knot of a spline to the next."""


def write_shapes(path: Path, shapes: Iterable[Shape]) -> None:
    """Write a zip file of ROIs. The shapes' names must differ."""
    # ROIs are so small that compressing each would save little, and take longer than all the rest.
    with zipfile.ZipFile(path, "w") as archive:
        for shape in shapes:
            roi = _make_polyline(*shape.lines) if shape.lines else _make_area(shape.polygons)
            roi.name = shape.name
            roi.properties = add_note_prefix(shape.notes)
            if shape.z is not None or shape.t is not None:
                # Channel 0 shows the ROI on every channel.
                roi.z_position = (shape.z or 0) + 1
                roi.t_position = (shape.t or 0) + 1
            archive.writestr(f"{shape.name}.roi", roi.tobytes())


def _make_polyline(points: np.ndarray) -> ImagejRoi:
    roi = ImagejRoi.frompoints(points - LINE_OFFSET, name="")
    roi.roitype = ROI_TYPE.POLYLINE
    roi.options = ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    return roi


def _make_area(polygons: list[Polygon]) -> ImagejRoi:
    """Return a traced polygon, as the wand makes it, or a composite ROI if there are holes or several pieces."""
    rings = [ring for polygon in polygons for ring in polygon]
    corners = np.concatenate(rings)
    left, top = corners.min(axis=0).tolist()
    right, bottom = corners.max(axis=0).tolist()
    roi = ImagejRoi(left=left, top=top, right=right, bottom=bottom)
    if len(rings) == 1 and max(right, bottom, len(corners)) <= LARGEST_SHORT:
        roi.roitype = ROI_TYPE.TRACED
        roi.integer_coordinates = corners - (left, top)
        roi.n_coordinates = len(corners)
        return roi
    path = []
    for ring in rings:
        steps = np.column_stack([np.full(len(ring), LINE_TO), ring])
        steps[0, 0] = MOVE_TO
        path += [steps.ravel(), np.array([CLOSE])]
    roi.roitype = ROI_TYPE.RECT
    roi.multi_coordinates = np.concatenate(path).astype(np.float32)
    roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def read_shapes(path: Path) -> list[Shape]:
    """Read the areas and lines of a file. A ROI's name gives its role."""
    if path.suffix.lower() == ".roi":
        with path.open("rb") as file:
            return [_read_shape(file.read(MAX_ROI_BYTES), path.stem)]
    shapes = []
    with zipfile.ZipFile(path) as archive:
        for entry in archive.namelist():
            name, extension = os.path.splitext(os.path.basename(entry))
            # macOS adds a hidden twin of each file to the archives that it makes.
            if extension.lower() == ".roi" and not name.startswith("._"):
                with archive.open(entry) as file:
                    shapes.append(_read_shape(file.read(MAX_ROI_BYTES), name))
        if any(entry.lower().endswith(".geojson") for entry in archive.namelist()):
            raise InputError("it holds GeoJSON, so unpack it first")
        if archive.namelist() and not shapes:
            raise InputError("it holds no ImageJ ROIs")
    return shapes


def _read_shape(data: bytes, file_name: str) -> Shape:
    roi = ImagejRoi.frombytes(data)
    name = roi.name or file_name
    is_line = roi.roitype in LINE_TYPES
    is_area = roi.roitype in (*POLYGON_TYPES, ROI_TYPE.RECT, ROI_TYPE.OVAL)
    if not (is_line or is_area) or roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE):
        kind = roi.subtype.name if is_line or is_area else roi.roitype.name
        raise InputError(f"{name!r} ({kind.lower()}) is neither an area nor a line, so delete it")
    # On a stack with one axis, ImageJ gives a single position without saying whether that is z or time.
    z = roi.z_position or (0 if roi.t_position else roi.position)
    return Shape(
        name=name,
        role=Role.from_name(name) or (Role.BOUNDARY if is_line else Role.OBJECT),
        polygons=[] if is_line else [_read_rings(roi)],
        lines=[_read_points(roi, closed=False) + LINE_OFFSET] if is_line else [],
        line_width=roi.float_stroke_width or roi.stroke_width or 1,
        z=z - 1 if z else None,
        t=roi.t_position - 1 if roi.t_position else None,
        notes=pick_notes(roi.properties),
    )


def _read_rings(roi: ImagejRoi) -> Polygon:
    if roi.multi_coordinates is not None:
        return _flatten_path(roi.multi_coordinates)
    if roi.roitype in POLYGON_TYPES:
        return [_read_points(roi, closed=True)]
    if roi.subpixelrect:
        corner, size = np.array([[roi.xd, roi.yd], [roi.widthd, roi.heightd]])
    else:
        corner, size = np.array([[roi.left, roi.top], [roi.right - roi.left, roi.bottom - roi.top]], float)
    # An oval is a rectangle whose corners are rounded as far as they go.
    radii = size / 2 if roi.roitype == ROI_TYPE.OVAL else np.minimum(roi.rounded_rect_arc_size, size) / 2
    quarters = []
    for quarter, side in enumerate([(1, 1), (0, 1), (0, 0), (1, 0)]):
        angles = (quarter + np.linspace(0, 1, CORNERS_A_QUARTER)) * np.pi / 2
        centre = corner + radii + side * (size - 2 * radii)
        quarters.append(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]))
    return [np.concatenate(quarters)]


def _flatten_path(path: np.ndarray) -> Polygon:
    """Return the rings of a composite ROI. Its curves, which come from ovals, become straight steps."""
    from scipy.interpolate import BPoly

    values = path.tolist()
    rings: list[list[list[float]]] = []
    position = 0
    while position < len(values):
        step = int(values[position])
        # A line has one further point, a quadratic curve two and a cubic curve three, as their steps' numbers say.
        count = {MOVE_TO: 1, CLOSE: 0}.get(step, step)
        points = [values[position + 1 + 2 * i : position + 3 + 2 * i] for i in range(count)]
        position += 1 + 2 * count
        if step == MOVE_TO:
            rings.append([])
        elif count > 1:
            curve = BPoly(np.array([rings[-1][-1], *points])[:, None], [0, 1])
            points = curve(np.linspace(0, 1, CORNERS_A_QUARTER)).tolist()
        rings[-1] += points
    return [np.array(ring) for ring in rings]


def _read_points(roi: ImagejRoi, closed: bool) -> np.ndarray:
    """Return the corners of a polygon or a line. After Fit Spline, the file has only the knots."""
    points = np.array(roi.coordinates(), float)
    if not roi.options & ROI_OPTIONS.SPLINE_FIT or len(points) < 3:
        return points
    from scipy.interpolate import CubicSpline

    knots = np.concatenate([points, points[:1]]) if closed else points
    # ImageJ spaces the knots by the square root of their distance.
    spacing = np.maximum(np.sqrt(np.linalg.norm(np.diff(knots, axis=0), axis=1)), 1e-3)
    places = np.append(0, np.cumsum(spacing))
    spline = CubicSpline(places, knots, bc_type="periodic" if closed else "natural")
    return spline(np.linspace(0, places[-1], SPLINE_STEPS * len(knots)))
