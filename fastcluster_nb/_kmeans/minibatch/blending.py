"""Running means: a cluster's old mean moves towards that of its rows in a batch."""

import numpy as np

from ..._engine.compensated import divide, two_sum
from ..._engine.jit import inline, signed, unsigned
from ..._engine.rows import Rows
from ..._engine.sparse_rows import ENTRY_COST, Csr, SparseRows
from ..._engine.sweep import Sweep
from ..grouping import Groups, group_by_label
from ..sparse.means import add_group, pair_places, pairs_length
from ..sums import Averager

_TASK_CELLS = 1 << 14


@inline
def _towards(before: float, mean: float, count: float, weight: float) -> float:
    return before + (mean - before) * (weight / (count + weight)) if count > 0 else mean


@Sweep
def _blend_dense(
    task: int,
    worker: int,
    old: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    task_centers: int,
    means: np.ndarray,
) -> None:
    for j in range(task * task_centers, min(len(old), (task + 1) * task_centers)):
        before, mean, count, weight = old[j], means[j], counts[j], weights[j]
        for f in range(len(mean)):
            mean[unsigned(f)] = _towards(before[unsigned(f)], mean[unsigned(f)], count, weight)


@Sweep
def _blend_sparse(
    task: int,
    worker: int,
    X: Csr,
    row_weights: np.ndarray,
    groups: Groups,
    old: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
) -> None:
    """One pass over a cluster's mean, and two over its entries. `sums` is zero, and is left so."""
    pairs, before, mean, count = sums[worker], old[task], means[task], counts[task]
    add_group(pairs, X, row_weights, len(mean), groups, task, 1.0)
    high, low = pair_places(len(mean))
    weight, weight_low = two_sum(pairs[high], pairs[low])
    weights[task], pairs[high], pairs[low] = weight, 0, 0
    if weight == 0:
        count = 1.0  # Any positive count keeps the old mean.
    for f in range(len(mean)):
        mean[unsigned(f)] = _towards(before[unsigned(f)], 0.0, count, weight)
    for i in groups.members[groups.edges[task] : groups.edges[task + 1]]:
        for column in X.columns[X.starts[i] : X.starts[i + 1]]:
            high, low = pair_places(signed(column))
            total, total_low = two_sum(pairs[high], pairs[low])
            pairs[high], pairs[low] = 0, 0
            if total != 0:
                found = divide(total, total_low, weight, weight_low)
                mean[column] = _towards(before[column], found, count, weight)


class Blender:
    """For batches of one shape. Dense ones must all be in the supplier that it was made for."""

    def __init__(self, rows: Rows, k: int, n_threads: int) -> None:
        self._n_threads = min(n_threads, k)
        if isinstance(rows, SparseRows):
            self._sums = np.zeros((self._n_threads, pairs_length(rows.n_features)))
        else:
            self._averager = Averager(rows, k, n_threads)

    def blend(
        self, rows: Rows, labels: np.ndarray, old: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new means, and the weight that the batch gives each."""
        k, d = old.shape
        if isinstance(rows, SparseRows):
            means, weights = np.empty((k, d)), np.empty(k)
            batch = rows.X, rows.weights, group_by_label(labels[: rows.n_rows], k)
            job = _blend_sparse(*batch, old, counts, self._sums, weights, means)
            job.over(k, 2 * ENTRY_COST * rows.n_entries / k + 30 * d, self._n_threads)()
            return means, weights
        found, task_centers = self._averager.rebuild(old, labels), 1 + _TASK_CELLS // d
        means, weights = found.centers, found.weights.copy()
        job = _blend_dense(old, counts, weights, task_centers, means)
        job.over(-(-k // task_centers), 30 * d * min(k, task_centers), self._n_threads)()
        return means, weights
