"""Rows in compressed sparse form, and the definition of their distance from a dense point."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .compensated import two_sum
from .exact import sq_distance
from .jit import inline, signed, specialise, unsigned
from .memory import load_first, prefetch_stream, spill
from .rows import Block, Rows, read_only
from .simd import convert, splat, sum_lanes, where
from .sweep import Sweep

_LANES = 8
_LEAST_SQUARE = 1e-290  # Exceeds all that underflow can take from a sum of squares.
# What is recorded of a point: the sum of its squares in three parts, and how many are not zero.
SQ_NORM, _MIDDLE, _LOW, _N_NONZERO = range(4)
ENTRY_COST = 200  # In multiply-adds, to fetch a dense point's value for one entry and use it.


class Csr(NamedTuple):
    """Read-only. A row's columns may come in any order, but none twice."""

    values: np.ndarray
    columns: np.ndarray  # uint32.
    starts: np.ndarray  # int64, with one more for the end.


def csr_arrays(matrix: Any) -> Csr:
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    arrays = matrix.data, columns, matrix.indptr.astype(np.int64, copy=False)
    return Csr(*(read_only(np.require(a, requirements=["C", "A"])) for a in arrays))


class DensePoints(NamedTuple):
    exact: np.ndarray  # Read-only.
    norms: np.ndarray

    def magnitude(self) -> float:
        """No coordinate is larger."""
        return float(np.sqrt(self.norms[:, SQ_NORM].max()))


