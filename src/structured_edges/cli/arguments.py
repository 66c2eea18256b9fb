"""The command's options."""

import argparse
import json
from pathlib import Path
from typing import Any

from .. import __version__
from ..settings import BUNDLED, PRESETS, UNPAINTED, respell

FOREST = f"a forest or project file, or one of: {', '.join(BUNDLED)}"


def axis(text: str) -> int | str:
    return text if text == "none" else int(text)


def size(text: str) -> tuple[float, ...] | str:
    return text if text == "none" else tuple(map(float, text.split(",")))


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def assignment(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    return name, value if value.isalpha() and value not in ("true", "false") else json.loads(value)


def _running(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("images and running").add_argument
    add("--channel-axis", type=axis, metavar="N|none", help="the axis of the channels, if not as the file says")
    add("--channels", type=numbers, metavar="N[,N...]", help="use only these, counted from 0, in this order")
    add("--pixel-size", type=size, metavar="[Z,Y,]X|none", help="in micrometres, if not as the file says")
    add("--threads", type=int, metavar="N", help="default: all cores")
    add("-q", "--quiet", action="store_true", help="show no progress bar")


def _labels(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("what the labels mean").add_argument
    add(
        "--unpainted",
        choices=UNPAINTED,
        type=respell,
        help="label 0 is " + "; or ".join(text.lower() for text in UNPAINTED.values()),
    )
    add("--background-label", type=int, metavar="N", help="the label of strokes on background")
    add("--boundary-label", type=int, metavar="N", help="the label of strokes along boundaries")
    add("--mask", type=Path, metavar="PATH", help="a file or folder; only pixels that are not 0 in it count")


def _detecting(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--multiscale", action=argparse.BooleanOptionalAction, help="also look at other sizes")
    add("--sharpen", type=int, choices=range(3), help="steps that pull edges onto the image's own detail")
    add("--volume", action="store_true", help="treat slices as z, and work in 3D")


def _batch(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("inputs", nargs="+", type=Path, metavar="IMAGE", help="files or folders: TIFF, PNG, JPEG or OME-Zarr")
    add("--forest", required=True, help=FOREST)
    add("-o", "--out", required=True, type=Path, help="a folder, or for one image a .tif, .png or .zarr path")
    add("--format", choices=["tiff", "png", "zarr"], default="tiff", help="of the outputs in a folder (default: tiff)")
    add("--overwrite", action="store_true", help="redo everything, and replace files that something else made")
    add("--scheduler", metavar="ADDRESS", help="run on this dask cluster, which must see the same paths")
    _detecting(command)
    _running(command)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        "structured-edges", description="Learn boundaries and objects from a little annotation."
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=f"{text.capitalize()}.")

    train = command("train", "learn a forest from images and labels")
    add = train.add_argument
    add("images", type=Path, metavar="IMAGES", help="a file, a folder, or a project, which needs no labels")
    add("labels", type=Path, metavar="LABELS", nargs="?", help="a file, or a folder whose files pair by name")
    add("-o", "--out", required=True, type=Path, help="the forest file to write")
    add("--preset", choices=PRESETS, help="default: auto")
    add("--set", type=assignment, action="append", default=[], metavar="NAME=VALUE", help="a setting, as in trees=4")
    add("--depth-channel", type=int, metavar="N", help="the channel that holds depth")
    add("--seed", type=int, default=0, help="the same seed gives the same forest (default: 0)")
    _labels(train)
    _running(train)

    detect = command("detect", "write the edge maps of images")
    _batch(detect)
    detect.add_argument("--nms", action="store_true", help="thin the edges")

    segment = command("segment", "write the objects in images")
    _batch(segment)
    add = segment.add_argument
    add("--merge", type=float, metavar="0..1", help="finer to coarser (default: learnt from the annotation)")
    add("--min-size", type=int, metavar="PIXELS", help="of an object (default: learnt from the annotation)")
    add("--table", action="store_true", help="also write a CSV table of each image's objects")

    evaluate = command("evaluate", "score edges against labels")
    add = evaluate.add_argument
    add("images", type=Path, metavar="EDGES", help="a file or folder of edge maps, or of images with --forest")
    add("labels", type=Path, metavar="LABELS", help="a file or folder of label images or BSDS .mat files")
    add("--forest", help=FOREST)
    add(
        "--objects",
        type=Path,
        nargs="?",
        const=True,
        metavar="PATH",
        help="label images to score too; alone: EDGES are those",
    )
    add("--nms", action="store_true", help="thin the edge maps first")
    add("--tolerance", type=float, metavar="PIXELS", help="how far an edge may lie from its boundary")
    add("--relative-tolerance", type=float, metavar="SHARE", help="the same, of the diagonal (default: 0.0075)")
    add("--thresholds", type=int, default=99, metavar="N", help="default: 99")
    add("--format", choices=["table", "csv", "json"], default="table", help="of the scores printed (default: table)")
    add("--plot", type=Path, metavar="FILE", help="draw the precision-recall curve as .png, .svg or .pdf")
    _detecting(evaluate)
    _labels(evaluate)
    _running(evaluate)

    info = command("info", "describe a forest, a project or an image")
    info.add_argument("path", metavar="FILE", help=f"an image, {FOREST}")
    info.add_argument("--settings", action="store_true", help="also list all of a forest's settings")

    gui = command("gui", "open napari with the plugin")
    gui.add_argument("inputs", nargs="*", type=Path, metavar="FILE", help="images or a project (default: a sample)")
    return top
