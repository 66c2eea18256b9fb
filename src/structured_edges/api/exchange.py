"""Objects and annotations to ImageJ and QuPath, and annotations from them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from ..annotation.annotation import Annotation, meaning_to_notes
from ..annotation.label_images import as_integer_labels, as_label_array, refuse_pictures
from ..annotation.layout import as_label_stack, lay_out_labels
from ..annotation.meaning import Meaning
from ..errors import InputError
from ..files.exchange import imagej, qupath
from ..files.exchange.painting import paint_shapes
from ..files.exchange.shapes import Role, Shape
from ..files.exchange.tables import Table, count_rows
from ..files.exchange.tracing import trace_labels
from ..files.formats import read_image, read_stamp, write_image
from ..files.names import format_of
from ..image.arrays import Array, Index
from ..image.axes import ChannelAxis
from ..image.image import Image
from ..image.stack import Stack, as_stack
from ..runtime.atomic import write_atomically
from ..runtime.workers import Progress, Workers
from ..segmentation.table import group_rows

IMAGEJ_SUFFIXES = (".zip", ".roi")
QUPATH_SUFFIXES = (".geojson", ".json")
SHAPE_SUFFIXES = IMAGEJ_SUFFIXES + QUPATH_SUFFIXES
STAMP = "structured-edges annotation"
"""A label image's stamp starts with this, and goes on with its meaning as ``key=value`` words."""


def export_objects(
    path: str | os.PathLike[str],
    objects: Image | Array,
    *,
    image: Image | Array | None = None,
    table: Table | None = None,
    progress: Progress | None = None,
) -> None:
    """Write the outline of each object as an ImageJ ROI or a QuPath detection.

    Outlines follow the pixels' edges, round holes too, so both programs measure exactly the object's pixels. Each is
    named for its label. An object of a volume gets an outline on each of its slices.

    Parameters
    ----------
    path : str or path-like
        Ending in ``.zip`` for ImageJ's ROI Manager, or in ``.geojson`` for QuPath.
    objects : Image or array of int
        A label image or a stack of them.
    image : Image or array, optional
        The image that they lie on, which says whether the axes of a stack are z or time. Without, the last is z.
    table : dict of str to ndarray, optional
        What `object_table` returned for them. QuPath shows its numbers as each object's measurements.
    progress : callable, optional
        As in `detect`.

    Raises
    ------
    InputError
        If the path has another ending, or `objects` does not fit `image` or `table`.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, objects = synthetic.nuclei((96, 96))
    >>> se.export_objects("RoiSet.zip", objects)
    >>> bool((se.read_annotation("RoiSet.zip", image).labels == objects).all())
    True
    """
    labels, stack, _ = lay_out_labels(objects, image)
    measure = None if table is None else _prepare_measurements(table)
    shapes = trace_labels(labels, stack, lambda _: Role.OBJECT, _note_size(stack), Workers(1, progress), measure)
    write_shapes(path, shapes, "detection")


def export_annotation(
    path: str | os.PathLike[str],
    labels: Image | Array,
    meaning: Meaning,
    *,
    complete: Array | None = None,
    image: Image | Array | None = None,
    progress: Progress | None = None,
) -> None:
    """Write painted labels with their meaning, so that `read_annotation` returns both as they were.

    Parameters
    ----------
    path : str or path-like
        Ending in ``.zip`` for ImageJ's ROI Manager, in ``.geojson`` for QuPath, or in ``.tif``, ``.png`` or ``.zarr``
        for a label image.
    labels : Image or array of int
        The painted labels.
    meaning : Meaning
        What label 0 means, and which labels are strokes.
    complete : array of bool, optional
        The areas in which every object is labelled. A label image cannot hold these.
    image : Image or array, optional
        The image that the labels lie on, which gives their axes and pixel size.
    progress : callable, optional
        As in `detect`.

    Raises
    ------
    InputError
        If the format cannot hold the annotation, or the arrays do not fit each other.

    Examples
    --------
    >>> import numpy as np
    >>> import structured_edges as se
    >>> labels = np.diag([1, 2, 3, 3])
    >>> se.export_annotation("painted.tif", labels, se.Meaning("unlabelled", 1, 2))
    >>> se.read_annotation("painted.tif", labels.shape).meaning()
    Meaning(unpainted='unlabelled', background_label=1, boundary_label=2)
    """
    workers = Workers(1, progress)
    arranged, stack, _ = lay_out_labels(labels, image, noun="labels")
    notes = meaning_to_notes(meaning)
    areas = None if complete is None else as_label_array(stack.arrange(complete, "mask"), stack.shape, "mask") != 0
    if format_of(Path(path)):
        if areas is not None and areas.any():
            raise InputError("A label image cannot hold the fully labelled areas: export as .zip or .geojson.")
        declared = next((each for each in (image, labels) if isinstance(each, Image)), None)
        result = Image(_narrow(as_integer_labels(arranged)), stack.axes, declared.steps if declared else {})
        stamp = " ".join([STAMP, *(f"{key}={value}" for key, value in notes.items())])
        write_image(path, result, labels=True, stamp=stamp, progress=progress)
        return

    notes |= _note_size(stack)
    roles = {meaning.background_label: Role.BACKGROUND, meaning.boundary_label: Role.BOUNDARY}
    shapes = trace_labels(arranged, stack, lambda label: roles.get(label, Role.OBJECT), notes, workers)
    if areas is not None:
        shapes = chain(shapes, trace_labels(areas, stack, lambda _: Role.COMPLETE, notes, workers))
    write_shapes(path, shapes, "annotation")


