"""Settling a query's short list by exact distances, and writing its answer.

`collect(worker, query, rows, scores, is_last)` may shorten the list in place. It returns the new
length, and a tile score that the remaining rows must not exceed but for the tile's error.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.exact import exact_score
from .._engine.jit import inline, signed, unsigned
from .._engine.memory import aligned_empty, load, round_up, store, unshared_rows
from .._engine.metrics import distance
from .._engine.sorting import SORT_LANES, sort_pairs

_PLACE_BITS = 31  # A tag is a row's number above its place in the list.
_PLACE_MASK = (1 << _PLACE_BITS) - 1


class Judge(NamedTuple):
    """Measures listed rows exactly."""

    metric: Any
    queries: np.ndarray
    points: np.ndarray
    numbers: np.ndarray  # The row of the data that each point is.
    skips_own: bool  # Whether query i is point i, and is no neighbour of itself.
    keys: np.ndarray  # Per worker, room to sort.
    tags: np.ndarray
    wasted: np.ndarray  # Per worker, how many rows were measured in vain.


def make_judge(
    metric: Any,
    queries: np.ndarray,
    points: np.ndarray,
    numbers: np.ndarray,
    skips_own: bool,
    n_workers: int,
    list_rows: int,
) -> Judge:
    shape = n_workers, 2, round_up(list_rows + SORT_LANES, SORT_LANES)
    keys, tags = aligned_empty(shape, np.float64), aligned_empty(shape, np.int64)
    keys.fill(0)  # Spare lanes pass through `distance`, where stray subnormals would be slow.
    return Judge(
        metric,
        queries,
        points,
        numbers,
        skips_own,
        keys,
        tags,
        unshared_rows(n_workers, 1, np.int64),
    )


@inline
def _measure(judge: Judge, worker: int, query: int, rows: np.ndarray) -> int:
    """Fill the worker's first row of keys with distances, and of tags. Returns how many."""
    keys, tags, count = judge.keys[worker, 0], judge.tags[worker, 0], 0
    for p in range(len(rows)):
        j = signed(rows[p])
        keys[unsigned(count)] = exact_score(judge.metric, judge.queries, query, judge.points, j)
        tags[unsigned(count)] = signed(judge.numbers[unsigned(j)]) << _PLACE_BITS | p
        count += (j != query) | (not judge.skips_own)
    for at in range(0, count, SORT_LANES):
        store(keys, at, distance(judge.metric, load(keys, at, SORT_LANES)))
    return count


class Nearest(NamedTuple):
    judge: Judge
    destinations: np.ndarray  # Per query, its row of the answer.
    distances: np.ndarray
    indices: np.ndarray
    rows_rise: bool  # Whether rows come in the order of their numbers.

    def collect(
        self, worker: int, query: int, rows: np.ndarray, scores: np.ndarray, is_last: bool
    ) -> tuple[int, float]:
        judge, k = self.judge, self.indices.shape[1]
        count = _measure(judge, worker, query, rows)
        side = sort_pairs(judge.keys[worker], judge.tags[worker], count)
        keys, tags = judge.keys[worker, side], judge.tags[worker, side]
        judge.wasted[worker, 0] += count - k
        if is_last:
            row = self.destinations[unsigned(query)]
            for p in range(k):
                self.distances[row, p], self.indices[row, p] = keys[p], tags[p] >> _PLACE_BITS
            return 0, np.inf
        kept_scores, kept_rows = judge.keys[worker, 1 - side], judge.tags[worker, 1 - side]
        for p in range(k):
            kept_scores[p], kept_rows[p] = (
                scores[tags[p] & _PLACE_MASK],
                rows[tags[p] & _PLACE_MASK],
            )
        for p in range(k):
            scores[p], rows[p] = kept_scores[p], kept_rows[p]
        is_unbeatable = self.rows_rise and keys[k - 1] == 0
        return k, -np.inf if is_unbeatable else kept_scores[k - 1]


class Within(NamedTuple):
    judge: Judge
    destinations: np.ndarray  # Per query, its row of the answer.
    radius: float
    starts: np.ndarray  # Per row of the answer, where its room begins, and then the last one's end.
    counts: np.ndarray  # Per row, the neighbours found, also those for which there was no room.
    distances: np.ndarray
    indices: np.ndarray

    def collect(
        self, worker: int, query: int, rows: np.ndarray, scores: np.ndarray, is_last: bool
    ) -> tuple[int, float]:
        judge, row = self.judge, signed(self.destinations[unsigned(query)])
        count, at = _measure(judge, worker, query, rows), self.starts[row] + self.counts[row]
        keys, tags, stop = judge.keys[worker, 0], judge.tags[worker, 0], self.starts[row + 1]
        for p in range(count):
            if keys[p] > self.radius:
                judge.wasted[worker, 0] += 1
                continue
            if at < stop:
                self.distances[unsigned(at)], self.indices[unsigned(at)] = (
                    keys[p],
                    tags[p] >> _PLACE_BITS,
                )
            at += 1
        self.counts[row] = at - self.starts[row]
        return 0, np.inf
