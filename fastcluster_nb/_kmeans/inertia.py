"""Exact squared distances from rows to their own centres."""

from typing import Any

import numpy as np

from .._engine.exact import sq_distance
from .._engine.jit import signed, unsigned
from .._engine.rows import NO_LABELS, Rows
from .._engine.sparse_rows import DensePoints, points_for
from .._engine.sweep import Sweep

_NO_OUTPUT = np.empty(0)


@Sweep
def _measure(
    task: int,
    worker: int,
    X: Any,
    n_rows: int,
    weights: np.ndarray,
    centers: Any,
    labels: np.ndarray,
    chunk_rows: int,
    totals: np.ndarray,
    sq_dists: np.ndarray,
) -> None:
    total = 0.0
    for i in range(task * chunk_rows, min((task + 1) * chunk_rows, n_rows)):
        at = unsigned(i)
        sq_dist = sq_distance(X, i, centers, signed(labels[at]) if len(labels) else 0)
        total += sq_dist * weights[at] if len(weights) else sq_dist
        if len(sq_dists):
            sq_dists[at] = sq_dist
    totals[task] = total


def inertia(
    rows: Rows,
    centers: np.ndarray | DensePoints,
    n_threads: int,
    labels: np.ndarray = NO_LABELS,
    sq_dists: np.ndarray = _NO_OUTPUT,
) -> float:
    """The weighted sum of squared distances to `centers[labels]`, or to a single centre.

    Each row's unweighted squared distance goes to `sq_dists`, if that is given.
    """
    totals, points = np.empty(rows.n_chunks), points_for(rows, centers, n_threads)
    for block in rows.blocks():
        own, out, sums = labels[block.start :], sq_dists[block.start :], totals[block.first_chunk :]
        job = _measure(
            block.X, block.n_rows, block.weights, points, own, rows.chunk_rows, sums, out
        )
        job.over(block.n_chunks, rows.chunk_cost, n_threads)()
    return float(rows.total(totals))


def own_sq_distances(
    rows: Rows, centers: np.ndarray | DensePoints, n_threads: int, labels: np.ndarray = NO_LABELS
) -> np.ndarray:
    sq_dists = np.empty(rows.n_rows)
    inertia(rows, centers, n_threads, labels, sq_dists)
    return sq_dists