def read_annotation(
    path: str | os.PathLike[str], image: Image | Array | tuple[int, ...], *, channel_axis: ChannelAxis = None
) -> Annotation:
    """Read ImageJ ROIs, QuPath's GeoJSON or a label image as the annotation of an image.

    Each area is an object, which has the pixels whose centres lie inside it. Where two overlap, the smaller has them.
    An open line is a boundary stroke. A ROI whose name, or a QuPath object whose class, starts with "Background",
    "Boundary" or "Fully labelled" is that instead. QuPath's "Ignore*" is background, and "Region*" fully labelled.

    Parameters
    ----------
    path : str or path-like
        A ``.zip`` or ``.roi`` file of ImageJ, a ``.geojson`` or ``.json`` file, or a label image in any form.
    image : Image or array or tuple of int
        The image that was annotated, or its shape without channels. Its pixels are not needed.
    channel_axis : int or "none", optional
        As in `detect`, for `image`.

    Returns
    -------
    Annotation
        Its `labels` have the image's shape without channels. If `export_annotation` wrote the file, its
        `meaning()` is known. Otherwise, tell that what label 0 means.

    Raises
    ------
    InputError
        If the file cannot be read, holds points or text, or does not fit the image.

    Examples
    --------
    >>> import structured_edges as se
    >>> from structured_edges import synthetic
    >>> image, labels = synthetic.nuclei((96, 96))
    >>> se.export_objects("nuclei.geojson", labels)
    >>> annotation = se.read_annotation("nuclei.geojson", image)
    >>> entry = se.Entry("nuclei", image[..., None], annotation.labels, annotation.meaning("background"))
    """
    path = Path(path).expanduser()
    stack = _as_grid(image, channel_axis)
    if path.suffix.lower() in SHAPE_SUFFIXES:
        annotation = _read_shapes(path, stack)
    else:
        labels = as_label_array(stack.arrange(read_image(path, labels=True)), stack.shape)
        refuse_pictures(labels := as_integer_labels(labels))
        stamp = read_stamp(path)
        words = stamp.removeprefix(STAMP).split() if stamp.startswith(STAMP) else []
        annotation = Annotation.from_notes(labels, dict(word.partition("=")[::2] for word in words))
    if stack.order == tuple(sorted(stack.order)):
        return annotation
    labels, complete = (
        None if each is None else stack.restore(np.asarray(each)) for each in (annotation.labels, annotation.complete)
    )
    return replace(annotation, labels=labels, complete=complete)


def _as_grid(image: Image | Array | tuple[int, ...], channel_axis: ChannelAxis = None) -> Stack:
    """Return the stack of an image, or a blank one of a shape."""
    if isinstance(image, tuple):
        return as_label_stack(np.broadcast_to(np.uint8(0), image))
    return as_stack(image, channel_axis)


def _narrow(labels: Array) -> Array:
    """Return labels in at most 32 bits, which is what image formats hold."""
    if labels.dtype.itemsize < 8:
        return labels
    if labels.min() < -(2**31) or labels.max() >= 2**31:
        raise InputError("A label image holds labels of at most 32 bits: export as .zip or .geojson.")
    return labels.astype(np.int32)


def _note_size(stack: Stack) -> dict[str, str]:
    height, width = stack.shape[-2:]
    return {"size": f"{width}x{height}"}


def list_rows(table: Table) -> list[dict[str, float]]:
    """Return the numbers of each row."""
    columns = {name: np.asarray(column) for name, column in table.items()}
    numbers = {name: column.astype(float).tolist() for name, column in columns.items() if column.dtype.kind in "buif"}
    return [{name: column[row] for name, column in numbers.items()} for row in range(count_rows(table))]


def _prepare_measurements(table: Table) -> Callable[[Index, int], dict[str, float]]:
    """Return a function that finds the row of the object with a label on a slice."""
    rows = list_rows(table)
    labels = table["label"].tolist()
    by_object = {(index, labels[row]): rows[row] for index, group in group_rows(table).items() for row in group}

    def find(index: Index, label: int) -> dict[str, float]:
        # The objects of a volume have one row for all of their slices.
        row = by_object.get((index, label)) or by_object.get((index[:-1], label))
        if row is None:
            raise InputError(f"The table has no row for object {label}: give what object_table returned for these.")
        return row

    return find


def write_shapes(path: str | os.PathLike[str], shapes: Iterable[Shape], qupath_type: str) -> None:
    """Write ImageJ ROIs or GeoJSON, as the ending of the path says."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".zip", *QUPATH_SUFFIXES):
        raise InputError(f"{Path(path).name} must end in .zip for ImageJ, or in .geojson for QuPath.")
    with write_atomically(path) as partial:
        if suffix == ".zip":
            imagej.write_shapes(partial, shapes)
        else:
            qupath.write_shapes(partial, shapes, qupath_type)


def _read_shapes(path: Path, stack: Stack) -> Annotation:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    reader = imagej if path.suffix.lower() in IMAGEJ_SUFFIXES else qupath
    try:
        shapes = reader.read_shapes(path)
    except Exception as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path.name} cannot be read: {reason or type(error).__name__}.") from error
    try:
        return paint_shapes(shapes, stack)
    except ValueError as error:  # an InputError, or a note that is no longer a number
        raise InputError(f"{path.name}: {error}") from error