class SparseRows(Rows):
    """A CSR matrix of floats in memory, as one block. Only the rows that are taken become dense."""

    def __init__(self, matrix: Any, weights: np.ndarray | None = None) -> None:
        self.n_entries = int(matrix.indptr[-1])
        super().__init__(matrix.shape, matrix.dtype, weights, 4 * self.n_entries // matrix.shape[0])
        self.matrix = matrix
        self.X = csr_arrays(matrix)
        self.chunk_cost = ENTRY_COST * (self.n_entries / self.n_chunks + 4 * self.chunk_rows)

    def blocks(self) -> Iterable[Block]:
        return (Block(0, self.n_rows, 0, self.n_chunks, self.X, self.weights),)

    def take(self, positions: np.ndarray) -> np.ndarray:
        found, (values, columns, starts) = (
            np.zeros((len(positions), self.n_features), self.dtype),
            self.X,
        )
        for row, position in zip(found, positions, strict=True):
            own = slice(starts[position], starts[position + 1])
            row[columns[own]] = values[own]
        return found

    def subset(self, positions: np.ndarray, weights: np.ndarray | None = None) -> SparseRows:
        return SparseRows(self.matrix[positions], weights)

    def whole(self) -> Any:
        return self.matrix.copy()  # SciPy sorts entries in place, so read-only ones would fail.

    def with_values(self, values: np.ndarray) -> SparseRows:
        parts = values, self.matrix.indices, self.matrix.indptr
        return SparseRows(sparse.csr_array(parts, shape=self.matrix.shape))


@inline
def _add_to_triple(high: Any, middle: Any, low: Any, term: Any) -> tuple[Any, Any, Any]:
    high, lost = two_sum(high, term)
    middle, lost = two_sum(middle, lost)
    return high, middle, low + lost


@Sweep
def _measure_norms(task: int, worker: int, points: np.ndarray, norms: np.ndarray) -> None:
    d = points.shape[1]
    highs = middles = lows = counts = splat(0.0, _LANES)
    for f in range(0, d, _LANES):
        prefetch_stream(points, task * d + f)
        y = convert(load_first(points, task * d + f, d - f, _LANES), np.float64)
        highs, middles, lows = _add_to_triple(highs, middles, lows, y * y)
        counts = where(y == 0.0, counts, counts + 1.0)
    high, middle, low = 0.0, 0.0, sum_lanes(lows)
    parts, smaller_parts = spill(highs), spill(middles)
    for lane in range(_LANES):
        high, middle, low = _add_to_triple(high, middle, low, parts[lane])
        high, middle, low = _add_to_triple(high, middle, low, smaller_parts[lane])
    high, middle = two_sum(high, middle)  # Now the first part is the norm to within a rounding.
    norms[task, SQ_NORM], norms[task, _MIDDLE], norms[task, _LOW] = high, middle, low
    norms[task, _N_NONZERO] = sum_lanes(counts)


def with_norms(points: np.ndarray, n_threads: int) -> DensePoints:
    """What `sq_distance` takes as Y when X is a `Csr`."""
    measured = DensePoints(read_only(points), np.empty((len(points), 4)))
    _measure_norms(*measured).over(len(points), 30 * points.shape[1], n_threads)()
    if not np.isfinite(measured.norms).all():
        raise ValueError("The centres must be finite, and small enough to be squared.")
    return measured


def _sparse_sq_distance(X: Csr, i: int, Y: DensePoints, j: int) -> float:
    """The sum of the squared differences, rounded once, in time proportional to the row's entries.

    The features that the row lacks give |y|² less the squares of those that it has. The same
    rounded squares go in and come out of a sum that keeps some 150 bits, so nothing cancels.
    """
    y, norms = Y.exact[j], Y.norms[j]
    high, middle, low, n_left = norms[SQ_NORM], norms[_MIDDLE], norms[_LOW], norms[_N_NONZERO]
    total = total_low = 0.0
    for p in range(X.starts[i], X.starts[i + 1]):
        x, coordinate = X.values[unsigned(p)], np.float64(y[X.columns[unsigned(p)]])
        total, lost = two_sum(total, (x - coordinate) * (x - coordinate))
        high, middle, low = _add_to_triple(high, middle, low, -(coordinate * coordinate))
        total_low, n_left = total_low + lost, n_left - (coordinate != 0)
    rest, rest_low = two_sum(high, middle)
    if n_left == 0 or rest + (rest_low + low) <= 0:
        return total + total_low
    total, lost = two_sum(total, rest)
    return total + (lost + total_low + (rest_low + low))


@specialise(sq_distance)
def _choose_sparse(X: Any, i: Any, Y: Any, j: Any) -> Callable[..., float] | None:
    return _sparse_sq_distance if getattr(X, "instance_class", None) is Csr else None


def is_next_nearer(X: Any, i: int, Y: Any, j: int) -> bool:
    """Whether X[i] is nearer to Y[j + 1] than to Y[j], by `sq_distance`."""
    raise NotImplementedError("only compiled code has vectors")


def _is_next_nearer_to_sparse(X: Csr, i: int, Y: DensePoints, j: int) -> bool:
    first, second, product, sq_norm = Y.exact[j], Y.exact[j + 1], 0.0, 0.0
    for p in range(X.starts[i], X.starts[i + 1]):
        x, column = np.float64(X.values[unsigned(p)]), X.columns[unsigned(p)]
        product += x * (np.float64(second[column]) - first[column])
        sq_norm += x * x
    one, other = Y.norms[j, SQ_NORM], Y.norms[j + 1, SQ_NORM]
    lead = one - other + 2 * product
    error = (X.starts[i + 1] - X.starts[i] + 16) * 2.0**-50
    if abs(lead) > error * (sq_norm + one + other) + _LEAST_SQUARE:
        return lead > 0
    return sq_distance(X, i, Y, j + 1) < sq_distance(X, i, Y, j)


@specialise(is_next_nearer)
def _choose_comparison(X: Any, i: Any, Y: Any, j: Any) -> Callable[..., bool]:
    if getattr(X, "instance_class", None) is Csr:
        return _is_next_nearer_to_sparse
    return lambda X, i, Y, j: sq_distance(X, i, Y, j + 1) < sq_distance(X, i, Y, j)


def points_for(rows: Rows, points: np.ndarray | DensePoints, n_threads: int) -> Any:
    """Dense `points` as `sq_distance` takes them beside the blocks of `rows`."""
    lacks_norms = isinstance(rows, SparseRows) and not isinstance(points, DensePoints)
    return with_norms(np.asarray(points), n_threads) if lacks_norms else points


@Sweep
def _find_repeats(
    task: int, worker: int, X: Csr, chunk_rows: int, last_seen: np.ndarray, found: np.ndarray
) -> None:
    seen, has_repeat = last_seen[worker], False
    for i in range(task * chunk_rows, min((task + 1) * chunk_rows, len(X.starts) - 1)):
        for p in range(X.starts[i], X.starts[i + 1]):
            column = X.columns[unsigned(p)]
            has_repeat |= signed(seen[column]) == i + 1
            seen[column] = i + 1
    found[task] = has_repeat


def repeats_a_column(rows: SparseRows, n_threads: int) -> bool:
    """Whether a row has two entries for one column. It sorts nothing, which would take longer."""
    # Each worker marks every column, so more of them than entries per column would cost more.
    n_threads = max(1, min(n_threads, rows.n_entries // rows.n_features))
    last_seen = np.zeros((n_threads, rows.n_features), np.min_scalar_type(rows.n_rows | 1 << 31))
    found = np.empty(rows.n_chunks, bool)
    job = _find_repeats(rows.X, rows.chunk_rows, last_seen, found)
    job.over(rows.n_chunks, rows.chunk_cost / 4, n_threads)()
    return bool(found.any())
