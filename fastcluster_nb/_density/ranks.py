"""For each query, the least distance within which there is a given weight.

A panel logs the scores that lie in its lanes' brackets, and then bisects on the log in all lanes at
once. Nothing is kept for each neighbour, so their number does not matter to the memory.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from .._engine.budget import can_cache
from .._engine.jit import inline, subroutine, unsigned
from .._engine.memory import aligned_empty, item_at, load_wide, store, unshared_rows
from .._engine.metrics import distance
from .._engine.simd import Vec, bits, fma, maximum, minimum, where
from .._engine.sweep import Sweep
from .cloud import Cloud, padded
from .walk import QUERIES, Ground, Seat, add_to, is_nearer_right, own, rows_of_task, walk, zeros

_LENGTH, _DUE = 0, 1
_LARGEST = sys.float_info.max
_SLACK = 1 - 1e-12  # So that rounding in a sum of weights does not call for one more point.


class _Logs(NamedTuple):
    """Per worker, a log and a spare one to bisect in."""

    scores: np.ndarray
    weights: np.ndarray
    counters: np.ndarray  # Per worker, the log's length, and that at which to shorten it.


@subroutine
def _select(
    scores: np.ndarray, weights: np.ndarray, length: int, low: Vec, high: Vec, need: Vec
) -> Vec:
    """The least score from `low` on by which the log has the weight `need`, or else `high`."""
    source, capacity = 0, weights.shape[1]
    while bits(low < high):
        middle = where(high < np.inf, low + (high - low) * 0.5, _LARGEST)
        middle, top = where(middle < high, middle, low), where(low < high, high, -1.0)
        weight, before, after, kept = zeros(), low, high, capacity
        for entry in range(source, source + length):
            logged, mass = load_wide(scores, entry * QUERIES), item_at(weights, entry)
            is_inside = (logged >= low) & (logged <= top)
            is_before = is_inside & (logged <= middle)
            weight += where(is_before, zeros() + mass, 0.0)
            before = maximum(where(is_before, logged, low), before)
            after = minimum(where(logged > middle, logged, high), after)
            store(scores, kept * QUERIES, logged)
            weights[1, unsigned(kept - capacity)] = mass
            kept += bits(is_inside) != 0
        source, length, is_enough = capacity, kept - capacity, weight >= need
        low, high = where(is_enough, low, after), where(is_enough, before, high)
        need = where(is_enough, need, need - weight)
    return high


class _LogBracket(NamedTuple):
    """The answer lies from `lows` to `highs`. Weight below the first is taken off `needs`."""

    lows: np.ndarray
    highs: np.ndarray
    needs: np.ndarray
    logs: _Logs

    def closes(self, seat: Seat, node: int, near: Vec, far: Vec) -> bool:
        is_below = far < own(seat, self.lows)
        if bits(~is_below & (near < own(seat, self.highs))):
            return False
        add_to(seat, self.needs, where(is_below, zeros() - seat.ground.node_weights[node], 0.0))
        return True

    def goes_right(self, seat: Seat, node: int) -> bool:
        return is_nearer_right(seat, node)

    def begin(self, seat: Seat) -> tuple[Vec, Vec, Vec, int]:
        length = self.logs.counters[seat.worker, _LENGTH]
        return zeros(), own(seat, self.lows), own(seat, self.highs), length

    def meet(
        self, seat: Seat, state: tuple[Vec, Vec, Vec, int], j: int, scores: Vec
    ) -> tuple[tuple[Vec, Vec, Vec, int], int]:
        (below, low, high, length), weight = state, item_at(seat.ground.weights, j)
        store(self.logs.scores[seat.worker], length * QUERIES, scores)
        self.logs.weights[unsigned(seat.worker), 0, unsigned(length)] = weight
        length += (bits((scores >= low) & (scores < high)) != 0) & (weight > 0)
        return (where(scores < low, below + weight, below), low, high, length), 0

    def end(self, seat: Seat, state: tuple[Vec, Vec, Vec, int], start: int, stop: int) -> None:
        add_to(seat, self.needs, -state[0])
        counters = self.logs.counters[seat.worker]
        counters[_LENGTH] = state[3]
        if state[3] >= counters[_DUE]:
            _tighten(self, seat)
            counters[_DUE] = max(counters[_DUE], 2 * counters[_LENGTH])


@inline
def _tighten(visitor: _LogBracket, seat: Seat) -> None:
    """Lower the brackets to the answers so far, and keep of the log what lies below them."""
    scores, weights = visitor.logs.scores[seat.worker], visitor.logs.weights[seat.worker]
    counters, kept = visitor.logs.counters[seat.worker], 0
    bracket = own(seat, visitor.lows), own(seat, visitor.highs)
    high = _select(scores, weights, counters[_LENGTH], *bracket, own(seat, visitor.needs))
    store(visitor.highs, seat.at, high)
    for entry in range(counters[_LENGTH]):
        logged = load_wide(scores, entry * QUERIES)
        store(scores, kept * QUERIES, logged)
        weights[0, unsigned(kept)] = item_at(weights, entry)
        kept += bits(logged < high) != 0
    counters[_LENGTH] = kept


@Sweep
def _find_ranks(
    task: int,
    worker: int,
    visitor: _LogBracket,
    ground: Ground,
    rows: np.ndarray,
    task_rows: int,
    first_due: int,
    sums: np.ndarray,
) -> None:
    """Leave the answers in `highs`, and in `sums` the weighted sum of distances up to them."""
    scores, weights = visitor.logs.scores[worker], visitor.logs.weights[worker]
    counters = visitor.logs.counters[worker]
    for at in rows_of_task(ground, task, task_rows, len(rows)):
        seat = Seat(ground, worker, ground.tree.points, rows, at)
        counters[_LENGTH], counters[_DUE] = 0, first_due
        walk(visitor, seat, 0, len(ground.counting))
        _tighten(visitor, seat)
        if len(sums):
            high, rest, total = own(seat, visitor.highs), own(seat, visitor.needs) / _SLACK, zeros()
            for entry in range(counters[_LENGTH]):
                logged = load_wide(scores, entry * QUERIES)
                masses = where(logged < high, zeros() + item_at(weights, entry), 0.0)
                total, rest = fma(distance(ground.metric, logged), masses, total), rest - masses
            store(sums, at, fma(distance(ground.metric, high), rest, total))


def _run(
    cloud: Cloud,
    rows: np.ndarray,
    bracket: tuple[Any, Any],
    needs: np.ndarray,
    n_needed: int,
    stage: str,
) -> tuple[np.ndarray, np.ndarray]:
    """Sums are taken if `n_needed`, the most points that a query can need, is not 0."""
    m, first_due = len(rows), 3 * n_needed + 32 if n_needed else cloud.n + 1
    capacity = min(cloud.n, 2 * QUERIES * (n_needed or cloud.n)) + 2 * cloud.ground.grain
    n_workers = cloud.n_threads
    while n_workers > 1 and not can_cache(n_workers * capacity * 16 * (QUERIES + 1)):
        n_workers //= 2
    logs = _Logs(
        aligned_empty((n_workers, 2, capacity, QUERIES), np.float64),
        aligned_empty((n_workers, 2, capacity), np.float64),
        unshared_rows(n_workers, 2, np.int64),
    )
    lows, highs = (padded(end, m) for end in bracket)
    visitor = _LogBracket(lows, highs, padded(needs * _SLACK, m), logs)
    sums, task_rows = padded(0, m) if n_needed else np.empty(0), cloud.task_rows(m)
    rows = padded(rows, m, dtype=np.uint32)
    job = _find_ranks(visitor, cloud.ground, rows, task_rows, first_due, sums)
    cloud.run(job, -(-m // task_rows), task_rows * cloud.n, 40, stage, n_workers)
    cloud.share(task_rows, visitor.highs, sums)
    return visitor.highs[:m], sums[:m]


def nearest_weight(cloud: Cloud, needs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By place: the distance that holds the weight needed, and the weighted sum of those up to it.

    A point's own weight counts. No need may exceed the total.
    """
    rising = np.cumsum(np.sort(cloud.weights[cloud.weights > 0]))
    n_needed = int(np.searchsorted(rising, needs.max())) + 1
    scores, sums = _run(cloud, cloud.places, (0, np.inf), needs, n_needed, "density")
    return cloud.distances(scores), sums


def enclosing_radii(cloud: Cloud, need: float) -> np.ndarray:
    """The same distance, for Euclidean points and a need that is a good part of the total.

    It changes by no more than the query moves, so each of ever more queries is bracketed by the two
    of the last sample that are beside it in the tree.
    """
    points, radii, known = cloud.tree.points, np.empty(0), 0
    strides = (16**power for power in range(4, -1, -1))
    for stride in (s for s in strides if s == 1 or (cloud.has_boxes and cloud.n > 64 * s)):
        rows, low, high = cloud.places[::stride], np.zeros(1), np.full(1, np.inf)
        for side in (0, 1) if known else ():
            others = np.minimum(rows // known + side, len(radii) - 1)
            gaps = points[::stride] - points[::known][others]
            moves = np.sqrt(np.einsum("if,if->i", gaps, gaps)) + 1e-9 * radii[others]
            low = np.maximum(low, radii[others] - moves * (1 + 1e-9))
            high = np.minimum(high, radii[others] + moves * (1 + 1e-9))
        scores = _run(cloud, rows, (low * low, high * high), np.array(need), 0, "bandwidth")[0]
        radii, known = np.sqrt(scores), stride
    return radii
