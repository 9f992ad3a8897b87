"""Spherical k-means: on unit rows and unit centres, 1 - cos is half the squared distance."""

import math
from typing import Any

import numpy as np

from .._base.inputs import Data
from .._base.supply import may_copy, sliced
from .._distances.embeddings import normalise
from .._engine.compensated import two_sum
from .._engine.exact import sq_distance
from .._engine.jit import kernel
from .._engine.memory import load_first, store_first
from .._engine.rows import ArrayRows, Rows
from .._engine.simd import splat, sum_lanes
from .._engine.sparse_rows import Csr, SparseRows
from .._engine.sweep import Sweep
from .inertia import own_sq_distances

_LANES = 8  # Fixed, so that sums round alike on every CPU.
_GLANCE = 4096  # Features that nearly always show a wide centre not to be zero.
_LEAST_SQ_NORM = 1e-280  # A shorter mean has no direction that float64 can find.


@kernel
def project(means: np.ndarray, old: np.ndarray) -> float:
    """Scale the means to length 1, or else restore the `old` ones. Returns the squared shift."""
    d, sq_shift = means.shape[1], 0.0
    for j in range(len(means)):
        if sq_distance(means, j, old, j) == 0:  # Scaling it again could change its last bits.
            continue
        squares = splat(0.0, _LANES)
        for f in range(0, d, _LANES):
            x = load_first(means, j * d + f, d - f, _LANES)
            squares += x * x
        sq_norm = sum_lanes(squares)
        source, factor = (means, 1 / math.sqrt(sq_norm)) if sq_norm > _LEAST_SQ_NORM else (old, 1.0)
        for f in range(0, d, _LANES):
            x = load_first(source, j * d + f, d - f, _LANES)
            store_first(means, j * d + f, d - f, x * factor)
        sq_shift += sq_distance(means, j, old, j)
    return sq_shift


def unit_vectors(X: np.ndarray, dtype: Any, n_threads: int) -> np.ndarray:
    """Dense float rows scaled to length 1. Zero rows stay zero."""
    out = np.empty(X.shape, dtype)
    normalise(X, out, n_threads)
    return out


def unit_centers(centers: np.ndarray, name: str, n_threads: int = 1) -> np.ndarray:
    for row in np.flatnonzero(~centers[:, :_GLANCE].any(axis=1)):
        if not centers[row].any():
            raise ValueError(f"Row {row} of {name} is zero, so it has no direction.")
    return unit_vectors(centers, np.float64, n_threads)


@Sweep
def _normalise_entries(task: int, worker: int, X: Csr, chunk_rows: int, out: np.ndarray) -> None:
    for i in range(task * chunk_rows, min((task + 1) * chunk_rows, len(X.starts) - 1)):
        values, units = X.values[X.starts[i] : X.starts[i + 1]], out[X.starts[i] :]
        largest = sq_norm = sq_norm_low = 0.0
        for value in values:
            largest = abs(value) if abs(value) > largest else largest
        for p in range(len(values)):
            units[p] = values[p] / largest if largest else 0.0
            # Compensated, so that the order of the entries changes no bit.
            sq_norm, lost = two_sum(sq_norm, units[p] * units[p])
            sq_norm_low += lost
        factor = 1 / math.sqrt(sq_norm + sq_norm_low) if largest else 0.0
        for p in range(len(values)):
            units[p] *= factor


def unit_entries(rows: SparseRows, dtype: Any, n_threads: int) -> SparseRows:
    """Sparse rows scaled to length 1, without their weights."""
    units = np.zeros(len(rows.X.values))
    job = _normalise_entries(rows.X, rows.chunk_rows, units)
    job.over(rows.n_chunks, rows.chunk_cost, n_threads)()
    return rows.with_values(units.astype(dtype, copy=False))


def are_zero(rows: Rows, n_threads: int) -> np.ndarray:
    """Which of some unit rows are zero."""
    return own_sq_distances(rows, np.zeros((1, rows.n_features)), n_threads) == 0


def unit_rows_to_fit(data: Data, is_reread: bool, n_threads: int) -> Rows:
    """The rows scaled to length 1, in their own type. Zero rows get no weight."""
    data.check_values()
    rows, dtype = data.rows, data.rows.dtype
    if isinstance(rows, SparseRows):
        units: Rows = unit_entries(rows, dtype, n_threads)
    elif may_copy(data.array, dtype, is_reread):
        X = np.empty(data.array.shape, dtype)
        for block in rows.blocks():
            normalise(block.X, X[block.start : block.start + len(block.X)], n_threads)
        units = ArrayRows(X)
    else:
        units = sliced(
            data.array, dtype, None, n_threads, lambda X: unit_vectors(X, dtype, n_threads)
        )
    is_zero = are_zero(units.shared_among(rows.ranks), n_threads)
    if rows.ranks.any(is_zero.any()):
        return units.weighted(np.where(is_zero, 0.0, rows.masses()))
    return units.weighted(rows.weights) if rows.is_weighted else units
