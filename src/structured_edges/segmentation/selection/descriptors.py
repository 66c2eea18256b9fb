"""The numbers by which a candidate is scored: its shape and evidence, against the painted objects' and its relatives'.

A saved forest holds weights for these features. Changing them takes a new version of the forest file.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .sums import Family, Sums


class Descriptors(NamedTuple):
    """What a region is like. Sizes are logarithms of working pixels."""

    area: np.ndarray
    width: np.ndarray
    elongation: np.ndarray
    fill: np.ndarray
    """The share of the ellipse of equal moments that the region fills."""
    solidity: np.ndarray
    """The share of the enclosing octagon that it fills."""
    roughness: np.ndarray
    """Its perimeter against that of its bounding box. For a convex region the two are equal."""
    outline_strength: np.ndarray
    outline_weakness: np.ndarray
    shore: np.ndarray
    """The share of the outline that lies against the background."""
    shore_strength: np.ndarray
    contact_strength: np.ndarray
    """The strength of the rest of the outline."""
    edge: np.ndarray
    """The mean edge strength inside."""
    inner_edge: np.ndarray
    """The summed edge strength inside, against that of the outline. It is low if there are no inner edges."""
    foreground: np.ndarray
    foreground_spread: np.ndarray


LEAST_SPREADS = np.array([0.25, 0.12, 0.15, 0.03, 0.04, 0.04, 0.07, 0.06, 0.15, 0.07, 0.1, 0.04, 0.12, 0.05, 0.03])
"""For each descriptor, the spread that is added to the painted objects'. A dozen may be more alike than the rest."""
AGAINST_RELATIVES = (
    "area",
    "elongation",
    "fill",
    "solidity",
    "roughness",
    "outline_strength",
    "outline_weakness",
    "foreground",
)
OF_THE_PAINTED = ("area", "elongation", "solidity", "outline_strength", "shore", "foreground")


def describe(sums: Sums, spacing: Sequence[float]) -> np.ndarray:
    """Return float32 (descriptor, region). The pixels are `spacing` working pixels apart."""
    step_y, step_x = spacing
    area = np.maximum(sums.area, 1)
    mean_y = sums.y / area
    mean_x = sums.x / area
    # A pixel is a square, whose own variance is 1/12.
    var_y = (sums.yy / area - mean_y**2 + 1 / 12) * step_y**2
    var_x = (sums.xx / area - mean_x**2 + 1 / 12) * step_x**2
    covariance = (sums.yx / area - mean_y * mean_x) * step_y * step_x
    difference = np.sqrt((var_y - var_x) ** 2 / 4 + covariance**2)
    major = np.sqrt((var_y + var_x) / 2 + difference)
    minor = np.sqrt(np.maximum((var_y + var_x) / 2 - difference, 1e-4))

    down, up, right, left, *diagonals = np.nan_to_num(sums.reach, neginf=0)
    height = down + up + 1
    width = right + left + 1
    corners = (down + right, up + left, down + left, up + right)
    octagon = height * width - sum((c - d) * (c - d + 1) / 2 for c, d in zip(corners, diagonals, strict=True))

    outline = np.maximum(sums.outline, 1)
    strength = sums.outline_edge / outline
    foreground = sums.foreground / area
    descriptors = Descriptors(
        area=np.log(area * step_y * step_x),
        width=np.log(4 * minor),
        elongation=np.log(major / minor),
        fill=area * step_y * step_x / (4 * np.pi * major * minor),
        solidity=area / octagon,
        roughness=np.log((outline + sums.frame) / (2 * (height + width))),
        outline_strength=strength,
        outline_weakness=sums.outline_weak / outline,
        shore=sums.shore / outline,
        # One side of the outline's mean strength is added, so that these two exist for every region.
        shore_strength=(sums.shore_edge + strength) / (sums.shore + 1),
        contact_strength=(sums.outline_edge - sums.shore_edge + strength) / (sums.outline - sums.shore + 1),
        edge=sums.edge / area,
        inner_edge=np.log((sums.edge + 1) / (sums.outline_edge + 1) * np.sqrt(step_y * step_x)),
        foreground=foreground,
        foreground_spread=np.sqrt(np.maximum(sums.foreground_squared / area - foreground**2, 0)),
    )
    return np.array(descriptors, np.float32)


