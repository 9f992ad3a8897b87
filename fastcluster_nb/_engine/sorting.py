"""Ordering pairs of a key and a tag, by key and then by tag. Tags are distinct.

Comparisons feed arithmetic, never a branch, since on real data half of those would be mispredicted.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .jit import inline, subroutine, unsigned
from .memory import load, store
from .simd import Vec, lane_numbers, splat, swap_lanes, where

SORT_LANES = 8  # The arrays of `sort_pairs` need this many spare places.
Pairs = tuple[Vec, Vec]


@inline
def _is_before(key: Any, tag: Any, other_key: Any, other_tag: Any) -> Any:
    return (key < other_key) | ((key == other_key) & (tag < other_tag))


def _define_lane_exchange(flipped: int) -> Callable[[Pairs], Pairs]:
    top_bit = 1 << flipped.bit_length() - 1

    def exchange(pairs: Pairs) -> Pairs:
        """Order each lane with the one whose number differs in the `flipped` bits."""
        keys, tags = swap_lanes(pairs[0], flipped), swap_lanes(pairs[1], flipped)
        takes = _is_before(keys, tags, pairs[0], pairs[1]) ^ (
            lane_numbers(SORT_LANES) & top_bit > 0
        )
        return where(takes, keys, pairs[0]), where(takes, tags, pairs[1])

    return inline(exchange)


_by_1, _by_2, _by_3, _by_4, _by_7 = map(_define_lane_exchange, [1, 2, 3, 4, 7])


@inline
def _load_pairs(keys: np.ndarray, tags: np.ndarray, at: int) -> Pairs:
    return load(keys, at, SORT_LANES), load(tags, at, SORT_LANES)


@inline
def _store_pairs(keys: np.ndarray, tags: np.ndarray, at: int, pairs: Pairs) -> None:
    store(keys, at, pairs[0])
    store(tags, at, pairs[1])


@inline
def _reversed(pairs: Pairs) -> Pairs:
    return swap_lanes(pairs[0], 7), swap_lanes(pairs[1], 7)


@inline
def _ordered(a: Pairs, b: Pairs) -> tuple[Pairs, Pairs]:
    swaps = _is_before(b[0], b[1], a[0], a[1])
    lesser = where(swaps, b[0], a[0]), where(swaps, b[1], a[1])
    return lesser, (where(swaps, a[0], b[0]), where(swaps, a[1], b[1]))


@subroutine
def sort_pairs(keys: np.ndarray, tags: np.ndarray, count: int) -> None:
    """Sort the first `count` pairs of finite float64 keys and int64 tags, by a bitonic network.

    Every exchange puts the lesser pair first, so places beyond the end need not exist.
    """
    store(keys, count, splat(np.inf, SORT_LANES))
    for at in range(0, count, SORT_LANES):
        fours = _by_1(_by_3(_by_1(_load_pairs(keys, tags, at))))
        _store_pairs(keys, tags, at, _by_1(_by_2(_by_7(fours))))
    run = SORT_LANES
    while run < count:  # Merge neighbouring runs: mirrored places first, then ever closer ones.
        step = run
        while step >= SORT_LANES:
            for high in range(step, count, SORT_LANES):
                if high & step:
                    low = high ^ (2 * run - SORT_LANES if step == run else step)
                    upper = _load_pairs(keys, tags, high)
                    lower, upper = _ordered(
                        _load_pairs(keys, tags, low), _reversed(upper) if step == run else upper
                    )
                    _store_pairs(keys, tags, low, lower)
                    _store_pairs(keys, tags, high, _reversed(upper) if step == run else upper)
            step >>= 1
        for at in range(0, count, SORT_LANES):
            _store_pairs(keys, tags, at, _by_1(_by_2(_by_4(_load_pairs(keys, tags, at)))))
        run *= 2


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
