"""The means of clusters of sparse rows.

Sums are compensated pairs, as dense ones are. At k x d they are too large to copy into each state,
so they are a cache. A cluster's sums follow the rows that move only while no addition has rounded,
which is usual; otherwise they are added up afresh. Either way they depend on its members alone.
"""

from typing import NamedTuple

import numpy as np

from ..._engine.compensated import divide, two_product, two_sum
from ..._engine.grouping import RowsByLabel, group_by_label
from ..._engine.jit import inline, signed, subroutine, unsigned
from ..._engine.memory import aligned_empty, load, load_first, round_up, store_first
from ..._engine.simd import lane_numbers, splat, sum_lanes, where
from ..._engine.sparse_rows import ENTRY_COST, Csr, SparseRows
from ..._engine.sweep import Sweep
from ..sums import Means, Sums

_LANES = 8  # Features. Their high parts are followed by their low parts, in two cache lines.


class _Totals(NamedTuple):
    pairs: np.ndarray  # Per cluster.
    is_exact: np.ndarray


def pairs_length(d: int) -> int:
    return 2 * round_up(d + 1, _LANES)


@inline
def pair_places(column: int) -> tuple[int, int]:
    """Where a feature's high and low parts are. The weight is the feature after the last."""
    high = column + (column & -_LANES)
    return unsigned(high), unsigned(high + _LANES)


@subroutine
def add_group(
    pairs: np.ndarray, X: Csr, weights: np.ndarray, d: int, groups: RowsByLabel, j: int, sign: float
) -> bool:
    """Add or take away group j, and return whether nothing was rounded."""
    rounded = 0.0
    for i in groups.members[groups.edges[j] : groups.edges[j + 1]]:
        weight, stop = sign * weights[i] if len(weights) else sign, X.starts[i + 1]
        for p in range(X.starts[i], stop + 1):
            column, x = d, 1.0
            if p < stop:
                column, x = signed(X.columns[unsigned(p)]), np.float64(X.values[unsigned(p)])
            high, low = pair_places(column)
            x, x_low = (x * weight, 0.0) if abs(weight) == 1 else two_product(x, weight)
            pairs[high], lost = two_sum(pairs[high], x)
            pairs[low], lost = two_sum(pairs[low], lost)
            pairs[low] += x_low
            rounded += abs(lost) + abs(x_low)
    return rounded == 0


@Sweep
def _average(
    task: int,
    worker: int,
    X: Csr,
    weights: np.ndarray,
    groups: tuple[RowsByLabel, RowsByLabel, RowsByLabel],
    totals: _Totals,
    old: np.ndarray,
    new: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    """Write a cluster's mean, and its weight and squared shift."""
    (members, came, left), pairs, d = groups, totals.pairs[task], old.shape[1]
    is_exact = totals.is_exact[task] and add_group(pairs, X, weights, d, came, task, 1.0)
    if not (is_exact and add_group(pairs, X, weights, d, left, task, -1.0)):
        for at in range(len(pairs)):
            pairs[at] = 0
        totals.is_exact[task] = add_group(pairs, X, weights, d, members, task, 1.0)

    total, total_low = two_sum(pairs[pair_places(d)[0]], pairs[pair_places(d)[1]])
    sq_shift = zeros = splat(0.0, _LANES)
    for f in range(0, d, _LANES):
        mean = before = load_first(old, task * d + f, d - f, _LANES)
        if total > 0:
            high, low = two_sum(load(pairs, 2 * f, zeros), load(pairs, 2 * f + _LANES, zeros))
            mean = divide(high, low, zeros + total, zeros + total_low)
        shift = where(lane_numbers(_LANES) < d - f, mean - before, 0.0)
        sq_shift += shift * shift
        store_first(new, task * d + f, d - f, mean)
    outcomes[task, 0], outcomes[task, 1] = total, sum_lanes(sq_shift)


class SparseAverager:
    """As `Averager`."""

    def __init__(self, rows: SparseRows, k: int, n_threads: int) -> None:
        self.rows, self._n_threads = rows, n_threads
        pairs = aligned_empty((k, pairs_length(rows.n_features)), np.float64)
        self._totals = _Totals(pairs, np.zeros(k, bool))
        self._token: Sums | None = None  # Stands for `_totals` in the latest means.

    def rebuild(self, centers: np.ndarray, labels: np.ndarray) -> Means:
        return self.update(centers, None, labels, labels)

    def update(
        self, centers: np.ndarray, sums: Sums | None, labels: np.ndarray, previous: np.ndarray
    ) -> Means:
        rows, (k, d) = self.rows, centers.shape
        if sums is None or sums is not self._token:
            self._totals.is_exact.fill(False)
        self._token, labels = None, labels[: rows.n_rows]
        moved = np.flatnonzero(labels != previous[: rows.n_rows]).astype(np.uint32)
        moves = (group_by_label(side[moved], k) for side in (labels, previous))
        came, left = (RowsByLabel(moved[members], edges) for members, edges in moves)
        groups = group_by_label(labels, k), came, left
        means, outcomes = np.empty((k, d)), np.empty((k, 2))
        job = _average(rows.X, rows.weights, groups, self._totals, centers, means, outcomes)
        job.over(k, ENTRY_COST * rows.n_entries / k + 60 * d, self._n_threads)()
        self._token = Sums(np.empty(0), np.empty(0))
        weights, sq_shifts = outcomes.T
        return Means(means, self._token, weights, sq_shifts.sum(), k - np.count_nonzero(weights))
