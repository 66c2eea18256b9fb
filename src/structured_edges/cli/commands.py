"""The subcommands: read files, call the library, print."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import structured_edges as se

from ..api.forests import as_forest
from ..api.reading import Reading
from ..errors import InputError
from ..files.formats import read_image, read_labels
from ..files.names import format_of
from ..files.pairing import pair_files
from ..runtime.atomic import write_atomically
from ..runtime.workers import Progress
from ..settings import PRESETS, UNPAINTED


@contextmanager
def _bar(arguments: Namespace) -> Iterator[Progress | None]:
    if arguments.quiet or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(leave=False, bar_format="{l_bar}{bar}| {n}/{total} [{elapsed}<{remaining}]", total=1) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            if not bar.desc.startswith(stage) or total != bar.total:
                bar.set_description(stage, refresh=False)
                bar.reset(total)
            bar.update(done - bar.n)

        yield progress


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _pairs(images: Path, labels: Path) -> list[tuple[Path, Path]]:
    pairing = pair_files(images, labels)
    for path in pairing.unpaired:
        print(f"structured-edges: Nothing pairs with {path}; it is left out.", file=sys.stderr)
    return pairing.pairs


def _beside(pairs: list[tuple[Path, Path]], images: Path, others: Path | None, noun: str) -> list[Any] | None:
    """Return, for each pair, a function that reads its image's file among `others`."""
    if others is None:
        return None
    found = dict(pair_files(images, others).pairs) if others.is_dir() else {image: others for image, _ in pairs}
    if missing := [image for image, _ in pairs if image not in found]:
        raise InputError(f"There is no {noun} for {missing[0].name} in {others}.")
    return [partial(lambda path: read_labels(path)[0], found[image]) for image, _ in pairs]


def _reading(arguments: Namespace) -> Reading:
    return Reading(arguments.channel_axis, arguments.channels, arguments.pixel_size)


def _refuse_to_replace(out: Path, suffixes: tuple[str, ...] | None, inputs: list[Path]) -> None:
    """Check an output before the work that would be lost."""
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"Cannot write {out}: it must be a file in a folder that exists.")
    if suffixes and out.suffix.lower() not in suffixes:
        raise InputError(f"{out.name} must end in {' or '.join(suffixes)}.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"The output {out} would overwrite an input: choose another.")


def _annotated(arguments: Namespace) -> dict[str, Any]:
    """Return the arguments of `train` that come from files."""
    if arguments.unpainted is None:
        raise InputError(f"Say what label 0 means with --unpainted: {', '.join(UNPAINTED)}.")
    pairs, reading = _pairs(arguments.images, arguments.labels), _reading(arguments)
    pictures = [reading.read(path, None if arguments.depth_channel is None else 4) for path, _ in pairs]
    labels = [read_labels(path) for _, path in pairs]
    for (image, path), picture, (first, *_) in zip(pairs, pictures, labels, strict=True):
        shape = tuple(n for n, axis in zip(picture.data.shape, picture.axes, strict=True) if axis != "C")
        if shape not in (first.shape, first.shape[:-1]):
            raise InputError(
                f"{path.name} has shape {first.shape}, but {image.name} has {shape}: "
                "paint on the image's own grid, or give --channel-axis."
            )
    masks = _beside(pairs, arguments.images, arguments.mask, "mask")
    return {
        "images": pictures,
        "labels": labels,
        "channels": reading.channels,
        "mask": masks and [read() for read in masks],
    }


def train(arguments: Namespace) -> None:
    if format_of(arguments.out) or arguments.out.suffix.lower() in (".project", ".mat"):
        raise InputError(f"{arguments.out.name} is no name for a forest: end it in .forest.")
    _refuse_to_replace(arguments.out, None, [arguments.images])
    PRESETS[arguments.preset or "auto"].changed(**dict(arguments.set))
    options = _given(arguments, "preset", "unpainted", "background_label", "boundary_label", "depth_channel", "threads")
    options |= {"rng": arguments.seed, **dict(arguments.set)}
    if arguments.labels is not None:
        fit: Callable[..., se.Forest] = partial(se.train, **_annotated(arguments))
    elif format_of(arguments.images) or arguments.images.is_dir():
        raise InputError("Give the labels after the images, or give a project.")
    elif ignored := _given(arguments, "mask", "channel_axis", "channels", "pixel_size"):
        raise InputError(
            f"A project holds its images ready for training, so it takes no --{min(ignored).replace('_', '-')}."
        )
    else:
        fit = se.Project.load(arguments.images).train
    with _bar(arguments) as progress:
        forest = fit(progress=progress, **options)
    forest.save(arguments.out)
    print(forest.describe())


def _client(address: str | None) -> Any:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs the cluster extra: pip install 'napari-structured-edges[cluster]'."
        ) from None
    return Client(address)


