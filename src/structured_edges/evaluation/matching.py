"""Two bitmaps to the largest one-to-one matching of pixels that lie within a distance of each other.

This is maximum bipartite matching: a greedy start, and then augmenting paths. No list of pairs is made, so memory does
not grow with the distance. The bitmaps are sides 0 and 1. A pixel's *place* is 64 × its word + its bit, and it is
*free* while it has no mate.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..runtime.compiling import helper, kernel, u64
from .bitmaps import count_bits, find_lowest_bit

NEAR = 8
"""Up to this distance the nearest pairs are matched first. That decides which of two pixels gets a mate."""
PATIENCE = 32
"""With `nearest_first`, how many times single searches may go over all pixels before all are searched at once."""


class Neighbourhood(NamedTuple):
    """The pixels within a distance."""

    steps: np.ndarray
    """(dy, dx) of those within `NEAR`, the nearest first."""
    discs: np.ndarray
    """(bit, column, row): all of them as words, round a pixel at that bit of the middle word."""
    is_wide: bool
    """Whether any lie beyond `NEAR`."""


@lru_cache(8)
def plan_neighbourhood(radius: float) -> Neighbourhood:
    rim = int(radius)
    side_words = rim // 64 + 1
    dy, dx = np.mgrid[-rim : rim + 1, -64 * side_words - 63 : 64 * side_words + 64]
    squares = dy**2 + dx**2
    nearest = np.argsort(squares, axis=None, kind="stable")[: np.sum(squares <= min(radius, NEAR) ** 2)]
    steps = np.column_stack([dy.flat[nearest], dx.flat[nearest]])
    shifted = np.lib.stride_tricks.sliding_window_view(squares <= radius**2, 64 * (2 * side_words + 1), axis=1)[:, ::-1]
    discs = np.packbits(shifted.copy(), axis=-1, bitorder="little").view("<u8").transpose(1, 2, 0)
    return Neighbourhood(steps, discs.astype(np.uint64, order="C"), bool(radius > NEAR))


class _Matching(NamedTuple):
    """A matching in progress. The first four are (side, word)."""

    pixels: np.ndarray
    pixels_before: np.ndarray
    """How many pixels come before each word, which numbers them."""
    free: np.ndarray
    live: np.ndarray
    """The pixels whose mate may yet change. Those that a failed search has passed through never will."""
    mates: np.ndarray
    """By a pixel's number, the place of its mate."""
    height: int
    discs: np.ndarray


class Workspace(NamedTuple):
    """The memory that `match` works in. Keep it for many calls: fresh memory costs as much as the matching itself."""

    pixels: np.ndarray
    """(side, word): the two bitmaps to match."""
    free: np.ndarray
    """(side, word): the pixels that are left over."""
    pixels_before: np.ndarray
    live: np.ndarray
    spare: np.ndarray
    words: np.ndarray
    mates: np.ndarray
    lists: np.ndarray

    @classmethod
    def allocate(cls, words: int, most_pixels: int) -> "Workspace":
        """Return room for two bitmaps of so many words, in which at most so many pixels are set together."""
        pixels, free, live, spare = np.empty((4, 2, words), np.uint64)
        return cls(
            pixels=pixels,
            free=free,
            pixels_before=np.empty((2, words), np.int64),
            live=live,
            spare=spare,
            words=np.empty(words, np.uint32),
            mates=np.empty(most_pixels, np.int64),
            lists=np.empty((4, most_pixels + 1), np.int64),
        )


@kernel
def match(workspace: Workspace, height: int, near: Neighbourhood, nearest_first: bool, stop: np.ndarray) -> None:
    """Match the two bitmaps in ``workspace.pixels``, and set ``workspace.free`` to the pixels that are left over.

    If it matters which pixels of side 0 those are, ask for `nearest_first`: the nearest to side 1 are then served
    first, much as in a matching of least cost. Otherwise the smaller side searches, which is quicker.
    """
    pixels, free, pixels_before, live, spare, words, mates, lists = workspace
    total = np.int64(0)
    for side in range(2):
        for word in range(len(words)):
            free[side, word] = live[side, word] = pixels[side, word]
            pixels_before[side, word] = total
            total += count_bits(pixels[side, word])
    matching = _Matching(pixels, pixels_before, free, live, mates, height, near.discs)

    # Constants are typed, here and below, so that numba compiles each helper once and not for each literal value.
    side = int(2 * pixels_before[1, 0] > total)
    met = _meet_nearest(free[side], free[1 - side], np.bool_(True), 2 * side - 1, height, near.steps, words, lists)
    for i in range(met):
        _pair(matching, side, lists[0, i], lists[1, i])

    if nearest_first:
        side = 0
    for word in range(len(words)):
        spare[0, word] = free[side, word]
    sources = np.int64(0)
    if nearest_first:
        sources = _meet_nearest(spare[0], pixels[1], np.bool_(False), np.int64(-1), height, near.steps, words, lists)
    if not nearest_first or near.is_wide:
        sources = _list_places(spare[0], live[side], lists[0], sources)
    budget = total * (PATIENCE if nearest_first else 1)
    if not _augment_one_by_one(matching, side, sources, budget, lists, stop):
        _augment_in_rounds(matching, side, lists, spare, stop)


