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

WASTED, MET = range(2)
_PLACE_BITS = 31  # A tag is a row's number above its place in the list.
_PLACE_MASK = (1 << _PLACE_BITS) - 1


class Judge(NamedTuple):
    """Measures listed rows exactly."""

    metric: Any
    queries: np.ndarray
    query_numbers: np.ndarray  # Per query, its row of the answer.
    points: np.ndarray
    numbers: np.ndarray  # Per point, the row of the data that it is.
    skips_own: bool  # Whether the point of a query's own number is no neighbour of it.
    keys: np.ndarray  # Per worker, a row to sort in and a spare one.
    tags: np.ndarray
    tally: (
        np.ndarray
    )  # Per worker, the rows measured in vain, and those that a tree let panels meet.


def make_room(n_workers: int, list_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last three fields of a `Judge`."""
    shape = n_workers, 2, round_up(list_rows + SORT_LANES, SORT_LANES)
    keys, tags = aligned_empty(shape, np.float64), aligned_empty(shape, np.int64)
    keys.fill(0)  # Spare lanes pass through `distance`, where stray subnormals would be slow.
    return keys, tags, unshared_rows(n_workers, 2, np.int64)


@inline
def _measure(judge: Judge, worker: int, query: int, rows: np.ndarray) -> int:
    """Fill the worker's first row of keys with distances, and of tags. Returns how many."""
    keys, tags, count = judge.keys[worker, 0], judge.tags[worker, 0], 0
    own = signed(judge.query_numbers[unsigned(query)]) if judge.skips_own else -1
    for p in range(len(rows)):
        j, number = signed(rows[p]), signed(judge.numbers[rows[p]])
        keys[unsigned(count)] = exact_score(judge.metric, judge.queries, query, judge.points, j)
        tags[unsigned(count)] = number << _PLACE_BITS | p
        count += number != own
    for at in range(0, count, SORT_LANES):
        store(keys, at, distance(judge.metric, load(keys, at, SORT_LANES)))
    return count


class Nearest(NamedTuple):
    judge: Judge
    distances: np.ndarray
    indices: np.ndarray

    def collect(
        self, worker: int, query: int, rows: np.ndarray, scores: np.ndarray, is_last: bool
    ) -> tuple[int, float]:
        judge, k = self.judge, self.indices.shape[1]
        count = _measure(judge, worker, query, rows)
        keys, tags = judge.keys[worker, 0], judge.tags[worker, 0]
        if count > 1:
            sort_pairs(keys, tags, count)
        judge.tally[worker, WASTED] += count - k
        if is_last:
            row = judge.query_numbers[unsigned(query)]
            for p in range(k):
                self.distances[row, p], self.indices[row, p] = keys[p], tags[p] >> _PLACE_BITS
            return 0, np.inf
        kept_scores, kept_rows = judge.keys[worker, 1], judge.tags[worker, 1]
        for p in range(k):
            kept_scores[p], kept_rows[p] = (
                scores[tags[p] & _PLACE_MASK],
                rows[tags[p] & _PLACE_MASK],
            )
        for p in range(k):
            scores[p], rows[p] = kept_scores[p], kept_rows[p]
        return k, kept_scores[k - 1]


class Within(NamedTuple):
    judge: Judge
    radius: float
    starts: np.ndarray  # Per row of the answer, where its room begins, and then the last one's end.
    counts: np.ndarray  # Per row, the neighbours found, also those for which there was no room.
    distances: np.ndarray
    indices: np.ndarray

    def collect(
        self, worker: int, query: int, rows: np.ndarray, scores: np.ndarray, is_last: bool
    ) -> tuple[int, float]:
        judge, row = self.judge, signed(self.judge.query_numbers[unsigned(query)])
        count, at = _measure(judge, worker, query, rows), self.starts[row] + self.counts[row]
        keys, tags, stop = judge.keys[worker, 0], judge.tags[worker, 0], self.starts[row + 1]
        for p in range(count):
            if keys[p] > self.radius:
                judge.tally[worker, WASTED] += 1
                continue
            if at < stop:
                self.distances[unsigned(at)], self.indices[unsigned(at)] = (
                    keys[p],
                    tags[p] >> _PLACE_BITS,
                )
            at += 1
        self.counts[row] = at - self.starts[row]
        return 0, np.inf
