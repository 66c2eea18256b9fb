"""Plain, slow twins of the kernels. Nothing here imports the package."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

CROSS = ndimage.generate_binary_structure(2, 1)


def triangle(image, radius):
    weights = radius + 1.0 - np.abs(np.arange(-radius, radius + 1))
    for axis in (-2, -1):
        image = ndimage.correlate1d(image, weights / weights.sum(), axis)
    return image


def luv(rgb):
    x, y, z = np.tensordot([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], rgb, 1)
    light = np.where(y > 0.008856, 116 * np.cbrt(y) - 16, 903.3 * y) / 270
    u, v = 4 * x / (x + 15 * y + 3 * z), 9 * y / (x + 15 * y + 3 * z)
    return np.stack([light, 13 * light * (u - 0.19784) + 0.5, 13 * light * (v - 0.46834) + 0.5])


def gradient_channels(image, radius, orientations):
    dy, dx = np.gradient(image, axis=(1, 2))
    strongest = np.hypot(dy, dx).argmax(axis=0)[None]
    dy, dx = (np.take_along_axis(each, strongest, 0)[0] for each in (dy, dx))
    magnitude = np.hypot(dy, dx)
    magnitude = magnitude / (triangle(magnitude, radius) + 0.01) / 2
    turns = np.arctan2(dy, dx) % np.pi / np.pi * orientations
    apart = [np.minimum(abs(turns - k), orientations - abs(turns - k)) for k in range(orientations)]
    return [magnitude] + [magnitude * np.maximum(1 - each, 0) for each in apart]


def hessian(plane):
    yy, xx = (ndimage.correlate1d(plane, [1, -2, 1], axis) for axis in (0, 1))
    xy = np.gradient(np.gradient(plane, axis=0), axis=1)
    return np.moveaxis(np.linalg.eigvalsh(np.moveaxis([[yy, xy], [xy, xx]], (0, 1), (2, 3))), -1, 0)[::-1]


def leaf(forest, root, planes, y, x):
    """Walk one tree for the cell (y, x) of planes laid out as (y, plane, x)."""
    node = root
    while forest.trees.node_feature[node] >= 0:
        first, second = (
            int(planes[y + dy, p, x + dx])
            for p, dy, dx in forest.trees.features[forest.trees.node_feature[node]].tolist()
        )
        node = forest.trees.node_next[node] + (first - second >= forest.trees.node_threshold[node])
    return forest.trees.node_next[node]


def summed_maps(leaves, stride, maps):
    out = np.zeros((maps.shape[1], *((n - 1) * stride + 16 for n in leaves.shape[1:])))
    for (_, y, x), number in np.ndenumerate(leaves):
        out[:, y * stride : y * stride + 16, x * stride : x * stride + 16] += maps[number]
    return out


def sharpened_outline(segments, colours, steps):
    """Return the boundary pixels of a 16×16 mask after sharpening on (channel, 16, 16)."""
    means = [colours[:, segments == k].mean(axis=1) for k in range(segments.max() + 1)]
    distances = np.array([((colours - mean[:, None, None]) ** 2).sum(axis=0) for mean in means])
    for _ in range(steps):
        beside = [ndimage.binary_dilation(segments == k, CROSS) for k in range(len(means))]
        segments = np.where(beside, distances, np.inf).argmin(axis=0)
    return ndimage.maximum_filter(segments, footprint=CROSS) != ndimage.minimum_filter(segments, footprint=CROSS)


def suppressed(edges):
    dy, dx = np.gradient(triangle(edges, 4))
    (yy, xy), xx = np.gradient(dy), np.gradient(dx, axis=1)
    normal = np.moveaxis(np.linalg.eigh(np.moveaxis([[yy, xy], [xy, xx]], (0, 1), (2, 3)))[1][..., 0], -1, 0)
    beside = [ndimage.map_coordinates(edges, np.indices(edges.shape) + side * normal, order=1) for side in (-1, 1)]
    tangent = np.array([normal[1], -normal[0]])
    along = np.max([ndimage.map_coordinates(edges, np.indices(edges.shape) + s * tangent, order=1) for s in (-1, 1)], 0)
    is_flank = (edges * 1.01 < along) & (along - edges > 10 * (edges - np.mean(beside, axis=0)))
    return np.where((edges * 1.01 < np.maximum(*beside)) | is_flank, 0, edges)


def most_matches(first, second, radius):
    near = np.linalg.norm(np.argwhere(first)[:, None] - np.argwhere(second), axis=-1) <= radius
    return int((maximum_bipartite_matching(sparse.csr_array(near)) >= 0).sum())


def merge_strengths(count, pairs, sums, lengths):
    """Merge across the border of least mean strength until none is left."""
    owners, strengths = np.arange(count), []
    while True:
        ends = np.sort(owners[pairs], axis=1)
        borders = {(a, b): (ends == [a, b]).all(axis=1) for a, b in ends if a != b}
        if not borders:
            return strengths
        strength, (a, b) = min((sums[own].sum() / lengths[own].sum(), pair) for pair, own in borders.items())
        strengths.append(strength)
        owners[owners == b] = a


def impurity(classes, entropy):
    shares = np.unique(classes, return_counts=True)[1] / max(len(classes), 1)
    return len(classes) * (-(shares * np.log(shares)).sum() if entropy else 1 - (shares**2).sum())


def logistic_slope(odds, target, weight, emphasis):
    def loss(z):
        return weight * (emphasis * target * np.logaddexp(0, -z) + (1 - target) * np.logaddexp(0, z))

    return (loss(odds + 1e-4) - loss(odds - 1e-4)) / 2e-4
