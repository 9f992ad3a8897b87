"""Ordering pairs of a key and a tag, by key and then by tag. Tags are distinct.

Comparisons feed arithmetic, never a branch, since on real data half of those would be mispredicted.
"""

import numpy as np

from .jit import inline, subroutine, unsigned
from .memory import load, store
from .simd import count_lanes, splat

SORT_LANES = 8  # The arrays of `sort_pairs` need this many spare places.
_COUNTED_RUN = 64  # Up to here, counting each pair's rank is quicker than merging.


@inline
def _is_before(key: float, tag: int, other_key: float, other_tag: int) -> bool:
    return (key < other_key) | ((key == other_key) & (tag < other_tag))


@inline
def _place_by_rank(keys: np.ndarray, tags: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        key, tag, rank = keys[0, unsigned(i)], tags[0, unsigned(i)], start
        for at in range(start, stop, SORT_LANES):
            others = load(keys, at, SORT_LANES), load(tags, at, SORT_LANES)
            rank += count_lanes(_is_before(others[0], others[1], key, tag))
        keys[1, unsigned(rank)], tags[1, unsigned(rank)] = key, tag


@inline
def _merge(keys: np.ndarray, tags: np.ndarray, side: int, start: int, run: int, count: int) -> None:
    old_keys, old_tags, new_keys, new_tags = keys[side], tags[side], keys[1 - side], tags[1 - side]
    middle, stop = min(start + run, count), min(start + 2 * run, count)
    left, right = start, middle
    for at in range(start, stop):
        a, b = unsigned(left), unsigned(right)
        is_ahead = _is_before(old_keys[b], old_tags[b], old_keys[a], old_tags[a])
        is_right = (left == middle) | (is_ahead & (right < stop))
        taken = unsigned(left + (right - left) * is_right)
        new_keys[unsigned(at)], new_tags[unsigned(at)] = old_keys[taken], old_tags[taken]
        left, right = left + 1 - is_right, right + is_right


@subroutine
def sort_pairs(keys: np.ndarray, tags: np.ndarray, count: int) -> int:
    """Sort the first `count` pairs of row 0, and return the row, 0 or 1, that holds the result.

    `keys` is finite float64 and `tags` is int64, each with two rows.
    """
    store(keys, count, splat(np.inf, SORT_LANES))
    for start in range(0, count, _COUNTED_RUN):
        _place_by_rank(keys, tags, start, min(start + _COUNTED_RUN, count))
    side, run = 1, _COUNTED_RUN
    while run < count:
        for start in range(0, count, 2 * run):
            _merge(keys, tags, side, start, run, count)
        side, run = 1 - side, 2 * run
    return side


@inline
def _swap(keys: np.ndarray, tags: np.ndarray, i: int, j: int) -> None:
    a, b = unsigned(i), unsigned(j)
    keys[a], keys[b], tags[a], tags[b] = keys[b], keys[a], tags[b], tags[a]


@inline
def _choose_pivot(keys: np.ndarray, start: int, stop: int, rank: int, noise: int) -> int:
    """Of three scattered pairs, the one likeliest to lie just beyond `rank`."""
    size = stop - start
    a = start + ((noise & 0xFFFFF) * size >> 20)
    b = start + ((noise >> 20 & 0xFFFFF) * size >> 20)
    c = start + ((noise >> 40 & 0xFFFFF) * size >> 20)
    a, b = (b, a) if keys[unsigned(b)] < keys[unsigned(a)] else (a, b)
    b, c = (c, b) if keys[unsigned(c)] < keys[unsigned(b)] else (b, c)
    a, b = (b, a) if keys[unsigned(b)] < keys[unsigned(a)] else (a, b)
    return a if 4 * (rank - start) < size else c if 4 * (stop - rank) < size else b


@inline
def select_pair(keys: np.ndarray, tags: np.ndarray, rank: int) -> None:
    """Move the pair of this rank to its place, with all lesser pairs before it (quickselect)."""
    start, stop, noise = 0, len(keys), len(keys)
    while stop - start > 1:
        noise = noise * 6364136223846793005 + 1442695040888963407  # Knuth's generator.
        _swap(keys, tags, _choose_pivot(keys, start, stop, rank, noise >> 4), stop - 1)
        key, tag, n_less = keys[stop - 1], tags[stop - 1], start
        for i in range(start, stop - 1):
            is_less = _is_before(keys[unsigned(i)], tags[unsigned(i)], key, tag)
            _swap(keys, tags, i, n_less)
            n_less += is_less
        _swap(keys, tags, n_less, stop - 1)
        if n_less == rank:
            return
        start, stop = (n_less + 1, stop) if n_less < rank else (start, n_less)
