"""Distances among sparse rows, for the metrics that need no dense copy."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._base.arrays import as_csr
from .._base.inputs import Data, check_resolvable
from .._engine.budget import require_memory
from .._engine.rows import BLOCK_BYTES
from .catalogue import METRICS

_LEAST_SHARE = 1e-3  # Of |x|² + |y|². Below it, too much of the expansion has cancelled.
_MOST_CELLS_PER_ENTRY = 4  # Up to this, a dense copy is little larger, and quicker to measure.
_METRICS = tuple(METRICS[n] for n in ("euclidean", "sqeuclidean", "cosine", "manhattan"))


def sparse_or_dense(X: Any, metric: Any) -> Any:
    """The sparse `X` if `sparse_distances` suits it, or else a dense copy."""
    matrix, n_cells = as_csr(X, "X"), math.prod(X.shape)
    if metric in _METRICS and n_cells > _MOST_CELLS_PER_ENTRY * matrix.nnz:
        return X
    require_memory(n_cells * matrix.dtype.itemsize, "A dense copy of the sparse X")
    return X.toarray()


def _sq_norms(X: Any) -> np.ndarray:
    return np.asarray(X.power(2).sum(axis=1))


def _unit_rows(X: Any) -> Any:
    """Zero rows point along an axis of their own, at 1 from other rows and at 0 from their like."""
    X.eliminate_zeros()
    lengths = np.diff(X.indptr)
    X.data /= abs(X).max(axis=1).toarray().repeat(lengths)  # So that no square underflows.
    X.data /= np.sqrt(_sq_norms(X)).repeat(lengths)
    return sparse.hstack([X, sparse.csr_array((lengths == 0)[:, None])], format="csr")


def _sq_distances(X: Any, transposed: Any, sq_norms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    scales = sq_norms[rows, None] + sq_norms
    squares = scales - 2 * (X[rows] @ transposed).toarray()
    places, others = np.nonzero(squares < _LEAST_SHARE * scales)
    step = 1 + BLOCK_BYTES // (32 * (1 + int(np.diff(X.indptr).max())))
    for start in range(0, len(places), step):
        own, other = places[start : start + step], others[start : start + step]
        squares[own, other] = _sq_norms(X[rows[own]] - X[other])
    return np.asarray(squares)


def sparse_distances(metric: Any, data: Data) -> Callable[[np.ndarray], np.ndarray]:
    """A function from some rows' numbers to their distances from all, up to a constant factor."""
    magnitude, X = data.magnitude, data.rows.whole().astype(np.float64, copy=False)
    if metric is METRICS["cosine"]:
        X = _unit_rows(X)
    else:
        check_resolvable(magnitude)
    if metric is METRICS["manhattan"]:
        from sklearn.metrics.pairwise import manhattan_distances  # Slow to import.

        X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
        return lambda rows: manhattan_distances(X[rows], X)
    squares = partial(_sq_distances, X, X.T.tocsr(), _sq_norms(X))
    return (lambda rows: np.sqrt(squares(rows))) if metric is METRICS["euclidean"] else squares
