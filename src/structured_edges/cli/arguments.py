"""The command's options."""

import argparse
import json
from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from .. import __version__
from ..settings import BUNDLED, PRESETS, UNPAINTED, respell

FOREST = f"a forest or project file, or one of: {', '.join(BUNDLED)}"
FORMATS = ["tiff", "ome-tiff", "png", "zarr"]


# argparse puts the names of these functions into its messages: "invalid axis value".
def axis(text: str) -> int | str:
    return text if text == "none" else int(text)


def size(text: str) -> tuple[float, ...] | str:
    return text if text == "none" else tuple(map(float, text.split(",")))


def choice(text: str) -> int | str:
    """Return a number, or else a name."""
    return int(text) if text.strip().isdecimal() else text.strip()


def choices(text: str) -> tuple[int | str, ...]:
    return tuple(map(choice, text.split(",")))


def assignment(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    return name, value if value.isalpha() and value not in ("true", "false") else json.loads(value)


def _add_reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading images").add_argument
    add("--channels", type=choices, metavar="N[,N...]", help="use only these, by name or by number from 0")
    add("--channel-axis", type=axis, metavar="N|none", help="the axis of the channels, if not as the file says")
    add("--pixel-size", type=size, metavar="[Z,Y,]X|none", help="in micrometres, if not as the file says")
    add("--series", type=choice, metavar="N|NAME", help="use only this image of a file that has several")


def _add_running(command: ArgumentParser) -> None:
    add = command.add_argument_group("running").add_argument
    add("--threads", type=int, metavar="N", help="default: all cores")
    add("-q", "--quiet", action="store_true", help="show no progress bar")


def _add_meaning(command: ArgumentParser) -> None:
    add = command.add_argument_group("what the labels mean").add_argument
    meanings = "; or ".join(text.lower() for text in UNPAINTED.values())
    add("--unpainted", choices=UNPAINTED, type=respell, help=f"label 0 is {meanings}")
    add("--background-label", type=int, metavar="N", help="the label of strokes on background")
    add("--boundary-label", type=int, metavar="N", help="the label of strokes along boundaries")
    add("--mask", type=Path, metavar="PATH", help="a file or folder; only pixels that are not 0 in it count")


def _add_detecting(command: ArgumentParser, volume: bool = True) -> None:
    add = command.add_argument_group("detecting").add_argument
    add("--multiscale", action=BooleanOptionalAction, help="also look at other sizes")
    add("--sharpen", type=int, choices=range(3), help="steps that pull edges onto the image's own detail")
    if volume:
        add("--volume", action="store_true", help="treat slices as z, and work in 3D")


def _add_batch(command: ArgumentParser) -> None:
    add = command.add_argument
    add("inputs", nargs="+", type=Path, metavar="IMAGE", help="image files, or folders of them")
    add("--forest", required=True, help=FOREST)
    add("-o", "--out", required=True, type=Path, help="a folder, or for one image a .tif, .png or .zarr path")
    add("--format", choices=FORMATS, default="tiff", help="of the results in a folder (default: tiff)")
    add(
        "--review",
        action="store_true",
        help="also write a summary, and a page of pictures with the most doubtful first",
    )
    add("--film", action="store_true", help="take each folder for the numbered frames of one film")
    add("--overwrite", action="store_true", help="redo everything, and replace files that something else made")
    add("--scheduler", metavar="ADDRESS", help="run on this dask cluster, which must see the same paths")


def _add_companions(command: ArgumentParser, noun: str) -> None:
    add = command.add_argument_group("further outputs for each image").add_argument
    add("--table", action="store_true", help=f"a CSV table of the {noun}")
    add("--counts", action="store_true", help=f"a CSV table that sums up the {noun} of each frame or slice")
    add("--rois", action="store_true", help="a zip for ImageJ's ROI Manager")
    add("--geojson", action="store_true", help="GeoJSON for QuPath")
    if noun == "lines":
        add("--svg", action="store_true", help="a drawing")


def _add_corrections(command: ArgumentParser) -> None:
    add = command.add_argument_group("keeping what you painted").add_mutually_exclusive_group().add_argument
    add("--corrections", type=Path, metavar="PROJECT", help="put its painting into the results (default: --forest's)")
    add(
        "--no-corrections",
        action="store_false",
        dest="corrections",
        default=None,
        help="give only what the forest finds",
    )


def _add_filters(command: ArgumentParser) -> None:
    about = "Areas and volumes are in micrometres if the pixel size is known, and else in pixels."
    add = command.add_argument_group("removing objects", about).add_argument
    add("--min-area", "--min-volume", type=float, metavar="SIZE", help="remove smaller objects")
    add("--max-area", "--max-volume", type=float, metavar="SIZE", help="remove larger objects")
    add("--exclude-border", action="store_true", help="remove objects that touch the image's border")


def _define_train(command: ArgumentParser) -> None:
    add = command.add_argument
    add("images", type=Path, metavar="IMAGES", help="a file, a folder, or a project, which needs no labels")
    add(
        "labels",
        type=Path,
        metavar="LABELS",
        nargs="?",
        help="a label image, ImageJ ROIs or GeoJSON; or a folder of them, which pair with the images by name",
    )
    add("-o", "--out", required=True, type=Path, help="the forest file to write")
    add("--preset", choices=PRESETS, help="default: auto")
    add("--set", type=assignment, action="append", default=[], metavar="NAME=VALUE", help="a setting, as in trees=4")
    add("--volume", action="store_true", help="treat slices as z, and learn in 3D")
    add("--depth-channel", type=int, metavar="N", help="the channel that holds depth")
    add("--seed", type=int, default=0, help="the same seed gives the same forest (default: 0)")
    _add_meaning(command)
    _add_reading(command)
    _add_running(command)


def _define_detect(command: ArgumentParser) -> None:
    _add_batch(command)
    add = command.add_argument
    add("--nms", action="store_true", help="thin the edges")
    add("--threshold", type=float, metavar="0..1", help="set weaker edges to 0; `info` gives the suggested value")
    add("--foreground", action="store_true", help="write the probability of lying inside an object instead")
    _add_detecting(command)
    _add_reading(command)
    _add_running(command)


def _define_segment(command: ArgumentParser) -> None:
    _add_batch(command)
    add = command.add_argument
    add("--merge", type=float, metavar="0..1", help="finer to coarser (default: learnt from the annotation)")
    add("--min-size", type=int, metavar="PIXELS", help="smaller pieces join a neighbour (default: learnt)")
    add("--link", action=BooleanOptionalAction, help="with --volume, join the objects of neighbouring slices")
    add("--tiled", action=BooleanOptionalAction, help="work tile by tile, in little memory (default: if large)")
    _add_companions(command, "objects")
    _add_filters(command)
    command.add_argument("--min-confidence", type=float, metavar="0..1", help="remove objects of less confidence")
    _add_corrections(command)
    _add_detecting(command)
    _add_reading(command)
    _add_running(command)


def _define_trace(command: ArgumentParser) -> None:
    _add_batch(command)
    add = command.add_argument
    add("--threshold", type=float, metavar="0.05..1", help="more lines to fewer (default: learnt from the annotation)")
    add(
        "--min-length",
        type=float,
        metavar="LENGTH",
        help="remove shorter networks; in micrometres if the pixel size is known, and else in pixels",
    )
    add("--follow-crossings", action="store_true", help="go straight through junctions, so that a fibre is one line")
    _add_companions(command, "lines")
    _add_corrections(command)
    _add_detecting(command, volume=False)
    _add_reading(command)
    _add_running(command)


def _define_measure(command: ArgumentParser) -> None:
    add = command.add_argument
    add("objects", type=Path, metavar="OBJECTS", help="a label image, from any tool")
    add("--image", type=Path, metavar="FILE", help="the image that they lie on, for intensities and pixel size")
    add(
        "-o",
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a .csv table, a .zip for ImageJ, a .geojson for QuPath or a label image; can be given several times",
    )
    add("--counts", type=Path, metavar="FILE", help="a .csv table that counts the objects of each frame or slice")
    add("--volume", action="store_true", help="treat slices as z, and measure in 3D")
    add("--overwrite", action="store_true", help="replace files that are there")
    _add_filters(command)
    _add_reading(command)


def _define_export(command: ArgumentParser) -> None:
    add = command.add_argument
    add("project", type=Path, metavar="PROJECT")
    add("-o", "--out", required=True, type=Path, help="a folder, which gets one file for each painted image")
    add("--format", choices=["geojson", "rois", *FORMATS], default="geojson", help="default: geojson")
    add("--overwrite", action="store_true", help="replace files that are there")


def _define_evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("images", type=Path, metavar="EDGES", help="a file or folder of edge maps, or of images with --forest")
    add("labels", type=Path, metavar="LABELS", help="a file or folder, as for train, or of BSDS .mat files")
    add("--forest", help=FOREST)
    add(
        "--objects",
        type=Path,
        nargs="?",
        const=True,
        metavar="PATH",
        help="also score these label images; without PATH, EDGES are label images",
    )
    add(
        "--lines",
        action=BooleanOptionalAction,
        help="also trace lines and score them (default: if the forest has learnt from lines alone)",
    )
    add("--nms", action="store_true", help="thin the edge maps first")
    add("--tolerance", type=float, metavar="PIXELS", help="how far an edge may lie from its boundary")
    add(
        "--relative-tolerance",
        type=float,
        metavar="SHARE",
        help="the same, as a share of the diagonal (default: 0.0075)",
    )
    add("--thresholds", type=int, default=99, metavar="N", help="how many to try (default: 99)")
    add("--format", choices=["table", "csv", "json"], default="table", help="of the scores printed (default: table)")
    add("--plot", type=Path, metavar="FILE", help="draw the precision-recall curve as .png, .svg or .pdf")
    _add_detecting(command)
    _add_meaning(command)
    _add_reading(command)
    _add_running(command)


def _define_info(command: ArgumentParser) -> None:
    command.add_argument("path", metavar="FILE", help=f"an image, {FOREST}")
    command.add_argument("--settings", action="store_true", help="also list all of a forest's settings")


def _define_gui(command: ArgumentParser) -> None:
    command.add_argument("inputs", nargs="*", type=Path, metavar="FILE", help="images or a project (default: a sample)")


SUBCOMMANDS = {
    "train": ("training", _define_train, "learn a forest from images and labels"),
    "detect": ("batch", _define_detect, "write the edge maps of images"),
    "segment": ("batch", _define_segment, "write the objects in images"),
    "trace": ("batch", _define_trace, "write the lines in images: cracks, vessels, fibres or boundaries"),
    "measure": ("exchange", _define_measure, "measure, filter and export the objects of a label image"),
    "export": ("exchange", _define_export, "write what is painted in a project for other programs"),
    "evaluate": ("evaluation", _define_evaluate, "score edges, objects or lines against labels"),
    "info": ("viewing", _define_info, "describe a forest, a project or an image"),
    "gui": ("viewing", _define_gui, "open napari with the plugin"),
}
"""For each: the module with the function of its name, what adds its options, and what it does."""


def build_parser() -> ArgumentParser:
    parser = argparse.ArgumentParser(
        "structured-edges", description="Learn boundaries and objects from a little annotation."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, define, text) in SUBCOMMANDS.items():
        command = commands.add_parser(name, help=text, description=f"{text.capitalize()}.")
        command.set_defaults(module=module)
        define(command)
    return parser
