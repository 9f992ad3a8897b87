"""Each view's principal components, over all the tasks that have it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from .._base.inputs import Data
from .._engine.blas import one_blas_thread
from .._engine.budget import require_memory
from .._engine.sparse_rows import SparseRows
from .._engine.tall import cross, times
from .._manifold.products import product

LEAST_VARIANCE = 1e-10  # Of the largest. Directions with less are dropped.
_MOST_GRAM_SIDE, _MOST_FILLED_CELLS, _SLAB_CELLS = 2048, 1 << 24, 1 << 20
_CONSTANT_SPREAD = 1e-14  # In cosine mode, rows of one direction differ by this much rounding.


class PrincipalAxes(NamedTuple):
    """From a task's rows of one view to their scores: `(rows - mean) @ components`."""

    is_cosine: bool
    mean: np.ndarray
    components: np.ndarray

    def scores(self, data: Data, n_threads: int) -> np.ndarray:
        if isinstance(data.rows, SparseRows):
            rows = product(_sparse_rows(data.rows, self.is_cosine), self.components, n_threads)
            return rows - times(self.mean[None], self.components, n_threads)
        scores = np.empty((data.rows.n_rows, self.components.shape[1]))
        for start, X in _dense_rows(data, self.is_cosine):
            X -= self.mean
            scores[start : start + len(X)] = times(X, self.components, n_threads)
        return scores


def _inverse(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def unit_rows(X: np.ndarray) -> np.ndarray:
    """In place. A zero row stays."""
    X *= _inverse(np.sqrt(np.einsum("if,if->i", X, X)))[:, None]
    return X


def _dense_rows(data: Data, is_cosine: bool) -> Iterator[tuple[int, np.ndarray]]:
    """Slabs of float64 that are the caller's to change."""
    for X, _, start in data.rows.slabs(_SLAB_CELLS):
        X = X.astype(np.float64)
        yield start, unit_rows(X) if is_cosine else X


def _sparse_rows(rows: SparseRows, is_cosine: bool) -> Any:
    matrix = rows.matrix.astype(np.float64)
    if is_cosine:
        lengths = np.sqrt(matrix.power(2).sum(axis=1))
        matrix.data *= np.repeat(_inverse(lengths), np.diff(matrix.indptr))
    return matrix


class _Block:
    """A task's rows of a view less their mean, as `rows - offset`. Dense rows have no offset."""

    def __init__(self, data: Data, is_cosine: bool, stays_sparse: bool) -> None:
        (n, d), self.rows = data.array.shape, None
        if isinstance(data.rows, SparseRows):
            self.rows = _sparse_rows(data.rows, is_cosine)
        if self.rows is not None and stays_sparse:
            lows, highs = (f(axis=0).toarray().ravel() for f in (self.rows.min, self.rows.max))
            self.offset = self.mean = np.where(lows < highs, self.rows.mean(axis=0), lows)
            columns, gaps = self.rows.indices, self.rows.data - self.mean[self.rows.indices]
            n_zeros = n - np.bincount(columns, minlength=d)
            self.squares = np.bincount(columns, gaps**2, d) + n_zeros * self.mean**2
        else:
            require_memory(8 * n * d, f"A float64 copy of {data.name}")
            self.rows = np.empty((n, d)) if self.rows is None else self.rows.toarray()
            if not isinstance(data.rows, SparseRows):
                for start, X in _dense_rows(data, is_cosine):
                    self.rows[start : start + len(X)] = X
            first = self.rows[0].copy()
            self.rows -= first  # A constant column becomes exactly 0.
            rest = self.rows.mean(axis=0)
            self.rows -= rest
            self.mean, self.offset = first + rest, np.zeros(d)
            self.squares = np.einsum("if,if->f", self.rows, self.rows)
        self.is_constant = self.squares.max() <= is_cosine * n * _CONSTANT_SPREAD**2


def _highest(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    with one_blas_thread():
        if 8 * count < len(matrix):
            return linalg.eigh(matrix, subset_by_index=(len(matrix) - count, len(matrix) - 1))
        values, vectors = np.linalg.eigh(matrix)
    return values[-count:], vectors[:, -count:]


def _axes_of_dense(
    blocks: list[_Block], scales: np.ndarray, count: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Through the smaller of the two Gram matrices."""
    parts: list[Any] = [block.rows for block in blocks]
    for rows in parts:
        rows *= scales
    if len(scales) <= sum(map(len, parts)):
        return _highest(np.sum([cross(rows, rows, n_threads) for rows in parts], axis=0), count)
    columns = np.ascontiguousarray(np.concatenate(parts).T)
    values, vectors = _highest(cross(columns, columns, n_threads), count)
    return values, times(columns, vectors * np.sqrt(_inverse(values)), n_threads)


def _axes_by_lanczos(
    blocks: list[_Block], scales: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    def spread(vector: np.ndarray) -> np.ndarray:
        vector, total = vector * scales, np.zeros(len(scales))
        for block in blocks:
            scores = block.rows @ vector - block.offset @ vector
            total += scores @ block.rows - scores.sum() * block.offset
        return total * scales

    d, start = len(scales), np.random.default_rng(0).standard_normal(len(scales))
    require_memory(8 * d * 3 * count, f"{count} principal components of {d:,} features")
    with one_blas_thread():
        return eigsh(LinearOperator((d, d), spread, dtype=float), count, v0=start, tol=1e-8)


def fit_projections(
    views: list[Data], is_cosine: bool, most_components: int, n_threads: int
) -> list[PrincipalAxes | None]:
    """For the tasks' blocks of one view. A constant block has none.

    The first component gets unit variance, and the others keep their ratios to it.
    """
    n, d = sum(data.rows.n_rows for data in views), views[0].rows.n_features
    count, side = min(most_components, n, d), min(n, d)
    can_fill = n * d <= _MOST_FILLED_CELLS or not any(sparse.issparse(v.array) for v in views)
    is_dense = side <= 3 * count or (side <= _MOST_GRAM_SIDE and can_fill)
    blocks = [_Block(data, is_cosine, not is_dense) for data in views]
    if all(block.is_constant for block in blocks):
        return [None] * len(blocks)
    squares = np.sum([block.squares for block in blocks], axis=0)
    scales = np.ones(d) if is_cosine else _inverse(np.sqrt(squares / n))
    if is_dense:
        values, axes = _axes_of_dense(blocks, scales, count, n_threads)
    else:
        values, axes = _axes_by_lanczos(blocks, scales, count)
    axes = axes[:, values > LEAST_VARIANCE * values[-1]][:, ::-1]
    components = np.ascontiguousarray(axes * (scales * np.sqrt(n / values[-1]))[:, None])
    return [None if b.is_constant else PrincipalAxes(is_cosine, b.mean, components) for b in blocks]
