"""Gaps between centres, which confine a row's search to the centres around its own.

A centre further than 2 u from a row's own centre, where u bounds the row's distance to that one,
cannot be nearer (Elkan 2003). Unsettled rows are sorted by cluster, so that a whole panel shares
one short list of candidates and still runs on full tiles.
"""

import math
from typing import NamedTuple

import numpy as np

from .._distances.matrix import store_distances
from .._engine.frame import LEAST_BOUND, ROUND_DOWN, Frame, Targets, screen_cost
from .._engine.jit import inline, unsigned
from .._engine.memory import aligned_empty, append_bits, load, round_up, store, unshared_rows
from .._engine.metrics import Euclidean
from .._engine.simd import (
    bits,
    greatest_lane,
    lane_numbers,
    least_lane,
    maximum,
    minimum,
    splat,
    where,
)
from .._engine.sweep import Sweep
from .._engine.target import MASK_LANES
from .bounds import FAR_GAP, NEAR, OWN, Bounds

_TASK_CENTERS = 32
# A cluster's radius only decides which centres count as near, so any value is safe. It is the
# largest seen among unsettled rows, and fades so as to follow a cluster that shrinks.
_RADIUS_FADE = 0.9


class Neighbours(NamedTuple):
    """The gaps, and scratch space with a row per worker. All are empty when not in use."""

    gaps: np.ndarray  # Bounds below on distances between centres; rows padded with infinity.
    ends: np.ndarray  # Per cluster, where its rows end in the sorted list.
    radii: np.ndarray  # Per cluster, the largest upper bound in the sorted list.
    seen_radii: np.ndarray  # The same over all of a worker's tasks.
    candidates: np.ndarray


def make_neighbours(k: int, n_workers: int) -> Neighbours:
    width = round_up(k, MASK_LANES)
    ends, candidates = (unshared_rows(n_workers, width, np.uint32) for _ in range(2))
    radii, seen_radii = (unshared_rows(n_workers, width, np.float32) for _ in range(2))
    return Neighbours(aligned_empty((k, width), np.float32), ends, radii, seen_radii, candidates)


def pruning_gain(centers_spared: float, n_features: int) -> float:
    """Multiply-adds saved per row, less the measured cost of sorting and reading out of order."""
    return screen_cost(centers_spared, n_features) - (400 + 20 * n_features)


class PruningTrial:
    """Rests pruning, for longer each time, while it costs more than it saves."""

    def __init__(self, k: int, n_features: int) -> None:
        self._k, self._n_features = k, n_features
        self._next_rest = self._rest = 0

    def is_due(self) -> bool:
        """Whether to prune the coming pass. To be asked once for each."""
        self._rest -= 1
        return self._rest < 0

    def record(self, n_rows: int, n_pairs: int) -> None:
        """Judge a pruned pass by its work."""
        if n_rows and pruning_gain(self._k - n_pairs / n_rows, self._n_features) < 0:
            self._rest, self._next_rest = self._next_rest, 2 * self._next_rest + 2
        else:
            self._next_rest = 0


@Sweep
def _bound_gaps(
    task: int,
    worker: int,
    gaps: np.ndarray,
    error: float,
    half_sq_norms: np.ndarray,
    radii: np.ndarray,
    moved: np.ndarray,
    drift: np.ndarray,
) -> None:
    """Turn distances between framed centres into bounds, and split them into near and far."""
    k, width = gaps.shape
    for a in range(task * _TASK_CENTERS, min(k, (task + 1) * _TASK_CENTERS)):
        # Framing moved centre a by a rounding of its norm, the other by that and one of the gap.
        slack = error * math.sqrt(2 * half_sq_norms[a]) + LEAST_BOUND
        near, far = splat(np.float32(0), MASK_LANES), splat(np.float32(np.inf), MASK_LANES)
        for first in range(0, width, MASK_LANES):
            j = lane_numbers(MASK_LANES) + first
            gap = load(gaps, a * width + first, MASK_LANES) * ((1 - error) * ROUND_DOWN) - slack
            gap = where(j < k, gap, np.inf)
            store(gaps, a * width + first, gap)
            is_far, is_other = gap > 2 * radii[a], ~(j == a)
            far = minimum(where(is_far, gap, np.inf), far)
            near = maximum(where(is_other & ~is_far, load(moved, first, MASK_LANES), 0.0), near)
        drift[a, NEAR], drift[a, FAR_GAP] = greatest_lane(near), least_lane(far)


def update_neighbours(
    neighbours: Neighbours, frame: Frame, targets: Targets, drift: np.ndarray, n_threads: int
) -> None:
    """Measure the gaps between new centres, and sharpen their drift table with them."""
    gaps, seen_radii = neighbours.gaps, neighbours.seen_radii
    k, width = gaps.shape
    store_distances(
        Euclidean(), targets.framed, targets.framed, gaps, targets.framed.dtype, n_threads
    )
    moved = np.zeros(width, np.float32)
    moved[:k] = drift[:, OWN]
    job = _bound_gaps(
        gaps, frame.error, targets.half_sq_norms, seen_radii.max(axis=0), moved, drift
    )
    job.over(-(-k // _TASK_CENTERS), 10 * _TASK_CENTERS * width, n_threads)()
    seen_radii *= _RADIUS_FADE


@inline
def sort_by_cluster(
    neighbours: Neighbours,
    worker: int,
    bounds: Bounds,
    start: int,
    rows: np.ndarray,
    ordered: np.ndarray,
) -> None:
    """Counting-sort `rows` into `ordered`, and record each cluster's end and radius."""
    ends, radii = neighbours.ends[worker], neighbours.radii[worker]
    labels, upper = bounds.labels[start:], bounds.upper[start:]
    for a in range(len(ends)):
        ends[a], radii[a] = 0, 0
    for p in range(len(rows)):
        a, radius = labels[rows[p]], upper[rows[p]]
        ends[a] += 1
        radii[a] = radius if radius > radii[a] else radii[a]
    placed, seen = 0, neighbours.seen_radii[worker]
    for a in range(len(ends)):
        placed, ends[a] = placed + ends[a], placed
        seen[a] = radii[a] if radii[a] > seen[a] else seen[a]
    for p in range(len(rows)):
        a = labels[rows[p]]
        ordered[ends[a]] = rows[p]
        ends[a] += 1


@inline
def list_candidates(
    neighbours: Neighbours, worker: int, first_cluster: int, last_cluster: int
) -> tuple[np.ndarray, np.float32]:
    """The centres that may be nearest to a sorted row of these clusters, in order, and a clearance.

    Every other centre is at least twice a cluster's radius plus the clearance from its centre.
    """
    radii, candidates = neighbours.radii[worker], neighbours.candidates[worker]
    width, count = neighbours.gaps.shape[1], 0
    clearance = splat(np.float32(np.inf), MASK_LANES)
    for first in range(0, width, MASK_LANES):
        excess = splat(np.float32(np.inf), MASK_LANES)
        for a in range(first_cluster, last_cluster + 1):
            radius = radii[unsigned(a)]
            if radius > 0:  # Upper bounds are positive, so zero means that it has no rows here.
                gap = load(neighbours.gaps, a * width + first, MASK_LANES)
                excess = minimum(gap - (radius + radius), excess)
        clearance = minimum(where(excess > 0.0, excess, np.inf), clearance)
        count = append_bits(candidates, count, first, bits(excess <= 0.0))
    return candidates[:count], least_lane(clearance)