@helper
def _flip(bitmaps: np.ndarray, row: int, place: int) -> None:
    bitmaps[u64(row), u64(place >> 6)] ^= u64(1) << u64(place & 63)


@helper
def _is_free(matching: _Matching, side: int, place: int) -> bool:
    return (matching.free[u64(side), u64(place >> 6)] >> u64(place & 63)) & u64(1) != 0


@helper
def _number(matching: _Matching, side: int, place: int) -> np.uint64:
    word = u64(place >> 6)
    lower_bits = (u64(1) << u64(place & 63)) - u64(1)
    return u64(matching.pixels_before[u64(side), word] + count_bits(matching.pixels[u64(side), word] & lower_bits))


@helper
def _find_mate(matching: _Matching, side: int, place: int) -> int:
    return matching.mates[_number(matching, side, place)]


@helper
def _square_distance(height: int, first: int, second: int) -> int:
    """Return the squared distance of two places that lie in one neighbourhood."""
    columns, dy = divmod((second >> 6) - (first >> 6) + height // 2, height)
    return (dy - height // 2) ** 2 + (64 * columns + (second & 63) - (first & 63)) ** 2


@helper
def _pair(matching: _Matching, side: int, place: int, mate: int) -> int:
    """Give a pixel a new mate, and return its old one."""
    number = _number(matching, side, place)
    old_mate = matching.mates[number]
    matching.mates[number] = mate
    matching.mates[_number(matching, 1 - side, mate)] = place
    return old_mate


@helper
def _list_places(bitmap: np.ndarray, among: np.ndarray, out: np.ndarray, length: int) -> int:
    """Add the places of the pixels that two bitmaps share to ``out[length:]``. Return the new length."""
    for i in range(len(bitmap)):
        word = bitmap[i] & among[i]
        while word:
            out[u64(length)] = 64 * i + find_lowest_bit(word)
            length += 1
            word &= word - u64(1)
    return length


@helper
def _take_near(matching: _Matching, place: int, bitmap: np.ndarray, out: np.ndarray, length: int, most: int) -> int:
    """Move the pixels near a place from `bitmap` to ``out[length:most]``, all for -1. Return the new length."""
    _, columns, rows = matching.discs.shape
    bit = place & 63
    rim = rows // 2
    for column in range((bit - rim) >> 6, ((bit + rim) >> 6) + 1):
        first = u64((place >> 6) + column * matching.height - rim)
        disc = matching.discs[u64(bit), u64(column + columns // 2)]
        # Most columns have nothing, which this loop shows quickly because it vectorises.
        found = u64(0)
        for row in range(u64(rows)):
            found |= bitmap[first + row] & disc[row]
        for row in range(u64(rows if found else 0)):
            while bitmap[first + row] & disc[row]:
                word = bitmap[first + row] & disc[row]
                out[u64(length)] = 64 * np.int64(first + row) + find_lowest_bit(word)
                length += 1
                bitmap[first + row] ^= word & ~(word - u64(1))
                if length == most:
                    return length
    return length


@helper
def _meet_nearest(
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
    `words` is room for the list of our words that are not empty yet.
    """
    word_count = 0
    found = 0
    for word in range(len(ours)):
        words[u64(word_count)] = word
        word_count += ours[word] != 0
    for k in range(len(steps)):
        dy = steps[k, 0] * sign
        dx = steps[k, 1] * sign
        offset = dy + (dx >> 6) * height
        shift = u64(dx & 63)
        kept = 0
        for i in range(word_count):
            word = int(words[i])
            left = u64(word + offset)
            right = u64(word + offset + height)
            # A shift by 64 is undefined, so it is done in two steps.
            met = ours[u64(word)] & (theirs[left] >> shift | theirs[right] << u64(1) << (u64(63) - shift))
            ours[u64(word)] ^= met
            if met and once:
                theirs[left] ^= met << shift
                theirs[right] ^= met >> u64(1) >> (u64(63) - shift)
            while met:
                bit = find_lowest_bit(met)
                met &= met - u64(1)
                out[0, u64(found)] = 64 * word + bit
                out[1, u64(found)] = 64 * (word + dy + ((bit + dx) >> 6) * height) + ((bit + dx) & 63)
                found += 1
            words[u64(kept)] = word
            kept += ours[u64(word)] != 0
        word_count = kept
    return found


@helper
def _augment_one_by_one(
    matching: _Matching, side: int, sources: int, budget: int, lists: np.ndarray, stop: np.ndarray
) -> bool:
    """Search breadth first for an augmenting path from each of the first `sources` in ``lists[0]``.

    A path goes to a pixel nearby, on to that one's mate, and so on. On meeting a free pixel, all pairs on the way
    change. This is quickest while paths are short: after a `budget` of pixels, give up and return False.
    """
    other = 1 - side
    # `reached` holds pixels of the other side. The parent of each is the one whose mate reached it, or -1.
    reached = lists[1]
    parents = lists[2]
    for source in lists[0, :sources]:
        if stop[0]:
            break
        if _take_near(matching, source, matching.free[other], reached, 0, 1):
            _pair(matching, side, source, reached[0])
            _flip(matching.free, side, source)
            continue
        if budget < 0:
            continue
        current = -1
        length = 0
        end = -1
        while current < length and end < 0 and not stop[0]:
            place = _find_mate(matching, other, reached[current]) if current >= 0 else source
            first = length
            length = _take_near(matching, place, matching.live[other], reached, length, -1)
            nearest = 0
            for k in range(first, length):
                parents[k] = current
                if _is_free(matching, other, reached[k]):
                    distance = _square_distance(matching.height, place, reached[k])
                    if end < 0 or distance < nearest:
                        end = k
                        nearest = distance
            current += 1
        if end < 0:
            _flip(matching.live, side, source)
            continue
        for k in range(length):
            _flip(matching.live, other, reached[k])
        _flip(matching.free, other, reached[end])
        _flip(matching.free, side, source)
        while end >= 0:
            parent = parents[end]
            place = _find_mate(matching, other, reached[parent]) if parent >= 0 else source
            _pair(matching, side, place, reached[end])
            end = parent
        budget -= length
    return budget >= 0


@helper
def _augment_in_rounds(matching: _Matching, side: int, lists: np.ndarray, spare: np.ndarray, stop: np.ndarray) -> None:
    """Search from all free pixels of one side at once, in layers, as Hopcroft and Karp do. The sides take turns.

    Each free pixel that a search meets then takes a pixel of the layer before, whose mate does the same. Those that
    get back to the first layer are new pairs; the others have come nearer to it.
    """
    queue, ends, queue_starts, end_starts = lists[0], lists[1], lists[2], lists[3]
    spare[1] = 0  # row 0 is what a search has yet to reach, and row 1 the layer that is being taken from
    while not stop[0]:
        other = 1 - side
        depth = done = found = 0
        queued = _list_places(matching.free[side], matching.live[side], queue, np.int64(0))
        for word in range(spare.shape[1]):
            spare[0, word] = matching.live[other, word]
            matching.live[side, word] = 0
        while done < queued:
            queue_starts[depth] = done
            end_starts[depth] = found
            done = queued
            for i in range(queue_starts[depth], done):
                _flip(matching.live, side, queue[i])
                taken = queued if stop[0] else _take_near(matching, queue[i], spare[0], queue, queued, -1)
                for k in range(queued, taken):
                    if _is_free(matching, other, queue[k]):
                        ends[u64(found)] = queue[k]
                        found += 1
                    else:
                        queue[u64(queued)] = _find_mate(matching, other, queue[k])
                        queued += 1
            depth += 1
        if not found:
            return
        for word in range(spare.shape[1]):
            matching.live[other, word] &= ~spare[0, word]

        for layer in range(depth - 1, -1, -1):
            first = queue_starts[layer]
            kept = end_starts[layer]
            for i in range(first, queued):
                _flip(spare, 1, queue[i])
            for i in range(kept, found):
                if not stop[0] and _take_near(matching, ends[i], spare[1], queue, queued, queued + 1) > queued:
                    _flip(matching.free, other, ends[i])
                    old_mate = _pair(matching, side, queue[queued], ends[i])
                    if layer:
                        _flip(matching.free, other, old_mate)
                        ends[kept] = old_mate
                        kept += 1
                    else:
                        _flip(matching.free, side, queue[queued])
            for i in range(first, queued):
                spare[1, u64(queue[i] >> 6)] = 0
            queued = first
            found = kept
        side = other
