"""An edge map and people's boundaries to counts of matched pixels at each threshold, by the Berkeley protocol."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from ..compiling import U, kernel

FAINTEST = 1e-6
RUN_PIXELS = 4_000_000
Check = Callable[[], None]
"""Called now and then. What it raises stops the work."""


def thresholds(count: int) -> np.ndarray:
    return np.arange(1, count + 1) / (count + 1)


@lru_cache(1)
def _removable() -> np.ndarray:
    """Return, for each of the two passes of Guo and Hall's thinning, the neighbourhoods whose centre goes.

    Bit k of a neighbourhood is the kth neighbour, anticlockwise from the east.
    """
    x = (np.arange(256) >> np.arange(10)[:, None] % 8 & 1).astype(bool)
    crossings = sum(~x[k] & (x[k + 1] | x[k + 2]) for k in (0, 2, 4, 6))
    neighbours = np.minimum(sum(x[k] | x[k + 1] for k in (0, 2, 4, 6)), sum(x[k] | x[k + 1] for k in (1, 3, 5, 7)))
    simple = (crossings == 1) & (neighbours >= 2) & (neighbours <= 3)
    return np.array([simple & ~((x[1] | x[2] | ~x[7]) & x[0]), simple & ~((x[5] | x[6] | ~x[3]) & x[4])])


class Candidates:
    """The pixels of an edge map that reach the lowest threshold, and which of them each thinned map keeps."""

    def __init__(self, edges: np.ndarray, levels: np.ndarray, radius: float, check: Check = lambda: None) -> None:
        self.check = check
        self.rim, self.shape = int(min(radius, max(edges.shape))) + 1, edges.shape
        padded = np.pad(edges, self.rim)
        self.width = padded.shape[1]
        places = np.flatnonzero(padded >= levels[0])
        # Strongest first, so that each threshold's pixels are a prefix.
        self.places = places[np.argsort(-padded.ravel()[places], kind="stable")]
        self.sizes = np.searchsorted(-padded.ravel()[self.places].astype(float), -levels.astype(edges.dtype), "right")
        self.kept = np.zeros((len(levels), len(places)), bool)
        scratch = np.zeros(padded.size, np.uint8)
        for run in self._runs():
            _thin_all(self.places, self.sizes[run], self.width, _removable(), scratch, self.kept[run])
        self.numbers = np.full(padded.size, -1, np.int32)
        useful = np.flatnonzero(self.kept.any(axis=0))
        self.numbers[self.places[useful]] = useful
        dy, dx = np.mgrid[1 - self.rim : self.rim, 1 - self.rim : self.rim].reshape(2, -1)
        near = np.argsort(dy**2 + dx**2, kind="stable")[: np.sum(dy**2 + dx**2 <= radius**2)]
        self.steps = (dy * self.width + dx)[near]

    def _runs(self) -> Iterator[slice]:
        """Yield the thresholds a few at a time, so that a large image can be cancelled."""
        step = max(1, RUN_PIXELS // (len(self.places) + 1))
        for start in range(0, len(self.sizes), step):
            self.check()
            yield slice(start, start + step)

    def match(self, truth: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Mark in `right` the candidates that match this person at each threshold. Return which true pixels do."""
        places = np.flatnonzero(np.pad(truth, self.rim))
        found = np.zeros((len(self.kept), len(places)), bool)
        trues, candidates = _neighbours(places, self.steps, self.numbers)
        for run in self._runs():
            left = _match_all(trues, candidates, self.sizes[run], self.kept[run], right[run], found[run])
            trues, candidates = trues[:left], candidates[:left]
        return found


def boundary_counts(
    edges: np.ndarray, truths: list[np.ndarray], radius: float, levels: np.ndarray, check: Check = lambda: None
) -> np.ndarray:
    """Return int64 (threshold, 4): true pixels found, true pixels, predictions that are right, predictions."""
    candidates = Candidates(edges, levels, radius, check)
    right = np.zeros_like(candidates.kept)
    counts = np.zeros((len(levels), 4), np.int64)
    for truth in truths:
        found = candidates.match(truth, right)
        counts[:, 0] += [np.count_nonzero(row) for row in found]
        counts[:, 1] += found.shape[1]
    counts[:, 2:] = [[np.count_nonzero(a), np.count_nonzero(b)] for a, b in zip(right, candidates.kept, strict=True)]
    return counts


HIT, MISS, FALSE_EDGE = 1, 2, 3


def verdicts(edges: np.ndarray, truth: np.ndarray, radius: float, threshold: float) -> np.ndarray:
    """Return a uint8 image of HIT and FALSE_EDGE on the thinned edges, and MISS on the boundary that none matches."""
    candidates = Candidates(edges, np.array([max(threshold, FAINTEST)]), radius)
    right = np.zeros_like(candidates.kept)
    found = candidates.match(truth, right)
    out = np.zeros(edges.shape, np.uint8)
    out[truth] = np.where(found[0], 0, MISS)
    ys, xs = np.divmod(candidates.places[candidates.kept[0]], candidates.width)
    out[ys - candidates.rim, xs - candidates.rim] = np.where(right[candidates.kept], HIT, FALSE_EDGE)
    return out


