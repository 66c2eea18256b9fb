"""Lines as Scalable Vector Graphics, for figures."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from .shapes import Shape

STYLE = 'fill="none" stroke="#ff00ff" stroke-width="1" stroke-linecap="round" stroke-linejoin="round"'


def write_lines(path: Path, shapes: Iterable[Shape], height: int, width: int) -> None:
    """Write a drawing that lies exactly on an image of this size. Each slice of a stack is a group."""
    with path.open("w", encoding="utf-8") as file:
        size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        file.write(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n')
        number = 0
        for (t, z), in_plane in groupby(shapes, lambda shape: (shape.t, shape.z)):
            place = "".join(f"-{noun}-{index}" for noun, index in (("frame", t), ("slice", z)) if index is not None)
            file.write(f'<g id="lines{place}" {STYLE}>\n')
            for shape in in_plane:
                number += 1
                points = " ".join(f"{x:.2f},{y:.2f}" for x, y in shape.lines[0].tolist())
                file.write(f'<polyline id="line-{number}" points="{points}"/>\n')
            file.write("</g>\n")
        file.write("</svg>\n")
