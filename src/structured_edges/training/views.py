"""Annotated pieces to turned, mirrored and resized views at the working scale."""

from dataclasses import dataclass, replace
from math import ceil

import cv2
import numpy as np

from ..annotations import Truth, distance_to, outline
from ..levels import Levels
from ..settings import Settings
from ..windows import Window
from .examples import Example

SQUARE_TURNS = [np.linalg.matrix_power([[0, -1], [1, 0]], n) for n in (0, 2, 1, 3)]


@dataclass(frozen=True)
class View:
    """A grid of `shape` working pixels, whose pixel (y, x) shows ``turn @ (y, x) + shift`` of the working image."""

    example: Example
    scale: float
    turn: np.ndarray
    shift: np.ndarray
    shape: tuple[int, int]
    levels: Levels

    @classmethod
    def draw(cls, example: Example, number: int, settings: Settings, rng: np.random.Generator) -> "View":
        """Choose a piece's `number`th view. With free turns, every other one stays square, so unblurred."""
        free = settings.turn == "free" and number % 4 >= 2
        turn = SQUARE_TURNS[0 if settings.turn == "mirror" else number // 2 % 4] * [1, -1 if number % 2 else 1]
        if settings.turn == "free":
            turn = SQUARE_TURNS[number // 4 % 4] * [1, -1 if number % 2 else 1]
        if free:
            angle, zoom = rng.uniform(0, 2 * np.pi), np.exp(settings.jitter * rng.uniform(-1, 1))
            turn = zoom * turn @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        low, span, median = example.source.levels
        gain, offset = np.exp(2 * settings.jitter * rng.uniform(-1, 1)), settings.jitter * rng.uniform(-0.25, 0.25)
        rest = example.source.intake.resting
        levels = Levels(low + span * (rest * (1 - gain) + offset), span * gain, median)

        hull = cv2.convexHull(cv2.findNonZero(outline(np.pad(example.known, 1)).view(np.uint8)))
        corners = hull.reshape(-1, 2)[:, ::-1] + [example.window.top - 1, example.window.left - 1]
        turned = ((corners + 0.5) * settings.scale - 0.5) @ np.linalg.inv(turn).T
        first = np.floor(turned.min(axis=0))
        height, width = (ceil(side / settings.shrink) * settings.shrink for side in turned.max(axis=0) - first + 1)
        return cls(example, settings.scale, turn, turn @ first, (height, width), levels)

    def _warp(self, source: np.ndarray, corner: Window, scale: float, rim: int, how: int, border: int) -> np.ndarray:
        """Return the view, with `rim` more pixels all round, of a `source` that has `scale` working pixels a pixel."""
        shift = (self.shift - self.turn @ [rim, rim] + 0.5) / scale - 0.5 - [corner.top, corner.left]
        matrix = np.column_stack([self.turn[::-1, ::-1] / scale, shift[::-1] + 1e-3 * (scale != 1)])
        size = self.shape[1] + 2 * rim, self.shape[0] + 2 * rim
        return cv2.warpAffine(source, matrix, size, flags=how | cv2.WARP_INVERSE_MAP, borderMode=border)

    def image(self, rim: int) -> np.ndarray:
        """Return the normalised pixels, (channel, y, x), with `rim` more all round."""
        corners = [(y, x) for y in (-rim, self.shape[0] + rim) for x in (-rim, self.shape[1] + rim)]
        ys, xs = (corners @ self.turn.T + self.shift).T
        window = Window(int(ys.min()), int(ys.max()), int(xs.min()), int(xs.max())).grown(3)
        planes = replace(self.example.source, levels=self.levels).working(window, self.scale)
        how = cv2.INTER_NEAREST if (self.turn % 1 == 0).all() else cv2.INTER_CUBIC
        return np.stack([self._warp(plane, window, 1, rim, how, cv2.BORDER_REFLECT) for plane in planes])

    def truth(self, truth: Truth, rim: int) -> Truth:
        """Return a person's truth with `rim` more pixels all round. Boundary strokes come out as wide as outlines."""
        around = self.example.around

        def warp(source: np.ndarray, how: int = cv2.INTER_NEAREST) -> np.ndarray:
            return self._warp(source, around, self.scale, rim, how, cv2.BORDER_REFLECT)

        known, background = (warp(marks.view(np.uint8)).view(bool) for marks in (truth.known, truth.background))
        lines = np.zeros_like(known)
        if truth.lines.any():
            lines = warp(distance_to(truth.lines), cv2.INTER_LINEAR) * self.scale <= max(1.01, 0.6 * self.scale)
        return Truth(warp(truth.regions.astype(np.float32)).astype(np.int32), lines, known, background)

    def covers(self, window: Window) -> np.ndarray:
        """Mark the view's pixels that show a window of the image."""
        if min(window.shape) <= 0:
            return np.zeros(self.shape, bool)
        ones = np.ones(window.shape, np.uint8)
        return self._warp(ones, window, self.scale, 0, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT).view(bool)
