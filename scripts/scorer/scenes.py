"""Random made-up images of objects, which show the scorer more kinds of image than the public data sets have.

A style is drawn once. All images of that style look alike, as those of one experiment do.
"""

import cv2
import numpy as np
from scipy import ndimage

from structured_edges.annotation.ground_truth import distance_to, mark_outlines
from structured_edges.image.components import label_components

SIDE = 512


def blur(image, sigma):
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def make_texture(width, rng):
    """Return smooth noise of unit variance."""
    side = int(SIDE / max(1, width / 2))
    field = cv2.resize(
        blur(rng.standard_normal((side, side)), min(width, 2)), (SIDE, SIDE), None, 0, 0, cv2.INTER_CUBIC
    )
    return field / field.std()


def warp(labels, size, amount, rng):
    y, x = (axis + size * amount * make_texture(size / 3, rng) for axis in np.indices(labels.shape, np.float32))
    return cv2.remap(
        labels.astype(np.float32), np.float32(x), np.float32(y), cv2.INTER_NEAREST, None, cv2.BORDER_REFLECT
    ).astype(np.int32)


def draw_style(is_mosaic, rng):
    """Return the random choices that make a kind of image."""
    return {
        "is_mosaic": is_mosaic,
        "size": np.exp(rng.uniform(np.log(18), np.log(55))) * (1 if is_mosaic else 0.75),
        "size_spread": rng.choice([0.12, 0.3, 0.5, 0.7]),
        "elongation": rng.choice([1.1, 1.3, 1.6, 2.2] if is_mosaic else [1.1, 1.4, 2, 3.5, 5]),
        "waviness": rng.choice([0.01, 0.04, 0.09]),
        "cover": rng.uniform(0.15, 0.7),
        "clumping": rng.uniform(0, 0.9),
        "body": rng.choice([0, 0.25, 1]),
        "tint": rng.uniform(0.03, 0.35),
        "wall": rng.uniform(0.25, 0.9) * rng.choice([-1, 1]),
        "gaps": rng.uniform(0.3, 1.1),
        "halo": rng.choice([0, 0, 0.6]),
        "grain": rng.uniform(0.03, 0.22),
        "grain_width": rng.uniform(1, 4),
        "scratches": rng.choice([0, 10, 40]),
        "organelles": rng.choice([0, 30, 120]),
        "noise": rng.uniform(0.04, 0.22),
        "blur": rng.uniform(0.6, 1.8),
    }


def make_labels(style, rng):
    """Grow ellipses, or rods if they are long, until they meet."""
    size = style["size"]
    distances = np.full((SIDE, SIDE), np.inf, np.float32)
    labels = np.zeros((SIDE, SIDE), np.int32)
    cover = 0.93 if style["is_mosaic"] else style["cover"]
    centres = []
    covered = 0
    for _ in range(6000):
        radius = size / 2 * np.exp(style["size_spread"] * np.clip(rng.normal(), -2, 2))
        stretch = np.sqrt(style["elongation"] ** rng.uniform(0.5, 1.3))
        centre = rng.uniform(0, SIDE, 2)
        angle = rng.uniform(0, np.pi)
        if centres and rng.random() < style["clumping"]:
            other, other_angle = centres[rng.integers(len(centres))]
            angle = other_angle + rng.normal(0, 0.3)
            along, across = np.array([[np.sin(angle), np.cos(angle)], [np.cos(angle), -np.sin(angle)]])
            way = rng.uniform(0, 2 * np.pi)
            centre = other + 1.8 * radius * (along * stretch * np.cos(way) + across / stretch * np.sin(way))
        reach = int(radius * stretch * (2.5 if style["is_mosaic"] else 1.1)) + 2
        box = tuple(slice(max(int(at) - reach, 0), max(min(int(at) + reach, SIDE), 0)) for at in centre)
        y, x = (axis - at for axis, at in zip(np.ogrid[box], centre, strict=True))
        along = np.abs(y * np.sin(angle) + x * np.cos(angle))
        across = (y * np.cos(angle) - x * np.sin(angle)) * stretch
        if style["elongation"] > 3:
            along = np.maximum(along * stretch - radius * (stretch**2 - 1), 0) * stretch
        distance = np.hypot(along / stretch, across) / radius
        body = distance < 1
        if body.sum() < 12 or (distances[box][body] < 1).mean() > (0.55 if style["is_mosaic"] else 0.22):
            continue
        covered += np.sum(distances[box][body] >= 1)
        centres.append((centre, angle))
        labels[box][distance < distances[box]] = len(centres)
        distances[box] = np.minimum(distances[box], distance)
        if covered > cover * SIDE**2:
            break
    labels *= distances < (1.6 if style["is_mosaic"] else 1)
    labels = label_components(warp(labels, size, style["waviness"], rng))
    labels *= np.bincount(labels.ravel())[labels] >= 20
    if style["is_mosaic"]:
        labels = labels[tuple(ndimage.distance_transform_edt(labels == 0, None, False, True))]
    return labels


def make_scene(style, rng):
    """Return an image of a style, and its labels."""
    labels = make_labels(style, rng)
    size = style["size"]
    inside = labels > 0
    body = 0 if style["is_mosaic"] else style["body"]
    image = inside * rng.normal(body, style["tint"] * max(body, 0.5), labels.max() + 1)[labels]

    # Walls fade in places, so that neighbours run together. What is drawn besides them tempts a split.
    fading = np.clip(1 + style["gaps"] * make_texture(size / 4, rng), 0, 2)
    wall = -abs(style["wall"]) / 2 if body == 1 else style["wall"]
    image += wall * np.exp(-((distance_to(mark_outlines(labels)) / style["blur"]) ** 2)) * fading
    clutter = np.zeros((SIDE, SIDE), np.float32)
    for start in rng.uniform(0, SIDE, (style["scratches"], 2)):
        cv2.line(clutter, start.astype(int), (start + rng.normal(0, size, 2)).astype(int), rng.uniform(0.3, 1), 2)
    for centre in rng.uniform(0, SIDE, (style["organelles"], 2)):
        axes = (size * rng.uniform(0.06, 0.25, 2)).astype(int)
        cv2.ellipse(clutter, centre.astype(int), axes, rng.uniform(0, 180), 0, 360, 0.8, int(rng.choice([-1, 2])))
    image += clutter * (rng.choice([-0.4, 0.6]) if body == 1 else wall)
    if not style["is_mosaic"]:
        image -= style["halo"] * blur(image, size / 5)
    image += style["grain"] * make_texture(style["grain_width"], rng) * (0.4 + 0.6 * inside)
    image = blur(image, style["blur"]) * np.exp(0.15 * make_texture(3 * size, rng))
    return (image + rng.normal(0, style["noise"] / 2, image.shape)).astype(np.float32), labels
