"""The exact sweeps: a candidate's distance to each row, and each row's medoids after a swap.

A *source* gives the exact cost of serving row i from row j: as a score, which is cheaper and orders
alike, as the distance of a score, or as part of a column of distances. `expect` starts to fetch
one.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.exact import distance_at, exact_score
from .._engine.jit import inline, method, unsigned
from .._engine.memory import load, load_first, spill, store
from .._engine.metrics import distance
from .._engine.simd import bits, lowest_bit, maximum, minimum, splat, sum_lanes
from .._engine.stored import STRIP, checked, entry, is_row_major, prefetch_entry
from .._engine.sweep import Sweep
from .state import CANDIDATE, GAP, NEAR, NO_MEDOID, SLOT, Clustering, chunk_of
from .stored_pricing import HeldStrip

_LANES, _ROWS_AHEAD = 8, 64
_NEARLY_TIED = 1 + 2.0**-40  # Rounding may order distances and their scores differently.

_fill_column, _score_of = method("fill_column"), method("score_of")
_distance_of, _expect = method("distance_of"), method("expect")


class PointSource(NamedTuple):
    metric: Any
    points: np.ndarray

    def fill_column(self, column: np.ndarray, start: int, stop: int, j: int) -> None:
        for i in range(start, stop):
            column[unsigned(i)] = _score_of(self, i, j)
        for at in range(start, stop, _LANES):
            store(column, at, distance(self.metric, load(column, at, _LANES)))

    def score_of(self, i: int, j: int) -> float:
        return exact_score(self.metric, self.points, i, self.points, j)

    def distance_of(self, score: float) -> float:
        return distance_at(self.metric, score) if score < np.inf else np.inf

    def expect(self, i: int, j: int) -> None:
        """The medoids are in the cache."""


class MatrixSource(NamedTuple):
    stored: Any
    held: HeldStrip

    def fill_column(self, column: np.ndarray, start: int, stop: int, j: int) -> None:
        if is_row_major(self.stored) and j & -STRIP == self.held.column[0]:
            for i in range(start, stop):
                column[unsigned(i)] = self.held.cells[unsigned(i), unsigned(j & (STRIP - 1))]
        else:
            for i in range(start, stop):
                prefetch_entry(self.stored, i + _ROWS_AHEAD, j)
                column[unsigned(i)] = entry(self.stored, i, j)
            for at in range(start, stop, STRIP):
                checked(load(column, at, STRIP), self.stored.most)

    def score_of(self, i: int, j: int) -> float:
        return np.float64(entry(self.stored, i, j))

    def distance_of(self, score: float) -> float:
        return score

    def expect(self, i: int, j: int) -> None:
        prefetch_entry(self.stored, i, j)


@inline
def _sum_swaps(clustering: Clustering, start: int, stop: int, sums: np.ndarray) -> None:
    """The exact losses and gain, as `pricing` defines them."""
    k, gains = len(clustering.medoids), splat(0.0, _LANES)
    for slot in range(k):
        sums[slot] = 0
    for at in range(start, stop, _LANES):
        near, weights = (
            load(clustering.near, at, _LANES),
            load_first(clustering.weights, at, stop - at, _LANES),
        )
        excess, gap = (
            load(clustering.column, at, _LANES) - near,
            load(clustering.far, at, _LANES) - near,
        )
        gains -= minimum(excess, 0.0) * weights
        losses = spill(minimum(maximum(excess, 0.0), gap) * weights)
        for lane in range(min(_LANES, stop - at)):
            sums[unsigned(clustering.nearest[unsigned(at + lane)])] += losses[lane]
    sums[k] = sum_lanes(gains)


@Sweep
def measure(task: int, worker: int, source: Any, clustering: Clustering) -> None:
    """Fill the column for the candidate."""
    start, stop = chunk_of(clustering, task)
    _fill_column(source, clustering.column, start, stop, clustering.orders[CANDIDATE])
    if clustering.orders[SLOT] < 0:
        _sum_swaps(clustering, start, stop, clustering.chunk_sums[task])


@inline
def _look_again(source: Any, clustering: Clustering, i: int) -> None:
    nearest = second = NO_MEDOID
    near = far = beyond = np.inf
    for slot in range(len(clustering.medoids)):
        _expect(source, i, clustering.medoids[slot])
    for slot in range(len(clustering.medoids)):
        score = _score_of(source, i, clustering.medoids[slot])
        if score < beyond:
            beyond = far if score < far else score
            if score < near:
                nearest, second, near, far = slot, nearest, score, near
            elif score < far:
                second, far = slot, score
    at = unsigned(i)
    clustering.nearest[at], clustering.second[at] = nearest, second
    clustering.near[at], clustering.far[at] = _distance_of(source, near), _distance_of(source, far)
    clustering.beyond[at] = _distance_of(source, beyond)


@inline
def _admit(source: Any, clustering: Clustering, i: int, slot: int) -> None:
    at = unsigned(i)
    nearest, second = clustering.nearest[at], clustering.second[at]
    near, far, new = clustering.near[at], clustering.far[at], clustering.column[at]
    if (slot == nearest) | (slot == second):
        if new > clustering.beyond[at]:
            _look_again(source, clustering, i)
            return
        if slot == nearest:
            nearest, near = second, far
    elif new < far:
        clustering.beyond[at] = far
    else:
        clustering.beyond[at] = new
        return
    is_nearest = new < near
    clustering.nearest[at], clustering.near[at] = (slot, new) if is_nearest else (nearest, near)
    clustering.second[at], clustering.far[at] = (nearest, near) if is_nearest else (slot, new)


@inline
def _update_terms(clustering: Clustering, i: int, slot_before: int) -> None:
    slot, near, terms = (
        clustering.nearest[unsigned(i)],
        clustering.near[unsigned(i)],
        clustering.terms[unsigned(i)],
    )
    old_near, old_gap = terms[NEAR], terms[GAP]
    terms[NEAR], terms[GAP] = near, clustering.far[unsigned(i)] - near
    is_same = (slot == slot_before) & (terms[NEAR] == old_near) & (terms[GAP] == old_gap)
    for own in (slot, slot if slot_before == NO_MEDOID else slot_before):
        # Writing only when needed keeps the flags in every thread's cache.
        if not (is_same | clustering.is_changed[unsigned(own)]):
            clustering.is_changed[unsigned(own)] = True


@Sweep
def relabel(task: int, worker: int, source: Any, clustering: Clustering) -> None:
    """Follow the candidate's move into a slot, which was empty or held another medoid."""
    slot, (start, stop) = clustering.orders[SLOT], chunk_of(clustering, task)
    for first in range(start, stop, STRIP):
        had_old = (load(clustering.nearest, first, STRIP) == slot) | (
            load(clustering.second, first, STRIP) == slot
        )
        is_close = load(clustering.column, first, STRIP) < load(clustering.beyond, first, STRIP)
        affected = bits(had_old | is_close)
        while affected:
            i = first + lowest_bit(affected)
            before = clustering.nearest[unsigned(i)]
            _admit(source, clustering, i, slot)
            _update_terms(clustering, i, before)
            affected &= affected - 1


@Sweep
def break_ties(
    task: int, worker: int, source: Any, clustering: Clustering, labels: np.ndarray
) -> None:
    """Label each row by its nearest medoid, the first among equals."""
    start, stop = chunk_of(clustering, task)
    for i in range(start, stop):
        labels[i] = clustering.nearest[i]
        if clustering.far[i] <= clustering.near[i] * _NEARLY_TIED:
            least = np.inf
            for slot in range(len(clustering.medoids)):
                own = _distance_of(source, _score_of(source, i, clustering.medoids[slot]))
                if own < least:
                    labels[i], least = slot, own