def _process(arguments: Namespace, **options: Any) -> int:
    options |= _given(arguments, "format", "overwrite", "threads", "multiscale", "sharpen", "volume")
    options |= asdict(_reading(arguments))
    forest = as_forest(arguments.forest)
    with _client(arguments.scheduler), _bar(arguments) as progress:
        report = se.process(arguments.inputs, forest, arguments.out, progress=progress, **options)
    print(report, file=sys.stderr if report.failed else sys.stdout)
    return int(bool(report.failed))


def detect(arguments: Namespace) -> int:
    return _process(arguments, nms=arguments.nms)


def segment(arguments: Namespace) -> int:
    return _process(arguments, objects=True, **_given(arguments, "merge", "min_size", "table"))


def evaluate(arguments: Namespace) -> None:
    pairs = _pairs(arguments.images, arguments.labels)
    if arguments.plot:
        _refuse_to_replace(arguments.plot, (".png", ".svg", ".pdf"), [path for pair in pairs for path in pair])
    options = _given(arguments, "unpainted", "background_label", "boundary_label", "tolerance", "relative_tolerance")
    options |= _given(arguments, "thresholds", "nms", "threads", "multiscale", "sharpen", "volume")
    reading, forest = _reading(arguments), arguments.forest and as_forest(arguments.forest)
    if forest:
        options |= {"forest": forest, "channels": reading.channels}
    objects = arguments.objects is True or _beside(pairs, arguments.images, arguments.objects, "objects file")

    def source(path: Path) -> Any:
        if forest:
            return reading.read(path, forest.input_spec.channels)
        return read_image(path, labels=objects is True).data

    with _bar(arguments) as progress:
        scores = se.evaluate(
            [partial(source, image) for image, _ in pairs],
            [path if path.suffix.lower() == ".mat" else partial(read_labels, path) for _, path in pairs],
            mask=_beside(pairs, arguments.images, arguments.mask, "mask"),
            objects=objects,
            names=[image.name for image, _ in pairs],
            progress=progress,
            **options,
        )
    print({"table": scores.table, "csv": scores.to_csv, "json": scores.to_json}[arguments.format]().rstrip("\n"))
    if arguments.plot:
        with write_atomically(arguments.plot) as partial_path:
            scores.plot().savefig(partial_path, format=arguments.plot.suffix[1:].lower(), dpi=150)


def info(arguments: Namespace) -> None:
    path = Path(arguments.path)
    if format_of(path):
        picture = read_image(path)
        steps = ", ".join(f"{axis} {step:g} {'s' if axis == 'T' else 'µm'}" for axis, step in picture.steps.items())
        print(f"Axes {picture.axes}, shape {picture.data.shape}, {picture.data.dtype}\nSpacing: {steps or 'not known'}")
        return
    if path.suffix.lower() == ".project":
        project = se.Project.load(path)
        print(
            *(f"{e.name}: shape {e.labels.shape}, unpainted {e.meaning.unpainted}" for e in project.entries), sep="\n"
        )
        forest = project.forest
    else:
        forest = se.load(arguments.path)
    print(forest.describe() if forest else "No forest yet")
    if forest and arguments.settings:
        print(
            *(f"{name} = {value}" for name, value in (asdict(forest.settings) | asdict(forest.learnt)).items()),
            sep="\n",
        )


def gui(arguments: Namespace) -> None:
    from ..gui.launch import launch

    launch(arguments.inputs)