def thin(lines: np.ndarray) -> np.ndarray:
    """Thin a bool image to lines one pixel wide."""
    return verdicts(lines.astype(np.float32), np.zeros_like(lines), 0, 0.5) > 0


@kernel
def _thin_all(
    places: np.ndarray, sizes: np.ndarray, width: int, removable: np.ndarray, image: np.ndarray, kept: np.ndarray
) -> None:
    around = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    pending, doomed = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    for level in range(len(sizes)):
        n = sizes[level]
        for i in range(n):
            image[places[i]], pending[i] = 1, places[i]
        # Bits 1 and 2 say that a pixel has survived each pass since its neighbours last changed.
        waiting, turn = n, 0
        while waiting:
            dropped, still = 0, 0
            for i in range(waiting):
                place, code = pending[i], 0
                for k in range(8):
                    code |= (image[U(place + around[k])] & 1) << k
                if removable[turn, code]:
                    doomed[dropped], dropped = place, dropped + 1
                else:
                    image[place] |= 2 << turn if removable[1 - turn, code] else 6
                    pending[still] = place
                    still += image[place] != 7
            for i in range(dropped):
                image[doomed[i]] = 0
            for i in range(dropped):
                for k in range(8):
                    place = doomed[i] + around[k]
                    if image[place] == 7:
                        pending[still], still = place, still + 1
                    image[place] &= 1
            waiting, turn = still, 1 - turn
        for i in range(n):
            kept[level, i], image[places[i]] = image[places[i]] != 0, 0


@kernel
def _neighbours(places: np.ndarray, steps: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the true pixel and the candidate of every pair within reach, the nearest pairs first."""
    n = 0
    for step in steps:
        for place in places:
            n += numbers[U(place + step)] >= 0
    trues, candidates = np.empty(n + 1, np.uint32), np.empty(n + 1, np.uint32)
    n = 0
    for step in steps:
        for t in range(len(places)):
            trues[n], candidates[n] = t, numbers[U(places[t] + step)]
            n += numbers[U(places[t] + step)] >= 0
    return trues[:n], candidates[:n]


@kernel
def _match_all(
    trues: np.ndarray, candidates: np.ndarray, sizes: np.ndarray, kept: np.ndarray, right: np.ndarray, found: np.ndarray
) -> np.int64:
    """Match one to one at each threshold: nearest pairs first, then along augmenting paths until no more can be.

    The pairs whose candidate reaches the last threshold are moved to the front. Return their number.
    """
    n_true, pairs = found.shape[1], np.int64(len(trues))
    mate, taken = np.empty(kept.shape[1], np.int32), np.empty(n_true, np.int32)
    head, following = np.empty(kept.shape[1], np.int32), np.empty(pairs, np.int32)
    live_true, live = np.empty(pairs + 1, np.uint32), np.empty(pairs + 1, np.uint32)
    seen, came_from = np.empty(n_true, np.int32), np.empty(n_true, np.uint32)
    queue = np.empty(n_true + 1, np.uint32)
    for level in range(len(sizes)):
        remaining, n = U(0), U(0)
        for e in range(pairs):
            t, c = trues[e], candidates[e]
            trues[remaining], candidates[remaining], live_true[n], live[n] = t, c, t, c
            remaining += U(c < sizes[level])
            n += U(kept[level, c])
        pairs = np.int64(remaining)
        taken[:], seen[:] = -1, 0
        for e in range(np.int64(n) - 1, -1, -1):
            mate[live[e]], head[live[e]] = -1, -1
        for e in range(np.int64(n) - 1, -1, -1):
            following[e], head[live[e]] = head[live[e]], e
        for e in range(np.int64(n)):
            if mate[live[e]] & taken[live_true[e]] < 0:
                mate[live[e]], taken[live_true[e]] = live_true[e], live[e]
        # A search that fails leaves its marks: what it reached can never lead to a free true pixel.
        stamp, dead = 0, np.int32(2**31 - 1)
        for e in range(np.int64(n)):
            if head[live[e]] != e or mate[live[e]] >= 0:
                continue
            queue[0], front, back, end, stamp = live[e], 0, 1, np.int64(-1), stamp + 1
            while front < back and end < 0:
                c, front = queue[front], front + 1
                pair = head[c]
                while pair >= 0 and end < 0:
                    t, pair = live_true[U(pair)], following[U(pair)]
                    if seen[t] < stamp:
                        seen[t], came_from[t] = stamp, c
                        if taken[t] < 0:
                            end = np.int64(t)
                        else:
                            queue[back], back = taken[t], back + 1
            for i in range(1, back if end < 0 else 0):
                seen[mate[queue[i]]] = dead
            while end >= 0:
                c = came_from[end]
                taken[end], mate[c], end = c, end, np.int64(mate[c])
        for t in range(n_true):
            if taken[t] >= 0:
                found[level, t], right[level, taken[t]] = True, True
    return pairs
