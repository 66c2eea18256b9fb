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
