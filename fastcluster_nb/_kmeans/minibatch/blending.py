"""Running means: a cluster's old mean moves towards that of its rows in a batch."""

from typing import Any

import numpy as np

from ..._engine.compensated import divide, two_sum
from ..._engine.grouping import RowsByLabel, group_by_label
from ..._engine.jit import inline, signed, unsigned
from ..._engine.memory import load_first, store_first
from ..._engine.rows import ArrayRows
from ..._engine.simd import convert, splat
from ..._engine.sparse_rows import ENTRY_COST, Csr, SparseRows
from ..._engine.sweep import Sweep
from ..._engine.target import DOUBLE_LANES
from ..points import Points
from ..sparse.means import add_group, pair_places, pairs_length

_TASK_CELLS, _DENSE_LANES = 1 << 13, 2 * DOUBLE_LANES


@inline
def _towards(before: Any, mean: Any, count: float, weight: float) -> Any:
    return before + (mean - before) * (weight / (count + weight)) if count > 0 else mean


@Sweep
def _blend_dense(
    task: int,
    worker: int,
    X: np.ndarray,
    row_weights: np.ndarray,
    groups: RowsByLabel,
    old: np.ndarray,
    counts: np.ndarray,
    task_centers: int,
    weights: np.ndarray,
    means: np.ndarray,
) -> None:
    """Rows are summed about the heaviest, so nothing cancels and copies have an exact mean."""
    d = X.shape[1]
    for j in range(task * task_centers, min(len(old), (task + 1) * task_centers)):
        members, weight, most, anchor = (
            groups.members[groups.edges[j] : groups.edges[j + 1]],
            0.0,
            0.0,
            0,
        )
        for i in members:
            own = row_weights[i] if len(row_weights) else 1.0
            weight += own
            if own > most:
                most, anchor = own, signed(i)
        weights[j] = weight
        for f in range(0, d, _DENSE_LANES):
            mean = load_first(old, j * d + f, d - f, _DENSE_LANES)
            if weight > 0:
                origin, total = (
                    convert(load_first(X, anchor * d + f, d - f, mean), mean),
                    splat(0.0, mean),
                )
                for i in members:
                    x = convert(load_first(X, signed(i) * d + f, d - f, mean), mean)
                    total += (x - origin) * (row_weights[i] if len(row_weights) else 1.0)
                mean = _towards(mean, origin + total * (1 / weight), counts[j], weight)
            store_first(means, j * d + f, d - f, mean)


@Sweep
def _blend_sparse(
    task: int,
    worker: int,
    X: Csr,
    row_weights: np.ndarray,
    groups: RowsByLabel,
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


def blend(
    batch: Points, labels: np.ndarray, old: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The new means, and the weight that the batch gives each."""
    (k, d), (rows, _, n_threads, _) = old.shape, batch
    means, weights = np.empty((k, d)), np.empty(k)
    if isinstance(rows, SparseRows):
        n_threads, groups = min(n_threads, k), group_by_label(labels[: rows.n_rows], k)
        sums = np.zeros((n_threads, pairs_length(d)))
        job = _blend_sparse(rows.X, rows.weights, groups, old, counts, sums, weights, means)
        job.over(k, 2 * ENTRY_COST * rows.n_entries / k + 30 * d, n_threads)()
        return means, weights
    if not isinstance(
        rows, ArrayRows
    ):  # A streamed batch, whose sums cannot go cluster by cluster.
        found = batch.averager(k).rebuild(old, labels)
        rows, labels = ArrayRows(found.centers, found.weights.copy()), np.arange(k, dtype=np.uint32)
    groups, cost = group_by_label(labels[: rows.n_rows], k), 25 * (d + 16) * (1 + rows.n_rows / k)
    task_centers = min(k, 1 + int(25 * _TASK_CELLS / cost))
    job = _blend_dense(rows.X, rows.weights, groups, old, counts, task_centers, weights, means)
    job.over(-(-k // task_centers), cost * task_centers, n_threads)()
    return means, weights
