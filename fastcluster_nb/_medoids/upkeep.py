"""The exact sweeps: a candidate's distance to each row, and each row's medoids after a swap.

A *source* gives `score(i, j)`, for row i served by row j, and turns vectors of scores into distances.
"""

from typing import Any, NamedTuple

import numpy as np

from .._engine.exact import exact_score
from .._engine.jit import inline, method, unsigned
from .._engine.memory import load, store
from .._engine.metrics import distance
from .._engine.simd import Vec, bits, lowest_bit, splat, sum_lanes
from .._engine.stored import STRIP, entry, prefetch_entry
from .._engine.sweep import Sweep
from .state import CANDIDATE, NO_MEDOID, SLOT, TASK_ROWS, Clustering

_LANES, _ROWS_AHEAD = 8, 32
_NEARLY_TIED = 1 + 2.0**-40  # Rounding may order distances and their scores differently.

_score_of, _distances_of, _expect = map(method, ["score_of", "distances_of", "expect"])


class PointSource(NamedTuple):
    metric: Any
    points: np.ndarray

    def score_of(self, i: int, j: int) -> float:
        return exact_score(self.metric, self.points, i, self.points, j)

    def distances_of(self, scores: Vec) -> Vec:
        return distance(self.metric, scores)

    def expect(self, i: int, j: int) -> None:
        """The hardware follows the rows by itself."""


class MatrixSource(NamedTuple):
    stored: Any

    def score_of(self, i: int, j: int) -> float:
        return np.float64(entry(self.stored, i, j))

    def distances_of(self, scores: Vec) -> Vec:
        return scores

    def expect(self, i: int, j: int) -> None:
        prefetch_entry(self.stored, i, j)


@Sweep
def measure(task: int, worker: int, source: Any, clustering: Clustering) -> None:
    """Fill the column for the candidate."""
    column, candidate = clustering.column, clustering.orders[CANDIDATE]
    start, stop = task * TASK_ROWS, min(len(clustering.weights), (task + 1) * TASK_ROWS)
    for i in range(start, stop):
        _expect(source, i + _ROWS_AHEAD, candidate)
        column[unsigned(i)] = _score_of(source, i, candidate)
    for at in range(start, stop, _LANES):
        store(column, at, _distances_of(source, load(column, at, _LANES)))


@inline
def _look_again(source: Any, clustering: Clustering, i: int) -> None:
    nearest = second = NO_MEDOID
    near = far = beyond = np.inf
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
def _distance_of(source: Any, score: float) -> float:
    return sum_lanes(_distances_of(source, splat(score, 1))) if score < np.inf else np.inf


@inline
def _admit(source: Any, clustering: Clustering, i: int, slot: int) -> None:
    at = unsigned(i)
    nearest, second = clustering.nearest[at], clustering.second[at]
    near, far, new = clustering.near[at], clustering.far[at], clustering.column[at]
    if slot == nearest or slot == second:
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


@Sweep
def relabel(task: int, worker: int, source: Any, clustering: Clustering) -> None:
    """Follow the candidate's move into a slot, which was empty or held another medoid."""
    slot = clustering.orders[SLOT]
    for first in range(
        task * TASK_ROWS, min(len(clustering.weights), (task + 1) * TASK_ROWS), STRIP
    ):
        had_old = (load(clustering.nearest, first, STRIP) == slot) | (
            load(clustering.second, first, STRIP) == slot
        )
        is_close = load(clustering.column, first, STRIP) < load(clustering.beyond, first, STRIP)
        affected = bits(had_old | is_close)
        while affected:
            _admit(source, clustering, first + lowest_bit(affected), slot)
            affected &= affected - 1


@Sweep
def break_ties(
    task: int, worker: int, source: Any, clustering: Clustering, labels: np.ndarray
) -> None:
    """Label each row by its nearest medoid, the first among equals."""
    for i in range(task * TASK_ROWS, min(len(labels), (task + 1) * TASK_ROWS)):
        labels[i] = clustering.nearest[i]
        if clustering.far[i] <= clustering.near[i] * _NEARLY_TIED:
            least = np.inf
            for slot in range(len(clustering.medoids)):
                own = _distance_of(source, _score_of(source, i, clustering.medoids[slot]))
                if own < least:
                    labels[i], least = slot, own
