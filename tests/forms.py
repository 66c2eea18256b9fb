"""Images and labels as people have them. The library, the command and the widgets are all tested on these."""

import numpy as np
from scipy import ndimage

from structured_edges import synthetic

NUCLEI, LABELS = synthetic.nuclei((160, 190), 22)
APART = LABELS * (ndimage.maximum_filter(LABELS, 3) == LABELS)
SCENE = (synthetic.nuclei((120, 150), 22, seed=1)[0] // 4).clip(0, 255).astype(np.uint8)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "12 bits": lambda a: a.astype(np.uint16) * 16,
    "offset": lambda a: a.astype(np.uint16) + 32768,
    "int16": lambda a: a.astype(np.int16) - 100,
    "int64": lambda a: a.astype(np.int64) + 10**12,
    "tiny floats": lambda a: a * 1e-30,
    "huge floats": lambda a: a * 1e200,
    "float16": lambda a: a.astype(np.float16),
    "float32": lambda a: a.astype(np.float32) / 255,
    "big-endian": lambda a: a.astype(">u2"),
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[::-1, ::2][::-1],
    "one channel": lambda a: a[..., None],
    "masked": np.ma.masked_array,
    "list": lambda a: a.tolist(),
}


def colour_coded(labels):
    return (
        np.random.default_rng(1).integers(1, 255, (labels.max() + 1, 3)) * (np.arange(labels.max() + 1) > 0)[:, None]
    ).astype(np.uint8)[labels]


LABEL_FORMS = {
    "bool": lambda a: a > 0,
    "0/255": lambda a: (a > 0).astype(np.uint8) * 255,
    "floats": lambda a: a.astype(np.float32),
    "huge ids": lambda a: a.astype(np.uint64) * 2**40,
    "one id": lambda a: (a > 0) * 7,
    "colours": colour_coded,
    "white canvas": lambda a: np.where(a[..., None], colour_coded(a), np.uint8(255)),
    "black on transparent": lambda a: np.uint8((a[..., None] > 0) * [0, 0, 0, 255]),
    "classes from 1": lambda a: np.uint8(2 - (a > 0)),
}


USELESS_LABELS = [
    (np.zeros_like(APART), "paint at least one object"),
    (np.ones_like(APART), "paint at least one object"),
    (APART[::2, ::2], "own grid"),
    (APART + 0.5, "whole numbers"),
    (np.random.default_rng(0).integers(255, size=APART.shape), "swapped"),
    (ndimage.gaussian_filter(np.uint8(255) * (APART > 0), 0.6), "blended edges"),
]


def spoilt(value, place):
    image = SCENE.astype(np.float32)
    image[place] = value
    return image


RGB = synthetic.grains((80, 90))[0]
# Each with its channel axis and forest.
IMAGES = {
    **{
        name: (FORMS[name](SCENE), None, "nuclei")
        for name in FORMS
        if name not in ("list", "one channel", "huge floats")
    },
    "constant": (np.full((90, 90), 7, np.uint8), None, "nuclei"),
    "noise": (np.random.default_rng(0).normal(1000, 10, (100, 100)), None, "nuclei"),
    "hot pixels": (spoilt(60_000, np.s_[50::40, 60::50]), None, "nuclei"),
    "NaN": (spoilt(np.nan, np.s_[3:9, 4:7]), None, "nuclei"),
    "infinite": (spoilt(np.inf, np.s_[3:9, 4:7]), None, "nuclei"),
    "one pixel": (SCENE[:1, :1], None, "nuclei"),
    "under a patch": (SCENE[:7, :5], None, "natural"),
    "odd": (SCENE[:31, :33], None, "natural"),
    "RGB": (RGB, None, "natural"),
    "RGBA": (np.dstack([RGB, np.full_like(RGB[..., 0], 255)]), None, "natural"),
    "channels first": (np.moveaxis(RGB, -1, 0), 0, "natural"),
    "grey for colour": (RGB[..., 0], None, "natural"),
    "grey as RGB": (np.dstack([SCENE] * 3), None, "nuclei"),
}
