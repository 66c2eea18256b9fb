"""Annotated pieces to turned, mirrored and resized crops at the working scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, prod

import cv2
import numpy as np

from ..annotation.ground_truth import GroundTruth, mark_outlines
from ..image.normalisation import Levels
from ..image.windows import Window, Zoom
from ..settings import Settings
from .examples import Example

PIECE_CELLS = 256
MOST_COPIES = 16
OUTLINE, KNOWN, OBJECT, OBJECT_KNOWN = range(4)
"""Layers of marks: is a boundary; that is known; is an object; that is known."""
SQUARE_TURNS = [np.linalg.matrix_power([[0, -1], [1, 0]], n) for n in (0, 2, 1, 3)]


@dataclass(frozen=True)
class AugmentedCrop:
    """A grid of `shape` working pixels, whose pixel (y, x) shows ``turn @ (y, x) + shift`` of the working image."""

    example: Example
    scale: Zoom
    turn: np.ndarray
    shift: np.ndarray
    shape: tuple[int, int]
    levels: Levels
    number: int

    @classmethod
    def draw(
        cls, example: Example, hull: np.ndarray, number: int, start: int, settings: Settings, rng: np.random.Generator
    ) -> "AugmentedCrop":
        """Choose a piece's crop of this `number`, counting the ways to turn it from `start`.

        Half of the ways are turns by right angles, which need no interpolation and so stay sharp.
        """
        way = number + start
        quarter = 0 if settings.turn == "mirror" else way // (2 if settings.turn == "square" else 4) % 4
        turn = SQUARE_TURNS[quarter] * [1, -1 if way % 2 else 1]
        if way % 4 >= 2 and (settings.turn == "free" or settings.jitter):
            angle = rng.uniform(-1, 1) * (np.pi if settings.turn == "free" else settings.jitter)
            zoom = np.exp(settings.jitter * rng.uniform(-1, 1))
            turn = zoom * turn @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        own = example.source.levels
        gain = np.exp(2 * settings.jitter * rng.uniform(-1, 1))
        offset = settings.jitter * rng.uniform(-0.25, 0.25)
        rest = example.source.input_spec.resting
        levels = own._replace(low=own.low + own.span * (rest * (1 - gain) + offset), span=own.span * gain)

        scale = example.scale(settings)
        turned = ((hull + 0.5) * scale - 0.5) @ np.linalg.inv(turn).T
        # Later crops start a little early, so that cells and votes fall on the annotation in every phase.
        first = np.floor(turned.min(axis=0)) - rng.integers(settings.stride if number else 1, size=2)
        height, width = (ceil(side / settings.shrink) * settings.shrink for side in turned.max(axis=0) - first + 1)
        return cls(example, scale, turn, turn @ first, (height, width), levels, number)

    def _warp(self, source: np.ndarray, corner: Window, scale: Zoom, rim: int, how: int, border: int) -> np.ndarray:
        """Return the crop, with `rim` more pixels all round, of a `source` that has `scale` working pixels a pixel."""
        shift = (self.shift - self.turn @ [rim, rim] + 0.5) / scale - 0.5 - [corner.top, corner.left]
        matrix = np.column_stack([(self.turn.T / scale).T[::-1, ::-1], shift[::-1] + 1e-3 * (scale != (1, 1))])
        size = self.shape[1] + 2 * rim, self.shape[0] + 2 * rim
        return cv2.warpAffine(source, matrix, size, flags=how | cv2.WARP_INVERSE_MAP, borderMode=border)

    def image(self, rim: int) -> np.ndarray:
        """Return the normalised pixels, (channel, y, x), with `rim` more all round."""
        corners = [(y, x) for y in (-rim, self.shape[0] + rim) for x in (-rim, self.shape[1] + rim)]
        ys, xs = (corners @ self.turn.T + self.shift).T
        window = Window(int(ys.min()), int(ys.max()), int(xs.min()), int(xs.max())).grown(3)
        planes = replace(self.example.source, levels=self.levels).working(window, self.scale)
        how = cv2.INTER_NEAREST if (self.turn % 1 == 0).all() else cv2.INTER_CUBIC
        return np.stack([self._warp(plane, window, (1, 1), rim, how, cv2.BORDER_REFLECT) for plane in planes])

    def marks(self, truth: GroundTruth, rim: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a person's regions and layers of marks, with `rim` more pixels all round."""

        def warp(source: np.ndarray, how: int = cv2.INTER_NEAREST) -> np.ndarray:
            return self._warp(source, self.example.around, self.scale, rim, how, cv2.BORDER_REFLECT)

        regions = warp(truth.regions if truth.regions.itemsize < 4 else truth.regions.astype(np.int32))
        known, background = (warp(marks.view(np.uint8)).view(bool) for marks in (truth.known, truth.background))
        edge = mark_outlines(regions)
        objects = (regions > 0) & known
        # What lies just outside a painted object counts as background. Where it is an unpainted neighbour, that errs
        # only beside the boundary, which segmentation then settles.
        settled = known
        if truth.lines.any():
            distance = warp(truth.line_distance, cv2.INTER_LINEAR)
            scale = max(self.scale)
            edge |= distance * scale <= max(1.01, 0.6 * scale)  # as wide as outlines are
            settled = objects | background
        return regions, np.stack([edge & known, known, objects, settled])

    def covers(self, window: Window) -> np.ndarray:
        """Mark the crop's pixels that show a window of the image."""
        if min(window.shape) <= 0:
            return np.zeros(self.shape, bool)
        ones = np.ones(window.shape, np.uint8)
        return self._warp(ones, window, self.scale, 0, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT).view(bool)


def draw_crops(
    examples: list[Example], settings: Settings, rounds: int, pixels: float, rim: int, rng: np.random.Generator
) -> Iterator[AugmentedCrop]:
    """Yield crops of every piece in turn, for some `rounds` or until they add up to these `pixels`.

    Each crop counts with a `rim` of so many cells round it.
    """
    side = PIECE_CELLS * settings.shrink
    pieces = [piece for example in examples for piece in example.pieces(int(side / max(example.scale(settings))))]
    lengths = np.array([piece.truth().boundaries().sum() for piece in pieces])
    copies = _count_copies(pieces, lengths)
    # There may be room for only a few pieces. Corrections go first, and most of those without a boundary last.
    order = rng.permutation(len(pieces))
    ranks = [-1 if copies[i] > 1 else int(lengths[i] == 0 and turn % 8 > 0) for turn, i in enumerate(order)]
    order = order[np.argsort(ranks, kind="stable")]
    hulls: dict[int, np.ndarray] = {}
    for number, i in product(range(rounds), order):
        if i not in hulls:
            hulls[i] = pieces[i].hull()
        for copy in range(copies[i]):
            first_way = 5 * copy + (i if rounds > 1 else 0)
            crop = AugmentedCrop.draw(pieces[i], hulls[i], number, first_way, settings, rng)
            yield crop
            pixels -= prod(length + 2 * rim * settings.shrink for length in crop.shape)
            if pixels < 0:
                return


def _count_copies(pieces: list[Example], lengths: np.ndarray) -> np.ndarray:
    """Return how many crops each piece gets in a round, given the length of its boundaries.

    Objects that were painted one by one beside fully annotated areas are corrections. They get more, so that their
    weight against the rest is the square root of their share.
    """
    is_partial = np.array([piece.is_partial for piece in pieces])
    ratio = lengths[~is_partial].sum() / max(lengths[is_partial].sum(), 1)
    return np.where(is_partial, int(np.clip(np.sqrt(ratio).round(), 1, MOST_COPIES)), 1)
