"""`silhouette_score` and `silhouette_samples`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._base.arrays import check_weights
from .._base.inputs import Data
from .._base.labels import encode_labels
from .._base.parameters import check_count, check_n_jobs
from .._base.randomness import check_random_state, draw_sample, make_generator
from .._engine.metrics import Cosine, SquaredEuclidean
from .._engine.rows import BLOCK_BYTES, read_only
from .._engine.stored import STRIP
from .catalogue import Metric, check_metric
from .given import Precomputed, call_metric
from .moments import group_moments
from .space import Space
from .sparse import sparse_distances, sparse_or_dense
from .sums import Groups, RowSums, sum_columns, sum_distances

_DIAGONAL_ROUNDINGS = 100  # A precomputed diagonal may be this many times eps, as in scikit-learn.


class _Partition(NamedTuple):
    labels: np.ndarray  # Clusters of positive weight are numbered from 0. All others come after.
    weights: np.ndarray
    total_weights: np.ndarray  # Per cluster of positive weight.


def _check_partition(labels: Any, sample_weight: Any, n: int) -> _Partition:
    codes, weights = encode_labels(labels, "labels", n)[1], check_weights(sample_weight, n)
    totals = np.bincount(codes, weights).astype(np.float64)
    k = np.count_nonzero(totals)
    if k < 2 or (k == n and weights is None):
        weighted = "" if weights is None else " with positive weight"
        raise ValueError(
            f"Number of labels{weighted} is {k}. Valid values are 2 to n_samples - 1 (inclusive)."
        )
    numbers = np.where(totals > 0, np.cumsum(totals > 0) - 1, k).astype(np.uint32)
    weights = np.ones(n) if weights is None else weights
    return _Partition(numbers[codes], read_only(weights), totals[totals > 0])


def _weights_of_others(partition: _Partition) -> np.ndarray:
    """Per row, the weight of the rest of its cluster."""
    labels, weights, total_weights = partition
    totals = np.append(total_weights, 0)[labels]
    own = np.minimum(weights, 1)  # A greater weight stands for copies, of which one is the row.
    others, heavy = totals - own, np.flatnonzero(weights > 0.75 * totals)
    if len(heavy):  # There the difference may cancel.
        light = weights.copy()
        light[heavy] = 0
        others[heavy] = np.bincount(labels, light)[labels[heavy]] + (weights[heavy] - own[heavy])
    return others


def _sums_by_tile(space: Space, data: Data, partition: _Partition, rows: np.ndarray) -> RowSums:
    labels, weights, total_weights = partition
    k, points = len(total_weights), space.points(data)
    members = np.flatnonzero(weights).astype(np.uint32)
    members = members[np.argsort(labels[members].astype(np.min_scalar_type(k)), kind="stable")]
    ends = np.cumsum(np.bincount(labels[members]))
    groups = Groups(points, weights, members, ends, total_weights, np.zeros(k))
    origin = np.zeros(points.shape[1], space.panel_type)
    return sum_distances(space.tile, points, rows, labels[rows], origin, groups, space.n_threads)


def _sums_by_moments(space: Space, data: Data, partition: _Partition, rows: np.ndarray) -> RowSums:
    """In squared distances between points, of which the metric is a constant multiple."""
    labels, weights, total_weights = partition
    groups, origin = group_moments(space.blocks(data), labels, weights, len(total_weights))
    parts = []
    for start, X in space.blocks(data):
        own = rows[slice(*np.searchsorted(rows, [start, start + len(X)]))]
        arguments = X, own - np.uint32(start), labels[own], origin, groups, space.n_threads
        parts.append(sum_distances(SquaredEuclidean(), *arguments))
    return RowSums(*map(np.concatenate, zip(*parts, strict=True)))


def _sums_by_rows(
    distances_from: Callable[[np.ndarray], np.ndarray],
    step: int,
    partition: _Partition,
    rows: np.ndarray,
    n_threads: int,
) -> RowSums:
    """From `step` rows of the matrix at a time."""
    labels, weights, total_weights = partition
    k, out = len(total_weights), RowSums(np.empty(len(rows)), np.empty(len(rows)))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        sums = sum_columns(distances_from(rows[part]).T, labels, weights, k + 1, n_threads)
        own = np.arange(len(sums)), labels[rows[part]]
        out.own[part], sums[own] = sums[own], np.inf
        out.nearest_other[part] = (sums[:, :k] / total_weights).min(axis=1)
    return out


def check_diagonal(matrix: np.ndarray) -> None:
    row = int(np.argmax(matrix.diagonal()))
    if matrix[row, row] > _DIAGONAL_ROUNDINGS * np.finfo(matrix.dtype).eps:
        raise ValueError(
            "The precomputed distance matrix contains non-zero elements on the diagonal, such as "
            f"{matrix[row, row]:g} at row {row}, column {row}. If it holds distances, give it a "
            "zero diagonal with np.fill_diagonal(X, 0)."
        )


def _bind(metric: Any, p: Any, keywords: dict[str, Any]) -> tuple[Any, Any]:
    """The metric and `p`, once a function has taken the keywords, of which `p` may be one."""
    if callable(metric):
        keywords = keywords if p is None else keywords | {"p": p}
        return partial(metric, **keywords), None
    if keywords:
        raise TypeError(
            f"Got an unexpected keyword argument {next(iter(keywords))!r}; only a callable metric "
            "takes further keywords."
        )
    return metric, p


class Silhouettes:
    def __init__(
        self, X: Any, labels: Any, metric: Any, p: Any, sample_weight: Any, n_jobs: Any
    ) -> None:
        self._n_threads, self._metric = check_n_jobs(n_jobs), check_metric(metric, p)
        if sparse.issparse(X):
            X = sparse_or_dense(X, self._metric)
        if self._metric is None:
            given = Precomputed(X, self._n_threads, is_square=True)
            given.check_values()
            self._matrix, self.dtype = given.matrix, given.result_type
            check_diagonal(self._matrix)
            n = len(self._matrix)
        else:
            self._data = Data(
                X,
                sample_weight,
                self._n_threads,
                is_reread=False,
                accepts_sparse=sparse.issparse(X),
            )
            n, self.dtype = self._data.rows.n_rows, self._data.rows.dtype
        self.partition = _check_partition(labels, sample_weight, n)

    def widths(self, rows: np.ndarray) -> np.ndarray:
        """The silhouettes of these rows, given in rising order, in float64."""
        sums, others = self._sums(rows.astype(np.uint32)), _weights_of_others(self.partition)[rows]
        own = np.divide(sums.own, others, out=np.zeros(len(rows)), where=others > 0)
        larger = np.maximum(own, sums.nearest_other)
        is_defined = (others > 0) & (larger > 0)
        return np.divide(
            sums.nearest_other - own, larger, out=np.zeros(len(rows)), where=is_defined
        )

    def _sums(self, rows: np.ndarray) -> RowSums:
        metric, partition, n_threads = self._metric, self.partition, self._n_threads
        n = len(partition.labels)
        if isinstance(metric, Metric):
            if sparse.issparse(self._data.array):
                distances_from, step = (
                    sparse_distances(metric, self._data),
                    1 + BLOCK_BYTES // (8 * n),
                )
                return _sums_by_rows(distances_from, step, partition, rows, n_threads)
            space = Space(metric, self._data, self._data, n_threads)
            is_quadratic = type(space.tile) in (SquaredEuclidean, Cosine)
            return (_sums_by_moments if is_quadratic else _sums_by_tile)(
                space, self._data, partition, rows
            )
        step = max(STRIP * n_threads, BLOCK_BYTES // (8 * n))
        if metric is not None:
            X = self._data.as_floats()
            return _sums_by_rows(
                lambda some: call_metric(metric, X[some], X, np.empty((len(some), n))),
                step,
                partition,
                rows,
                n_threads,
            )
        matrix = self._matrix
        if len(rows) == n and n * len(partition.total_weights) * 8 <= matrix.nbytes // 4:
            return _sums_by_rows(lambda every: matrix, n, partition, rows, n_threads)
        return _sums_by_rows(
            lambda some: np.ascontiguousarray(matrix[some]), step, partition, rows, n_threads
        )


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    p: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> np.ndarray:
    """Each row's silhouette, (b - a) / max(a, b), with no matrix of distances.

    a is the row's mean distance to the rest of its cluster, and b its least mean distance to
    another cluster. A row that is alone in its cluster gets 0.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features), or square if precomputed
    labels : array of shape (n_samples,)
        Numbers or strings. -1 is a cluster like any other.
    metric : str or callable, default="euclidean"
        As for `pairwise_distances`, or "precomputed". "sqeuclidean", "cosine" and "correlation"
        take time linear in n_samples, if `X` is dense.
    p, n_jobs
        As for `pairwise_distances`.
    sample_weight : array of shape (n_samples,), optional
        Integers act as repeats. A row of weight below 1 is left out of its own mean altogether.
    **kwds
        Passed to a callable `metric`, as is `p`.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
        float32 for float32 input, otherwise float64.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> fc.silhouette_samples([[0.0], [0.1], [1.0]], [0, 0, 1]).round(4).tolist()
    [0.9, 0.8889, 0.0]
    """
    silhouette = Silhouettes(X, labels, *_bind(metric, p, kwds), sample_weight, n_jobs)
    widths = silhouette.widths(np.arange(len(silhouette.partition.labels)))
    return widths.astype(silhouette.dtype, copy=False)


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    p: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """The weighted mean of `silhouette_samples`, from -1 to 1. Higher is better.

    Parameters
    ----------
    X, labels, metric, p, sample_weight, n_jobs, **kwds
        As for `silhouette_samples`.
    sample_size : int, optional
        Score only this many rows, drawn at random. Each is still measured against all rows.
    random_state : int, RandomState, Generator or None, default=None
        The seed of that draw.

    Examples
    --------
    >>> import fastcluster_nb as fc
    >>> X = [[1.7e9], [1.7e9 + 1], [1.7e9 + 10], [1.7e9 + 11]]
    >>> round(fc.silhouette_score(X, [0, 0, 1, 1]), 5)
    0.89975
    """
    check_random_state(random_state)
    if sample_size is not None:
        sample_size = check_count("sample_size", sample_size, alternative="None or ")
    silhouette = Silhouettes(X, labels, *_bind(metric, p, kwds), sample_weight, n_jobs)
    weights = silhouette.partition.weights
    rows = np.arange(len(weights))
    if sample_size is not None:
        rows, weights = draw_sample(weights, sample_size, make_generator(random_state))
    return float(np.average(silhouette.widths(rows), weights=weights))