def summarise_painted(descriptors: np.ndarray) -> np.ndarray:
    """Return float32 (2, descriptor): the median of the painted objects, and their spread."""
    low, median, high = np.quantile(descriptors, [0.12, 0.5, 0.88], axis=1)
    least = LEAST_SPREADS * np.sqrt(0.8 + 3 / descriptors.shape[1])
    return np.array([median, np.hypot((high - low) / 2.35, least)], np.float32)


def compute_features(
    family: Family,
    strengths: np.ndarray,
    nodes: np.ndarray,
    spacing: Sequence[float],
    typical: np.ndarray,
    kind: tuple[bool, bool],
) -> np.ndarray:
    """Return float32 (node, feature) for some `nodes`.

    `strengths` are those at which each node is made, and `typical` is what `summarise_painted` returns. `kind` says
    whether the maps have a foreground, and whether the objects are a mosaic.
    """
    sums = Sums.of(family.table)
    every = describe(sums, spacing)
    median, spread = typical[..., None]
    children = family.lineage.children
    parent = family.lineage.parents[nodes]
    larger, smaller = children[nodes].T
    sibling = children[parent].sum(axis=1) - nodes
    is_root = parent == nodes
    sibling[is_root] = nodes[is_root]

    own = every[:, nodes]
    unlikeness = np.arcsinh((every - median) / spread)
    compared = [Descriptors._fields.index(name) for name in AGAINST_RELATIVES]
    context = [Descriptors._fields.index(name) for name in OF_THE_PAINTED]
    # Area, width, elongation and solidity, taken together.
    misfit = np.sqrt(np.square(unlikeness[[0, 1, 2, 4]]).mean(axis=0))
    seam_length, seam_edge, seam_weak = family.seams.T
    seam_strength = seam_edge / np.maximum(seam_length, 1)
    seam_weakness = seam_weak / np.maximum(seam_length, 1)
    side = np.sqrt(np.maximum(sums.area, 1))
    painted_strength = Descriptors(*median).outline_strength + 0.1

    features = [
        *own,
        *unlikeness[:, nodes],
        *(every[compared][:, parent] - own[compared]),
        *(every[compared][:, larger] - own[compared]),
        *np.broadcast_to(median[context], (len(context), len(nodes))),
        *np.broadcast_to(spread[[0, 2]], (2, len(nodes))),
        *misfit[[nodes, parent, larger, smaller, sibling]],
        sums.frame[nodes] / (sums.frame[nodes] + sums.outline[nodes]),
        sums.frame[nodes] > 0,
        *np.broadcast_to(np.array(kind)[:, None], (2, len(nodes))),
        is_root,
        larger == nodes,
        # The seam that the node closes, and the one across which it is merged away.
        np.sqrt(strengths[nodes]),
        np.sqrt(seam_strength[nodes] / painted_strength),
        seam_weakness[nodes],
        np.log1p(seam_length[nodes] / side[smaller]),
        np.where(is_root, 1, np.sqrt(strengths[parent])),
        np.where(is_root, 1, np.sqrt(seam_strength[parent] / painted_strength)),
        np.where(is_root, 0, seam_weakness[parent]),
        np.where(is_root, 0, np.log1p(seam_length[parent] / np.minimum(side[nodes], side[sibling]))),
        np.where(is_root, 0, seam_length[parent] / np.maximum(sums.outline[nodes], 1)),
        np.sqrt(seam_strength[larger] / painted_strength),
    ]
    return np.array(features, np.float32).T.copy()
