"""Made-up microscopy with exact labels, for samples, tests and benchmarks. A shape may be 2D or 3D."""

from math import prod

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

Scene = tuple[np.ndarray, np.ndarray]


def _texture(shape: tuple[int, ...], width: float, rng: np.random.Generator) -> np.ndarray:
    """Return smooth noise of unit variance."""
    step = max(1, int(width / 2))
    coarse = ndimage.gaussian_filter(rng.standard_normal([n // step + 2 for n in shape], np.float32), width / step)
    field = ndimage.zoom(coarse, step, order=1)[tuple(slice(n) for n in shape)]
    return field / field.std()


def _mosaic(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return wavy cells about `size` across, with each pixel's distance from its cell's centre and from its wall."""
    centres = rng.random((max(4, round(2 * prod(shape) / size ** len(shape))), len(shape))) * shape
    crowded = cKDTree(centres).query_pairs(0.6 * size, output_type="ndarray")
    kept = np.ones(len(centres), bool)
    for first, second in crowded[np.lexsort(crowded.T[::-1])]:
        kept[second] &= not kept[first]
    centres = np.vstack([centres[kept], np.full(len(shape), -10.0 * max(shape))])
    points = np.stack([axis + size / 20 * _texture(shape, size / 3, rng) for axis in np.indices(shape)], axis=-1)
    distances, nearest = cKDTree(centres).query(points, 2)
    apart = np.linalg.norm(centres[nearest[..., 0]] - centres[nearest[..., 1]], axis=-1)
    return nearest[..., 0] + 1, distances[..., 0], (distances[..., 1] ** 2 - distances[..., 0] ** 2) / (2 * apart)


def _camera(light: np.ndarray, photons: float, rng: np.random.Generator) -> np.ndarray:
    return (100 + 8 * rng.poisson(photons * np.maximum(light, 0))).astype(np.uint16)


def tissue(shape: tuple[int, ...] = (384, 384), size: float = 36, seed: int = 0) -> Scene:
    """Cells that fill the field, with unevenly stained membranes and bright vesicles. No label is 0."""
    rng = np.random.default_rng(seed)
    labels, _, wall = _mosaic(shape, size, rng)
    width = max(1.1, size / 36)
    membranes = np.exp(-((wall / width) ** 2) / 2 + 0.45 * _texture(shape, size / 5, rng))
    vesicles = np.maximum(_texture(shape, 1.6 * width, rng) - 1.7, 0)
    light = (0.35 + 0.06 * _texture(shape, 3 * width, rng) + 0.6 * membranes + vesicles) * np.exp(
        0.15 * _texture(shape, 3 * size, rng)
    )
    return _camera(light, 25, rng), labels.astype(np.int32)


def nuclei(shape: tuple[int, ...] = (384, 384), size: float = 26, seed: int = 0) -> Scene:
    """Textured nuclei of different brightness, some touching, on a background labelled 0."""
    rng = np.random.default_rng(seed)
    cells, centre, wall = _mosaic(shape, 1.3 * size, rng)
    radii, brightness = rng.uniform(0.38, 0.62, cells.max() + 1) * size, rng.uniform(0.5, 1.1, cells.max() + 1)
    labels = cells * (centre < radii[cells]) * (rng.random(len(radii)) < 0.75)[cells]
    body = (labels > 0) * brightness[cells] * (1 - 0.35 * np.exp(-wall * 16 / size))
    light = 0.08 + ndimage.gaussian_filter(body * (1 + 0.14 * _texture(shape, size / 16, rng)), max(0.7, size / 26))
    return _camera(light, 50, rng), labels.astype(np.int32)


def cells(shape: tuple[int, ...] = (448, 448), size: float = 40, seed: int = 0) -> Scene:
    """Colonies of cells on a background labelled 0, with membranes and nuclei as two channels on a last axis.

    Some membranes are hardly stained, some nuclei are out of focus, and there is debris, so a forest makes mistakes.
    """
    rng = np.random.default_rng(seed)
    regions, centre, wall = _mosaic(shape, size, rng)
    count = regions.max() + 1
    radii = rng.uniform(0.5, 0.8, count) * size
    crowding = ndimage.mean(_texture(shape, 1.5 * size, rng), regions, np.arange(1, count))
    is_cell = np.append(False, crowding + rng.normal(0, 0.4, count - 1) > -0.35)
    labels = regions * (centre < radii[regions]) * is_cell[regions]
    inside = labels > 0
    to_outline = np.minimum(wall, np.abs(radii[regions] - centre))
    staining = rng.uniform(0.3, 1.1, count)[regions] * np.exp(0.7 * _texture(shape, size / 4, rng))
    membranes = inside * (0.16 + 0.04 * _texture(shape, 2, rng) + 0.4 * staining * np.exp(-(to_outline**2) / 4))
    debris = np.maximum(_texture(shape, size / 10, rng) - 2.2, 0)
    nuclei = inside * (centre < 0.2 * size) * (wall > 2) * rng.uniform(0.05, 1, count)[regions]
    channels = [0.14 + ndimage.gaussian_filter(membranes, 1) + debris, 0.08 + ndimage.gaussian_filter(nuclei, 1.5)]
    return _camera(np.stack(channels, axis=-1), 30, rng), labels.astype(np.int32)


def grains(shape: tuple[int, ...] = (384, 384), size: float = 44, seed: int = 0) -> Scene:
    """An etched and scratched metal in uint8 RGB. The lines between grains are labelled 0."""
    rng = np.random.default_rng(seed)
    cells, _, wall = _mosaic(shape, size, rng)
    tints = rng.normal([0.72, 0.62, 0.5], 0.025, (cells.max() + 1, 3)) * rng.uniform(0.8, 1.15, (cells.max() + 1, 1))
    etch = 0.2 * np.exp(-(wall**2) / 2) * np.maximum(1 + 0.6 * _texture(shape, size / 4, rng), 0)
    scratches = ndimage.gaussian_filter(rng.standard_normal(shape), [0.7] * (len(shape) - 1) + [14])
    shade = 1 - etch + 0.22 * scratches - 0.4 * np.maximum(_texture(shape, 2, rng) - 2, 0)
    light = ndimage.gaussian_filter(tints[cells], 0.8, axes=range(len(shape))) * shade[..., None]
    image = 255 * (light + rng.normal(0, 0.025, light.shape))
    return image.clip(0, 255).astype(np.uint8), (cells * (wall > 0.9)).astype(np.int32)


def _wander(start: np.ndarray, heading: float, length: int, bend: float, rng: np.random.Generator) -> np.ndarray:
    """Return (y, x) points half a pixel apart along a smooth curve, whose curvature is about `bend` a pixel."""
    curvature = ndimage.gaussian_filter1d(rng.standard_normal(2 * length), 30) * 10 * bend
    headings = heading + np.cumsum(curvature) / 2
    return start + np.cumsum(np.column_stack([np.sin(headings), np.cos(headings)]), axis=0) / 2


def _draw_curves(shape: tuple[int, ...], curves: list[np.ndarray], widths: np.ndarray, heights: np.ndarray) -> Scene:
    """Return the sum of Gaussian ridges with these widths at half their heights, and the mask of those widths."""
    ridges = np.zeros(shape, np.float32)
    mask = np.zeros(shape, np.int32)
    for curve, width, height in zip(curves, widths, heights, strict=True):
        first = np.clip(curve.min(axis=0) - 2 * width, 0, shape).astype(int)
        last = np.clip(curve.max(axis=0) + 2 * width + 1, 0, shape).astype(int)
        box = tuple(map(slice, first, last))
        pixels = np.moveaxis(np.mgrid[box], 0, -1)
        distance = cKDTree(curve).query(pixels, distance_upper_bound=2 * width)[0]
        ridges[box] += height * 0.5 ** ((2 * distance / width) ** 2)
        mask[box] |= distance <= max(width / 2, 0.75)
    return ridges, mask


def fibres(shape: tuple[int, int] = (384, 384), width: float = 3, seed: int = 0) -> Scene:
    """Fluorescent fibres about `width` pixels wide that cross each other, among specks. Their mask is labelled 1."""
    rng = np.random.default_rng(seed)
    zoom = max(1, width / 3)
    count = max(2, round(prod(shape) / (75 * zoom) ** 2))
    curves = [
        _wander(rng.random(2) * shape, rng.uniform(0, 2 * np.pi), round(rng.uniform(80, 300) * zoom), 0.01 / zoom, rng)
        for _ in range(count)
    ]
    ridges, mask = _draw_curves(shape, curves, rng.uniform(0.8, 1.25, count) * width, rng.uniform(0.3, 0.9, count))
    staining = np.exp(0.35 * _texture(shape, 5 * zoom, rng))
    specks = np.maximum(_texture(shape, 0.7 * width, rng) - 2, 0)
    haze = 0.4 + 0.06 * _texture(shape, 8 * zoom, rng)
    return _camera(haze + ridges * staining + specks, 25 / zoom, rng), mask


def cracks(shape: tuple[int, int] = (384, 384), width: float = 2.5, seed: int = 0) -> Scene:
    """Dark, crooked, branching cracks about `width` pixels wide in pitted concrete. Their mask is labelled 1."""
    rng = np.random.default_rng(seed)
    zoom = max(1, width / 2.5)
    curves: list[np.ndarray] = []
    for number in range(max(3, round(prod(shape) / (100 * zoom) ** 2))):
        is_trunk = number % 3 == 0
        start = rng.random(2) * shape if is_trunk else rng.choice(curves[number - number % 3])
        length = round(rng.uniform(60, 130) * zoom * (3 if is_trunk else 1))
        curve = _wander(start, rng.uniform(0, 2 * np.pi), length, 0.015 / zoom, rng)
        crookedness = ndimage.gaussian_filter1d(rng.standard_normal(curve.shape), 8 * zoom, axis=0) * 6 * zoom**1.5
        curves.append(curve + crookedness - crookedness[0])
    count = len(curves)
    ridges, mask = _draw_curves(shape, curves, rng.uniform(0.7, 1.4, count) * width, rng.uniform(0.2, 0.45, count))
    depth = np.minimum(ridges, 0.45) * np.maximum(1 + 0.4 * _texture(shape, 4 * zoom, rng), 0)
    pits = 0.4 * np.maximum(_texture(shape, 0.8 * width, rng) - 1.8, 0)
    concrete = 0.7 + 0.05 * _texture(shape, 0.4 * width, rng) + 0.04 * _texture(shape, 12 * zoom, rng)
    image = 255 * (concrete - depth - pits + rng.normal(0, 0.03, shape))
    return image.clip(0, 255).astype(np.uint8), mask
