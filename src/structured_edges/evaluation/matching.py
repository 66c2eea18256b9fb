"""Two bitmaps to the largest one-to-one matching of pixels that lie within a distance of each other.

No list of pairs is made, so memory does not grow with the distance. The bitmaps are sides 0 and 1.
A pixel's *place* is 64 × its word + its bit.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import helper, kernel, u64
from .bitmaps import lowest, ones

NEAR = 8
"""Up to this distance the nearest pairs are matched first. That decides which of two pixels gets a partner."""
PATIENCE = 32
"""How many times a choosy search may go over all pixels before it turns to rounds, which do not choose."""


class Reach(NamedTuple):
    """The pixels within a distance."""

    steps: np.ndarray
    """(dy, dx) of those within `NEAR`, the nearest first."""
    discs: np.ndarray
    """(bit, column, row): all of them as words, round a pixel at that bit of the middle word."""
    far: bool
    """Whether any lie beyond `NEAR`."""


@lru_cache(8)
def reach(radius: float) -> Reach:
    rim = int(radius)
    side = rim // 64 + 1
    dy, dx = np.mgrid[-rim : rim + 1, -64 * side - 63 : 64 * side + 64]
    squares = dy**2 + dx**2
    order = np.argsort(squares, axis=None, kind="stable")[: np.sum(squares <= min(radius, NEAR) ** 2)]
    shifts = np.lib.stride_tricks.sliding_window_view(squares <= radius**2, 64 * (2 * side + 1), axis=1)[:, ::-1]
    discs = np.packbits(shifts.copy(), axis=-1, bitorder="little").view("<u8").transpose(1, 2, 0)
    return Reach(
        np.column_stack([dy.flat[order], dx.flat[order]]), discs.astype(np.uint64, order="C"), bool(radius > NEAR)
    )


class _Pairs(NamedTuple):
    """A matching in progress. The first four are (side, word)."""

    pixels: np.ndarray
    before: np.ndarray
    """How many pixels come before each word, which numbers them."""
    free: np.ndarray
    live: np.ndarray
    """The pixels whose mate may yet change. What a search from some free pixels takes without success cannot."""
    mates: np.ndarray
    height: int
    discs: np.ndarray


@kernel
def match(pixels: np.ndarray, height: int, near: Reach, choosy: bool, stop: np.ndarray, free: np.ndarray) -> None:
    """Match the two bitmaps in `pixels`, and set the two in `free` to the pixels that are left over.

    If it matters which pixels of side 0 those are, be `choosy`: the nearest to side 1 are then served first, much as in
    a matching of least cost. Otherwise the smaller side searches, which is quicker.
    """
    before, live, spare = np.empty(pixels.shape, np.int64), np.empty_like(pixels), np.empty_like(pixels)
    total, words = np.int64(0), np.empty(pixels.shape[1], np.uint32)
    for side in range(2):
        for word in range(len(words)):
            free[side, word] = live[side, word] = pixels[side, word]
            before[side, word], total = total, total + ones(pixels[side, word])
    pairs = _Pairs(pixels, before, free, live, np.empty(total, np.int64), height, near.discs)
    side, lists = int(2 * before[1, 0] > total), np.empty((4, total + 1), np.int64)
    for i in range(_meet(free[side], free[1 - side], np.bool_(True), 2 * side - 1, height, near.steps, words, lists)):
        _pair(pairs, side, lists[0, i], lists[1, i])

    side, sources = 0 if choosy else side, np.int64(0)
    for word in range(len(words)):
        spare[0, word] = free[side, word]
    if choosy:
        sources = _meet(spare[0], pixels[1], np.bool_(False), np.int64(-1), height, near.steps, words, lists)
    if not choosy or near.far:
        sources = _list(spare[0], live[side], lists[0], sources)
    if not _one_by_one(pairs, side, sources, total * (PATIENCE if choosy else 1), lists, stop):
        _in_rounds(pairs, side, lists, spare, stop)


@helper
def _flip(bitmaps: np.ndarray, row: int, place: int) -> None:
    bitmaps[u64(row), u64(place >> 6)] ^= u64(1) << u64(place & 63)


@helper
def _is_free(pairs: _Pairs, side: int, place: int) -> bool:
    return pairs.free[u64(side), u64(place >> 6)] >> u64(place & 63) & u64(1) != 0


@helper
def _number(pairs: _Pairs, side: int, place: int) -> np.uint64:
    word, earlier = u64(place >> 6), (u64(1) << u64(place & 63)) - u64(1)
    return u64(pairs.before[u64(side), word] + ones(pairs.pixels[u64(side), word] & earlier))


@helper
def _apart(pairs: _Pairs, first: int, second: int) -> int:
    """Return the squared distance of two places within reach."""
    columns, dy = divmod((second >> 6) - (first >> 6) + pairs.height // 2, pairs.height)
    return (dy - pairs.height // 2) ** 2 + (64 * columns + (second & 63) - (first & 63)) ** 2


@helper
def _pair(pairs: _Pairs, side: int, place: int, partner: int) -> int:
    """Give a pixel a new mate, and return its old one."""
    number = _number(pairs, side, place)
    old, pairs.mates[number] = pairs.mates[number], partner
    pairs.mates[_number(pairs, 1 - side, partner)] = place
    return old


@helper
def _list(bitmap: np.ndarray, among: np.ndarray, out: np.ndarray, n: int) -> int:
    """Add the places of the pixels that two bitmaps share to ``out[n:]``. Return the new `n`."""
    for i in range(len(bitmap)):
        word = bitmap[i] & among[i]
        while word:
            out[u64(n)], n = 64 * i + lowest(word), n + 1
            word &= word - u64(1)
    return n


@helper
def _take(pairs: _Pairs, place: int, bitmap: np.ndarray, out: np.ndarray, n: int, most: int) -> int:
    """Move the pixels within reach of a place from `bitmap` to ``out[n:most]``, all for -1. Return the new `n`."""
    _, columns, rows = pairs.discs.shape
    bit, rim = place & 63, rows // 2
    for column in range((bit - rim) >> 6, ((bit + rim) >> 6) + 1):
        first = u64((place >> 6) + column * pairs.height - rim)
        disc, found = pairs.discs[u64(bit), u64(column + columns // 2)], u64(0)
        for row in range(u64(rows)):
            found |= bitmap[first + row] & disc[row]
        for row in range(u64(rows if found else 0)):
            while bitmap[first + row] & disc[row]:
                word = bitmap[first + row] & disc[row]
                out[u64(n)], n = 64 * np.int64(first + row) + lowest(word), n + 1
                bitmap[first + row] ^= word & ~(word - u64(1))
                if n == most:
                    return n
    return n


@helper
def _meet(
    ours: np.ndarray,
    theirs: np.ndarray,
    once: bool,
    sign: int,
    height: int,
    steps: np.ndarray,
    words: np.ndarray,
    out: np.ndarray,
) -> int:
    """Take each step in turn from all of our pixels, a word at a time. Return how many meet one of theirs.

    Those leave `ours`, and if each is met only `once`, `theirs` too. The first two rows of `out` get their places.
    """
    n, found = 0, 0
    for word in range(len(ours)):
        words[u64(n)] = word
        n += ours[word] != 0
    for k in range(len(steps)):
        dy, dx = steps[k, 0] * sign, steps[k, 1] * sign
        offset, shift, kept = dy + (dx >> 6) * height, u64(dx & 63), 0
        for i in range(n):
            word = int(words[i])
            left, right = u64(word + offset), u64(word + offset + height)
            met = ours[u64(word)] & (theirs[left] >> shift | theirs[right] << u64(1) << (u64(63) - shift))
            ours[u64(word)] ^= met
            if met and once:
                theirs[left] ^= met << shift
                theirs[right] ^= met >> u64(1) >> (u64(63) - shift)
            while met:
                bit = lowest(met)
                met &= met - u64(1)
                out[0, u64(found)] = 64 * word + bit
                out[1, u64(found)] = 64 * (word + dy + ((bit + dx) >> 6) * height) + ((bit + dx) & 63)
                found += 1
            words[u64(kept)] = word
            kept += ours[u64(word)] != 0
        n = kept
    return found


@helper
def _one_by_one(pairs: _Pairs, side: int, sources: int, budget: int, lists: np.ndarray, stop: np.ndarray) -> bool:
    """Search from each of the first `sources` in ``lists[0]``: to each pixel within reach, on to that one's mate, and
    so on. On meeting a free pixel, change all the pairs on the way to it.

    This is quickest while the ways are short. Once it has gone over a `budget` of pixels, give up and return False.
    """
    other, reached, parents = 1 - side, lists[1], lists[2]
    # `reached` holds pixels of the other side, each with the one of them whose mate reached it, or -1 for the source.
    for source in lists[0, :sources]:
        if stop[0]:
            break
        if _take(pairs, source, pairs.free[other], reached, 0, 1):
            _pair(pairs, side, source, reached[0])
            _flip(pairs.free, side, source)
            continue
        if budget < 0:
            continue
        at, n, end = -1, 0, -1
        while at < n and end < 0 and not stop[0]:
            place = pairs.mates[_number(pairs, other, reached[at])] if at >= 0 else source
            first, n = n, _take(pairs, place, pairs.live[other], reached, n, -1)
            for k in range(first, n):
                parents[k] = at
                if _is_free(pairs, other, reached[k]) and (
                    end < 0 or _apart(pairs, place, reached[k]) < _apart(pairs, place, reached[end])
                ):
                    end = k
            at += 1
        if end < 0:
            _flip(pairs.live, side, source)
        else:
            for k in range(n):
                _flip(pairs.live, other, reached[k])
            _flip(pairs.free, other, reached[end])
            _flip(pairs.free, side, source)
            while end >= 0:
                at = parents[end]
                _pair(pairs, side, pairs.mates[_number(pairs, other, reached[at])] if at >= 0 else source, reached[end])
                end = at
            budget -= n
    return budget >= 0


@helper
def _in_rounds(pairs: _Pairs, side: int, lists: np.ndarray, spare: np.ndarray, stop: np.ndarray) -> None:
    """Search from all free pixels of one side at once, in layers, as Hopcroft and Karp do. The sides take turns.

    Each free pixel that a search meets then takes a pixel of the layer before, whose mate does the same. Those that
    get back to the first layer are new pairs; the others have come nearer to it.
    """
    queue, ends, queue_starts, end_starts = lists[0], lists[1], lists[2], lists[3]
    spare[1] = 0  # row 0 is what a search has yet to reach, and row 1 the layer that is being taken from
    while not stop[0]:
        other, depth, done, found = 1 - side, 0, 0, 0
        queued = _list(pairs.free[side], pairs.live[side], queue, np.int64(0))
        for word in range(spare.shape[1]):
            spare[0, word], pairs.live[side, word] = pairs.live[other, word], 0
        while done < queued:
            queue_starts[depth], end_starts[depth], depth, done = done, found, depth + 1, queued
            for i in range(queue_starts[depth - 1], done):
                _flip(pairs.live, side, queue[i])
                for k in range(queued, queued if stop[0] else _take(pairs, queue[i], spare[0], queue, queued, -1)):
                    if _is_free(pairs, other, queue[k]):
                        ends[u64(found)], found = queue[k], found + 1
                    else:
                        queue[u64(queued)], queued = pairs.mates[_number(pairs, other, queue[k])], queued + 1
        if not found:
            return
        for word in range(spare.shape[1]):
            pairs.live[other, word] &= ~spare[0, word]

        for layer in range(depth - 1, -1, -1):
            first, kept = queue_starts[layer], end_starts[layer]
            for i in range(first, queued):
                _flip(spare, 1, queue[i])
            for i in range(kept, found):
                if not stop[0] and _take(pairs, ends[i], spare[1], queue, queued, queued + 1) > queued:
                    _flip(pairs.free, other, ends[i])
                    left = _pair(pairs, side, queue[queued], ends[i])
                    if layer:
                        _flip(pairs.free, other, left)
                        ends[kept], kept = left, kept + 1
                    else:
                        _flip(pairs.free, side, queue[queued])
            for i in range(first, queued):
                spare[1, u64(queue[i] >> 6)] = 0
            queued, found = first, kept
        side = other
